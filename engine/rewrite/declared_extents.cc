#include "engine/rewrite/declared_extents.h"

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// `declared` without the numbers that `inferred` does not confirm, if it has any.
std::optional<Type> without_unconfirmed(const Type& declared, const Type& inferred) {
  std::optional<Type> rest;
  for (size_t axis = 0; declared.shape && axis < declared.shape->size(); ++axis) {
    const Dim& extent = (*declared.shape)[axis];
    if (!extent.is_number()) continue;
    if (inferred.rank() == declared.rank() && inferred.shape.value()[axis] == extent) continue;
    if (!rest) rest = declared;
    rest->shape.value()[axis] = Dim::unknown();
  }
  return rest;
}

/// Calls `of_value(id, rest)` and `of_port(block, index, rest)` for each declaration that has
/// unconfirmed numbers, with what is left of it without them.
void visit_unconfirmed(const Graph& graph, const auto& of_value, const auto& of_port) {
  for (size_t slot = 0; slot < graph.value_slots(); ++slot) {
    const auto id = static_cast<ValueId>(slot);
    const Value& value = graph[id];
    if (!value.alive || !value.declared) continue;
    if (const auto rest = without_unconfirmed(*value.declared, value.type)) of_value(id, *rest);
  }
  for (size_t slot = 0; slot < graph.block_slots(); ++slot) {
    const auto block = static_cast<BlockId>(slot);
    if (!graph[graph[block].sink].alive) continue;
    for (size_t i = 0; i < graph.outputs(block).size(); ++i) {
      const Type& inferred = graph[graph.outputs(block)[i]].type;
      if (const auto rest = without_unconfirmed(graph[block].ports[i].declared, inferred))
        of_port(block, i, *rest);
    }
  }
}

/// By node: whether it may read a shape, or its results reach a node that does.
std::vector<bool> nodes_before_shape_readers(const Graph& graph) {
  std::vector<bool> leads(graph.node_slots());
  const auto use_leads = [&](Use use) {
    const NodeId user = graph[use.node].is_sink() ? graph[graph[use.node].block].owner : use.node;
    return user != NodeId::none && leads[index_of(user)];
  };
  const std::vector<NodeId> nodes = order_with_bodies(graph);
  for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
    const Node& node = graph[*id];
    leads[index_of(*id)] = has_trait(node, Trait::reads_shape) || !node.bodies.empty() ||
                           callee(graph, node) ||
                           std::ranges::any_of(node.outputs, [&](ValueId output) {
                             return std::ranges::any_of(graph[output].uses, use_leads);
                           });
  }
  return leads;
}

}  // namespace

DeclaredExtents::DeclaredExtents(const Graph& graph) {
  const auto note = [&](ValueId id, Users& users) {
    for (const Use use : graph[id].uses) users.insert(use.node);
  };
  visit_unconfirmed(
      graph, [&](ValueId id, const Type&) { note(id, users_of_values_[graph[id].declared]); },
      [&](BlockId block, size_t i, const Type&) {
        note(graph.outputs(block)[i], users_of_ports_[{block, i}]);
      });
}

void DeclaredExtents::withdraw_where_exposed(Graph& graph) const {
  std::vector<bool> leads;
  const auto is_exposed = [&](ValueId id, const auto& users_before, const auto& key) {
    const auto before = users_before.find(key);
    return std::ranges::any_of(graph[id].uses, [&](Use use) {
      if (before != users_before.end() && before->second.contains(use.node)) return false;
      if (leads.empty()) leads = nodes_before_shape_readers(graph);
      return bool(leads[index_of(use.node)]);
    });
  };
  visit_unconfirmed(
      graph,
      [&](ValueId id, const Type& rest) {
        if (!is_exposed(id, users_of_values_, graph[id].declared)) return;
        ValueInfo& value = graph.edit(id);
        value.declared = std::make_shared<Type>(rest);
        value.origin = {};  // it holds the declaration as the file spelt it
      },
      [&](BlockId block, size_t i, const Type& rest) {
        if (is_exposed(graph.outputs(block)[i], users_of_ports_, std::pair(block, i)))
          graph.edit_port(i, block).declared = rest;
      });
}

}  // namespace tenon
