#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/elementwise.h"

namespace tenon {
namespace {

using kernels::BinaryOp;

void infer_broadcast(Inference& call, ElementRule rule = nullptr) {
  std::optional<Dims> shape = call.shape(0);
  for (size_t i = 1; i < call.input_count(); ++i) {
    shape =
        call.shape(i) && shape ? std::optional(broadcast(*shape, *call.shape(i))) : std::nullopt;
  }
  call.output().shape = std::move(shape);
  if (rule) map_values(call, rule);
}

void run_binary(Evaluation& call, BinaryOp op) {
  kernels::binary(op, call.input(0).in(), call.input(1).in(), call.allocate().out(), call.path());
}

OpDefinition binary_op(BinaryOp op, Trait traits, ElementRule rule = nullptr) {
  return {[=](Inference& call) { infer_broadcast(call, rule); },
          [=](Evaluation& call) { run_binary(call, op); }, traits | Trait::elementwise};
}

/// Combines all inputs from left to right, the last of them on `last_path`.
Tensor fold_inputs(Evaluation& call, BinaryOp op, kernels::Path last_path) {
  Tensor total = call.input(0);
  for (size_t i = 1; i < call.input_count(); ++i) {
    const Tensor next = Tensor::uninitialized(total.dtype(), call.output_shape());
    kernels::binary(op, total.in(), call.input(i).in(), next.out(),
                    i + 1 == call.input_count() ? last_path : call.whole_path());
    total = next;
  }
  return total;
}

OpDefinition variadic_op(BinaryOp op, Trait traits, ElementRule rule = nullptr) {
  return {[=](Inference& call) { infer_broadcast(call, rule); },
          [=](Evaluation& call) { call.set(0, fold_inputs(call, op, call.path())); },
          traits | Trait::elementwise | Trait::commutative};
}

void evaluate_mean(Evaluation& call) {
  const Tensor sum = fold_inputs(call, BinaryOp::add, call.whole_path());
  const Tensor count = Tensor::scalar(sum.dtype(), static_cast<double>(call.input_count()));
  kernels::binary(BinaryOp::div, sum.in(), count.in(), call.allocate().out(), call.path());
}

Dim truth_value(Truth truth) { return truth ? Dim(*truth) : Dim::unknown(); }

/// Division that rounds towards zero, as C's does.
Dim truncated_quotient(const Dims& x) {
  const Dim &a = x[0], &b = x[1];
  if (floor_mod(a, b) == 0) return floor_div(a, b);
  if (b.lowest() < 0) return b.highest() < 0 ? -truncated_quotient({a, -b}) : Dim::unknown();
  return a.lowest() >= 0 ? floor_div(a, b) : a.highest() <= 0 ? -floor_div(-a, b) : Dim::unknown();
}

Dim floored_remainder(const Dims& x) { return floor_mod(x[0], x[1]); }
Dim truncated_remainder(const Dims& x) { return x[0] - truncated_quotient(x) * x[1]; }

void infer_division(Inference& call, ElementRule rule) {
  infer_broadcast(call, rule);
  const auto has_zero = [](const std::optional<Dims>& dims) {
    return dims && std::ranges::count(*dims, Dim(0)) > 0;
  };
  call.require(!has_zero(call.type(1).values) || has_zero(call.output().shape),
               "integer division by zero");
}

void infer_mod(Inference& call) {
  const bool truncates = flag_attribute(call, "fmod");
  infer_division(call, truncates ? truncated_remainder : floored_remainder);
}

void evaluate_mod(Evaluation& call) {
  run_binary(call, flag_attribute(call, "fmod") ? BinaryOp::fmod : BinaryOp::mod);
}

BinaryOp shift_direction(const Inference& call) {
  return choice<bool>(call, "direction", {"LEFT", "RIGHT"}) ? BinaryOp::shift_right
                                                            : BinaryOp::shift_left;
}

void infer_bit_shift(Inference& call) {
  shift_direction(call);
  infer_broadcast(call);
}

void infer_prelu(Inference& call) {
  infer_broadcast(call);
  or_irregular([&] { require_broadcasts_to(call, 1, call.shape(0)); });
  keep_shape(call);
}

void infer_where(Inference& call) {
  infer_broadcast(call, [](const Dims& x) {
    return x[0] == 1 || x[1] == x[2] ? x[1] : x[0] == 0 ? x[2] : Dim::unknown();
  });
}

void evaluate_where(Evaluation& call) {
  kernels::select(call.input(0).in(), call.input(1).in(), call.input(2).in(), call.allocate().out(),
                  call.path());
}

template <Dim (*kCombine)(const Dim&, const Dim&)>
Dim fold_elements(const Dims& x) {
  return std::accumulate(x.begin() + 1, x.end(), x.front(), kCombine);
}

/// Only opset 28 says what that gives.
bool shifts_past_width(Inference& call) {
  return has_element(call.constant(1),
                     [&](double by) { return by < 0 || by >= bit_width(call.dtype(0)); });
}

/// Some compute on integers in float64.
bool divides_past_doubles(Inference& call) {
  return is_integer(call.dtype(0)) && flag_attribute(call, "fmod") &&
         (has_element(call.constant(0), is_past_doubles) ||
          has_element(call.constant(1), is_past_doubles));
}

void draw_prelu(OperandDraw& draw) { draw.operand(1, draw.random.partner(draw.data(), false)); }

void draw_bit_shift(OperandDraw& draw) {
  draw.set<std::string>("direction", draw.random.one_of({"LEFT", "RIGHT"}));
}

void define_arithmetic(Registry& ops) {
  ops["Add"] =
      binary_op(BinaryOp::add, Trait::commutative, [](const Dims& x) { return x[0] + x[1]; });
  ops["Sub"] = binary_op(BinaryOp::sub, Trait::none, [](const Dims& x) { return x[0] - x[1]; });
  ops["Mul"] = binary_op(BinaryOp::mul, Trait::commutative, product);
  ops["Div"] = {[](Inference& call) { infer_division(call, truncated_quotient); },
                [](Evaluation& call) { run_binary(call, BinaryOp::div); },
                Trait::elementwise | Trait::partial};
  ops["Pow"] = binary_op(BinaryOp::pow, Trait::explodes | Trait::partial);
  ops["Pow"].is_implementation_defined = leaves_the_integers;
  ops["Mod"] = {infer_mod, evaluate_mod, Trait::elementwise | Trait::jumps | Trait::partial};
  ops["Mod"].is_implementation_defined = divides_past_doubles;
  ops["PRelu"] = {infer_prelu, [](Evaluation& call) { run_binary(call, BinaryOp::prelu); },
                  Trait::elementwise};
  ops["PRelu"].draw = {draw_prelu};
  ops["Min"] = variadic_op(BinaryOp::min, Trait::exact, fold_elements<min>);
  ops["Max"] = variadic_op(BinaryOp::max, Trait::exact, fold_elements<max>);
  ops["Min"].is_implementation_defined = ops["Max"].is_implementation_defined = compares_nan;
  ops["Sum"] = variadic_op(BinaryOp::add, Trait::none);
  ops["Mean"] = {[](Inference& call) { infer_broadcast(call); }, evaluate_mean,
                 Trait::elementwise | Trait::commutative};
}

void define_comparisons(Registry& ops) {
  constexpr Trait kCompares = Trait::exact | Trait::jumps;
  ops["Equal"] = binary_op(BinaryOp::equal, kCompares | Trait::commutative,
                           [](const Dims& x) { return truth_value(equal(x[0], x[1])); });
  ops["Less"] = binary_op(BinaryOp::less, kCompares,
                          [](const Dims& x) { return truth_value(less(x[0], x[1])); });
  ops["Greater"] = binary_op(BinaryOp::greater, kCompares,
                             [](const Dims& x) { return truth_value(less(x[1], x[0])); });
  ops["LessOrEqual"] = binary_op(BinaryOp::less_equal, kCompares,
                                 [](const Dims& x) { return 1 - truth_value(less(x[1], x[0])); });
  ops["GreaterOrEqual"] = binary_op(BinaryOp::greater_equal, kCompares, [](const Dims& x) {
    return 1 - truth_value(less(x[0], x[1]));
  });
  ops["Where"] = {infer_where, evaluate_where, Trait::elementwise | Trait::exact};
}

void define_logic(Registry& ops) {
  constexpr Trait kLogical = Trait::exact | Trait::commutative;
  ops["And"] = binary_op(BinaryOp::logical_and, kLogical, product);
  ops["Or"] = binary_op(BinaryOp::logical_or, kLogical,
                        [](const Dims& x) { return 1 - (1 - x[0]) * (1 - x[1]); });
  ops["Xor"] = binary_op(BinaryOp::logical_xor, kLogical,
                         [](const Dims& x) { return 1 - truth_value(equal(x[0], x[1])); });
  ops["BitwiseAnd"] = binary_op(BinaryOp::bitwise_and, kLogical);
  ops["BitwiseOr"] = binary_op(BinaryOp::bitwise_or, kLogical);
  ops["BitwiseXor"] = binary_op(BinaryOp::bitwise_xor, kLogical);
  ops["BitShift"] = {infer_bit_shift,
                     [](Evaluation& call) { run_binary(call, shift_direction(call)); },
                     Trait::elementwise | Trait::exact};
  ops["BitShift"].is_implementation_defined = shifts_past_width;
  ops["BitShift"].draw = {draw_bit_shift};
}

void require_equal_shapes(Conversion& c) {
  for (size_t i = 1; i < c.inputs.size(); ++i) {
    c.require_proof(c.type(i).shape && c.type(i).shape == c.type(0).shape, "it does not broadcast");
  }
}

void refuse_floored_floats(Conversion& c) {
  c.require_proof(c.attribute<int64_t>("fmod", 0) != 0 || !is_float(c.type(0).dtype),
                  "'fmod' must be 1 for floats");
}

}  // namespace

void define_broadcasting(Registry& ops) {
  define_arithmetic(ops);
  define_comparisons(ops);
  define_logic(ops);

  for (const char* op : {"Add", "Sub", "Mul", "Div"}) ops[op].versions = {compatible(14)};
  for (const char* op : {"Max", "Mean", "Min", "Sum"})
    ops[op].versions = {widened(8, require_equal_shapes)};
  ops["Pow"].versions = {compatible(12), compatible(13)};
  ops["Mod"].versions = {compatible(13), widened(28, refuse_floored_floats)};
  ops["BitShift"].versions = {compatible(28)};

  for (const char* op : {"Add", "Sub", "Mul"}) ops[op].meaning = meanings::arithmetic;
  ops["Div"].meaning = meanings::division;
  ops["Mod"].meaning = meanings::modulo;
  ops["Pow"].meaning = meanings::power;
  ops["PRelu"].meaning = meanings::prelu;
  for (const char* op : {"Min", "Max", "Sum", "Mean"}) ops[op].meaning = meanings::variadic;
  for (const char* op : {"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"})
    ops[op].meaning = meanings::comparison;
  ops["Where"].meaning = meanings::where;
  for (const char* op : {"And", "Or", "Xor"}) ops[op].meaning = meanings::logic;
  for (const char* op : {"BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitShift"})
    ops[op].meaning = meanings::bitwise;
}

}  // namespace tenon
