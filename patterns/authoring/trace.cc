#include "patterns/authoring/trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/model_file.h"
#include "patterns/authoring/text.h"
#include "patterns/authoring/trial.h"

namespace tenon {
namespace {

/// A name may hold a line break, which is then shown as \n.
std::string without_quoted_breaks(std::string_view text) {
  std::string result;
  bool is_quoted = false, is_escaped = false;
  for (const char c : text) {
    is_quoted ^= c == '"' && !is_escaped;
    is_escaped = c == '\\' && !is_escaped;
    result += is_quoted && c == '\n' ? "\\n" : std::string(1, c);
  }
  return result;
}

/// The signature, constants and nodes of a graph, one a line.
std::vector<std::string> statements_of(const Graph& graph) {
  constexpr size_t kShownElements = 8;
  Model model{graph};
  model.graph.remove_functions([](const Function&) { return true; });
  model.graph.describe_block(BlockId::main, "g");
  const std::string text =
      without_quoted_breaks(without_header(print_model(model, kShownElements)));
  std::vector<std::string> statements;
  for (std::string_view line : lines_of(text)) {
    line = statements.empty() ? line.substr(line.find('('), line.rfind(')') - line.find('(') + 1)
                              : line.substr(0, line.find_last_not_of(",\n") + 1);
    if (statements.empty() ||
        (line.starts_with(' ') && line.find_first_of("={}") != std::string_view::npos))
      statements.emplace_back(line);
  }
  return statements;
}

}  // namespace

std::string trace_text(const Event& event) {
  const Attempt& attempt = event.attempt;
  std::string text =
      fmt::format("{}{}{} at {}{}\n", event.move, event.move.empty() ? "" : ": ", event.rule,
                  attempt.place, attempt.took_effect() ? "" : ": " + fault_text(attempt));
  if (!attempt.before || !attempt.after) return text;
  const std::vector<std::string> before = statements_of(*attempt.before),
                                 after = statements_of(*attempt.after);
  text += "  " + before.front() + "\n";
  auto next = after.begin() + 1;
  const auto add_until = [&](auto end) {
    for (; next != end; ++next) text += "+ " + *next + "\n";
  };
  for (const std::string& line : std::span(before).subspan(1)) {
    const auto kept = std::find(next, after.end(), line);
    if (kept != after.end()) {
      add_until(kept);
      ++next;
    }
    text += (kept == after.end() ? "- " : "  ") + line + "\n";
  }
  add_until(after.end());
  return text;
}

}  // namespace tenon
