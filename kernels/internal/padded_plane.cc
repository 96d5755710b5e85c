#include "kernels/internal/padded_plane.h"

#include <array>

#include "kernels/copy.h"
#include "kernels/visit.h"

namespace tenon::kernels {
namespace {

/// How far along an axis the windows of `out` outputs reach, from the start of the padding.
template <class Number>
Number padded_extent(const Window& window, size_t axis, Number out) {
  return (out - 1) * window.strides[axis] +
         static_cast<Number>(window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

/// Follows `offsets` with `count - 1` copies, each `shift` beyond the one before.
void repeat_shifted(CountedVector<int64_t>& offsets, int64_t count, int64_t shift) {
  const size_t period = offsets.size();
  offsets.resize(period * count);
  for (size_t i = period; i < offsets.size(); ++i) offsets[i] = offsets[i - period] + shift;
}

}  // namespace

bool PaddedPlane::suits(const Window& window, Extents x, Extents out) {
  if (element_count(x) == 0 || element_count(out) == 0 || window.kernel.empty()) return false;
  double size = 1;
  double reads = 1;
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    if (window.kernel[axis] == 0) return false;
    size *= padded_extent(window, axis, static_cast<double>(out[axis + 2]));
    reads *= static_cast<double>(out[axis + 2]) * static_cast<double>(window.kernel[axis]);
  }
  constexpr double kMostWaste = 16;
  return size <= kMostWaste * (reads + static_cast<double>(element_count(x.subspan(2))));
}

PaddedPlane::PaddedPlane(const Window& window, Extents x, Extents out) {
  lay_out_last_axis(window, x.back(), out.back());
  for (size_t axis = window.kernel.size() - 1; axis-- > 0;) {
    lay_out_outer_axis(window, axis, x[axis + 2], out[axis + 2],
                       element_count(x.subspan(axis + 3)));
  }
}

void PaddedPlane::lay_out_last_axis(const Window& window, int64_t in, int64_t out) {
  const int64_t extent = padded_extent(window, window.kernel.size() - 1, out);
  const int64_t pad = window.pads_begin.back();
  const int64_t span = (window.kernel.back() - 1) * window.dilations.back() + 1;
  step_ = std::min(window.strides.back(), extent);
  line_length_ = out;
  const int64_t phase_count = std::min(step_, span);  // No tap reads the others.
  const int64_t phase_length = divide_up(extent, step_);
  const auto place = [&](int64_t column) { return column % step_ * phase_length + column / step_; };
  size_ = phase_count * phase_length;

  taps_.resize(window.kernel.back());
  for (int64_t t = 0; t < std::ssize(taps_); ++t) taps_[t] = place(t * window.dilations.back());
  const int64_t end = std::min(extent, pad + in);
  for (int64_t phase = 0; phase < phase_count; ++phase) {
    const int64_t first = phase + round_up(std::max<int64_t>(pad - phase, 0), step_);
    if (first < end)
      phases_.push_back({{first - pad, place(first)}, divide_up(end - first, step_)});
  }
}

void PaddedPlane::lay_out_outer_axis(const Window& window, size_t axis, int64_t in, int64_t out,
                                     int64_t in_stride) {
  const int64_t extent = padded_extent(window, axis, out);
  const int64_t pad = window.pads_begin[axis];
  // With a kernel of 1, the rows between those that are read need no room.
  const int64_t kept = window.kernel[axis] == 1 ? window.strides[axis] : 1;
  repeat_shifted(taps_, window.kernel[axis], std::min(window.dilations[axis], extent) * size_);
  repeat_shifted(line_starts_, out, std::min(window.strides[axis] / kept, extent) * size_);

  CountedVector<Piece> rows;
  rows.reserve(rows_.size() * std::min(in, extent));
  for (int64_t i = round_up(std::max<int64_t>(pad, 0), kept); i < std::min(extent, pad + in);
       i += kept) {
    for (const Piece row : rows_)
      rows.push_back({row.from + (i - pad) * in_stride, row.to + i / kept * size_});
  }
  rows_ = std::move(rows);
  size_ *= divide_up(extent, kept);
}

template <class T>
void slide_over_channels(In x, const Window& window, T padding, Out out,
                         FunctionRef<void(const simd::Slide<T>&, int64_t)> f) {
  const PaddedPlane plane(window, x.shape, out.shape);
  const int64_t lanes = simd::slide_kernels(T{}).lanes;
  const int64_t in_size = element_count(x.shape.subspan(2));
  const int64_t out_size = element_count(out.shape.subspan(2));
  const int64_t multiplier = out.shape[1] / x.shape[1];
  CountedVector<Piece> pieces;
  plane.outputs().cut(0, out_size, lanes, out_size, pieces);

  const int64_t cost = in_size + multiplier * std::ssize(pieces) * std::ssize(plane.taps());
  parallel_for(x.shape[0] * x.shape[1], grain_of(cost), [&](int64_t begin, int64_t end) {
    const auto storage = allocate((plane.size() + lanes) * sizeof(T));
    auto* padded = reinterpret_cast<T*>(storage.get());
    fill({dtype_of<T>, std::array{plane.size() + lanes}, padded}, &padding);
    for (int64_t channel = begin; channel < end; ++channel) {
      plane.write(elements<T>(x) + channel * in_size, padded);
      for (int64_t c = channel * multiplier; c < (channel + 1) * multiplier; ++c) {
        f({padded, plane.taps(), pieces, elements<T>(out) + c * out_size, out_size}, c);
      }
    }
  });
}

template void slide_over_channels(In, const Window&, float, Out,
                                  FunctionRef<void(const simd::Slide<float>&, int64_t)>);
template void slide_over_channels(In, const Window&, double, Out,
                                  FunctionRef<void(const simd::Slide<double>&, int64_t)>);

}  // namespace tenon::kernels
