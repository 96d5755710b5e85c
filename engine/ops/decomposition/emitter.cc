#include "engine/ops/decomposition/emitter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/ops/registry.h"
#include "engine/ops/schema.h"

namespace tenon::decomposition {
namespace {

Term integer_result(const std::string& op, int64_t a, int64_t b) {
  int64_t result = 0;
  const bool divides = op == "Div" || op == "Mod";
  const bool fails = divides       ? b == 0 || (a == INT64_MIN && b == -1)
                     : op == "Add" ? __builtin_add_overflow(a, b, &result)
                     : op == "Sub" ? __builtin_sub_overflow(a, b, &result)
                                   : __builtin_mul_overflow(a, b, &result);
  if (fails) fail<InvalidOp>("its decomposition takes {} of {} and {}", op, a, b);
  if (op == "Mod") return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
  return divides ? a / b : result;
}

template <class T>
std::optional<int64_t> compared(const std::string& op, const T& a, const T& b) {
  if (op == "Equal") return a == b;
  if (op == "Less") return a < b;
  if (op == "Greater") return a > b;
  if (op == "LessOrEqual") return a <= b;
  if (op == "GreaterOrEqual") return a >= b;
  return std::nullopt;
}

Term number_result(const std::string& op, const Term& left, const Term& right) {
  if (left.as<int64_t>() && right.as<int64_t>()) {
    const auto truth = compared(op, left.integer(), right.integer());
    return truth ? Term(*truth) : integer_result(op, left.integer(), right.integer());
  }
  const double a = left.number(), b = right.number();
  if (const auto truth = compared(op, a, b)) return *truth;
  if (op == "Mod") fail<InvalidOp>("its decomposition takes '%' of a fraction");
  return op == "Add" ? a + b : op == "Sub" ? a - b : op == "Mul" ? a * b : a / b;
}

Tensor tensor_of_numbers(const Terms& numbers, Shape shape, DType dtype) {
  if (std::ranges::all_of(numbers, [](const Term& n) { return n.as<int64_t>() != nullptr; })) {
    std::vector<int64_t> integers;
    for (const Term& number : numbers) integers.push_back(number.integer());
    return Tensor::from_ints(dtype == DType::undefined ? DType::int64 : dtype, std::move(shape),
                             integers);
  }
  std::vector<double> reals;
  for (const Term& number : numbers) reals.push_back(number.number());
  return Tensor::from_doubles(dtype == DType::undefined ? DType::float32 : dtype, std::move(shape),
                              reals);
}

Terms inferred(const NodeInfo& node, const Terms& inputs, size_t output_count) {
  std::vector<Type> types(inputs.size());
  std::vector<Call::Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_none())
      operands[i] = {&(types[i] = inputs[i].type()), inputs[i].as<Tensor>()};
  }
  Inference call({node, std::move(operands), output_count});
  if (const auto mismatch = widened_signature_mismatch(call))
    fail<InvalidOp>("{}: {}", node.op, *mismatch);
  call.definition()->infer(call);
  Terms results;
  for (size_t i = 0; i < output_count; ++i) {
    Type& type = call.output(i);
    if (type.values && (!type.shape || product(*type.shape) != std::ssize(*type.values)))
      type.values.reset();
    results.emplace_back(Symbolic{std::move(type)});
  }
  return results;
}

}  // namespace

Emitter Emitter::evaluating(const Call& call, kernels::Path path) {
  Emitter emitter(call);
  emitter.path_ = path;
  emitter.computes_all_ = true;
  return emitter;
}

Emitter Emitter::inferring(const Call& call) { return Emitter(call); }

Emitter Emitter::building(const Call& call, Builder& builder, int opset,
                          std::vector<ValueId> inputs) {
  Emitter emitter(call);
  emitter.builder_ = &builder;
  emitter.opset_ = opset;
  emitter.inputs_ = std::move(inputs);
  return emitter;
}

Terms Emitter::apply(NodeInfo node, Terms inputs, size_t output_count) {
  while (!inputs.empty() && inputs.back().is_none()) inputs.pop_back();
  make_tensors(*find_schema(node), inputs);
  if (std::optional<Terms> results = compute(node, inputs, output_count))
    return std::move(*results);
  return builder_ ? build(std::move(node), inputs, output_count)
                  : inferred(node, inputs, output_count);
}

Term Emitter::op(std::string op, Terms inputs, Attributes attributes) {
  return std::move(apply({std::move(op), std::move(attributes)}, std::move(inputs), 1).front());
}

Term Emitter::infix(const std::string& name, Term left, Term right) {
  if (left.is_number() && right.is_number()) return number_result(name, left, right);
  if (left.as<std::string>() && right.as<std::string>()) {
    if (const auto truth = compared(name, *left.as<std::string>(), *right.as<std::string>()))
      return *truth;
  }
  return op(name, {std::move(left), std::move(right)}).simplified();
}

Term Emitter::tensor(Term term, DType dtype) {
  if (term.is_tensor()) return term;
  if (const auto* text = term.as<std::string>()) return Tensor::from_strings({}, {*text});
  const auto* list = term.as<Terms>();
  if (!list) return tensor_of_numbers({std::move(term)}, {}, dtype);
  if (std::ranges::all_of(*list, &Term::is_number))
    return tensor_of_numbers(*list, {std::ssize(*list)}, dtype);
  Terms parts;
  for (const Term& item : *list)
    parts.push_back(item.is_number() ? Terms{item} : op("Unsqueeze", {item, Terms{int64_t{0}}}));
  return parts.size() == 1 ? parts[0] : op("Concat", std::move(parts), {{"axis", int64_t{0}}});
}

Term Emitter::like(Term term, const Term& model) {
  const DType dtype = model.type().dtype;
  term = tensor(std::move(term), dtype);
  if (dtype == DType::undefined) return op("CastLike", {std::move(term), model});
  if (term.type().dtype == dtype) return term;
  return op("Cast", {std::move(term)}, {{"to", static_cast<int64_t>(dtype)}});
}

Term Emitter::extent(const Term& x, int64_t axis) {
  const std::optional<Dims> shape = x.type().shape;
  const Dim known = shape ? (*shape)[normalize_axis(axis, std::ssize(*shape))] : Dim::unknown();
  if (known.is_number()) return known.number();
  if (!builder_) return Symbolic{{DType::int64, Dims(), Dims{known}}};
  return op("Gather", {op("Shape", {x}), axis});
}

ValueId Emitter::value(const Term& term) {
  if (term.is_none()) return ValueId::none;
  if (const auto* symbolic = term.as<Symbolic>()) return symbolic->id;
  const Tensor& known = *term.as<Tensor>();
  for (size_t i = 0; i < inputs_.size(); ++i) {  // a weight keeps its name, and is stored once
    if (call.constant(i) && *call.constant(i) == known) return inputs_[i];
  }
  return builder_->constant(known);
}

/// A number takes the dtype of a tensor with the same type variable, or else the only one allowed.
void Emitter::make_tensors(const Schema& schema, Terms& inputs) {
  if (!inputs.empty() && !schema.input(inputs.size() - 1))
    fail<InvalidOp>("its decomposition gives {} too many inputs", schema.op);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_tensor() || inputs[i].is_none()) continue;
    const Parameter& parameter = *schema.input(i);
    size_t peer = 0;
    while (peer < inputs.size() && !(inputs[peer].is_tensor() &&
                                     schema.input(peer)->type_variable == parameter.type_variable))
      ++peer;
    inputs[i] = peer < inputs.size() ? like(std::move(inputs[i]), inputs[peer])
                                     : tensor(std::move(inputs[i]), parameter.only_dtype());
  }
}

std::optional<Terms> Emitter::compute(const NodeInfo& node, const Terms& inputs,
                                      size_t output_count) {
  constexpr int64_t kSmallConstant = 1 << 14;
  std::vector<Datum> data(inputs.size());
  int64_t room = builder_ ? kSmallConstant : Type::kMaxValues;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_none()) continue;
    const auto* known = inputs[i].as<Tensor>();
    if (!known || !(computes_all_ || is_computable(known->dtype()))) return std::nullopt;
    data[i] = *known;
    if (builder_) room = std::max(room, known->size());
  }
  Evaluation evaluation(node, data, output_count);
  for (size_t i = 0; !computes_all_ && i < output_count; ++i) {
    const std::optional<Dims>& shape = evaluation.output(i).shape;
    if (!shape || less(room, product(*shape)) != false) return std::nullopt;
  }
  if (builder_ && (has_trait(node, Trait::never_folded) || is_implementation_defined(evaluation)))
    return std::nullopt;
  Terms results;
  for (Datum& result : evaluation.run({.path = path_})) {
    auto* computed = std::get_if<Tensor>(&result);
    if (!computed) fail<Unsupported>("{} gives no tensor in its decomposition", node.op);
    results.emplace_back(std::move(*computed));
  }
  return results;
}

Terms Emitter::build(NodeInfo node, const Terms& inputs, size_t output_count) {
  if (node.op == call.node().op) node.name = call.node().name;
  std::vector<ValueId> operands;
  for (const Term& input : inputs) operands.push_back(value(input));
  Terms results;
  for (const ValueId id : builder_->node(std::move(node), std::move(operands), output_count))
    results.emplace_back(Symbolic{builder_->type(id), id});
  return results;
}

}  // namespace tenon::decomposition
