#pragma once

#include "engine/graph/model.h"
#include "engine/ops/builder.h"
#include "engine/ops/decomposition/term.h"
#include "engine/ops/evaluation.h"

namespace tenon::decomposition {

/// Applies ops to terms, for one of the three uses of a decomposition.
class Emitter {
 public:
  /// Computes every op. All tensors must be known.
  static Emitter evaluating(const Call& call, kernels::Path path);
  /// Works out types, and computes only small results.
  static Emitter inferring(const Call& call);
  /// Adds nodes to a graph, and computes only what does not make it much larger.
  static Emitter building(const Call& call, Builder& builder, int opset,
                          std::vector<ValueId> inputs);

  /// The node that is being decomposed.
  const Call& call;
  int opset() const { return opset_; }
  bool is_building() const { return builder_ != nullptr; }

  Terms apply(NodeInfo node, Terms inputs, size_t output_count);
  Term op(std::string op, Terms inputs, Attributes attributes = {});
  /// An operator, named by its op. On two numbers it gives a number.
  Term infix(const std::string& op, Term left, Term right);

  /// A number or list as a tensor of `dtype`, or if that is undefined, of int64 or float32.
  Term tensor(Term term, DType dtype = DType::undefined);
  /// As a tensor with the dtype of `model`.
  Term like(Term term, const Term& model);
  /// A number if it is known, else an int64 scalar.
  Term extent(const Term& x, int64_t axis);
  /// Of a tensor or an omitted input. Only while building.
  ValueId value(const Term& term);

 private:
  explicit Emitter(const Call& call) : call(call) {}

  void make_tensors(const Schema& schema, Terms& inputs);
  std::optional<Terms> compute(const NodeInfo& node, const Terms& inputs, size_t output_count);
  Terms build(NodeInfo node, const Terms& inputs, size_t output_count);

  Builder* builder_ = nullptr;
  std::vector<ValueId> inputs_;
  int opset_ = kOpset;
  kernels::Path path_ = {.reference = true};
  bool computes_all_ = false;
};

}  // namespace tenon::decomposition
