#include "kernels/pool.h"

#include <utility>

#include "kernels/internal/padded_plane.h"
#include "kernels/reference/element.h"
#include "kernels/reference/reference.h"

namespace tenon::kernels {
namespace {

/// `x` and `out` are float32 or float64.
void sum_windows(In x, const Window& window, Out out) {
  visit_real(x.dtype, [&]<class T>(T) {
    const CountedVector<T> ones(element_count(window.kernel), 1);
    const auto weigh = simd::slide_kernels(T{}).weigh;
    slide_over_channels<T>(x, window, 0, out, [&](const simd::Slide<T>& slide, int64_t) {
      weigh(slide, ones.data(), 0);
    });
  });
}

/// For each output of one channel, the number of taps that its average counts.
CountedVector<double> counted_taps(const Window& window, bool count_padding, Extents x,
                                   Extents out) {
  CountedVector<double> counts = {1};
  for (size_t axis = window.kernel.size(); axis-- > 0;) {
    const int64_t begin = count_padding ? -window.pads_begin[axis] : 0;
    const int64_t end = x[axis + 2] + (count_padding ? window.pads_end[axis] : 0);
    const CountedVector<double> inner = std::exchange(counts, {});
    for (int64_t o = 0; o < out[axis + 2]; ++o) {
      int64_t taps = 0;
      for (int64_t t = 0; t < window.kernel[axis]; ++t) {
        const int64_t i =
            o * window.strides[axis] - window.pads_begin[axis] + t * window.dilations[axis];
        if (i >= begin && i < end) ++taps;
      }
      for (const double count : inner) counts.push_back(count * static_cast<double>(taps));
    }
  }
  return counts;
}

}  // namespace

void max_pool(In x, const Window& window, Out out, PoolIndices indices, Path path) {
  const bool fits_a_float = is_float(x.dtype) || bit_width(x.dtype) <= 16;
  if (path.reference || indices.data || !fits_a_float ||
      !PaddedPlane::suits(window, x.shape, out.shape)) {
    return reference::max_pool(x, window, out, indices, path.sample_step);
  }
  const DType working = x.dtype == DType::float64 ? x.dtype : DType::float32;
  const auto padding = reference::lowest<double>(x.dtype);
  compute_as(working, out, [&](Out result) {
    visit_real(working, [&]<class T>(T) {
      const auto maximum = simd::slide_kernels(T{}).maximum;
      slide_over_channels<T>(Converted(x, working), window, static_cast<T>(padding), result,
                             [&](const simd::Slide<T>& slide, int64_t) { maximum(slide); });
    });
  });
}

void average_pool(In x, const Window& window, bool count_padding, Out out, Path path) {
  if (path.reference || !PaddedPlane::suits(window, x.shape, out.shape)) {
    return reference::average_pool(x, window, count_padding, out, path.sample_step);
  }
  const DType working = working_dtype(x.dtype);
  const CountedVector<double> counts = counted_taps(window, count_padding, x.shape, out.shape);
  const Converted divisors({DType::float64, out.shape.subspan(2), counts.data()}, working);
  compute_as(working, out, [&](Out sums) {
    sum_windows(Converted(x, working), window, sums);
    binary(BinaryOp::div, as_input(sums), divisors, sums);
  });
}

void lp_pool(In x, const Window& window, double p, Out out, Path path) {
  if (path.reference || !PaddedPlane::suits(window, x.shape, out.shape)) {
    return reference::lp_pool(x, window, p, out, path.sample_step);
  }
  const double root = 1 / p;
  const Temporary powers(DType::float64, x.shape);  // They would overflow float32 early.
  unary(UnaryOp::abs, x, powers);
  binary(BinaryOp::pow, powers, {DType::float64, {}, &p}, powers);
  compute_as(DType::float64, out, [&](Out sums) {
    sum_windows(powers, window, sums);
    binary(BinaryOp::pow, as_input(sums), {DType::float64, {}, &root}, sums);
  });
}

}  // namespace tenon::kernels
