#include "engine/rewrite/net_effect.h"

#include <algorithm>

#include "engine/check/equivalence.h"
#include "engine/graph/copy.h"
#include "engine/graph/order.h"

namespace tenon {

void NetEffect::extend_boundary(const std::vector<NodeId>& nodes,
                                const std::vector<ValueId>& results) {
  std::vector<ValueId> needed = results;
  for (const NodeId id : nodes) {
    if (graph_[id].alive) std::ranges::copy(operands(graph_, id), std::back_inserter(needed));
  }
  for (const ValueId id : needed) {
    const NodeId producer = graph_[id].producer;
    const bool is_inside =
        producer != NodeId::none && (producer >= first_node_ || matched_.contains(producer));
    if (!graph_[id].constant && !is_inside && std::ranges::count(boundary_, id) == 0)
      boundary_.push_back(id);
  }
}

void NetEffect::record(const std::vector<Event>& steps) {
  std::set<NodeId> rewired;
  std::vector<NodeId> nodes;
  for (const Event& step : steps) {
    const Attempt& attempt = step.attempt;
    nodes.insert(nodes.end(), attempt.change.added.begin(), attempt.change.added.end());
    matched_.insert(attempt.matched.begin(), attempt.matched.end());
    rewired.insert(attempt.change.rewired.begin(), attempt.change.rewired.end());
  }
  matched_.erase(matched_.lower_bound(first_node_), matched_.end());
  nodes.insert(nodes.end(), matched_.begin(), matched_.end());
  std::vector<ValueId> results;
  for (const NodeId id : rewired) {
    for (uint32_t i = 0; id < first_node_ && i < graph_[id].inputs.size(); ++i) {
      if (graph_[id].inputs[i] == ValueId::none) continue;
      uses_.emplace_back(Use{id, i}, graph_[id].inputs[i]);
      results.push_back(graph_[id].inputs[i]);
    }
  }
  extend_boundary(nodes, results);
  after_ = extract(graph_, boundary_, results);
}

Verdict NetEffect::check(CheckOptions options, const AttemptOptions& how) {
  Region before{&graph_}, after{&after_};
  for (size_t i = 0; i < uses_.size(); ++i) {
    const auto [use, now] = uses_[i];
    const ValueId was = graph_[use.node].inputs[use.index];
    if (was == now || std::ranges::count(before.outputs, was) > 0) continue;
    before.outputs.push_back(was);
    after.outputs.push_back(after_.outputs()[i]);
  }
  extend_boundary({matched_.begin(), matched_.end()}, before.outputs);
  while (after_.inputs().size() < boundary_.size()) after_.add_input({}, {});
  before.inputs = boundary_;
  after.inputs = after_.inputs();
  options.surroundings = surroundings_of(before, how);
  return check_equivalence(std::move(before), std::move(after), options);
}

}  // namespace tenon
