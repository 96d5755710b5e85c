#pragma once

#include "kernels/view.h"

// Operands broadcast to the shape of `out` by NumPy's rule, and need no alignment beyond that of
// their elements. Except in `convert`, `out` may be an operand of its own shape and dtype. Integers
// wrap. float16 and bfloat16 are computed in float32 and rounded once.
namespace tenon::kernels {

enum class UnaryOp : uint8_t {
  // Floats and integers.
  abs,
  neg,
  sign,  ///< NaN stays NaN.
  relu,  ///< NaN stays NaN.
  // Floats. Integers are computed in float64 and converted back.
  ceil,
  floor,
  round,  ///< Halves go to even.
  reciprocal,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  erf,
  tanh,
  sigmoid,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  leaky_relu,        ///< x < 0 ? alpha x : x
  elu,               ///< x < 0 ? alpha (e^x - 1) : x
  selu,              ///< beta * elu(x): beta is ONNX's gamma.
  celu,              ///< x < 0 ? alpha (e^(x / alpha) - 1) : x
  thresholded_relu,  ///< x > alpha ? x : 0
  hard_sigmoid,      ///< clamp(alpha x + beta, 0, 1)
  hard_swish,        ///< x clamp(x / 6 + 1 / 2, 0, 1)
  softplus,
  softsign,
  mish,
  swish,  ///< x sigmoid(alpha x)
  gelu,
  gelu_tanh,
  shrink,  ///< x < -alpha ? x + beta : x > alpha ? x - beta : 0: alpha is lambd, beta is bias.
  // Booleans, and integers.
  logical_not,
  bitwise_not,
  // Floats to bool.
  is_nan,
  is_inf,  ///< Detects -inf if alpha is not 0, and +inf if beta is not 0.
};

struct UnaryParams {
  double alpha = 0;
  double beta = 0;
};

/// `out` has the shape of `x`, and its dtype unless the op gives bool.
void unary(UnaryOp op, In x, Out out, UnaryParams params = {}, Path path = {});

enum class BinaryOp : uint8_t {
  add,
  sub,
  mul,
  div,    ///< Integers round towards zero.
  pow,    ///< `b` may have any numeric dtype.
  mod,    ///< Has the sign of `b`, as in Python.
  fmod,   ///< Has the sign of `a`, as in C.
  min,    ///< NaN if either is.
  max,    ///< NaN if either is.
  prelu,  ///< a < 0 ? a b : a
  // To bool.
  equal,
  less,
  less_equal,
  greater,
  greater_equal,
  // Booleans.
  logical_and,
  logical_or,
  logical_xor,
  // Integers.
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  shift_left,   ///< Zero when the distance is negative, or the width or more.
  shift_right,  ///< Extends the sign, and such a distance leaves nothing else.
};

/// `a` and `b` share a dtype, which `out` has too unless the op gives bool. Integer division or
/// remainder by zero throws std::domain_error.
void binary(BinaryOp op, In a, In b, Out out, Path path = {});

/// condition ? a : b, for any dtype of 1, 2, 4 or 8 bytes.
void select(In condition, In a, In b, Out out, Path path = {});

/// min(max(x, low), high); NaN stays NaN. `low` and `high` each point to one element of the dtype
/// of `x`, or are null for no bound.
void clip(In x, const void* low, const void* high, Out out, Path path = {});

/// x[n, c, ...] * scale[c] + shift[c], for float `x` of rank 2 or more (rank 1 is one channel).
/// `scale` and `shift` may have any float dtype.
void scale_shift(In x, In scale, In shift, Out out, Path path = {});

/// Cast between computable dtypes; `out` has as many elements as `x`. To a float: rounds once, to
/// nearest even. To bool: x != 0. Integer to integer: wraps. Float to integer: truncates to 64
/// bits, saturating there and with NaN as 0, then wraps.
void convert(In x, Out out, Path path = {});

}  // namespace tenon::kernels
