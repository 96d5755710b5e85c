#include "engine/optimize/inferred_types.h"

#include <algorithm>

#include "engine/formats/onnx/kept_names.h"
#include "engine/graph/order.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/call.h"
#include "engine/ops/infer.h"

namespace tenon {
namespace {

using AxisNames = std::set<std::string>;

AxisNames names_of_input_axes(const Graph& graph) {
  AxisNames names;
  for (const ValueId input : graph.inputs()) graph[input].type.collect_symbols(names);
  std::erase_if(names, is_anonymous);
  return names;
}

/// Those that stand for one size. Runtimes share memory between values whose axes have the same
/// names, so a name that unrelated axes share must not spread.
AxisNames unambiguous_axis_names(Graph& graph) {
  AxisNames names = names_of_input_axes(graph);
  std::vector<Dims> declared;
  for (const ValueId input : graph.inputs())
    declared.push_back(graph[input].type.shape.value_or(Dims()));
  const Graph::Transaction undone(graph);
  untie_axes(graph);
  for (size_t i = 0; i < declared.size(); ++i) {
    for (size_t axis = 0; axis < declared[i].size(); ++axis) {
      if (graph[graph.inputs()[i]].type.shape.value()[axis] != declared[i][axis])
        names.erase(declared[i][axis].as_symbol().value_or(""));
    }
  }
  return names;
}

/// Whether `test` holds for the node, or for one within its bodies.
bool holds_within(const Graph& graph, NodeId id, const std::function<bool(NodeId)>& test) {
  if (!graph[id].alive || graph[id].is_sink()) return false;
  return test(id) || std::ranges::any_of(graph[id].bodies, [&](BlockId body) {
           return std::ranges::any_of(graph[body].members, [&](NodeId member) {
             return holds_within(graph, member, test);
           });
         });
}

/// A node whose operands do not fit it may be in a branch that is never taken, or run on a lenient
/// runtime. The model then loads only as long as ONNX's inference cannot see their shapes.
bool is_misfit(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto has_shape = [&](ValueId result) { return graph[result].type.shape.has_value(); };
  if (!node.bodies.empty() ||
      (node.block == BlockId::main && std::ranges::all_of(node.outputs, has_shape)))
    return false;
  const Graph::Transaction undone(graph);
  return !try_infer_new_node(graph, id);
}

/// With `ceil_mode`, ONNX's inference may count a last window that starts past the input, which
/// runtimes leave out.
bool may_be_miscounted(const Graph& graph, NodeId id) {
  if (!graph[id].attributes.contains("ceil_mode")) return false;
  const Call pool(graph, id);
  if (!pool.definition() || !graph[id].domain.empty() || pool.integer("ceil_mode") == 0)
    return false;
  if (pool.text("auto_pad") != "NOTSET" || !pool.shape(0)) return true;
  const Shape kernel = pool.integers("kernel_shape"), strides = pool.integers("strides"),
              pads = pool.integers("pads");
  if (strides.size() != kernel.size() || pads.size() != 2 * kernel.size()) return true;
  for (size_t i = 0; i < kernel.size(); ++i) {
    if (pads[kernel.size() + i] > kernel[i] - strides[i]) return true;
  }
  return false;
}

/// The nodes of the main block that lead to no misfit, and follow nothing that may be miscounted.
std::vector<NodeId> nodes_safe_to_declare(Graph& graph) {
  std::vector<NodeId> nodes = order(graph), misfits;
  std::vector<bool> is_unsafe(graph.node_slots());
  const auto is_unsafe_result = [&](ValueId id) {
    return graph[id].producer != NodeId::none && is_unsafe[index_of(graph[id].producer)];
  };
  for (const NodeId id : nodes) {
    if (holds_within(graph, id, [&](NodeId each) { return is_misfit(graph, each); }))
      misfits.push_back(id);
    is_unsafe[index_of(id)] =
        std::ranges::any_of(operands(graph, id), is_unsafe_result) ||
        holds_within(graph, id, [&](NodeId each) { return may_be_miscounted(graph, each); });
  }
  for (const NodeId id : order_from(graph, misfits, [](NodeId) { return true; }))
    is_unsafe[index_of(id)] = true;
  std::erase_if(nodes, [&](NodeId id) { return is_unsafe[index_of(id)]; });
  return nodes;
}

class TypeDeclarer {
 public:
  explicit TypeDeclarer(Graph& graph) : graph_(graph) {}

  void declare_results(NodeId id) {
    for (const ValueId result : graph_[id].outputs) declare(result);
    for (const BlockId body : graph_[id].bodies) {
      if (onnx_format::is_foreign_body(graph_, body)) continue;
      for (const NodeId member : order(graph_, body)) declare_results(member);
    }
  }

 private:
  /// The file's own word stays where inference has nothing against it.
  Dim extent_to_declare(const Dim& inferred, const Dim& declared) const {
    if (inferred.is_number() || unambiguous_.contains(inferred.as_symbol().value_or("")))
      return inferred;
    AxisNames used;
    inferred.collect_symbols(used);
    const bool follows_inputs =
        inferred.is_known() &&
        std::ranges::all_of(used, [&](const auto& name) { return names_.contains(name); });
    const bool is_claim =
        declared.is_number() || unambiguous_.contains(declared.as_symbol().value_or(""));
    return follows_inputs && is_claim ? Dim::unknown() : declared;
  }

  void declare(ValueId id) {
    const Value& value = graph_[id];
    if (value.constant || value.uses.empty() || value.type.kind != Type::Kind::tensor ||
        value.type.dtype == DType::undefined)
      return;
    const Type old =
        value.declared && !contradict(*value.declared, value.type) ? *value.declared : Type();
    Type type{value.type.dtype, value.type.shape ? value.type.shape : old.shape};
    for (size_t axis = 0; value.type.shape && axis < type.shape->size(); ++axis) {
      Dim& extent = (*type.shape)[axis];
      extent = extent_to_declare(extent, old.rank() == type.rank() ? (*old.shape)[axis] : Dim());
    }
    graph_.edit(id).declared = std::make_shared<Type>(std::move(type));
  }

  Graph& graph_;
  const AxisNames names_ = names_of_input_axes(graph_);
  const AxisNames unambiguous_ = unambiguous_axis_names(graph_);
};

}  // namespace

void declare_inferred_types(Model& model) {
  TypeDeclarer declarer(model.graph);
  for (const NodeId id : nodes_safe_to_declare(model.graph)) declarer.declare_results(id);
}

}  // namespace tenon
