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
///
/// A visit costs as much as the node or a producer of it has operands, which is its *width*. A wide
/// node would be visited after the change of each operand, so it waits until it is admitted.
class Worklist {
 public:
  void add(NodeId id);
  /// They are taken in this order.
  void add(std::span<const NodeId> nodes);

  bool is_empty() const { return stack_.empty(); }
  /// The next node that is still alive, and need not wait.
  std::optional<NodeId> take(const Graph& graph);

  /// Of the nodes that wait, or SIZE_MAX if none does.
  size_t least_width() const { return waiting_.empty() ? SIZE_MAX : waiting_.begin()->first; }
  /// Lets those of this width be taken once, unless they have grown by then.
  void admit(size_t width);

 private:
  struct Entry {
    NodeId node;
    size_t allowed_width;
  };
  std::vector<Entry> stack_;
  /// By their width, rounded up to a power of two.
  std::map<size_t, std::vector<NodeId>> waiting_;
  std::vector<bool> is_queued_;
};

}  // namespace tenon
