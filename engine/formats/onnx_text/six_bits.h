#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "kernels/dtype.h"

/// Raw data holds 6-bit elements as one stream of bits, the lowest first. Text and `int32_data`
/// give each an entry of its own, unlike the other narrow types, whose entries are packed bytes.
namespace tenon::onnx_text {

inline bool has_six_bits(DType dtype) { return bit_width(dtype) == 6; }

/// From one element in each byte.
inline std::string pack_six_bits(std::string_view elements) {
  std::string stream((elements.size() * 6 + 7) / 8, '\0');
  for (size_t bit = 0; bit < elements.size() * 6; ++bit) {
    const int value = elements[bit / 6] >> bit % 6 & 1;
    stream[bit / 8] = static_cast<char>(stream[bit / 8] | value << bit % 8);
  }
  return stream;
}

inline std::string unpack_six_bits(std::string_view stream, size_t count) {
  std::string elements(std::min(count, stream.size() * 8 / 6), '\0');
  for (size_t bit = 0; bit < elements.size() * 6; ++bit) {
    const int value = stream[bit / 8] >> bit % 8 & 1;
    elements[bit / 6] = static_cast<char>(elements[bit / 6] | value << bit % 6);
  }
  return elements;
}

}  // namespace tenon::onnx_text
