#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tenon {

/// Element types, numbered as ONNX numbers them.
enum class DType : uint8_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
  float6e2m3,
  float6e3m2,
};
inline constexpr int kDTypeCount = static_cast<int>(DType::float6e3m2) + 1;

/// NumPy's name where it has one: "float32", "bool".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// Zero for `undefined` and `string`.
int bit_width(DType dtype);

constexpr bool is_float(DType t) {
  return t == DType::float32 || t == DType::float64 || t == DType::float16 || t == DType::bfloat16;
}
constexpr bool is_signed_integer(DType t) {
  return t == DType::int8 || t == DType::int16 || t == DType::int32 || t == DType::int64;
}
constexpr bool is_unsigned_integer(DType t) {
  return t == DType::uint8 || t == DType::uint16 || t == DType::uint32 || t == DType::uint64;
}
constexpr bool is_integer(DType t) { return is_signed_integer(t) || is_unsigned_integer(t); }

/// The types that kernels compute on. Tensors of the others are stored and passed on as they are.
constexpr bool is_computable(DType t) {
  return is_float(t) || is_integer(t) || t == DType::boolean;
}

}  // namespace tenon
