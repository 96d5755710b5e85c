#include "engine/optimize/preparation.h"

#include <algorithm>

#include "engine/formats/onnx/kept_names.h"
#include "engine/graph/footprint.h"
#include "engine/graph/polynomial.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/infer.h"
#include "engine/support/place.h"
#include "engine/support/words.h"

namespace tenon {
namespace {

/// What a user makes of the named axes of some inputs: a size, or another name.
class GivenExtents {
 public:
  void add(const Type& type, const Dims& shape) {
    for (size_t axis = 0; type.shape && axis < shape.size(); ++axis) {
      const auto symbol = (*type.shape)[axis].as_symbol();
      if (!symbol) continue;
      // A name that is given two extents says nothing about its other uses.
      Dim& extent = extents_.try_emplace(*symbol, shape[axis]).first->second;
      if (extent != shape[axis]) extent = Dim::unknown();
    }
  }

  Type applied_to(Type type) const {
    const polynomial::SymbolValues given = [&](const std::string& symbol) -> std::optional<Dim> {
      const auto found = extents_.find(symbol);
      if (found == extents_.end() || !found->second.is_known()) return std::nullopt;
      return found->second;
    };
    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      Dim& extent = (*type.shape)[axis];
      if (extent.is_known()) extent = polynomial::substitute(extent, given);
    }
    return type;
  }

  /// To the inputs and to all that the file declares.
  void apply(Graph& graph) const {
    for (const ValueId input : graph.inputs())
      graph.edit(input).type = applied_to(graph[input].type);
    for (size_t slot = 0; slot < graph.value_slots(); ++slot) {
      const auto id = static_cast<ValueId>(slot);
      if (graph[id].declared)
        graph.edit(id).declared = std::make_shared<Type>(applied_to(*graph[id].declared));
    }
    for (size_t slot = 0; slot < graph.block_slots(); ++slot) {
      const auto block = static_cast<BlockId>(slot);
      for (size_t i = 0; i < graph[block].ports.size(); ++i)
        graph.edit_port(i, block).declared = applied_to(graph[block].ports[i].declared);
    }
  }

 private:
  std::map<std::string, Dim> extents_;
};

/// Infers with the inputs' new types, and throws if a node does not fit them.
void infer_afresh(Graph& graph) {
  const UntiedAxes untied(graph);
  forget_shapes(graph);
  infer_types(graph);
}

/// Gives the outputs the sizes that are known now, and names for the axes that have none.
void update_declared_outputs(Graph& graph) {
  for (size_t slot = 0; slot < graph.block_slots(); ++slot) {
    const auto block = static_cast<BlockId>(slot);
    for (size_t i = 0; i < graph.outputs(block).size(); ++i) {
      const Type& inferred = graph[graph.outputs(block)[i]].type;
      Type& declared = graph.edit_port(i, block).declared;
      if (!inferred.shape || (block != BlockId::main && !contradict(declared, inferred))) continue;
      if (declared.rank() != inferred.rank()) declared.shape = inferred.shape;
      for (size_t axis = 0; axis < inferred.shape->size(); ++axis) {
        Dim& extent = declared.shape.value()[axis];
        if ((*inferred.shape)[axis].is_number() || !extent.is_known())
          extent = (*inferred.shape)[axis];
      }
    }
  }
}

/// The extents that a file declares were worked out for the static shapes that its inputs had.
/// The subgraph of an unknown op keeps them, since the op may read them.
void withdraw_declared_extents(Graph& graph, BlockId block = BlockId::main) {
  for (size_t i = 0; i < graph[block].ports.size(); ++i) {
    std::optional<Dims>& shape = graph.edit_port(i, block).declared.shape;
    if (shape) std::replace_if(shape->begin(), shape->end(), std::mem_fn(&Dim::is_number), Dim());
  }
  for (const NodeId id : graph[block].members) {
    for (const ValueId result : graph[id].outputs) {
      if (!graph[result].declared) continue;
      Type declared = *graph[result].declared;
      if (declared.shape) declared.shape = Dims(declared.shape->size());
      graph.edit(result).declared = std::make_shared<Type>(std::move(declared));
    }
    for (const BlockId body : graph[id].bodies) {
      if (onnx_format::is_foreign_body(graph, body)) continue;
      for (const ValueId input : graph.inputs(body)) graph.edit(input).origin = {};
      withdraw_declared_extents(graph, body);
    }
  }
}

/// `given`, in which an unknown extent is the input's own if that is dynamic.
Dims shape_for_input(Graph& graph, ValueId id, Dims given) {
  const Value& input = graph[id];
  const Type& type = input.type;
  const bool takes_tensor =
      type.kind == Type::Kind::tensor || type.kind == Type::Kind::optional_tensor;
  const auto is_negative = [](const Dim& extent) { return less(extent, 0) == true; };
  if (!takes_tensor || (type.shape && type.shape->size() != given.size()) ||
      std::ranges::any_of(given, is_negative)) {
    fail("the input '{}' is {}, and cannot have the shape {}", input.name, to_string(type),
         to_string(given));
  }
  if (input.fallback && contradict({type.dtype, given}, Type::of(input.fallback))) {
    fail("the input '{}' cannot have the shape {}, since its initializer is {}", input.name,
         to_string(given), to_string(Type::of(input.fallback)));
  }
  for (size_t axis = 0; axis < given.size(); ++axis) {
    if (given[axis].is_known()) continue;
    const bool is_dynamic = type.shape && !(*type.shape)[axis].is_number();
    given[axis] = is_dynamic ? (*type.shape)[axis] : graph.fresh_symbol();
  }
  require_countable(given);
  return given;
}

/// The node that does not fit if the inputs' symbols have these sizes.
std::optional<std::string> misfit_at(Graph& graph, const SymbolSizes& sizes) try {
  const Graph::Transaction undone(graph);
  for (const ValueId input : graph.inputs())
    graph.edit(input).type = graph[input].type.substitute(sizes);
  infer_afresh(graph);
  return std::nullopt;
} catch (const InvalidOp& error) {
  return error.what();
}

/// An export often has its sizes built in, as in the target of a Reshape. To call such an axis
/// dynamic would promise what the model cannot do. `former` has the sizes of the freed axes.
void require_other_sizes_to_fit(Graph& graph, const SymbolSizes& former) {
  SymbolSizes doubled = former;
  for (auto& [symbol, size] : doubled) size = 2 * std::clamp<int64_t>(size, 1, INT32_MAX);
  if (former.empty() || !misfit_at(graph, doubled)) return;
  for (const auto& [symbol, size] : former) {
    std::optional<std::string> misfit;
    for (const int64_t other : {size / 2, doubled.at(symbol) / 2 + 1, doubled.at(symbol)}) {
      if (other == 0) continue;
      SymbolSizes sizes = former;
      sizes[symbol] = other;
      misfit = misfit_at(graph, sizes);
      if (!misfit) break;
    }
    if (misfit) {
      fail("{} cannot be dynamic, since the model has its size {} built in; at {}, {}",
           is_anonymous(symbol) ? "an axis given as '?'" : fmt::format("the axis '{}'", symbol),
           size, doubled.at(symbol), *misfit);
    }
  }
}

std::vector<std::string> output_names_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Port& port : graph[BlockId::main].ports) {
    if (!port.internal) names.push_back(port.name);
  }
  return names;
}

/// Those that `--keep`, an annotation or an unknown op holds on to.
bool is_kept_name(const Graph& graph, const std::string& name) {
  for (size_t slot = 0; slot < graph.block_slots(); ++slot) {
    for (const Port& port : graph[static_cast<BlockId>(slot)].ports) {
      if (port.internal && port.name == name) return true;
    }
  }
  return false;
}

}  // namespace

void bind_inputs(Model& model, const NamedTensors& tensors, const Notify& notify) {
  if (tensors.empty()) return;
  Graph& graph = model.graph;
  GivenExtents extents;
  for (const auto& [name, tensor] : tensors) {
    const ValueId input = input_named(graph, name);
    Tensor fitted = fit_input(graph[input], tensor, notify);
    extents.add(graph[input].type, to_dims(fitted.shape()));
    graph.bind_input(input, std::move(fitted));
    std::erase(model.absent_constants, name);
  }
  extents.apply(graph);
  infer_afresh(graph);
  update_declared_outputs(graph);
}

void bind_initializers(Model& model) {
  Graph& graph = model.graph;
  const std::vector<ValueId> inputs = graph.inputs();
  for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
    if (graph[*input].fallback) graph.bind_input(*input, graph[*input].fallback);
  }
  if (inputs.size() != graph.inputs().size()) infer_afresh(graph);
}

void set_input_shapes(Graph& graph, const std::map<std::string, Dims>& shapes) {
  if (shapes.empty()) return;
  GivenExtents extents;
  std::map<ValueId, Dims> new_shapes;
  SymbolSizes freed;
  bool replaces_static = false;
  for (const auto& [name, given] : shapes) {
    const ValueId input = input_named(graph, name);
    const Type& old = graph[input].type;
    const Dims& shape = new_shapes[input] = shape_for_input(graph, input, given);
    extents.add(old, shape);
    for (size_t axis = 0; old.shape && axis < shape.size(); ++axis) {
      const Dim& was = (*old.shape)[axis];
      if (!was.is_number() || was == shape[axis]) continue;
      replaces_static = true;
      if (const auto symbol = shape[axis].as_symbol()) freed.emplace(*symbol, was.number());
    }
  }
  extents.apply(graph);
  for (auto& [input, shape] : new_shapes) graph.edit(input).type.shape = std::move(shape);
  if (replaces_static) withdraw_declared_extents(graph);
  at_place([] { return "the model does not take the given shapes"; }, [&] { infer_afresh(graph); });
  require_other_sizes_to_fit(graph, freed);
  update_declared_outputs(graph);
}

void drop_outputs(Graph& graph, const std::vector<std::string>& names) {
  if (names.empty()) return;
  const std::vector<std::string> outputs = output_names_of(graph);
  for (const std::string& name : names) {
    if (std::ranges::count(outputs, name) == 0)
      fail("the graph has no output '{}'{}", name, suggestion(name, outputs));
  }
  for (size_t i = graph.outputs().size(); i-- > 0;) {
    if (std::ranges::count(names, graph[BlockId::main].ports[i].name) > 0) graph.remove_output(i);
  }
  if (output_names_of(graph).empty()) fail("no output would be left");
}

void rename_interface(Graph& graph, const std::map<std::string, std::string>& new_names) {
  if (new_names.empty()) return;
  std::vector<std::string> names = output_names_of(graph);
  for (const ValueId input : graph.inputs()) names.push_back(graph[input].name);
  const auto renamed = [&](const std::string& name) {
    return new_names.contains(name) ? new_names.at(name) : name;
  };
  for (const auto& [from, to] : new_names) {
    if (std::ranges::count(names, from) == 0)
      fail("the graph has no input or output '{}'{}", from, suggestion(from, names));
    if (to.empty()) fail("'{}' cannot be renamed to an empty name", from);
    if (to != from && is_kept_name(graph, to))
      fail("'{}' cannot be renamed to '{}', since a value is kept under that name", from, to);
    for (const std::string& other : names) {
      if (other != from && renamed(other) == to)
        fail("'{}' and '{}' would both be called '{}'", from, other, to);
    }
  }
  for (const ValueId input : graph.inputs()) graph.edit(input).name = renamed(graph[input].name);
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    Port& port = graph.edit_port(i);
    if (!port.internal) port.name = renamed(port.name);
  }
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
