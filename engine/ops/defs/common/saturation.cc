#include "engine/ops/defs/common/saturation.h"
#include "engine/graph/footprint.h"
#include "engine/graph/precision.h"

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

/// The values of an integer dtype run from `lowest` to just below `end`.
struct IntegerRange {
  explicit IntegerRange(DType dtype)
      : end(std::ldexp(1, significant_bits(dtype))), lowest(is_signed_integer(dtype) ? -end : 0) {}

  double end, lowest;
};

}  // namespace

bool truncates_into(const Tensor& floats, DType dtype) {
  const IntegerRange range(dtype);
  return std::ranges::all_of(counted_doubles(floats), [&](double value) {
    return std::trunc(value) >= range.lowest && value < range.end;
  });
}

Tensor saturated(Evaluation& call, const Tensor& steps, const Tensor& zero_point) {
  const DType dtype = call.output().dtype;
  if (!is_integer(dtype)) {
    fail<Unsupported>("the interpreter lacks {} to {}", call.node().op, name_of(dtype));
  }
  const IntegerRange range(dtype);
  Tensor y = call.apply("Round", {steps});
  if (zero_point) y = call.apply("Add", {y, zero_point});
  y = call.apply("Clip", {y, Tensor::scalar(y.dtype(), range.lowest),
                          Tensor::scalar(y.dtype(), range.end - 1)});
  return y.cast(dtype);
}

}  // namespace tenon
