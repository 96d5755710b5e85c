#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Some nodes, and all that a pattern could match them from.
class Vicinity {
 public:
  void explore(const Graph& graph, const std::vector<NodeId>& nodes, int reach);
  /// For a pattern of `reach` nodes, the nearest first.
  std::span<const NodeId> within(int reach) const;

 private:
  std::vector<NodeId> nodes_;
  std::vector<size_t> ends_;  // by reach
};

/// Nodes to visit: first those that a change touched, the latest first, then the rest of a sweep in
/// graph order. Going deep before going on is what lets endless growth be noticed early.
class Worklist {
 public:
  void add(NodeId id);
  /// They are taken in this order.
  void add(std::span<const NodeId> nodes);

  bool is_empty() const { return stack_.empty(); }
  /// The next node that is still alive.
  std::optional<NodeId> take(const Graph& graph);

 private:
  std::vector<NodeId> stack_;
  std::vector<bool> is_queued_;
};

}  // namespace tenon
