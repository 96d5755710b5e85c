#include "engine/optimize/preparation.h"

#include <algorithm>

#include "engine/ops/axis_names.h"
#include "engine/ops/infer.h"
#include "engine/support/error.h"
#include "engine/support/source.h"

namespace tenon {
namespace {

/// The sizes that a user gives to the symbols of some inputs.
class GivenSizes {
 public:
  void add(const Type& type, const Shape& shape) {
    for (size_t axis = 0; type.shape && axis < shape.size(); ++axis) {
      if (const auto symbol = (*type.shape)[axis].as_symbol()) sizes_[*symbol].insert(shape[axis]);
    }
  }

  bool is_empty() const { return sizes_.empty(); }

  /// A name that was given two sizes says nothing about its other uses.
  SymbolSizes unambiguous() const {
    SymbolSizes all;
    for (const auto& [symbol, sizes] : sizes_) {
      if (sizes.size() == 1) all.emplace(symbol, *sizes.begin());
    }
    return all;
  }

 private:
  std::map<std::string, std::set<int64_t>> sizes_;
};

/// Infers with the inputs' new types, and throws if a node does not fit them.
void infer_afresh(Graph& graph) {
  const UntiedAxes untied(graph);
  forget_shapes(graph);
  infer_types(graph);
}

void apply_sizes(Graph& graph, const GivenSizes& given) {
  const SymbolSizes sizes = given.unambiguous();
  for (const ValueId input : graph.inputs())
    graph.edit(input).type = graph[input].type.substitute(sizes);
  infer_afresh(graph);
  for (size_t slot = 0; !given.is_empty() && slot < graph.block_slots(); ++slot) {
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
  GivenSizes sizes;
  for (const auto& [name, tensor] : tensors) {
    const ValueId input = input_named(graph, name);
    Tensor fitted = fit_input(graph[input], tensor, notify);
    sizes.add(graph[input].type, fitted.shape());
    graph.bind_input(input, std::move(fitted));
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
  if (inputs.size() != graph.inputs().size()) infer_afresh(graph);
}

void fix_shapes(Graph& graph, const std::map<std::string, Shape>& shapes) {
  if (shapes.empty()) return;
  GivenSizes sizes;
  for (const auto& [name, shape] : shapes) {
    const ValueId input = input_named(graph, name);
    element_count(shape);
    require_shape_fits(graph[input], shape);
    sizes.add(graph[input].type, shape);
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
