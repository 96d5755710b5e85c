#include <map>

#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;
using Combine = std::function<Element(const Elements&)>;

enum class Integers : uint8_t { wrapping, true_values };

/// Sets the result to `combine` of the broadcast inputs' elements.
void map_elements(Application& call, Integers integers, Combine combine) {
  std::vector<Array> operands;
  Polys shape;
  for (size_t i = 0; i < call.input_count(); ++i)
    shape = broadcast_shape(shape, operands.emplace_back(call.input(i))->shape);
  call.set(shape, [=, combine = std::move(combine)](const Index& index) {
    Elements elements;
    for (const Array& operand : operands) {
      const Element element = broadcast_at(operand, shape, index);
      elements.push_back(integers == Integers::wrapping ? element
                                                        : in_range(element, operand->dtype));
    }
    return combine(elements);
  });
}

Element greater_of(const Element& a, const Element& b) {
  return selection_of(blend(a.value <= b.value, b.value, a.value), {a, b});
}

Element lesser_of(const Element& a, const Element& b) {
  return selection_of(blend(b.value <= a.value, b.value, a.value), {a, b});
}

Element wrapping(Element element) {
  element.wraps = true;
  return element;
}

/// `x` below zero times `slope`.
Element leaky(const Element& x, const Element& slope) {
  return wrapping(selection_of(blend(x.value < 0, x.value * slope.value, x.value), {x, slope}));
}

Poly truncated(const Poly& x) { return blend(x < 0, -floor_of(-x), floor_of(x)); }

Poly truncated_quotient(const Poly& a, const Poly& b) {
  const Poly size = floor_div(abs_of(floor_of(a)), abs_of(floor_of(b)));
  return b.is(1) ? a : blend(if_then_else(a<0, b> 0, b < 0), -size, size);
}

void require_divisors(Application& call) {
  const Polys shape = broadcast_shape(call.input(0)->shape, call.input(1)->shape);
  require_everywhere(
      shape,
      [shape, divisor = call.input(1)](const Index& index) {
        return in_range(broadcast_at(divisor, shape, index), divisor->dtype).value != 0;
      },
      "no integer is divided by 0");
}

/// An odd or even function takes the argument of either sign to the same atom.
Poly symmetric(const std::string& name, const Poly& x, int parity) {
  if (x.is(0) && parity < 0) return 0;
  const bool flips = x.term_count() > 0 && x.node()->coefficients.back().sign() < 0;
  return opaque(name, {flips ? -x : x}) * (flips ? parity : 1);
}

Poly rounded_to_even(const Poly& x) {
  const Poly half = Rational(1, 2), up = floor_of(x + half);
  return x.is_integer() ? x : up - one_if(up == x + half && floor_mod(up, 2) == 1);
}

using Unary = Element (*)(const Element&);

Element function_of(const Element& x, const char* name, int parity, const Formula& domain = true,
                    const Formula& pole = false) {
  return result_of(symmetric(name, x.value, parity), x, domain, pole);
}

Element logarithm(const Element& x) {
  return result_of(log_of(x.value), x, x.value >= 0, x.value == 0);
}

const std::map<std::string, Unary, std::less<>>& unary_formulas() {
  using X = const Element&;
  static const std::map<std::string, Unary, std::less<>> formulas = {
      {"Neg", [](X x) { return -x; }},
      {"Not", [](X x) { return selection_of(1 - x.value, {x}); }},
      {"BitwiseNot", [](X x) { return -x - Poly(1); }},
      {"Abs",
       [](X x) {
         Element size = x;
         size.value = abs_of(x.value);
         size.fits = DType::undefined;
         return wrapping(size);
       }},
      {"Relu", [](X x) { return selection_of(one_if(x.value > 0) * x.value, {x}); }},
      {"Sign", [](X x) { return selection_of(one_if(x.value > 0) - one_if(x.value < 0), {x}); }},
      {"Floor", [](X x) { return result_of(floor_of(x.value), x); }},
      {"Ceil", [](X x) { return result_of(-floor_of(-x.value), x); }},
      {"Round", [](X x) { return result_of(rounded_to_even(x.value), x); }},
      {"Reciprocal", [](X x) { return Element(1) / x; }},
      {"Sqrt", [](X x) { return result_of(sqrt_of(x.value), x, x.value >= 0); }},
      {"Exp", [](X x) { return result_of(exp_of(x.value), x); }},
      {"Expm1", [](X x) { return result_of(exp_of(x.value) - 1, x); }},
      {"Log", logarithm},
      {"Log1p", [](X x) { return logarithm(x + Poly(1)); }},
      {"Sigmoid", [](X x) { return result_of(symbolic::power(1 + exp_of(-x.value), -1), x); }},
      {"Softplus", [](X x) { return result_of(log_of(1 + exp_of(x.value)), x); }},
      {"Softsign",
       [](X x) { return result_of(x.value * symbolic::power(1 + abs_of(x.value), -1), x); }},
      {"Erf", [](X x) { return function_of(x, "erf", -1); }},
      {"Tanh", [](X x) { return function_of(x, "tanh", -1); }},
      {"Sin", [](X x) { return function_of(x, "sin", -1); }},
      {"Cos", [](X x) { return function_of(x, "cos", 1); }},
      {"Tan", [](X x) { return function_of(x, "tan", -1); }},
      {"Sinh", [](X x) { return function_of(x, "sinh", -1); }},
      {"Cosh", [](X x) { return function_of(x, "cosh", 1); }},
      {"Atan", [](X x) { return function_of(x, "atan", -1); }},
      {"Asinh", [](X x) { return function_of(x, "asinh", -1); }},
      {"Asin", [](X x) { return function_of(x, "asin", -1, abs_of(x.value) <= 1); }},
      {"Atanh",
       [](X x) { return function_of(x, "atanh", -1, abs_of(x.value) <= 1, abs_of(x.value) == 1); }},
      {"Acos", [](X x) { return result_of(opaque("acos", {x.value}), x, abs_of(x.value) <= 1); }},
      {"Acosh", [](X x) { return result_of(opaque("acosh", {x.value}), x, x.value >= 1); }},
  };
  return formulas;
}

Formula compared(const std::string& op, const Poly& a, const Poly& b) {
  if (op == "Equal") return a == b;
  if (op == "Less" || op == "Greater") return op == "Less" ? a < b : a > b;
  return op == "LessOrEqual" ? a <= b : a >= b;
}

/// No element of a real tensor is infinite, so a guard that lets infinities through would be proved
/// for too few cases. A second path has one, and proves nothing if the rule goes on to fire.
void compare_with_infinity(Application& call) {
  const Array& tensor = call.input(call.input(0)->infinity != 0 ? 1 : 0);
  const Formula usual = compared(call.op(), call.input(0)->infinity, call.input(1)->infinity);
  if (path().choose(2) == 0) {
    const bool is_bounded = usual.is(call.op() == "Less" || call.op() == "Greater") &&
                            call.input(0)->infinity + call.input(1)->infinity > 0;
    if (tensor->is_magnitude && is_bounded && call.op() != "Equal")
      contents().add_fact(tensor->shape,
                          [tensor](const Index& index) { return tensor->at(index).if_finite; });
    return call.set(tensor->shape, [usual](const Index&) { return one_if(usual); });
  }
  path().unmodelled = "infinite values";
  const Index place = any_index(tensor->shape);
  path().assume(is_inside(place, tensor->shape));
  const Array result = unknown_array("comparison", DType::boolean, tensor->shape);
  path().assume(result->at(place).value == one_if(!usual));
  call.set(result);
}

}  // namespace

void identity(Application& call) { call.set(call.input(0)); }

void dropout(Application& call) {
  call.ignore({"seed"});
  const Array& x = call.input(0);
  const Poly ratio = call.has_input(1) ? call.scalar(1).value : Rational(1, 2);
  const Formula is_off = !call.has_input(2) ? true : call.scalar(2).value == 0 || ratio == 0;
  if (!path().decide(is_off)) throw Unmodelled{"Dropout in training"};
  call.set(x);
  call.set(
      x->shape, [](const Index&) { return Poly(1); }, 1);
}

void arithmetic(Application& call) {
  map_elements(call, Integers::wrapping, [op = call.op()](const Elements& x) {
    return op == "Add" ? x[0] + x[1] : op == "Sub" ? x[0] - x[1] : x[0] * x[1];
  });
}

void division(Application& call) {
  const DTypeVariable dtype = call.result_dtype();
  call.input(1);
  const bool is_real = dtype.is_in(kFloats);
  if (!is_real) require_divisors(call);
  map_elements(call, Integers::true_values, [is_real](const Elements& x) {
    return is_real ? x[0] / x[1]
                   : wrapping(selection_of(truncated_quotient(x[0].value, x[1].value), x));
  });
}

void modulo(Application& call) {
  const Formula truncates = call.condition("fmod");
  call.input(1);
  const bool is_real = call.result_dtype().is_in(kFloats);
  if (!is_real) require_divisors(call);
  if (is_real && call.is_older_than(28)) path().require(truncates, "fmod is 1 for floats");
  map_elements(call, Integers::true_values, [=](const Elements& x) {
    const Poly &a = x[0].value, &b = x[1].value;
    const Poly rest =
        a - b * (is_real ? truncated(a * symbolic::power(b, -1)) : truncated_quotient(a, b));
    const Formula moves = !truncates && if_then_else(b<0, rest> 0, rest < 0);
    const Element result = selection_of(rest + one_if(moves) * b, x);
    return is_real ? result_of(result.value, result, b != 0) : result;
  });
}

void power(Application& call) {
  constexpr int64_t kLargest = 8;
  const DTypeVariable base = call.input(0)->dtype, exponent = call.input(1)->dtype;
  const bool is_real = base.is_in(kFloats);
  // An integer to a float power goes through float64.
  const bool keeps_digits = is_real || exponent.is_in(kIntegers);
  if (!is_real && keeps_digits) {
    const Array x = call.input(0), y = call.input(1);
    const Polys shape = broadcast_shape(x->shape, y->shape);
    require_everywhere(
        shape,
        [=](const Index& index) {
          return in_range(broadcast_at(x, shape, index), x->dtype).value != 0 ||
                 in_range(broadcast_at(y, shape, index), y->dtype).value >= 0;
        },
        "no integer is divided by 0");
  }
  map_elements(call, Integers::true_values, [=](const Elements& x) {
    const std::optional<Rational> number = path().simplified(x[1].value).as_number();
    if (number == Rational(1) && keeps_digits && x[1].exact.is(true)) return x[0];
    if (!is_real)
      return unknown_function("integer pow", {x[0], x[1], base.code(), exponent.code()}, kInteger);
    const std::optional<int64_t> halves = number ? Poly(*number * 2).as_int64() : std::nullopt;
    if (!halves || *halves == 0 || std::abs(*halves) > 2 * kLargest || !x[1].exact.is(true))
      return unknown_function("pow", x);
    Element result =
        *halves % 2 == 0 ? Element(1) : result_of(sqrt_of(x[0].value), x[0], x[0].value >= 0);
    for (int64_t i = std::abs(*halves) / 2; i > 0; --i) result = result * x[0];
    return *halves < 0 ? Element(1) / result : result;
  });
}

void variadic(Application& call) {
  const bool adds = call.op() == "Sum" || call.op() == "Mean";
  map_elements(call, adds ? Integers::wrapping : Integers::true_values,
               [=, op = call.op()](const Elements& x) {
                 Element total = x[0];
                 for (size_t i = 1; i < x.size(); ++i)
                   total = adds          ? total + x[i]
                           : op == "Max" ? greater_of(total, x[i])
                                         : lesser_of(total, x[i]);
                 return op == "Mean" ? total * Poly(Rational(1, std::ssize(x))) : total;
               });
}

void comparison(Application& call) {
  if ((call.input(0)->infinity != 0) != (call.input(1)->infinity != 0))
    return compare_with_infinity(call);
  map_elements(call, Integers::true_values, [op = call.op()](const Elements& x) {
    return selection_of(one_if(compared(op, x[0].value, x[1].value)), x);
  });
}

void logic(Application& call) {
  map_elements(call, Integers::true_values, [op = call.op()](const Elements& x) {
    const Poly both = x[0].value * x[1].value;
    return selection_of(op == "And" ? both : x[0].value + x[1].value - both * (op == "Or" ? 1 : 2),
                        x);
  });
}

void bitwise(Application& call) {
  const bool shifts = call.op() == "BitShift";
  const Poly direction = shifts ? call.one_of("direction", {"LEFT", "RIGHT"}) : 0;
  map_elements(call, Integers::true_values,
               [=, op = call.op(), dtype = call.result_dtype()](Elements x) {
                 if (shifts) x.insert(x.end(), {direction, dtype.code()});
                 if (!shifts && x[0].value.node()->id > x[1].value.node()->id)
                   std::swap(x[0], x[1]);
                 return unknown_function(op, x, kInteger);
               });
}

void where(Application& call) {
  const Array condition = call.input(0), yes = call.input(1), no = call.input(2);
  const Polys shape = broadcast_shape(broadcast_shape(condition->shape, yes->shape), no->shape);
  call.set(shape, [=](const Index& index) {
    const Element test = broadcast_at(condition, shape, index);
    if (!test.exact.is(true)) contents().instantiate_facts();
    Element result = select(
        test.value != 0, [&] { return broadcast_at(yes, shape, index); },
        [&] { return broadcast_at(no, shape, index); });
    result.exact = result.exact && test.exact;
    result.if_finite = where_exact(test, result.if_finite);
    result.if_number = where_exact(test, result.if_number);
    return result;
  });
}

void clip(Application& call) {
  const Array x = call.input(0);
  std::vector<Array> bounds(2);
  for (const size_t i : {1, 2}) {
    if (!call.has_input(i)) continue;
    call.scalar(i);
    bounds[i - 1] = call.input_within(i, x->shape);
  }
  call.set(x->shape, [=](const Index& index) {
    const auto at = [&](const Array& array) {
      return in_range(broadcast_at(array, x->shape, index), x->dtype);
    };
    const Element raised = bounds[0] ? greater_of(at(x), at(bounds[0])) : at(x);
    return bounds[1] ? lesser_of(raised, at(bounds[1])) : raised;
  });
}

void prelu(Application& call) {
  const Array x = call.input(0), slope = call.input_within(1, x->shape);
  call.set(x->shape, [=](const Index& index) {
    const Element element = in_range(x->at(index), x->dtype);
    return leaky(element, broadcast_at(slope, x->shape, index));
  });
}

void unary(Application& call) {
  const bool is_linear = call.op() == "Neg" || call.op() == "BitwiseNot";
  if (call.op() == "Erf" && !call.result_dtype().is_in(kFloats))
    throw Unmodelled{"Erf of integers"};
  map_elements(
      call, is_linear ? Integers::wrapping : Integers::true_values,
      [formula = unary_formulas().at(call.op())](const Elements& x) { return formula(x[0]); });
  if (call.op() != "Abs") return;
  ArrayBody magnitude = *call.output(0);
  magnitude.is_magnitude = true;
  call.set(make_array(std::move(magnitude)));
}

void activation(Application& call) {
  const std::string op = call.op();
  const Poly a = call.number(op == "Shrink" ? "lambd" : "alpha");
  const char* second = op == "Shrink" ? "bias" : op == "Selu" ? "gamma" : "beta";
  const Poly b = call.schema().attributes.contains(second) ? call.number(second) : 1;
  if (op == "Celu") path().require(a != 0, "alpha is not 0");
  const DTypeVariable dtype = call.result_dtype();
  const bool is_real = dtype.is_in(kFloats);
  map_elements(call, Integers::true_values, [=](const Elements& operands) {
    const Element& x = operands[0];
    const Poly& v = x.value;
    if (!is_real) return unknown_function(op, {x, a, b, dtype.code()}, kInteger);
    if (op == "LeakyRelu") return leaky(x, a);
    if (op == "HardSigmoid") return lesser_of(greater_of(x * a + b, Poly(0)), Poly(1));
    if (op == "ThresholdedRelu") return selection_of(one_if(v > a) * v, operands);
    if (op == "Shrink")
      return selection_of(blend(v < -a, v + b, one_if(v > a) * (v - b)), operands);
    const Poly decay = exp_of(op == "Celu" ? v * symbolic::power(a, -1) : v) - 1;
    return selection_of(b * blend(v < 0, a * decay, v), operands);
  });
}

void decomposed(Application& call) {
  if (call.op() == "Gelu") call.one_of("approximate", {"none", "tanh"});
  call.decompose();
}

void test_of_finiteness(Application& call) {
  Elements options;
  for (const auto& entry : call.schema().attributes)
    options.emplace_back(one_if(call.condition(entry.first)));
  // A rule about these ops is about values that are not finite, so they are not taken to be false.
  map_elements(call, Integers::true_values, [=, op = call.op()](Elements x) {
    x.insert(x.end(), options.begin(), options.end());
    const Element test = unknown_function(op, x, kInteger);
    return selection_of(one_if(test.value != 0), {test});
  });
}

}  // namespace tenon::meanings
