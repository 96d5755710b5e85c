#include "engine/symbolic/element.h"

#include <utility>

#include "engine/graph/precision.h"

namespace tenon::symbolic {
namespace {

Element arithmetic_result(const Poly& value, const Element& a, const Element& b) {
  Element result(value);
  result.exact = a.exact && b.exact;
  result.if_finite = a.if_finite && b.if_finite;
  result.if_number = a.if_number && b.if_number;
  result.wraps = true;
  return result;
}

}  // namespace

Element operator+(const Element& a, const Element& b) {
  return arithmetic_result(a.value + b.value, a, b);
}

Element operator-(const Element& a, const Element& b) {
  return arithmetic_result(a.value - b.value, a, b);
}

Element operator*(const Element& a, const Element& b) {
  return arithmetic_result(a.value * b.value, a, b);
}

Element operator-(const Element& a) { return arithmetic_result(-a.value, a, a); }

Element operator/(const Element& a, const Element& b) {
  return a * result_of(power(b.value, -1), b, true, b.value == 0);
}

Formula where_exact(const Element& element, const Formula& claim) {
  // Within a reduction `exact` speaks of one index, which is not enough to rely on it.
  return element.exact.node()->loops & ~path().loops_in_use() ? true
                                                              : implies(element.exact, claim);
}

Element result_of(const Poly& value, const Element& operand, const Formula& domain,
                  const Formula& pole) {
  Element result(value);
  result.exact = operand.exact && domain && !pole;
  result.if_number = operand.if_number && where_exact(operand, domain);
  result.if_finite = result.if_number && where_exact(operand, !pole);
  return result;
}

Element selection_of(const Poly& value, const Elements& operands) {
  Element result(value);
  for (const Element& operand : operands) result.exact = result.exact && operand.exact;
  return result;
}

Element unknown_function(const std::string& name, const Elements& operands, Sort sort) {
  Polys arguments;
  for (const Element& operand : operands) arguments.push_back(operand.value);
  Element result = selection_of(opaque(name, arguments, sort), operands);
  if (sort.is_integer) return result;
  const Formula is_finite = opaque("finite " + name, arguments) > 0;
  result.if_finite = where_exact(result, is_finite);
  result.exact = result.exact && is_finite;
  return result;
}

Element select(const Formula& condition, ElementRef yes, ElementRef no) {
  const Formula taken = path().resolved(condition);
  if (taken.is(true) || taken.is(false)) return taken.is(true) ? yes() : no();
  const auto under = [](const Formula& assumption, ElementRef side) {
    const Path::Scope scope(assumption);
    return side();
  };
  const Element a = under(taken, yes), b = under(!taken, no);
  Element result(blend(taken, a.value, b.value));
  result.exact = if_then_else(taken, a.exact, b.exact);
  result.if_finite = if_then_else(taken, a.if_finite, b.if_finite);
  result.if_number = if_then_else(taken, a.if_number, b.if_number);
  result.wraps = a.wraps || b.wraps;
  return result;
}

std::pair<Rational, Rational> range_of(DTypeSet integers) {
  Rational::Integer lowest = 0, highest = 0;
  for (int i = 1; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    if ((integers & only(dtype)) == 0) continue;
    const Rational::Integer count = Rational::Integer{1} << significant_bits(dtype);
    highest = std::max(highest, count - 1);
    if (is_signed_integer(dtype)) lowest = std::min(lowest, -count);
  }
  return {{lowest, 1}, {highest, 1}};
}

Element in_range(Element element, const DTypeVariable& dtype) {
  if (!std::exchange(element.wraps, false) || !dtype.is_in(kIntegers)) return element;
  const auto [lowest, highest] = range_of(only(dtype.value()));
  element.value = wrapped(element.value, lowest, highest - lowest + 1);
  return element;
}

}  // namespace tenon::symbolic
