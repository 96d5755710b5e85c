#include "engine/formats/model_file.h"
#include "engine/graph/copy.h"
#include "engine/optimize/preparation.h"
#include "engine/support/error.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

struct ExtractArguments {
  std::string input, output;
  std::vector<std::string> from, to;
  ReadOptions reading;
};

/// ONNX wants a rank for each input and output. At a cut, one that is merely declared will do.
void require_type(Graph& graph, ValueId id) {
  const Value& value = graph[id];
  if (value.type.dtype == DType::undefined)
    fail("the type of '{}' is not known, so the graph cannot be cut there", value.name);
  if (value.type.shape || value.type.kind != Type::Kind::tensor) return;
  if (!value.declared || !value.declared->shape)
    return warn(fmt::format("the rank of '{}' is not known, which ONNX's checker will object to",
                            value.name));
  Dims shape(value.declared->shape->size());
  for (Dim& extent : shape) extent = graph.fresh_symbol();
  graph.edit(id).type.shape = std::move(shape);
}

std::vector<ValueId> values_named(Graph& graph, const std::vector<std::string>& names) {
  std::vector<ValueId> values;
  for (const std::string& name : names) {
    const ValueId value = value_named(graph, name);
    require_type(graph, value);
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

Exit cut_out(const ExtractArguments& arguments) {
  require_writable_model_path(arguments.output);
  Model model = read_model(arguments.input, arguments.reading);
  Graph whole = std::move(model.graph);
  const std::vector<ValueId> inputs = values_named(whole, arguments.from);
  const std::vector<ValueId> outputs =
      arguments.to.empty() ? whole.outputs() : values_named(whole, arguments.to);
  model.graph = extract(whole, inputs, outputs);
  for (size_t i = 0; arguments.to.empty() && i < whole.outputs().size(); ++i) {
    model.graph.edit_port(i) = whole[BlockId::main].ports[i];
  }
  for (size_t i = 0; !inputs.empty() && i < model.graph.inputs().size(); ++i) {
    const Value& input = model.graph[model.graph.inputs()[i]];
    if (input.uses.empty()) warn(fmt::format("no output depends on '{}'", input.name));
    if (i >= inputs.size() && !input.fallback)
      note(fmt::format("the part also needs the input '{}'", input.name));
  }
  write_model(model, arguments.output, note);
  return Exit::done;
}

}  // namespace

Action extract_command(CLI::App& command) {
  const auto arguments = std::make_shared<ExtractArguments>();
  command.add_option("model", arguments->input, "The model to cut")->required()->type_name("FILE");
  command.add_option("-o,--output", arguments->output, "Where to write the part")
      ->required()
      ->type_name("FILE");
  add_repeated(command, "--from", arguments->from,
               "A value that becomes an input (default: the inputs that are needed)")
      ->type_name("VALUE");
  add_repeated(command, "--to", arguments->to,
               "A value that becomes an output (default: the model's outputs)")
      ->type_name("VALUE");
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  command.footer(
      "Example:\n  tenon extract model.onnx -o block.onnx --from stem_out --to block1_out");
  return [arguments] { return cut_out(*arguments); };
}

}  // namespace tenon::cli
