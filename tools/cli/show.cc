#include "engine/formats/model_file.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "patterns/authoring/listing.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/dot.h"

namespace tenon::cli {
namespace {

struct ShowArguments {
  std::string model, output, pattern;
  ReadOptions reading;
  size_t elements = 8;
  bool dot = false;
};

std::vector<std::vector<NodeId>> matched_nodes(const Graph& graph, const std::string& pattern) {
  if (pattern.empty()) return {};
  std::vector<std::vector<NodeId>> groups;
  for (const Match& found : find_matches(graph, compile_query(pattern, {})))
    groups.push_back(found.nodes());
  if (groups.empty()) note("the pattern matches nowhere");
  return groups;
}

Exit show(const ShowArguments& arguments) {
  const std::string& output = arguments.output;
  if (!output.empty() && !output.ends_with(".dot") && !output.ends_with(".gv"))
    fail("{}: a drawing's name ends in .dot or .gv; 'tenon convert' writes models", output);
  const Model model = read_model(arguments.model, arguments.reading);
  const bool draws = arguments.dot || !output.empty() || !arguments.pattern.empty();
  const std::string text = draws
                               ? to_dot(model.graph, matched_nodes(model.graph, arguments.pattern))
                               : print_model(model, arguments.elements);
  if (output.empty()) {
    print(text);
  } else {
    write_file(output, text);
  }
  return Exit::done;
}

}  // namespace

Action show_command(CLI::App& command) {
  const auto arguments = std::make_shared<ShowArguments>();
  command.add_option("model", arguments->model, "The model to print, in ONNX's text syntax")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--elements", arguments->elements,
                  "Print the data of tensors up to this size (default: 8)")
      ->type_name("N");
  command.add_flag("--dot", arguments->dot, "Print Graphviz DOT instead");
  command.add_option("-o,--output", arguments->output, "Write DOT to a file (.dot or .gv)")
      ->type_name("FILE");
  command.add_option("--match", arguments->pattern, "Draw, and highlight where a pattern matches")
      ->type_name("PATTERN");
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  command.footer(
      "Example:\n  tenon show model.onnx --match 'Relu(Conv(x, w, b?))' | dot -Tsvg > model.svg");
  return [arguments] { return show(*arguments); };
}

}  // namespace tenon::cli
