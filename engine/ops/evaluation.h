#pragma once

#include "engine/ops/call.h"

namespace tenon {

/// How an op is evaluated, beyond its operands.
struct EvaluationContext {
  /// For the kernel that writes the op's result. Any other that it calls gets `whole_path()`.
  kernels::Path path;
  /// For ops that draw random numbers.
  uint64_t seed = 0;
  /// For nodes with bodies: the graph, and a way to run one of its blocks.
  const Graph* graph = nullptr;
  std::function<std::vector<Datum>(BlockId, std::vector<Datum>)> run_body;
};

/// Computes an op's results. Inference has run on the actual operands, so they are valid and
/// `output(i)` is exact unless it depends on the data.
class Evaluation : public Inference {
 public:
  /// Only infers, so that a caller can weigh the results before it pays for them.
  Evaluation(const NodeInfo& node, std::span<const Datum> inputs, size_t output_count,
             const Graph* graph = nullptr);
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;
  /// At most once.
  std::vector<Datum> run(const EvaluationContext& context);

  const Datum& datum(size_t i) const { return inputs_[i]; }
  /// Throws InvalidOp if the input is omitted or no tensor.
  const Tensor& input(size_t i) const;
  /// Empty if the input is omitted.
  Tensor optional_input(size_t i) const { return has_input(i) ? input(i) : Tensor(); }
  const Sequence& sequence(size_t i) const;

  /// The inferred shape of an output.
  Shape output_shape(size_t i = 0);
  /// Makes output `i` with its inferred type, to be filled. It lives as long as the evaluation.
  Tensor allocate(size_t i = 0);
  /// Setting an output that the node does not have is harmless.
  void set(size_t i, Datum result);

  const EvaluationContext& context() const { return *context_; }
  kernels::Path path() const { return context_->path; }
  kernels::Path whole_path() const { return {.reference = context_->path.reference}; }
  /// For an op that is composed of others: applies one on the same path.
  Tensor apply(std::string op, const std::vector<Tensor>& inputs, Attributes attributes = {}) const;

 private:
  Evaluation(const NodeInfo& node, std::vector<Type> types, std::span<const Datum> inputs,
             size_t output_count, const Graph* graph);

  std::vector<Type> types_;
  std::span<const Datum> inputs_;
  const EvaluationContext* context_ = nullptr;
  std::vector<Datum> results_;
};

/// Runs one op; an omitted input is std::monostate. Throws InvalidOp, Unsupported or LimitExceeded.
std::vector<Datum> evaluate(const NodeInfo& node, std::span<const Datum> inputs,
                            size_t output_count, const EvaluationContext& context = {});

/// The first result of a standard op on tensors, of which an empty one is omitted.
Tensor apply_op(std::string op, const std::vector<Tensor>& inputs, Attributes attributes = {},
                kernels::Path path = {});

/// An empty tensor becomes an omitted input.
std::vector<Datum> as_data(const std::vector<Tensor>& tensors);

Type type_of(const Datum& datum);

}  // namespace tenon
