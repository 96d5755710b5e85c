#include "engine/formats/model_file.h"
#include "engine/graph/neighbourhood.h"
#include "engine/optimize/preparation.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "patterns/authoring/listing.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/dot.h"

namespace tenon::cli {
namespace {

struct ShowArguments {
  std::string model, output, pattern, around;
  ReadOptions reading;
  size_t elements = 8;
  int depth = 3;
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

/// In a subgraph too.
ValueId value_named_anywhere(const Graph& graph, const std::string& name) {
  for (size_t slot = 0; slot < graph.value_slots(); ++slot) {
    const auto id = static_cast<ValueId>(slot);
    if (graph[id].alive && graph[id].name == name) return id;
  }
  return value_named(graph, name);
}

Exit show(const ShowArguments& arguments) {
  const std::string& output = arguments.output;
  if (!output.empty() && !output.ends_with(".dot") && !output.ends_with(".gv"))
    fail("{}: a drawing's name ends in .dot or .gv; 'tenon convert' writes models", output);
  Model model = read_model(arguments.model, arguments.reading);
  if (!arguments.around.empty()) {
    const ValueId centre = value_named_anywhere(model.graph, arguments.around);
    model = {neighbourhood(model.graph, centre, arguments.depth), model.opsets, model.ir_version};
  }
  const bool draws = arguments.dot || !output.empty() || !arguments.pattern.empty();
  const std::string text = draws
                               ? to_dot(model.graph, matched_nodes(model.graph, arguments.pattern))
                               : print_model(model, arguments.elements, true);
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
  command
      .add_option("model", arguments->model, "The model to print: its nodes, then its constants")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--elements", arguments->elements,
                  "Print the data of tensors up to this size (default: 8)")
      ->type_name("N");
  CLI::Option* around =
      command.add_option("--around", arguments->around, "Only the nodes near this value")
          ->type_name("VALUE");
  command
      .add_option("--depth", arguments->depth, "How many steps up and down from it (default: 3)")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->needs(around)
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
