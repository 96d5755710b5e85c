#include "engine/check/closeness.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "engine/graph/footprint.h"
#include "kernels/compare.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

/// Passing here is final, so these stay well below 0.1% for float32. Failing only costs a wider
/// run.
double usual_error(DType dtype, Yardstick yardstick) {
  const double unit = rounding_unit(dtype);
  if (bit_width(dtype) == 16) return unit * (yardstick == Yardstick::tensor ? 16 : 4);
  return unit * (yardstick == Yardstick::element   ? 16
                 : yardstick == Yardstick::channel ? 512
                                                   : 4096);
}

Closeness measure_exactly(const Tensor& expected, const Tensor& actual) {
  if (expected == actual) return {.evidence = expected.size()};
  int64_t first = 0;
  if (is_computable(expected.dtype())) {
    const CountedVector<int64_t> a = counted_ints(expected), b = counted_ints(actual);
    first = std::ranges::mismatch(a, b).in1 - a.begin();
  }
  return {false, 1, first, expected.size()};
}

/// A magnitude that a few huge elements, such as an attention mask's, do not inflate.
float magnitude_cap(std::span<const float> elements) {
  constexpr size_t kSamples = 61;
  constexpr float kHeadroom = 4096;
  std::array<float, kSamples> sample;
  size_t count = 0;
  for (size_t i = 0; i < elements.size(); i += elements.size() / kSamples + 1) {
    if (elements[i] != 0) sample[count++] = std::abs(elements[i]);
  }
  if (count == 0) return FLT_MAX;
  float* quartile = sample.data() + count / 4;
  std::nth_element(sample.data(), quartile, sample.data() + count);
  return std::min(*quartile, FLT_MAX / kHeadroom) * kHeadroom;
}

/// Measures finite float32 tensors.
class Gauge {
 public:
  Gauge(const Tensor& expected, const Tensor& actual, DType dtype)
      : expected_(expected),
        actual_(actual),
        cap_(magnitude_cap(expected.data<float>())),
        least_(static_cast<float>(
            std::min(underflow_floor(dtype) / usual_error(dtype, Yardstick::element), 1.0))) {}

  /// What an element's error is measured against beside the element itself, seen as a matrix.
  struct Floors {
    std::array<int64_t, 2> matrix, shape;
    std::vector<float> values;

    float lowest() const { return std::ranges::min(values); }
  };

  Floors least() const { return {{1, expected_.size()}, {1, 1}, {least_}}; }

  /// The mean magnitude of each row (`axis` 1) or column (`axis` 0).
  Floors means(int64_t columns, size_t axis) const {
    Floors floors{{expected_.size() / columns, columns}};
    floors.shape = floors.matrix;
    floors.shape[axis] = 1;
    floors.values.resize(floors.shape[1 - axis]);
    kernels::reduce(kernels::ReduceOp::l1, {DType::float32, floors.matrix, expected_.in().data},
                    {DType::float32, floors.shape, floors.values.data()});
    for (float& sum : floors.values)
      sum = std::max(std::min(sum / static_cast<float>(floors.matrix[axis]), cap_), least_);
    return floors;
  }

  kernels::Deviation against(const Floors& floors) const {
    return kernels::largest_deviation({DType::float32, floors.matrix, expected_.in().data},
                                      {DType::float32, floors.matrix, actual_.in().data},
                                      {DType::float32, floors.shape, floors.values.data()});
  }

 private:
  const Tensor& expected_;
  const Tensor& actual_;
  float cap_, least_;
};

Closeness measure_finite(const Tensor& expected, const Tensor& actual, DType dtype,
                         Yardstick yardstick) {
  const Gauge gauge(expected, actual, dtype);
  const double usual = usual_error(dtype, yardstick);
  const Gauge::Floors whole = gauge.means(expected.size(), 1);
  const kernels::Deviation overall = gauge.against(whole);
  kernels::Deviation worst = yardstick == Yardstick::tensor ? overall : kernels::Deviation();
  const auto hold_against = [&](const Gauge::Floors& floors) {
    // No error grows by more than its floor shrinks, which mostly settles it without a pass.
    if (overall.error * std::max(1.0F, whole.lowest() / floors.lowest()) <= usual) return;
    const kernels::Deviation found = gauge.against(floors);
    if (found.error > worst.error) worst = found;
  };
  if (yardstick == Yardstick::element || (yardstick == Yardstick::channel && expected.rank() < 2)) {
    hold_against(gauge.least());
  } else if (yardstick == Yardstick::channel) {
    // The channel is the second axis or the last; the stricter of the two readings holds.
    const std::span shape = expected.shape();
    hold_against(gauge.means(element_count(shape.subspan(shape.size() > 2 ? 2 : 1)), 1));
    hold_against(gauge.means(shape.back(), 0));
  }
  return {worst.error <= usual, overall.error, worst.index < 0 ? overall.index : worst.index,
          expected.size()};
}

/// The SIMD comparison is for float32, so float64 gets the plain one, element by element.
Closeness measure_doubles(std::span<const double> expected, std::span<const double> actual) {
  double mean = 0, worst_ratio = 0;
  for (const double a : expected) mean += std::abs(a) / static_cast<double>(expected.size());
  Closeness result{.evidence = std::ssize(expected)};
  for (size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] == actual[i]) continue;
    const double gap = std::isfinite(actual[i]) ? std::abs(expected[i] - actual[i]) : INFINITY;
    const double ratio = gap / (std::abs(expected[i]) + DBL_MIN);
    result.error = std::max(result.error, gap / (std::abs(expected[i]) + mean + DBL_MIN));
    if (ratio > worst_ratio) std::tie(worst_ratio, result.worst) = std::pair(ratio, i);
  }
  result.close = worst_ratio <= usual_error(DType::float64, Yardstick::element);
  return result;
}

Closeness measure_with_gaps(const Tensor& expected, const Tensor& actual, Yardstick yardstick,
                            bool infinities_count) {
  CountedVector<double> a = counted_doubles(expected), b = counted_doubles(actual);
  int64_t evidence = expected.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i])) continue;
    const bool counts = infinities_count && std::isinf(a[i]);
    if (counts && a[i] != b[i]) return {false, INFINITY, static_cast<int64_t>(i), evidence};
    evidence -= !counts;
    a[i] = b[i] = 0;
  }
  Closeness result =
      measure(Tensor::from_doubles(expected.dtype(), expected.shape(), a),
              Tensor::from_doubles(expected.dtype(), expected.shape(), b), yardstick);
  result.evidence = evidence;
  return result;
}

}  // namespace

double rounding_unit(DType dtype) {
  switch (dtype) {
    case DType::float16: return 0x1p-11;
    case DType::bfloat16: return 0x1p-8;
    // No wider type can take the error of long sums out of a float64 run, so it is allowed for
    // here.
    case DType::float64: return 0x1p-46;
    default: return 0x1p-24;
  }
}

double underflow_floor(DType dtype) {
  return dtype == DType::float16 ? 0x1p-23 : dtype == DType::float64 ? DBL_MIN : FLT_MIN;
}

Closeness measure(const Tensor& expected, const Tensor& actual, Yardstick yardstick,
                  bool infinities_count) {
  const DType dtype = expected.dtype();
  if (!is_float(dtype)) return measure_exactly(expected, actual);
  if (!kernels::all_finite(expected.in())) {
    return measure_with_gaps(expected, actual, yardstick, infinities_count);
  }
  if (expected == actual) return {.evidence = expected.size()};
  if (dtype == DType::float64)
    return measure_doubles(expected.data<double>(), actual.data<double>());
  return measure_finite(expected.cast(DType::float32), actual.cast(DType::float32), dtype,
                        yardstick);
}

bool is_within(const Tensor& expected, const Tensor& actual, double tolerance, int64_t steps) {
  if (is_float(expected.dtype()))
    return measure(expected, actual, Yardstick::tensor, true).error <= tolerance;
  if (!is_integer(expected.dtype()) || steps == 0) return expected == actual;
  return std::ranges::equal(
      counted_ints(expected), counted_ints(actual), [&](int64_t a, int64_t b) {
        return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b)) <=
               static_cast<uint64_t>(steps);
      });
}

std::string position_text(const Shape& shape, int64_t flat_index) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat_index /= shape[axis]) {
    position[axis] = flat_index % shape[axis];
  }
  return to_string(position);
}

}  // namespace tenon
