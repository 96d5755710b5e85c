#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "engine/formats/model_file.h"
#include "engine/support/words.h"
#include "patterns/authoring/text.h"
#include "tools/report/fuzz_report.h"
#include "tools/report/shell.h"

namespace tenon {
namespace {

constexpr int64_t kShownElements = 24;
constexpr size_t kLabelWidth = 9;

std::string labelled(std::string_view label, std::string_view lines) {
  return fmt::format("{:<{}} {}", label, kLabelWidth - 1,
                     indented(lines, std::string(kLabelWidth, ' ')).substr(kLabelWidth));
}

/// Without the header, and with the constants on one line and the nodes on another.
std::string graph_text(const Model& model) {
  constexpr std::pair<const char*, const char*> kJoints[] = {
      {"\n<\n  ", "\n<"}, {"\n>\n{", "> {"}, {" {\n  ", "\n{ "}, {" {\n}", "\n{ }"},
      {",\n  ", ", "},    {"\n  ", "  "},    {"\n}", " }"}};
  try {
    std::string text = without_header(print_model(model));
    for (const auto& [loose, tight] : kJoints) boost::replace_all(text, loose, tight);
    return text;
  } catch (const Error& error) {
    return fmt::format("(it cannot be written: {})\n", error.what());
  }
}

/// An entry for a rule's `examples`.
std::string to_example(const Counterexample& counterexample, std::string_view refused_by) {
  return fmt::format("- graph: |\n{}  refused_by: {}\n",
                     indented(graph_text(counterexample.before), "    "), refused_by);
}

std::string coverage_text(const Coverage& coverage) {
  std::string text;
  for (const auto& [topic, counts] : coverage) {
    std::vector<std::string> entries;
    for (const auto& [value, count] : counts)
      entries.push_back(fmt::format("{} ({})", value, count));
    text += fmt::format("{}: {}\n", topic, fmt::join(entries, ", "));
  }
  return text;
}

/// "7 dtypes, 5 ranks, 6 attributes"
std::string coverage_summary(const Coverage& coverage) {
  std::string text;
  const auto add = [&](size_t count, std::string_view noun) {
    if (count > 0) text += ", " + counted(count, noun);
  };
  for (const char* topic : {"rule", "dtype", "rank"})
    add(coverage.contains(topic) ? coverage.at(topic).size() : 0, topic);
  add(std::ranges::count_if(coverage,
                            [](const auto& c) { return c.first.find('.') != std::string::npos; }),
      "attribute");
  return text;
}

std::string failure_text(const FuzzReport& report, const FuzzResult& result,
                         const std::filesystem::path& folder) {
  std::string text = to_text(*result.counterexample);
  for (const Suggestion& suggestion : result.suggestions) {
    text += fmt::format("it passes if it requires: {}  (keeps {:.0f}% of the right cases{})\n",
                        suggestion.guard, 100 * suggestion.kept,
                        suggestion.stops_dynamic_axes ? ", but stops it on dynamic axes" : "");
  }
  if (!report.whole) {
    const std::string guard =
        result.suggestions.empty() ? "THE NEW GUARD" : result.suggestions[0].guard;
    text += "for its examples:\n" + indented(to_example(*result.counterexample, guard), "  ");
  }
  if (!folder.empty())
    text += replay_text(*result.counterexample, counterexample_folder(report.rules, result, folder),
                        result.file);
  for (const Counterexample& other : result.other_causes)
    text += "another cause: " + other.reason + "\n" + indented(to_text(other), "  ");
  return text;
}

std::string result_text(const FuzzReport& report, const FuzzResult& result,
                        const std::filesystem::path& folder, bool verbose) {
  std::string text = fmt::format("{:<8} {}: ", to_string(result.verdict), result.name);
  if (result.counterexample)
    return text + result.reason + "\n" + indented(failure_text(report, result, folder), "  ");
  text += counted(result.cases, "case") + coverage_summary(result.coverage);
  if (result.tolerance > 0) text += fmt::format(", within {:g}", result.tolerance);
  if (!result.domain.empty()) text += fmt::format(", in its domain ({})", result.domain);
  if (result.imprecise > 0) text += fmt::format(", {} more lost to rounding", result.imprecise);
  text += result.reason.empty() ? "\n" : "; " + result.reason + "\n";
  for (const GuardResult& guard : result.guards) {
    if (verbose || !guard.needed) {
      text += fmt::format("  {} without {}: {}\n", guard.needed ? "unsound" : "no counterexample",
                          guard.guard, guard.reason);
    }
  }
  if (!verbose) return text;
  for (const auto& [alternative, cases] : result.alternatives)
    text += fmt::format("  {} {}\n", counted(cases, "case"), alternative);
  return text + indented(coverage_text(result.coverage), "  ") +
         indented(coverage_text(
                      {{fmt::format("of {} tried, turned down", result.tried), result.refusals}}),
                  "  ");
}

}  // namespace

std::string to_text(const Counterexample& counterexample) {
  std::string text = labelled("before", graph_text(counterexample.before)) +
                     labelled("after", graph_text(counterexample.after));
  const auto add = [&](std::string_view label, const Tensor& tensor) {
    if (tensor) text += labelled(label, to_string(tensor, kShownElements) + "\n");
  };
  for (const auto& [name, tensor] : counterexample.inputs) add(name, tensor);
  add("expected", counterexample.expected);
  add("actual", counterexample.actual);
  return text;
}

std::string replay_text(const Counterexample& counterexample, const std::filesystem::path& own,
                        const std::string& rule_file) {
  if (!has_writable_result(counterexample)) return "";
  const auto is_declared = [](const auto& function) { return function->reference_only; };
  const bool has_own_ops = std::ranges::any_of(counterexample.after.graph.functions(), is_declared);
  return fmt::format("replay: tenon check {} {} --inputs {}{}\n", shell_word(own / "before.onnx"),
                     shell_word(own / "after.onnx"), shell_word(own / "inputs.npz"),
                     has_own_ops ? " --rules " + shell_word(rule_file) : "");
}

std::string to_text(const FuzzReport& report, const std::filesystem::path& folder, bool verbose) {
  std::string text;
  size_t guards = 0, needed = 0;
  for (const FuzzResult& result : report.rules) {
    text += result_text(report, result, folder, verbose);
    guards += result.guards.size();
    needed += std::ranges::count(result.guards, true, &GuardResult::needed);
  }
  text += fmt::format("{} passed, {} unsound, {} untested (seed {})\n",
                      report.count(FuzzVerdict::passed), report.count(FuzzVerdict::unsound),
                      report.count(FuzzVerdict::untested), report.seed);
  if (guards > 0) text += fmt::format("{} of {} guards have a counterexample\n", needed, guards);
  return text;
}

}  // namespace tenon
