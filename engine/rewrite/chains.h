#pragma once

#include <set>
#include <unordered_set>

#include "engine/graph/graph.h"

namespace tenon {

/// Nodes that depend on constants alone, and that values or weights join, each after its inputs.
using Chain = std::vector<NodeId>;

/// Collects the nodes that were not folded one by one, so that each chain is judged as a whole.
class Chains {
 public:
  explicit Chains(const Graph& graph) : graph_(graph) {}

  /// Queues the chain of a node, if it has one.
  void notice(NodeId id);
  /// For a node that cannot be folded at any size. Chains end before it.
  void exclude(NodeId id) { excluded_.insert(id); }

  bool is_empty() const { return queued_.empty(); }
  Chain take();

 private:
  /// Whether it could be folded once the nodes `before` were.
  bool follows(NodeId id, const std::unordered_set<NodeId>& before) const;
  std::vector<NodeId> joined_to(NodeId start);

  const Graph& graph_;
  /// Goes stale as the graph changes, and is verified when a chain is taken.
  std::unordered_set<NodeId> linked_;
  std::unordered_set<NodeId> excluded_;
  std::set<NodeId> queued_;
};

/// How many bytes of a result do not count against it.
struct Allowance {
  int64_t bytes = 0;
  /// Whether that also goes for a result that widens or densifies a weight.
  bool to_unpack = false;
};

/// The results to store so that the chain takes the fewest bytes. Of equal choices, this is the one
/// that leaves the fewest nodes.
std::vector<ValueId> results_worth_storing(const Graph& graph, const Chain& chain,
                                           Allowance allowance);

}  // namespace tenon
