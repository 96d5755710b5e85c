#include "engine/rewrite/rule_index.h"

#include <algorithm>

namespace tenon {

namespace {

template <class T>
void sort_distinct(std::vector<T>& items, size_t from = 0) {
  const auto first = items.begin() + static_cast<std::ptrdiff_t>(from);
  std::sort(first, items.end());
  items.erase(std::unique(first, items.end()), items.end());
}

}  // namespace

void RuleIndex::add(const Rule& rule) {
  for (const Trail& trail : rule.trails) {
    uint32_t branch = 0;
    for (const std::string& op : trail) {
      branch = trie_[branch].next.try_emplace(op, trie_.size()).first->second;
      if (branch == trie_.size()) trie_.emplace_back();
    }
    trie_[branch].rules.push_back(static_cast<uint32_t>(rules_.size()));
  }
  rules_.push_back(&rule);
  reach_ = std::max(reach_, rule.reach);
}

bool RuleIndex::has_rules_for(const Node& node) const {
  return !trie_.front().rules.empty() || follow(0, node) != 0;
}

uint32_t RuleIndex::follow(uint32_t branch, const Node& node) const {
  const auto& next = trie_[branch].next;
  const auto found = node.domain.empty() ? next.find(node.op) : next.find(node.qualified_op());
  return found == next.end() ? 0 : found->second;
}

std::vector<uint32_t> RuleIndex::candidates(const Graph& graph, NodeId id) const {
  std::vector<uint32_t> found = trie_.front().rules;
  std::vector<std::pair<uint32_t, NodeId>> reached;
  const auto step = [&](uint32_t from, NodeId to) {
    const uint32_t branch = to == NodeId::none ? 0 : follow(from, graph[to]);
    if (branch != 0) reached.emplace_back(branch, to);
  };
  step(0, id);
  for (size_t next = 0; next < reached.size();) {
    const size_t level_end = reached.size();
    for (; next < level_end; ++next) {
      const auto [branch, node] = reached[next];
      found.insert(found.end(), trie_[branch].rules.begin(), trie_[branch].rules.end());
      if (trie_[branch].next.empty()) continue;
      for (const ValueId input : graph[node].inputs) {
        if (input != ValueId::none) step(branch, graph[input].producer);
      }
    }
    sort_distinct(reached, level_end);
  }
  sort_distinct(found);
  return found;
}

void RuleIndex::try_at(Graph& graph, NodeId id, AttemptOptions options,
                       const std::function<bool(const Rule&)>& wanted,
                       const std::function<void(const Rule&, Attempt)>& heard) const {
  const std::vector<uint32_t> found = candidates(graph, id);
  if (found.empty()) return;
  const Rule* rule = nullptr;
  bool applied = false;
  const Offer offer = [&](const Proposal& proposal) {
    Attempt result = attempt(graph, proposal, options);
    applied = result.took_effect();
    // After a fault, the same rule's other matches here would mostly repeat it.
    const bool stop = result.status != Attempt::Status::declined;
    heard(*rule, std::move(result));
    return stop;
  };
  for (const uint32_t candidate : found) {
    rule = rules_[candidate];
    if (!wanted(*rule)) continue;
    options.tolerance = rule->tolerance;
    options.rule = rule->name;
    rule->propose(graph, id, offer);
    if (applied) return;
  }
}

}  // namespace tenon
