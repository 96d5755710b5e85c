#include "engine/graph/footprint.h"

namespace tenon {

double estimated_elements(const Type& type, double assumed) {
  if (!type.shape) return assumed;
  double count = 1;
  for (const Dim& extent : *type.shape)
    count *= extent.is_number() ? static_cast<double>(extent.number()) : assumed;
  return count;
}

double known_bytes(const Type& type) {
  if (type.kind != Type::Kind::tensor) return 0;
  return estimated_elements(type, 0) * bit_width(type.dtype) / 8;
}

void require_countable(const Dims& shape) {
  int64_t count = 1;
  for (const Dim& extent : shape) {
    const int64_t least = std::max<int64_t>(extent.as_number().value_or(1), 1);
    if (__builtin_mul_overflow(count, least, &count) || count > limits::kElements)
      fail<InvalidOp>("the size of the shape {} overflows", to_string(shape));
  }
}

void refuse_as_too_large(std::string_view what) {
  fail<LimitExceeded>("{} is too large; an evaluation may use {} GiB in all", what,
                      limits::kEvaluationBytes >> 30);
}

void refuse_as_too_large(const Type& tensor) {
  refuse_as_too_large(fmt::format("a tensor of {}", to_string(tensor)));
}

}  // namespace tenon
