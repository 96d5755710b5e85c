#pragma once

#include "engine/graph/model.h"
#include "engine/ops/builder.h"
#include "engine/rewrite/attempt.h"

namespace tenon {

struct Fold;

/// Thrown to leave a match alone. That is no fault of the rule's, and is not counted.
struct Declined {
  std::string reason;
  Veto veto = Veto::other;
  /// With `Veto::clause`: how many of the rule's clauses held before the one that did not.
  size_t clause = 0;
};

/// Builds a rewrite's replacement. What is constant is folded at once. An op that does not take the
/// dtypes at hand, or a fold that overflows, throws Declined.
class Draft : public Builder {
 public:
  /// Folds may add `spare_bytes` each, and small ones are always made. If `lenient`, ill-formed
  /// nodes are added without types.
  Draft(Graph& graph, BlockId block, int64_t spare_bytes = 0, bool lenient = false,
        int opset = kOpset);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() override;

  /// Says which nodes are being replaced. If they read only constants, then folding has left them
  /// for their size. Only tiny results are folded here, and folding judges the new nodes as it did
  /// the old ones.
  void set_match(const std::vector<NodeId>& matched);

  /// The result of a standard op, with the meaning that it has at `opset`.
  ValueId op(std::string op, std::vector<ValueId> inputs, Attributes attributes = {},
             int opset = kDefaultOpset);
  std::vector<ValueId> node(NodeInfo info, std::vector<ValueId> inputs,
                            size_t output_count) override;

  /// As `node` on constants, but adds nothing to the graph. Empty if the op is not to be folded.
  std::vector<Tensor> fold_tensors(const NodeInfo& info, std::vector<Tensor> inputs,
                                   size_t output_count);

  /// Makes the node that gives `value` the one that a move carries on with. A constant absorbs the
  /// tag.
  void tag(ValueId value);

  /// Says why nothing is being built. Cheaper than throwing Declined.
  void refuse(std::string reason, Veto veto = Veto::other, size_t clause = 0) {
    refusal_ = {std::move(reason), veto, clause};
  }

  /// Of the model, at which the replacement will be written.
  int opset() const { return opset_; }
  const Declined& refusal() const { return refusal_; }
  const std::vector<NodeId>& tagged() const { return tagged_; }
  /// Whether a fold lost precision to underflow, which would excuse a failed check.
  bool underflowed() const;
  /// For asking the same once the draft is gone.
  std::vector<Fold>& folds() { return folds_; }

 private:
  int64_t spare_bytes_;
  bool lenient_;
  bool replaces_constants_ = false;
  int opset_;
  std::vector<Fold> folds_;
  std::vector<NodeId> tagged_;
  Declined refusal_;
};

}  // namespace tenon
