#pragma once

#include <unordered_map>

#include "engine/rewrite/report.h"
#include "engine/rewrite/rewriter.h"

namespace tenon {

/// The rewrites that are written in C++, because they hold for all ops alike.
class Passes {
 public:
  Passes(Graph& graph, const RewriteOptions& options, RewriteReport& report)
      : graph_(graph), options_(options), report_(report) {
    nodes_.reserve(2 * graph.node_slots());
    constants_.reserve(2 * graph.value_slots());
  }

  /// Drops the nodes and initializers that no output needs.
  Change remove_dead_code();

  /// Folds, inlines or merges one node, if it can.
  Change simplify(NodeId id, const AttemptOptions& how);

 private:
  bool fold_constants(NodeId id, const AttemptOptions& how, Change& change);
  bool fold_known_values(NodeId id, const AttemptOptions& how, Change& change);
  bool fold_closed_program(NodeId id, const AttemptOptions& how, Change& change);
  bool merge_known_values(NodeId id, const AttemptOptions& how, Change& change);
  bool attempt_pass(std::string name, const Proposal& proposal, const AttemptOptions& how,
                    Change& change, int64_t& count);
  bool inline_body(NodeId id, const AttemptOptions& how, Change& change);
  void merge_constants(NodeId id, Change& change);
  bool merge_with_twin(NodeId id, const AttemptOptions& how, Change& change);
  std::vector<Tensor> evaluate_node(NodeId id, int64_t spare_bytes);

  Graph& graph_;
  const RewriteOptions& options_;
  RewriteReport& report_;
  // By hash. Entries go stale as the graph changes, and are verified when they are found.
  std::unordered_multimap<size_t, NodeId> nodes_;
  std::unordered_multimap<size_t, ValueId> constants_;
  std::unordered_map<std::string, ValueId> known_values_;
  std::vector<bool> is_listed_constant_;
};

}  // namespace tenon
