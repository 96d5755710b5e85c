#pragma once

#include <unordered_map>

#include "engine/rewrite/constant_folder.h"

namespace tenon {

/// The rewrites that are written in C++, because they hold for all ops alike.
class Passes {
 public:
  Passes(Graph& graph, const RewriteOptions& options, RewriteReport& report)
      : graph_(graph), options_(options), report_(report), folder_(graph, options, report) {
    nodes_.reserve(2 * graph.node_slots());
    constants_.reserve(2 * graph.value_slots());
  }

  /// Drops the nodes and initializers that no output needs.
  Change remove_dead_code();

  /// Keeps one copy of each weight that is also stored transposed.
  Change merge_weights(const AttemptOptions& how);

  /// Folds, inlines or merges one node, if it can.
  Change simplify(NodeId id, const AttemptOptions& how);

  /// For when `simplify` has nothing left to do, so that the chains are whole.
  bool has_waiting_chain() const { return folder_.has_waiting_chain(); }
  Change fold_waiting_chain(const AttemptOptions& how) { return folder_.fold_waiting_chain(how); }

 private:
  bool fold_known_values(NodeId id, const AttemptOptions& how, Change& change);
  bool fold_closed_program(NodeId id, const AttemptOptions& how, Change& change);
  bool merge_known_values(NodeId id, const AttemptOptions& how, Change& change);
  bool attempt_pass(std::string name, const Proposal& proposal, const AttemptOptions& how,
                    Change& change, int64_t& count);
  bool inline_body(NodeId id, const AttemptOptions& how, Change& change);
  void merge_constants(NodeId id, Change& change);
  bool merge_with_twin(NodeId id, const AttemptOptions& how, Change& change);

  Graph& graph_;
  const RewriteOptions& options_;
  RewriteReport& report_;
  ConstantFolder folder_;
  // By hash. Entries go stale as the graph changes, and are verified when they are found.
  std::unordered_multimap<size_t, NodeId> nodes_;
  std::unordered_multimap<size_t, ValueId> constants_;
  std::unordered_map<std::string, ValueId> known_values_;
  std::vector<bool> is_listed_constant_;
};

}  // namespace tenon
