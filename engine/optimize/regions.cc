#include "engine/optimize/regions.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/domains.h"
#include "engine/rewrite/change.h"

namespace tenon {
namespace {

constexpr const char* kDomain = "tenon.partitions";

class RegionFinder {
 public:
  RegionFinder(const Graph& graph, const std::function<bool(NodeId)>& is_inside)
      : nodes_(order(graph)),
        sets_(graph.node_slots()),
        is_inside_(graph.node_slots()),
        users_(graph.node_slots()) {
    for (const NodeId id : nodes_) {
      is_inside_[index_of(id)] = is_inside(id);
      for (const ValueId operand : operands(graph, id)) {
        if (graph[operand].constant || graph[operand].producer == NodeId::none) continue;
        edges_.emplace_back(index_of(graph[operand].producer), index_of(id));
        users_[edges_.back().first].push_back(index_of(id));
      }
    }
  }

  /// Each in order.
  std::vector<std::vector<NodeId>> find() && {
    // A path that leaves a region ends on a higher level, so nodes of one level join freely.
    std::vector<int> levels(users_.size());
    for (const auto& [from, to] : edges_)
      levels[to] = std::max(levels[to], levels[from] + (is_inside_[from] && !is_inside_[to]));
    for (const auto& [from, to] : edges_) {
      if (can_join(from, to) && levels[from] == levels[to]) join(from, to);
    }
    for (bool has_joined = true; std::exchange(has_joined, false);) {
      for (const auto& [from, to] : edges_) {
        if (!can_join(from, to) || has_detour(set_of(from), set_of(to))) continue;
        join(from, to);
        has_joined = true;
      }
    }
    std::map<size_t, size_t> positions;
    std::vector<std::vector<NodeId>> regions;
    for (const NodeId id : nodes_) {
      if (!is_inside_[index_of(id)]) continue;
      const auto [entry, is_new] = positions.try_emplace(set_of(index_of(id)), regions.size());
      (is_new ? regions.emplace_back() : regions[entry->second]).push_back(id);
    }
    return regions;
  }

 private:
  size_t set_of(size_t node) { return sets_.find_set(node); }

  bool can_join(size_t a, size_t b) {
    return is_inside_[a] && is_inside_[b] && set_of(a) != set_of(b);
  }

  void join(size_t a, size_t b) {
    std::vector<size_t> users = std::move(users_[set_of(a)]), more = std::move(users_[set_of(b)]);
    if (users.size() < more.size()) users.swap(more);
    users.insert(users.end(), more.begin(), more.end());
    sets_.union_set(a, b);
    users_[set_of(a)] = std::move(users);
  }

  /// Whether a path leads from one set to the other through a third.
  bool has_detour(size_t from, size_t to) {
    std::vector<bool> is_seen(users_.size());
    for (std::vector<size_t> pending = {from}; !pending.empty();) {
      const size_t set = pending.back();
      pending.pop_back();
      for (const size_t user : users_[set]) {
        const size_t next = set_of(user);
        if (next == to && set != from) return true;
        if (next == to || next == from || is_seen[next]) continue;
        is_seen[next] = true;
        pending.push_back(next);
      }
    }
    return false;
  }

  std::vector<NodeId> nodes_;
  boost::disjoint_sets_with_storage<> sets_;
  std::vector<bool> is_inside_;
  /// Of all nodes of a set, under its representative.
  std::vector<std::vector<size_t>> users_;
  std::vector<std::pair<size_t, size_t>> edges_;
};

void replace_by_call(Graph& graph, const std::vector<NodeId>& region, const std::string& name) {
  const std::set<NodeId> members(region.begin(), region.end());
  const auto is_used_outside = [&](Use use) { return !members.contains(use.node); };
  std::vector<ValueId> inputs, outputs;
  std::set<ValueId> seen;
  for (const NodeId id : region) {
    for (const ValueId operand : operands(graph, id)) {
      const Value& value = graph[operand];
      if (!value.constant && !members.contains(value.producer) && seen.insert(operand).second)
        inputs.push_back(operand);
    }
    for (const ValueId output : graph[id].outputs) {
      if (std::ranges::any_of(graph[output].uses, is_used_outside)) outputs.push_back(output);
    }
  }
  Graph body = extract(graph, inputs, outputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ValueInfo& formal = body.edit(body.inputs()[i]);
    formal = {.name = fmt::format("{}_in{}", name, i), .type = formal.type};
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    body.edit_port(i) = {fmt::format("{}_out{}", name, i)};
  graph.add_function(std::make_shared<Function>(Function{kDomain, name, std::move(body)}));
  const NodeId call = graph.add_node({.op = name, .domain = kDomain}, inputs, outputs.size());
  Change change;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueId result = graph[call].outputs[i];
    inherit(graph, outputs[i], result);
    redirect(graph, outputs[i], result, change);
  }
  sweep(graph, outputs, change);
}

}  // namespace

int64_t partition_regions(Model& model, const std::function<bool(NodeId)>& is_inside,
                          const std::string& name) {
  const std::vector<std::vector<NodeId>> regions = RegionFinder(model.graph, is_inside).find();
  int number = 0;
  for (const std::vector<NodeId>& region : regions) {
    std::string unused;
    do unused = fmt::format("{}_{}", name, ++number);
    while (model.graph.find_function(kDomain, unused));
    replace_by_call(model.graph, region, unused);
  }
  import_domains(model);
  return std::ssize(regions);
}

}  // namespace tenon
