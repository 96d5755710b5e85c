#include "engine/optimize/preparation.h"

#include <algorithm>

#include "engine/ops/infer.h"
#include "engine/support/error.h"
#include "engine/support/source.h"

namespace tenon {
namespace {

void apply_sizes(Graph& graph, const SymbolSizes& sizes) {
  for (size_t i = 0; !sizes.empty() && i < graph.value_slots(); ++i) {
    const auto id = static_cast<ValueId>(i);
    graph.edit(id).type = graph[id].type.substitute(sizes);
  }
  infer_types(graph);
  for (size_t slot = 0; !sizes.empty() && slot < graph.block_slots(); ++slot) {
    const auto block = static_cast<BlockId>(slot);
    for (size_t i = 0; i < graph.outputs(block).size(); ++i) {
      const Type& inferred = graph[graph.outputs(block)[i]].type;
      Type& declared = graph.edit_port(i, block).declared;
      declared = declared.substitute(sizes);
      const bool is_outdated = block == BlockId::main || contradict(declared, inferred);
      if (is_outdated && inferred.static_shape()) declared.shape = inferred.shape;
    }
  }
}

}  // namespace

void bind_inputs(Model& model, const NamedTensors& tensors, const Notify& notify) {
  if (tensors.empty()) return;
  Graph& graph = model.graph;
  SymbolSizes sizes;
  for (const auto& [name, tensor] : tensors) {
    const ValueId input = input_named(graph, name);
    graph.bind_input(input, fit_input(graph[input], tensor, sizes, notify));
    std::erase(model.absent_constants, name);
  }
  apply_sizes(graph, sizes);
}

void bind_initializers(Model& model) {
  Graph& graph = model.graph;
  const std::vector<ValueId> inputs = graph.inputs();
  for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
    if (graph[*input].fallback) graph.bind_input(*input, graph[*input].fallback);
  }
  if (inputs.size() != graph.inputs().size()) infer_types(graph);
}

void fix_shapes(Graph& graph, const std::map<std::string, Shape>& shapes) {
  if (shapes.empty()) return;
  SymbolSizes sizes;
  for (const auto& [name, shape] : shapes) {
    const ValueId input = input_named(graph, name);
    element_count(shape);
    fit_shape(graph[input], shape, sizes);
    graph.edit(input).type.shape = to_dims(shape);
  }
  apply_sizes(graph, sizes);
}

void keep_value(Graph& graph, const std::string& name) {
  const std::vector<Port>& ports = graph[BlockId::main].ports;
  const ValueId value = value_named(graph, name);
  if (std::ranges::count(ports, name, &Port::name) == 0) graph.add_output(value, {name, {}, true});
}

ValueId value_named(const Graph& graph, const std::string& name) {
  const std::vector<Port>& ports = graph[BlockId::main].ports;
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port != ports.end()) return graph.outputs()[port - ports.begin()];
  std::vector<std::string> names;
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    if (!value.alive || value.block != BlockId::main || value.name.empty()) continue;
    if (value.name == name) return static_cast<ValueId>(i);
    names.push_back(value.name);
  }
  fail("the graph has no value '{}'{}", name, suggestion(name, names));
}

}  // namespace tenon
