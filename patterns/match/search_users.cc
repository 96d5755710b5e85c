#include "patterns/match/search.h"

#include <unordered_set>
#include <utility>

#include "engine/graph/order.h"
#include "engine/support/assume.h"

namespace tenon {

bool Matcher::Search::further_members(uint32_t index, Rest rest) {
  const std::vector<uint32_t>& locals = slot(index).locals;
  const uint32_t member = slot(index).children.back();
  const ValueId source = binding(slot(index).children.front()).value;
  const std::vector<Binding> bound = match_.bindings_;
  const Assume taken(taken_, taken_), shared_nodes(match_.shared_nodes_, match_.shared_nodes_);
  const Assume replaced(replaced_, replaced_), members(members_, members_);

  std::vector<std::pair<Binding, std::vector<Binding>>> found;
  const auto set_aside = [&] {
    auto& [whole, parts] = found.emplace_back();
    whole = binding(member);
    for (const uint32_t local : locals) parts.push_back(std::exchange(binding(local), {}));
  };
  set_aside();
  if (source != ValueId::none && is_tried_at_other_member(member, source)) {
    std::ranges::copy(bound, match_.bindings_.begin());
    return false;
  }
  std::unordered_set<NodeId> inside(taken_.begin(), taken_.end());
  for (const ValueId v : source == ValueId::none ? std::vector<ValueId>()
                                                 : results_near(source, slot(member).reach)) {
    const size_t taken_before = taken_.size();
    if (holds(roots_, v) || inside.contains(graph_[v].producer) || !join(member, v)) continue;
    inside.insert(taken_.begin() + static_cast<std::ptrdiff_t>(taken_before), taken_.end());
    members_.push_back(v);
    set_aside();
  }
  std::sort(found.begin() + 1, found.end(),
            [](const auto& a, const auto& b) { return a.first.value < b.first.value; });
  binding(index) = {State::list};
  for (const uint32_t local : locals) binding(local) = {State::list};
  for (auto& [whole, parts] : found) {
    binding(index).items.push_back(std::move(whole));
    for (size_t i = 0; i < locals.size(); ++i)
      binding(locals[i]).items.push_back(std::move(parts[i]));
  }
  const bool done = rest();
  std::ranges::copy(bound, match_.bindings_.begin());
  return done;
}

bool Matcher::Search::is_tried_at_other_member(uint32_t member, ValueId source) {
  constexpr size_t kManyUsers = 64;
  if (graph_[source].uses.size() <= kManyUsers) return false;
  for (const Use use : graph_[source].uses) {
    if (holds(taken_, use.node)) break;
    const std::vector<ValueId>& results = graph_[use.node].outputs;
    if (!results.empty() && peek(member, results.front())) return true;
  }
  return false;
}

std::vector<ValueId> Matcher::Search::results_near(ValueId start, int reach) {
  std::set<NodeId> near = downstream(start, reach);
  std::erase_if(near,
                [&](NodeId id) { return graph_[id].is_sink() || id == graph_[start].producer; });
  const std::vector<NodeId> nodes =
      order_from(graph_, {near.begin(), near.end()}, [&](NodeId id) { return near.contains(id); });
  std::vector<ValueId> results;
  for (auto id = nodes.rbegin(); id != nodes.rend(); ++id)
    append_from(graph_[*id].outputs, 0, results);
  return results;
}

bool Matcher::Search::join(uint32_t member, ValueId v) {
  const Assume quiet(miss_, static_cast<NearMiss*>(nullptr));
  const size_t old_taken = taken_.size(), old_shared = match_.shared_nodes_.size(),
               old_replaced = replaced_.size();
  const size_t first_test = postponed_.size();
  Match own;
  const bool matches = value(member, v, [&] {
    if (!pass_postponed_tests(first_test)) return false;
    own = {};
    own.graph_ = &graph_;
    append_from(taken_, old_taken, own.nodes_);
    append_from(match_.shared_nodes_, old_shared, own.shared_nodes_);
    append_from(replaced_, old_replaced, own.replaced_inside_);
    std::vector<ValueId> given = graph_[graph_[v].producer].outputs;
    append_from(own.replaced_inside_, 0, given);
    // Such a member would get the whole match refused.
    if (own.outside_use(given)) return false;
    own.bindings_ = match_.bindings_;
    return true;
  });
  if (!matches) return false;
  std::ranges::move(own.bindings_, match_.bindings_.begin());
  append_from(own.nodes_, 0, taken_);
  append_from(own.shared_nodes_, 0, match_.shared_nodes_);
  append_from(own.replaced_inside_, 0, replaced_);
  return true;
}

}  // namespace tenon
