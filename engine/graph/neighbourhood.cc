#include "engine/graph/neighbourhood.h"

#include <algorithm>
#include <utility>

#include "engine/graph/copy.h"
#include "engine/graph/order.h"

namespace tenon {
namespace {

/// A use within a body counts for the node of `block` that owns it.
NodeId user_in(const Graph& graph, NodeId id, BlockId block) {
  while (id != NodeId::none && graph[id].block != block) id = graph[graph[id].block].owner;
  return id == NodeId::none || graph[id].is_sink() ? NodeId::none : id;
}

std::set<NodeId> nodes_near(const Graph& graph, ValueId centre, int depth) {
  const BlockId block = graph[centre].block;
  std::set<NodeId> nodes;
  std::vector<ValueId> upstream = {centre}, downstream = {centre};
  for (int step = 0; step < depth && !(upstream.empty() && downstream.empty()); ++step) {
    for (const ValueId id : std::exchange(upstream, {})) {
      const NodeId producer = graph[id].producer;
      if (producer != NodeId::none && graph[id].block == block && nodes.insert(producer).second)
        std::ranges::copy(operands(graph, producer), std::back_inserter(upstream));
    }
    for (const ValueId id : std::exchange(downstream, {})) {
      for (const Use use : graph[id].uses) {
        const NodeId user = user_in(graph, use.node, block);
        if (user != NodeId::none && nodes.insert(user).second)
          std::ranges::copy(graph[user].outputs, std::back_inserter(downstream));
      }
    }
  }
  return nodes;
}

}  // namespace

Graph neighbourhood(const Graph& graph, ValueId centre, int depth) {
  const std::set<NodeId> nodes = nodes_near(graph, centre, depth);
  const auto is_outside = [&](Use use) {
    return !nodes.contains(user_in(graph, use.node, graph[centre].block));
  };
  std::vector<ValueId> inputs, outputs;
  for (const NodeId id : nodes) {
    for (const ValueId operand : operands(graph, id)) {
      if (!graph[operand].constant && !nodes.contains(graph[operand].producer) &&
          std::ranges::count(inputs, operand) == 0)
        inputs.push_back(operand);
    }
    for (const ValueId result : graph[id].outputs) {
      const std::vector<Use>& uses = graph[result].uses;
      if (uses.empty() || std::ranges::any_of(uses, is_outside)) outputs.push_back(result);
    }
  }
  return extract(graph, inputs, outputs.empty() ? std::vector{centre} : outputs);
}

}  // namespace tenon
