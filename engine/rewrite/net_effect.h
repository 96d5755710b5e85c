#pragma once

#include "engine/check/options.h"
#include "engine/rewrite/report.h"
#include "engine/rewrite/rewriter.h"

namespace tenon {

/// What several rewrites in a row come to, as one region pair.
class NetEffect {
 public:
  /// Before the rewrites.
  explicit NetEffect(const Graph& graph)
      : graph_(graph), first_node_(static_cast<NodeId>(graph.node_slots())) {}

  /// While the graph is as they left it.
  void record(const std::vector<Event>& steps);
  /// Once they have been undone.
  Verdict check(CheckOptions options, const AttemptOptions& how);

 private:
  /// The values that `nodes` read, or that are `results`, and that no node of the region gives.
  void extend_boundary(const std::vector<NodeId>& nodes, const std::vector<ValueId>& results);

  const Graph& graph_;
  NodeId first_node_;
  /// The old nodes that some rewrite matched.
  std::set<NodeId> matched_;
  /// The inputs of the old nodes that were rewired and stay, and what they came to read.
  std::vector<std::pair<Use, ValueId>> uses_;
  std::vector<ValueId> boundary_;
  /// Gives what each of `uses_` came to read, from the boundary.
  Graph after_;
};

}  // namespace tenon
