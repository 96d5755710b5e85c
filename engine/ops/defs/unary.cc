#include <cmath>

#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/values.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/elementwise.h"

namespace tenon {
namespace {

using kernels::UnaryOp;

void run_unary(Evaluation& call, UnaryOp op, kernels::UnaryParams params = {}) {
  kernels::unary(op, call.input(0).in(), call.allocate().out(), params, call.path());
}

OpDefinition unary_op(UnaryOp op, Trait traits = Trait::none, ElementRule rule = nullptr) {
  return {[=](Inference& call) {
            keep_shape(call);
            if (rule) map_values(call, rule);
          },
          [=](Evaluation& call) { run_unary(call, op); }, traits | Trait::elementwise};
}

/// `alpha` and `beta` name the attributes that give the kernel's parameters.
OpDefinition activation_op(UnaryOp op, const char* alpha, const char* beta = nullptr,
                           Trait traits = Trait::none) {
  return {keep_shape,
          [=](Evaluation& call) {
            run_unary(call, op, {call.real(alpha), beta ? call.real(beta) : 0});
          },
          traits | Trait::elementwise};
}

/// For an op whose attributes need checking, or choose the kernel.
OpDefinition configured_unary_op(std::pair<UnaryOp, kernels::UnaryParams> (*read)(const Inference&),
                                 Trait traits = Trait::none) {
  return {[=](Inference& call) {
            read(call);
            keep_shape(call);
          },
          [=](Evaluation& call) {
            const auto [op, params] = read(call);
            run_unary(call, op, params);
          },
          traits | Trait::elementwise};
}

std::pair<UnaryOp, kernels::UnaryParams> read_gelu(const Inference& call) {
  const bool approximate = choice<bool>(call, "approximate", {"none", "tanh"});
  return {approximate ? UnaryOp::gelu_tanh : UnaryOp::gelu, {}};
}

std::pair<UnaryOp, kernels::UnaryParams> read_celu(const Inference& call) {
  if (call.real("alpha") == 0) fail<IrregularOp>("'alpha' cannot be 0");
  return {UnaryOp::celu, {call.real("alpha")}};
}

std::pair<UnaryOp, kernels::UnaryParams> read_is_inf(const Inference& call) {
  return {UnaryOp::is_inf,
          {static_cast<double>(flag_attribute(call, "detect_negative")),
           static_cast<double>(flag_attribute(call, "detect_positive"))}};
}

void infer_clip(Inference& call) {
  keep_shape(call);
  for (const size_t bound : {1, 2}) {
    require_scalar(call, bound);
    or_irregular([&] { require_broadcasts_to(call, bound, call.shape(0)); });
  }
  if (!tracked_count(call) || !call.type(0).values) return;
  const auto bound = [&](size_t i) {
    return call.type(i).values ? call.type(i).values->front() : Dim::unknown();
  };
  for (Dim& value : call.output().values.emplace(*call.type(0).values)) {
    if (call.has_input(1)) value = max(value, bound(1));
    if (call.has_input(2)) value = min(value, bound(2));
  }
}

void evaluate_clip(Evaluation& call) {
  const auto bound = [&](size_t i) {
    return call.has_input(i) ? call.input(i).in().data : nullptr;
  };
  kernels::clip(call.input(0).in(), bound(1), bound(2), call.allocate().out(), call.path());
}

/// An omitted bound is the greatest finite value to some, and no bound to others.
bool clips_infinity_by_default(Inference& call) {
  return compares_nan(call) ||
         (has_infinity_or_nan(call) && has_element(call.constant(0), [&](double x) {
            return std::isinf(x) && !call.has_input(x < 0 ? 1 : 2);
          }));
}

/// Some shrink integers in float32.
bool shrinks_inexactly(Inference& call) {
  return leaves_the_integers(call) ||
         (has_integer_input(call) && has_element(call.constant(0), [&](double x) {
            return std::abs(x) + std::abs(call.real("bias")) > 0x1p24;
          }));
}

void draw_gelu(OperandDraw& draw) { draw.word("approximate", {"none", "tanh"}); }

void require_ordered_bounds(Conversion& c) {
  c.require_proof(c.attribute("min", -INFINITY) <= c.attribute("max", INFINITY),
                  "its bounds cross");
}

}  // namespace

void define_unary(Registry& ops) {
  constexpr Trait kSteps = Trait::exact | Trait::jumps;
  ops["Abs"] = unary_op(UnaryOp::abs, Trait::exact, [](const Dims& x) { return max(x[0], -x[0]); });
  ops["Neg"] = unary_op(UnaryOp::neg, Trait::exact, [](const Dims& x) { return -x[0]; });
  ops["Relu"] = unary_op(UnaryOp::relu, Trait::exact, [](const Dims& x) { return max(x[0], 0); });
  ops["Not"] = unary_op(UnaryOp::logical_not, Trait::exact, [](const Dims& x) { return 1 - x[0]; });
  ops["BitwiseNot"] = unary_op(UnaryOp::bitwise_not, Trait::exact);
  ops["Sign"] =
      unary_op(UnaryOp::sign, kSteps, [](const Dims& x) { return min(max(x[0], -1), 1); });
  ops["Sign"].is_implementation_defined = compares_nan;
  ops["Ceil"] = unary_op(UnaryOp::ceil, kSteps);
  ops["Floor"] = unary_op(UnaryOp::floor, kSteps);
  ops["Round"] = unary_op(UnaryOp::round, kSteps);
  ops["IsNaN"] = unary_op(UnaryOp::is_nan, kSteps | Trait::tests_finiteness);
  ops["IsInf"] = configured_unary_op(read_is_inf, kSteps | Trait::tests_finiteness);

  constexpr std::pair<std::string_view, UnaryOp> kSmooth[] = {
      {"Erf", UnaryOp::erf},
      {"Tanh", UnaryOp::tanh},
      {"Sigmoid", UnaryOp::sigmoid},
      {"Sin", UnaryOp::sin},
      {"Cos", UnaryOp::cos},
      {"Tan", UnaryOp::tan},
      {"Atan", UnaryOp::atan},
      {"Asinh", UnaryOp::asinh},
      {"HardSwish", UnaryOp::hard_swish},
      {"Softplus", UnaryOp::softplus},
      {"Softsign", UnaryOp::softsign},
      {"Mish", UnaryOp::mish},
  };
  for (const auto& [name, op] : kSmooth) ops[name] = unary_op(op);
  constexpr std::pair<std::string_view, UnaryOp> kPartial[] = {
      {"Reciprocal", UnaryOp::reciprocal}, {"Sqrt", UnaryOp::sqrt},   {"Log", UnaryOp::log},
      {"Log1p", UnaryOp::log1p},           {"Asin", UnaryOp::asin},   {"Acos", UnaryOp::acos},
      {"Acosh", UnaryOp::acosh},           {"Atanh", UnaryOp::atanh},
  };
  for (const auto& [name, op] : kPartial) ops[name] = unary_op(op, Trait::partial);
  ops["Erf"].is_implementation_defined = has_integer_input;
  ops["Exp"] = unary_op(UnaryOp::exp, Trait::explodes);
  ops["Expm1"] = unary_op(UnaryOp::expm1, Trait::explodes);
  ops["Sinh"] = unary_op(UnaryOp::sinh, Trait::explodes);
  ops["Cosh"] = unary_op(UnaryOp::cosh, Trait::explodes);

  ops["LeakyRelu"] = activation_op(UnaryOp::leaky_relu, "alpha");
  ops["Elu"] = activation_op(UnaryOp::elu, "alpha");
  ops["Selu"] = activation_op(UnaryOp::selu, "alpha", "gamma");
  ops["Swish"] = activation_op(UnaryOp::swish, "alpha");
  ops["HardSigmoid"] = activation_op(UnaryOp::hard_sigmoid, "alpha", "beta");
  ops["ThresholdedRelu"] = activation_op(UnaryOp::thresholded_relu, "alpha", nullptr, kSteps);
  ops["Shrink"] = activation_op(UnaryOp::shrink, "lambd", "bias", Trait::jumps);
  ops["Shrink"].is_implementation_defined = shrinks_inexactly;
  ops["Celu"] = configured_unary_op(read_celu);
  ops["Gelu"] = configured_unary_op(read_gelu);
  ops["Gelu"].draw = {draw_gelu};
  ops["Clip"] = {infer_clip, evaluate_clip, Trait::elementwise | Trait::exact};
  ops["Clip"].is_implementation_defined = clips_infinity_by_default;
  ops["Clip"].draw = {draw_scalars};

  for (const char* op : {"Abs", "Ceil", "Floor"}) ops[op].versions = {compatible(13)};
  ops["Erf"].versions = {integers_dropped(13)};
  ops["Clip"].versions = {widened(11, require_ordered_bounds), float_became_input(11, "min", 1),
                          float_became_input(11, "max", 2), compatible(13)};
  ops["Clip"].older = {11, R"(
    output = Clip(input, stated("min") ? like(@min, input) : none,
                  stated("max") ? like(@max, input) : none))"};

  ops["HardSwish"].decomposition = "Y = X * HardSigmoid<alpha = 1.0 / 6, beta = 0.5>(X)";
  ops["Mish"].decomposition = "Y = X * Tanh(Softplus(X))";
  ops["Swish"].decomposition = "Y = X * Sigmoid(X * @alpha)";
  ops["Gelu"].decomposition = R"(
    if @approximate == "tanh" {
      Y = 0.5 * X * (1 + Tanh(0.7978845608028654 * (X + 0.044715 * X * X * X)))
    } else {
      Y = 0.5 * X * (1 + Erf(X * 0.7071067811865476))
    })";

  for (const char* op :
       {"Neg",      "Not",        "BitwiseNot", "Abs",  "Relu",  "Sign", "Floor", "Ceil",
        "Round",    "Reciprocal", "Sqrt",       "Exp",  "Expm1", "Log",  "Log1p", "Sigmoid",
        "Softplus", "Softsign",   "Erf",        "Tanh", "Sin",   "Cos",  "Tan",   "Sinh",
        "Cosh",     "Atan",       "Asinh",      "Asin", "Atanh", "Acos", "Acosh"})
    ops[op].meaning = meanings::unary;
  for (const char* op :
       {"LeakyRelu", "Elu", "Selu", "Celu", "HardSigmoid", "ThresholdedRelu", "Shrink"})
    ops[op].meaning = meanings::activation;
  for (const char* op : {"HardSwish", "Mish", "Swish", "Gelu"})
    ops[op].meaning = meanings::decomposed;
  for (const char* op : {"IsNaN", "IsInf"}) ops[op].meaning = meanings::test_of_finiteness;
  ops["Clip"].meaning = meanings::clip;
}

}  // namespace tenon
