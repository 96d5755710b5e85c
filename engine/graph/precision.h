#pragma once

#include "kernels/dtype.h"

namespace tenon {

/// Of a float's significand or an integer's magnitude, for a computable dtype.
inline int significant_bits(DType dtype) {
  switch (dtype) {
    case DType::float16: return 11;
    case DType::bfloat16: return 8;
    case DType::float32: return 24;
    case DType::float64: return 53;
    case DType::boolean: return 1;
    default: return bit_width(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  }
}

/// Whether `to` holds every value of `from`.
inline bool can_cast(DType from, DType to) {
  if (!is_computable(from) || !is_computable(to)) return from == to;
  const auto exponent_bits = [](DType dtype) {
    return is_float(dtype) ? bit_width(dtype) - significant_bits(dtype) : 0;
  };
  const bool loses_sign = is_signed_integer(from) && !is_signed_integer(to) && !is_float(to);
  return !loses_sign && significant_bits(from) <= significant_bits(to) &&
         exponent_bits(from) <= exponent_bits(to);
}

}  // namespace tenon
