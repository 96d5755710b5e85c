#include "kernels/reference/formulas.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <type_traits>

namespace tenon::kernels::reference {
namespace {

[[noreturn]] void refuse_dtype() { throw std::invalid_argument("op is undefined for this dtype"); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double soft_plus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double exponential_linear(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }

/// x (1 + tanh(u)) / 2, written without the cancellation.
double tanh_gelu(double x, UnaryParams /*params*/) {
  const double u = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x * logistic(2 * u);
}

UnaryFormula<double> float_formula(UnaryOp op) {
  using enum UnaryOp;
  using P = UnaryParams;
  // clang-format off
  switch (op) {
    case abs: return [](double x, P) { return std::abs(x); };
    case neg: return [](double x, P) { return -x; };
    case sign: return [](double x, P) { return x > 0 ? 1 : x < 0 ? -1 : x; };
    case relu: return [](double x, P) { return x < 0 ? 0 : x; };
    case ceil: return [](double x, P) { return std::ceil(x); };
    case floor: return [](double x, P) { return std::floor(x); };
    case round: return [](double x, P) { return std::nearbyint(x); };
    case reciprocal: return [](double x, P) { return 1 / x; };
    case sqrt: return [](double x, P) { return std::sqrt(x); };
    case exp: return [](double x, P) { return std::exp(x); };
    case log: return [](double x, P) { return std::log(x); };
    case expm1: return [](double x, P) { return std::expm1(x); };
    case log1p: return [](double x, P) { return std::log1p(x); };
    case erf: return [](double x, P) { return std::erf(x); };
    case tanh: return [](double x, P) { return std::tanh(x); };
    case sigmoid: return [](double x, P) { return logistic(x); };
    case sin: return [](double x, P) { return std::sin(x); };
    case cos: return [](double x, P) { return std::cos(x); };
    case tan: return [](double x, P) { return std::tan(x); };
    case asin: return [](double x, P) { return std::asin(x); };
    case acos: return [](double x, P) { return std::acos(x); };
    case atan: return [](double x, P) { return std::atan(x); };
    case sinh: return [](double x, P) { return std::sinh(x); };
    case cosh: return [](double x, P) { return std::cosh(x); };
    case asinh: return [](double x, P) { return std::asinh(x); };
    case acosh: return [](double x, P) { return std::acosh(x); };
    case atanh: return [](double x, P) { return std::atanh(x); };
    case leaky_relu: return [](double x, P p) { return x < 0 ? p.alpha * x : x; };
    case elu: return [](double x, P p) { return exponential_linear(x, p.alpha); };
    case selu: return [](double x, P p) { return p.beta * exponential_linear(x, p.alpha); };
    case celu: return [](double x, P p) { return x < 0 ? p.alpha * std::expm1(x / p.alpha) : x; };
    case thresholded_relu: return [](double x, P p) { return x > p.alpha ? x : 0; };
    case hard_sigmoid: return [](double x, P p) { return std::clamp(p.alpha * x + p.beta, 0., 1.); };
    case hard_swish: return [](double x, P) { return x * std::clamp(x / 6 + 0.5, 0., 1.); };
    case softplus: return [](double x, P) { return soft_plus(x); };
    case softsign: return [](double x, P) { return x / (1 + std::abs(x)); };
    case mish: return [](double x, P) { return x * std::tanh(soft_plus(x)); };
    case swish: return [](double x, P p) { return x * logistic(p.alpha * x); };
    case gelu: return [](double x, P) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); };
    case gelu_tanh: return tanh_gelu;
    case shrink: return [](double x, P p) {
      return x < -p.alpha ? x + p.beta : x > p.alpha ? x - p.beta : 0;
    };
    case is_nan: return [](double x, P) -> double { return std::isnan(x); };
    case is_inf: return [](double x, P p) -> double {
      return std::isinf(x) && (x < 0 ? p.alpha : p.beta) != 0;
    };
    default: refuse_dtype();
  }
  // clang-format on
}

/// Unsigned arithmetic wraps where signed arithmetic would be undefined.
template <class T>
auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(x);
  } else {
    return x;
  }
}

template <class T>
bool below_zero(T x) {
  return x < T{};
}

template <class T>
UnaryFormula<T> integer_formula(UnaryOp op) {
  using enum UnaryOp;
  using P = UnaryParams;
  switch (op) {
    case abs: return [](T x, P) -> T { return below_zero(x) ? -wrapping(x) : wrapping(x); };
    case neg: return [](T x, P) -> T { return -wrapping(x); };
    case sign: return [](T x, P) -> T { return below_zero(x) ? -1 : x != 0; };
    case relu: return [](T x, P) -> T { return below_zero(x) ? 0 : x; };
    case logical_not: return [](T x, P) -> T { return x == 0; };
    case bitwise_not: return [](T x, P) -> T { return ~x; };
    default: refuse_dtype();
  }
}

/// Is `divisor` -1, by which the lowest value cannot be divided? Throws if it is 0.
template <class T>
bool divisor_negates(T divisor) {
  if (divisor == 0) throw std::domain_error("integer division by zero");
  return std::is_signed_v<T> && divisor == static_cast<T>(-1);
}

template <class T>
T quotient_of(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (divisor_negates(b)) return -wrapping(a);
  }
  return a / b;
}

template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return divisor_negates(b) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    if (rest == 0) return std::copysign(rest, b);
  }
  return rest != 0 && below_zero(rest) != below_zero(b) ? rest + b : rest;
}

template <class T>
T power_of(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    uint64_t result = 1;
    uint64_t square = below_zero(exponent) ? quotient_of<T>(1, base) : base;
    for (uint64_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
      if ((bits & 1) != 0) result *= square;
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
BinaryFormula<T> bit_formula(BinaryOp op) {
  using enum BinaryOp;
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case logical_and:
      case bitwise_and: return [](T a, T b) { return a & b; };
      case logical_or:
      case bitwise_or: return [](T a, T b) { return a | b; };
      case logical_xor:
      case bitwise_xor: return [](T a, T b) { return a ^ b; };
      case shift_left: return [](T a, T b) -> T { return wrapping(b) < 64 ? wrapping(a) << b : 0; };
      case shift_right:
        return [](T a, T b) -> T { return wrapping(b) < 64 ? a >> b : below_zero(a) ? -1 : 0; };
      default: break;
    }
  }
  refuse_dtype();
}

}  // namespace

template <class T>
UnaryFormula<T> formula_of(UnaryOp op) {
  if constexpr (std::is_integral_v<T>) {
    return integer_formula<T>(op);
  } else {
    return float_formula(op);
  }
}

template <class T>
BinaryFormula<T> formula_of(BinaryOp op) {
  using enum BinaryOp;
  switch (op) {
    case add: return [](T a, T b) -> T { return wrapping(a) + wrapping(b); };
    case sub: return [](T a, T b) -> T { return wrapping(a) - wrapping(b); };
    case mul: return [](T a, T b) -> T { return wrapping(a) * wrapping(b); };
    case div: return quotient_of<T>;
    case pow: return power_of<T>;
    case mod: return floored_remainder<T>;
    case fmod: return truncated_remainder<T>;
    case min: return [](T a, T b) { return b < a || std::isnan(b) ? b : a; };
    case max: return [](T a, T b) { return b > a || std::isnan(b) ? b : a; };
    case prelu:
      return [](T a, T b) -> T { return wrapping(a) * (below_zero(a) ? wrapping(b) : 1); };
    case equal: return [](T a, T b) -> T { return a == b; };
    case less: return [](T a, T b) -> T { return a < b; };
    case less_equal: return [](T a, T b) -> T { return a <= b; };
    case greater: return [](T a, T b) -> T { return a > b; };
    case greater_equal: return [](T a, T b) -> T { return a >= b; };
    default: return bit_formula<T>(op);
  }
}

template UnaryFormula<double> formula_of<double>(UnaryOp);
template UnaryFormula<int64_t> formula_of<int64_t>(UnaryOp);
template UnaryFormula<uint64_t> formula_of<uint64_t>(UnaryOp);
template BinaryFormula<double> formula_of<double>(BinaryOp);
template BinaryFormula<int64_t> formula_of<int64_t>(BinaryOp);
template BinaryFormula<uint64_t> formula_of<uint64_t>(BinaryOp);

DType domain_of(UnaryOp op, DType x) {
  using enum UnaryOp;
  const bool on_integers =
      op == abs || op == neg || op == sign || op == relu || op == logical_not || op == bitwise_not;
  return on_integers || is_float(x) ? x : DType::float64;
}

DType domain_of(DType a, DType b) {
  return a != b && (is_float(a) || is_float(b)) ? DType::float64 : a;
}

}  // namespace tenon::kernels::reference
