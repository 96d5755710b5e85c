#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// The nodes on which two values depend, back to values that both models are known to share.
struct Cut {
  static constexpr uint8_t kBothSides = 3;

  std::array<ValueId, 2> results;
  /// In order. A side has none if its result is a constant or on the boundary.
  std::array<std::vector<NodeId>, 2> nodes;
  /// With a bit for each side that reads the elements of a value, or both if none does.
  std::map<ValueId, uint8_t> boundary;
  /// Shared values that are computed within the cut all the same.
  std::set<ValueId> opened;

  size_t size() const { return nodes[0].size() + nodes[1].size(); }
  std::vector<ValueId> inputs() const;
};

/// Two models in one graph with common inputs, and the classes of their values that are known to be
/// equal. Ids follow the order of computation, and those of the first model come first.
class Miter {
 public:
  /// `second` has the inputs and outputs of `first`, in the same order. Calls of functions are
  /// expanded, and so are branches that inference decides.
  Miter(const Graph& first, Graph second_graph, const Region& second);
  Miter(const Miter&) = delete;
  Miter& operator=(const Miter&) = delete;

  const Graph& graph() const { return graph_; }
  /// One whole model: 0 or 1.
  Region model(size_t side) const { return {&graph_, graph_.inputs(), outputs_[side]}; }
  bool is_in_first(NodeId id) const { return id < second_nodes_; }

  /// The earliest value of its class.
  ValueId find(ValueId value) const;
  void merge(ValueId a, ValueId b);
  /// Runs `attempt`, and takes back its merges if it gives false.
  bool tentatively(const std::function<bool()>& attempt);

  /// Nothing if it has more than `max_nodes`. Where only one side reads a shared value, and that
  /// comes from what both read, the value is opened: it is not free of the others.
  std::optional<Cut> cut(ValueId a, ValueId b, size_t max_nodes,
                         std::set<ValueId> opened = {}) const;
  /// The cut with `levels` more of the nodes before it, or nothing if there are none.
  std::optional<Cut> widened(const Cut& narrow, int levels) const;
  /// A graph of its own, with the boundary for inputs and the two results for outputs.
  Graph extract(const Cut& cut) const;

 private:
  std::optional<Cut> walk(ValueId a, ValueId b, size_t max_nodes, std::set<ValueId> opened) const;
  bool can_open(ValueId value) const;
  bool has_testable_range(ValueId value) const;

  Graph graph_;
  std::array<std::vector<ValueId>, 2> outputs_;
  NodeId second_nodes_;
  std::vector<ValueId> parents_;
  /// By value: how many others have been merged into it.
  std::vector<int> members_;
  std::vector<ValueId> merged_;  // in order, to be taken back
};

}  // namespace tenon
