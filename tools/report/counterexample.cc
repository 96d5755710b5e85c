#include "tools/report/counterexample.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "engine/support/error.h"
#include "patterns/authoring/text.h"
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

}  // namespace

std::string folder_name(std::string rule) {
  std::ranges::replace_if(
      rule, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '-'; }, '_');
  return rule;
}

bool has_writable_result(const Counterexample& counterexample) {
  try {
    encode_model(counterexample.after);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void save(const Counterexample& counterexample, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
  write_model(counterexample.before, folder / "before.onnx");
  if (has_writable_result(counterexample)) {
    write_model(counterexample.after, folder / "after.onnx");
  } else {
    std::filesystem::remove(folder / "after.onnx", error);  // of an earlier run
  }
  write_npz(counterexample.inputs, folder / "inputs.npz");
}

std::string to_example(const Counterexample& counterexample, std::string_view refused_by) {
  return fmt::format("- graph: |\n{}  refused_by: {}\n",
                     indented(graph_text(counterexample.before), "    "), refused_by);
}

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

}  // namespace tenon
