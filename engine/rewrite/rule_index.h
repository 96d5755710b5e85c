#pragma once

#include <unordered_map>

#include "engine/ops/op_name_hash.h"
#include "engine/rewrite/rewriter.h"

namespace tenon {

/// A discrimination tree of rules by their keys, so that a node meets only those that might match
/// it.
class RuleIndex {
 public:
  void add(const Rule& rule);

  bool has_rules_for(const Node& node) const;
  /// Those that may match at a node, in their order.
  std::vector<const Rule*> rules_for(const Graph& graph, NodeId id) const;
  int reach() const { return reach_; }

  /// Attempts each proposal of each rule at a node, in order, until one takes effect. `heard`
  /// sees every attempt. Rules for which `wanted` is false are passed over.
  void try_at(Graph& graph, NodeId id, AttemptOptions options,
              const std::function<bool(const Rule&)>& wanted,
              const std::function<void(const Rule&, Attempt)>& heard) const;

 private:
  struct Branch {
    std::unordered_map<std::string, uint32_t, OpNameHash> next;
    /// These stay at the node: by an attribute's name and then its value, and by a scalar operand.
    std::map<std::string, std::map<std::string, uint32_t>> by_attribute;
    std::map<std::string, uint32_t> by_scalar;
    /// The rules that have a key which ends here.
    std::vector<uint32_t> rules;
  };
  /// A branch, and the node whose key parts led there.
  using Reached = std::vector<std::pair<uint32_t, NodeId>>;

  void advance(const Graph& graph, uint32_t branch, NodeId id, Reached& reached) const;
  /// 0, the root, if there is no such branch.
  uint32_t follow(uint32_t branch, const Node& node) const;
  /// In the order in which they were added.
  std::vector<uint32_t> candidates(const Graph& graph, NodeId id) const;

  std::vector<const Rule*> rules_;
  std::vector<Branch> trie_ = {Branch()};
  int reach_ = 0;
};

}  // namespace tenon
