#pragma once

#include <bit>
#include <cstdint>

namespace tenon {

/// IEEE 754 binary16. Construction rounds once, to nearest even; overflow gives infinity.
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;
  explicit Float16(double value);

  /// Exact, hence implicit.
  operator float() const;
};

/// The upper half of a float. Construction rounds once, to nearest even.
struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(double value);

  /// Exact, hence implicit.
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace tenon
