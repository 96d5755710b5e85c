#include "engine/rewrite/rule_index.h"

#include <algorithm>

#include "engine/ops/call.h"
#include "engine/rewrite/key_parts.h"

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
  for (const IndexKey& key : rule.index_keys) {
    uint32_t branch = 0;
    for (const KeyPart& part : key) {
      Branch& from = trie_[branch];
      uint32_t& to = part.kind == KeyPart::Kind::op ? from.next[part.name]
                     : part.kind == KeyPart::Kind::attribute
                         ? from.by_attribute[part.name][part.value]
                         : from.by_scalar[part.value];
      if (to == 0) to = static_cast<uint32_t>(trie_.size());
      branch = to;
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

void RuleIndex::advance(const Graph& graph, uint32_t branch, NodeId id, Reached& reached) const {
  const Branch& from = trie_[branch];
  const auto stay = [&](const std::map<std::string, uint32_t>& ways, const std::string& part) {
    if (const auto way = ways.find(part); way != ways.end()) reached.emplace_back(way->second, id);
  };
  for (const auto& [name, ways] : from.by_attribute) {
    const std::optional<Attribute> value = Call(graph, id).find_attribute(name);
    if (const auto part = value ? attribute_key_part(*value) : std::nullopt) stay(ways, *part);
  }
  if (from.next.empty() && from.by_scalar.empty()) return;
  for (const ValueId input : graph[id].inputs) {
    if (input == ValueId::none) continue;
    const Value& value = graph[input];
    const Tensor& constant = value.constant;
    if (!from.by_scalar.empty() && constant && constant.size() == 1 &&
        is_computable(constant.dtype()))
      stay(from.by_scalar, scalar_key_part(constant.at(0)));
    const uint32_t to = value.producer == NodeId::none ? 0 : follow(branch, graph[value.producer]);
    if (to != 0) reached.emplace_back(to, value.producer);
  }
}

std::vector<uint32_t> RuleIndex::candidates(const Graph& graph, NodeId id) const {
  std::vector<uint32_t> found = trie_.front().rules;
  Reached reached;
  if (const uint32_t branch = follow(0, graph[id])) reached.emplace_back(branch, id);
  for (size_t next = 0; next < reached.size();) {
    const size_t level_end = reached.size();
    for (; next < level_end; ++next) {
      const auto [branch, node] = reached[next];
      found.insert(found.end(), trie_[branch].rules.begin(), trie_[branch].rules.end());
      advance(graph, branch, node, reached);
    }
    sort_distinct(reached, level_end);
  }
  sort_distinct(found);
  return found;
}

std::vector<const Rule*> RuleIndex::rules_for(const Graph& graph, NodeId id) const {
  std::vector<const Rule*> rules;
  for (const uint32_t candidate : candidates(graph, id)) rules.push_back(rules_[candidate]);
  return rules;
}

void RuleIndex::try_at(Graph& graph, NodeId id, AttemptOptions options,
                       const std::function<bool(const Rule&)>& wanted,
                       const std::function<void(const Rule&, Attempt)>& heard) const {
  const std::vector<uint32_t> found = candidates(graph, id);
  if (found.empty()) return;
  const Rule* rule = nullptr;
  const Legality* legality = options.legality;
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
    options.steps = rule->steps;
    options.domain = rule->domain;
    options.rule = rule->name;
    options.proved_rank = rule->is_approximate() ? 0 : rule->proved_rank;
    options.legality = rule->is_shipped || options.binds_all_rules ? legality : nullptr;
    rule->propose(graph, id, offer);
    if (applied) return;
  }
}

}  // namespace tenon
