#include "engine/symbolic/rational.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon::symbolic {
namespace {

using Integer = Rational::Integer;

[[noreturn]] void refuse_digits() { throw Unmodelled{"numbers of more than 38 digits"}; }

Integer checked_product(Integer a, Integer b) {
  Integer result = 0;
  if (__builtin_mul_overflow(a, b, &result)) refuse_digits();
  return result;
}

Integer checked_sum(Integer a, Integer b) {
  Integer result = 0;
  if (__builtin_add_overflow(a, b, &result)) refuse_digits();
  return result;
}

Integer common_divisor(Integer a, Integer b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

/// Of a text such as "-1.25e+03".
Rational from_scientific(std::string text) {
  const size_t mark = text.find('e');
  int exponent = std::stoi(text.substr(mark + 1));
  text.resize(mark);
  if (const size_t dot = text.find('.'); dot != std::string::npos) {
    exponent -= static_cast<int>(text.size() - dot - 1);
    text.erase(dot, 1);
  }
  Rational number = std::stoll(text);
  for (int i = std::abs(exponent); i > 0; --i) number = exponent > 0 ? number * 10 : number / 10;
  return number;
}

}  // namespace

Rational::Rational(Integer numerator, Integer denominator)
    : numerator_(numerator), denominator_(denominator) {
  if (denominator == 1) return;
  const Integer common = common_divisor(numerator, denominator) * (denominator < 0 ? -1 : 1);
  numerator_ /= common;
  denominator_ /= common;
}

Rational Rational::near(double value, bool is_float32) {
  if (!std::isfinite(value)) throw Unmodelled{"infinite values"};
  if (std::abs(value) >= 0x1p126) refuse_digits();
  if (value == std::trunc(value)) return {static_cast<Integer>(value), 1};
  const std::string decimal = fmt::format("{:.{}e}", value, is_float32 ? 5 : 9);
  const double back = std::strtod(decimal.c_str(), nullptr);
  if (is_float32 ? static_cast<float>(back) == static_cast<float>(value) : back == value)
    return from_scientific(decimal);
  if (std::abs(value) < 0x1p-60) refuse_digits();
  // The convergents of its continued fraction.
  const long double wanted = std::abs(value), error = wanted * (is_float32 ? 0x1p-24L : 0x1p-50L);
  Integer above = 1, below = 0, last_above = 0, last_below = 1;
  for (long double rest = wanted;; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<Integer>(rest);
    last_above = std::exchange(above, checked_sum(checked_product(whole, above), last_above));
    last_below = std::exchange(below, checked_sum(checked_product(whole, below), last_below));
    const long double reached = static_cast<long double>(above) / static_cast<long double>(below);
    if (std::abs(reached - wanted) <= error) return {value < 0 ? -above : above, below};
  }
}

Rational Rational::floor() const {
  return {numerator_ / denominator_ - (numerator_ % denominator_ < 0 ? 1 : 0), 1};
}

double Rational::to_double() const {
  return static_cast<double>(numerator_) / static_cast<double>(denominator_);
}

Rational operator+(const Rational& a, const Rational& b) {
  if (a.is_whole() && b.is_whole()) return {checked_sum(a.numerator(), b.numerator()), 1};
  const Integer common = common_divisor(a.denominator(), b.denominator());
  return {checked_sum(checked_product(a.numerator(), b.denominator() / common),
                      checked_product(b.numerator(), a.denominator() / common)),
          checked_product(a.denominator(), b.denominator() / common)};
}

Rational operator*(const Rational& a, const Rational& b) {
  const Rational x(a.numerator(), b.denominator()), y(b.numerator(), a.denominator());
  return {checked_product(x.numerator(), y.numerator()),
          checked_product(x.denominator(), y.denominator())};
}

Rational operator/(const Rational& a, const Rational& b) {
  return a * Rational(b.denominator(), b.numerator());
}

Rational gcd(const Rational& a, const Rational& b) {
  return {common_divisor(a.numerator(), b.numerator()), 1};
}

std::string to_string(const Rational& number) {
  return number.is_whole() ? fmt::format("{}", number.numerator())
                           : fmt::format("{}/{}", number.numerator(), number.denominator());
}

}  // namespace tenon::symbolic
