#include "engine/ops/evaluation.h"

#include <algorithm>

#include "engine/graph/footprint.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

/// Kernels rely on this, and a graph's own types may have been too vague to show it.
void require_matching_dtypes(const Call& call) {
  if (!call.schema()) return;
  for (size_t i = 1; i < call.input_count(); ++i) {
    const Parameter* parameter = call.schema()->input(i);
    if (!parameter || !call.constant(i) || parameter->type_variable.empty()) continue;
    for (size_t j = i; j-- > 0;) {
      if (!call.constant(j) || call.schema()->input(j)->type_variable != parameter->type_variable) {
        continue;
      }
      if (call.dtype(i) == call.dtype(j)) break;
      fail<InvalidOp>("inputs {} and {} are {} and {}, but must have one dtype", j, i,
                      name_of(call.dtype(j)), name_of(call.dtype(i)));
    }
  }
}

/// Then there is nothing to compute, and no op needs a case of its own for it.
bool gives_only_empty_tensors(Inference& call) {
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Type& type = call.output(i);
    if (type.kind != Type::Kind::tensor || !type.shape ||
        std::ranges::count(*type.shape, Dim(0)) == 0 || !type.static_shape()) {
      return false;
    }
  }
  return true;
}

std::vector<Type> operand_types(std::span<const Datum> inputs) {
  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const Datum& input : inputs) types.push_back(type_of(input));
  return types;
}

std::vector<Call::Operand> actual_operands(const std::vector<Type>& types,
                                           std::span<const Datum> inputs) {
  std::vector<Call::Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!std::holds_alternative<std::monostate>(inputs[i]))
      operands[i] = {&types[i], std::get_if<Tensor>(&inputs[i])};
  }
  return operands;
}

void require_implemented(const Call& call, const std::vector<Type>& types) {
  const NodeInfo& node = call.node();
  if (!call.definition() || !call.definition()->evaluate) {
    fail<Unsupported>("the interpreter lacks {}{}", node.qualified_op(),
                      node.version == 0 ? "" : fmt::format(" as of opset {}", node.version));
  }
  if (call.definition()->has(Trait::any_dtype)) return;
  for (const Type& type : types) {
    if (type.dtype != DType::undefined && !is_computable(type.dtype))
      fail<Unsupported>("the interpreter lacks {} on {}", node.op, name_of(type.dtype));
  }
}

/// Kernels refuse their data with std::domain_error.
template <class Work>
void with_kernel_refusals(Work work) {
  try {
    within_memory_limit(work);
  } catch (const std::domain_error& error) {
    throw InvalidOp(error.what());
  }
}

}  // namespace

Evaluation::Evaluation(const NodeInfo& node, std::span<const Datum> inputs, size_t output_count,
                       const Graph* graph)
    : Evaluation(node, operand_types(inputs), inputs, output_count, graph) {}

Evaluation::Evaluation(const NodeInfo& node, std::vector<Type> types, std::span<const Datum> inputs,
                       size_t output_count, const Graph* graph)
    : Inference({node, actual_operands(types, inputs), output_count, graph}),
      types_(std::move(types)),
      inputs_(inputs),
      results_(output_count) {
  require_implemented(*this, types_);
  require_matching_dtypes(*this);
  if (!definition()->has(Trait::control_flow))
    with_kernel_refusals([this] { definition()->infer(*this); });
}

std::vector<Datum> Evaluation::run(const EvaluationContext& context) {
  context_ = &context;
  if (gives_only_empty_tensors(*this)) {
    for (size_t i = 0; i < output_count(); ++i) allocate(i);
  } else {
    with_kernel_refusals([this] { definition()->evaluate(*this); });
  }
  results_.resize(output_count());
  return std::move(results_);
}

const Tensor& Evaluation::input(size_t i) const {
  const Tensor* tensor = constant(i);
  if (!tensor) fail<InvalidOp>("input {} must be a tensor", i);
  return *tensor;
}

const Sequence& Evaluation::sequence(size_t i) const {
  const Sequence* items = i < inputs_.size() ? std::get_if<Sequence>(&inputs_[i]) : nullptr;
  if (!items) fail<InvalidOp>("input {} must be a sequence", i);
  return *items;
}

Shape Evaluation::output_shape(size_t i) {
  std::optional<Shape> shape = output(i).static_shape();
  if (!shape) fail<InvalidOp>("the shape of output {} overflows or is undefined", i);
  return std::move(*shape);
}

Tensor Evaluation::allocate(size_t i) {
  Tensor tensor = Tensor::uninitialized(output(i).dtype, output_shape(i));
  set(i, tensor);
  return tensor;
}

void Evaluation::set(size_t i, Datum result) {
  if (i >= results_.size()) results_.resize(i + 1);
  results_[i] = std::move(result);
}

Tensor Evaluation::apply(std::string op, const std::vector<Tensor>& inputs,
                         Attributes attributes) const {
  return apply_op(std::move(op), inputs, std::move(attributes), whole_path());
}

std::vector<Datum> as_data(const std::vector<Tensor>& tensors) {
  std::vector<Datum> data;
  data.reserve(tensors.size());
  for (const Tensor& tensor : tensors) data.push_back(tensor ? Datum(tensor) : Datum());
  return data;
}

Type type_of(const Datum& datum) {
  if (const auto* tensor = std::get_if<Tensor>(&datum))
    return {tensor->dtype(), to_dims(tensor->shape())};
  if (const auto* items = std::get_if<Sequence>(&datum)) {
    return {.dtype = items->empty() ? DType::undefined : items->front().dtype(),
            .kind = Type::Kind::sequence};
  }
  return {.kind = Type::Kind::optional_tensor};
}

std::vector<Datum> evaluate(const NodeInfo& node, std::span<const Datum> inputs,
                            size_t output_count, const EvaluationContext& context) {
  return Evaluation(node, inputs, output_count, context.graph).run(context);
}

Tensor apply_op(std::string op, const std::vector<Tensor>& inputs, Attributes attributes,
                kernels::Path path) {
  const NodeInfo node{std::move(op), std::move(attributes)};
  return std::get<Tensor>(std::move(evaluate(node, as_data(inputs), 1, {.path = path}).front()));
}

}  // namespace tenon
