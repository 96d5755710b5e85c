#pragma once

#include "engine/rewrite/chains.h"
#include "engine/rewrite/report.h"
#include "engine/rewrite/rewriter.h"

namespace tenon {

/// Replaces nodes on constants with their results, where that does not inflate the file.
class ConstantFolder {
 public:
  ConstantFolder(Graph& graph, const RewriteOptions& options, RewriteReport& report)
      : graph_(graph), options_(options), report_(report), chains_(graph) {}

  /// Folds one node if that adds little. Otherwise the node waits to be judged with its chain.
  bool fold_node(NodeId id, const AttemptOptions& how, Change& change);

  bool has_waiting_chain() const { return !chains_.is_empty(); }
  Change fold_waiting_chain(const AttemptOptions& how);

 private:
  using Constants = std::map<ValueId, Tensor>;

  std::vector<Tensor> evaluate_if_cheap(NodeId id, int64_t spare_bytes);
  /// Nothing if a node on the way cannot be folded. Its chain is then queued again without it.
  std::optional<Constants> evaluate_chain(const Chain& chain, const std::vector<ValueId>& wanted,
                                          int64_t spare_bytes);
  /// Empty if the node is not to be folded, or its results would take more than `room` bytes.
  std::vector<Tensor> evaluate_within(NodeId id, std::vector<Tensor> inputs, double room);
  void store(const Constants& results, Change& change);

  Graph& graph_;
  const RewriteOptions& options_;
  RewriteReport& report_;
  Chains chains_;
};

}  // namespace tenon
