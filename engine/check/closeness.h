#pragma once

#include "engine/graph/tensor.h"

namespace tenon {

/// The relative error of one rounding, as the check reckons it.
double rounding_unit(DType dtype);
/// Differences below this come from underflow.
double underflow_floor(DType dtype);

/// What an element's error is held against, beside the element itself.
enum class Yardstick : uint8_t {
  /// Nothing: each element was rounded a few times, on its own.
  element,
  /// The typical magnitude of its channel: it is a sum, whose terms may have cancelled.
  channel,
  /// The typical magnitude of the tensor: it comes from a whole model.
  tensor,
};

struct Closeness {
  /// Within what rounding usually costs. If not, only a wider run can tell rounding from error.
  bool close = true;
  /// The largest |a - b| / (|a| + mean |a|).
  double error = 0;
  /// The element that is furthest off, or -1.
  int64_t worst = -1;
  /// The elements of `expected` that are no NaN or overflow. The others are not compared.
  int64_t evidence = 0;
};

/// Both tensors have one shape and dtype. Only floats may differ and be close.
Closeness measure(const Tensor& expected, const Tensor& actual, Yardstick yardstick,
                  bool infinities_count = false);

/// Whether floats have a `Closeness::error` of at most `tolerance`, or integers are at most `steps`
/// apart.
bool is_within(const Tensor& expected, const Tensor& actual, double tolerance, int64_t steps);

/// "[0,3,1]" for a flat index.
std::string position_text(const Shape& shape, int64_t flat_index);

}  // namespace tenon
