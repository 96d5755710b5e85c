#include "engine/rewrite/chains.h"

#include <algorithm>
#include <map>

#include "engine/graph/order.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/min_cut.h"
#include "engine/rewrite/storage.h"

namespace tenon {

bool Chains::follows(NodeId id, const std::unordered_set<NodeId>& before) const {
  const Node& node = graph_[id];
  const auto is_known = [&](ValueId input) {
    return input == ValueId::none || graph_[input].constant ||
           before.contains(graph_[input].producer);
  };
  return node.alive && !node.is_sink() && !node.inputs.empty() && node.bodies.empty() &&
         std::ranges::all_of(node.inputs, is_known) && !excluded_.contains(id) &&
         find_definition(node) && !has_trait(node, Trait::never_folded) && is_pure(graph_, id);
}

void Chains::notice(NodeId id) {
  if (!follows(id, linked_)) return;
  linked_.insert(id);
  queued_.insert(id);
}

std::vector<NodeId> Chains::joined_to(NodeId start) {
  std::vector<NodeId> nodes;
  std::unordered_set<NodeId> seen;
  const auto visit = [&](NodeId id) {
    if (seen.contains(id) || !follows(id, linked_)) return;
    seen.insert(id);
    linked_.insert(id);
    nodes.push_back(id);
  };
  std::unordered_set<ValueId> weights;
  visit(start);
  for (size_t next = 0; next < nodes.size();) {
    const Node& node = graph_[nodes[next++]];
    std::vector<ValueId> joints = node.outputs;
    for (const ValueId input : node.inputs) {
      if (input == ValueId::none) continue;
      if (!graph_[input].constant) visit(graph_[input].producer);
      if (is_weight(graph_[input]) && weights.insert(input).second) joints.push_back(input);
    }
    for (const ValueId joint : joints) {
      for (const Use use : graph_[joint].uses) visit(use.node);
    }
  }
  return nodes;
}

Chain Chains::take() {
  const std::vector<NodeId> nodes = joined_to(queued_.extract(queued_.begin()).value());
  const std::unordered_set<NodeId> joined(nodes.begin(), nodes.end());
  Chain chain;
  std::unordered_set<NodeId> verified;
  for (const NodeId id : order_from(graph_, nodes, [&](NodeId n) { return joined.contains(n); })) {
    queued_.erase(id);
    if (follows(id, verified)) {
      verified.insert(id);
      chain.push_back(id);
    } else {
      linked_.erase(id);
    }
  }
  return chain;
}

/// Each path from a weight to a user outside the chain has one value that the file must hold. So
/// each value is an edge that costs its bytes, as is each node that stays, and the best values are
/// a minimum cut.
std::vector<ValueId> results_worth_storing(const Graph& graph, const Chain& chain,
                                           Allowance allowance) {
  constexpr double kBytesOfNode = 32;  // about the least, with short names
  using Vertex = FlowNetwork::Vertex;
  struct Link {
    Vertex made, used;
    Packing packing;
  };
  const std::unordered_set<NodeId> inside(chain.begin(), chain.end());
  FlowNetwork network;
  std::map<ValueId, Link> links;
  const auto add_link = [&](ValueId id, Vertex made, double bytes, Packing packing) {
    const Vertex used = network.add_vertex();
    network.add_edge(made, used, bytes);
    if (std::ranges::any_of(graph[id].uses, [&](Use use) { return !inside.contains(use.node); }))
      network.add_edge(used, FlowNetwork::kSink, INFINITY);
    links.emplace(id, Link{made, used, packing});
  };
  for (const NodeId id : chain) {
    const Vertex node = network.add_vertex();
    network.add_edge(FlowNetwork::kSource, node, kBytesOfNode);
    Packing packing;
    for (const ValueId input : graph[id].inputs) {
      if (input != ValueId::none && is_weight(graph[input]) && !links.contains(input)) {
        add_link(input, FlowNetwork::kSource, static_cast<double>(stored_bytes(graph, input)),
                 Packing(graph, input));
      }
      const auto link = links.find(input);
      if (link == links.end()) continue;
      network.add_edge(link->second.used, node, INFINITY);
      packing.include(link->second.packing);
    }
    for (const ValueId output : graph[id].outputs) {
      const Type& type = graph[output].type;
      const int64_t free = allowance.to_unpack || !packing.is_undone_by(type) ? allowance.bytes : 0;
      add_link(output, node, std::max(bytes_if_stored(type) - static_cast<double>(free), 0.0),
               packing);
    }
  }
  const std::vector<bool> at_run_time = network.min_cut();
  std::vector<ValueId> results;
  for (const auto& [id, link] : links) {
    if (!graph[id].constant && !at_run_time[link.made] && at_run_time[link.used])
      results.push_back(id);
  }
  return results;
}

}  // namespace tenon
