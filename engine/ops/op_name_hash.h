#pragma once

#include <string_view>

namespace tenon {

/// Every inference and evaluation looks its op up. The length and three letters tell nearly all of
/// ONNX's ops apart, at a tenth of the cost of a general hash.
struct OpNameHash {
  size_t operator()(std::string_view op) const noexcept {
    if (op.empty()) return 0;
    const auto letter = [op](size_t i) { return size_t{static_cast<unsigned char>(op[i])}; };
    return op.size() << 21 | letter(0) << 14 | letter(op.size() * 2 / 3) << 7 |
           letter(op.size() - 1);
  }
};

}  // namespace tenon
