#pragma once

#include "kernels/internal/buffer.h"
#include "kernels/internal/pieces.h"
#include "kernels/parallel.h"
#include "kernels/simd/slide.h"
#include "kernels/window.h"

namespace tenon::kernels {

/// A layout for one channel of an image in which any window is simple: tap t of output i is at
/// `taps()[t]` plus the place of i in `outputs()`, with no bounds to test. The padding is written
/// out, and each row is sorted by the remainder of its columns modulo the stride, so that
/// neighbouring outputs read neighbouring elements.
class PaddedPlane {
 public:
  /// `x` and `out` are shapes [N, C, spatial...], for which `suits` holds.
  PaddedPlane(const Window& window, Extents x, Extents out);

  /// False if either shape is empty, or if the plane would be nearly all padding that no tap reads.
  static bool suits(const Window& window, Extents x, Extents out);

  int64_t size() const { return size_; }
  Extents taps() const { return taps_; }
  Lines outputs() const { return {line_starts_, line_length_}; }

  /// Copies a channel into `padded`, leaving the padding as it is.
  template <class T>
  void write(const T* channel, T* padded) const {
    for (const Phase& phase : phases_) {
      simd::slide_kernels(T{}).copy_rows(channel + phase.start.from, step_, padded + phase.start.to,
                                         rows_, phase.count);
    }
  }

  /// The converse: adds the elements of `padded` to the places that they stand for.
  template <class T>
  void add_back(const T* padded, T* channel) const {
    for (const Piece row : rows_) {
      for (const Phase& phase : phases_) {
        const T* from = padded + row.to + phase.start.to;
        T* to = channel + row.from + phase.start.from;
        for (int64_t i = 0; i < phase.count; ++i) to[i * step_] += from[i];
      }
    }
  }

 private:
  /// Every `step_`th element of a row.
  struct Phase {
    Piece start;
    int64_t count;
  };

  void lay_out_last_axis(const Window& window, int64_t in, int64_t out);
  void lay_out_outer_axis(const Window& window, size_t axis, int64_t in, int64_t out,
                          int64_t in_stride);

  int64_t size_ = 0;
  int64_t step_ = 0;
  int64_t line_length_ = 0;
  CountedVector<int64_t> taps_;
  CountedVector<int64_t> line_starts_ = {0};
  CountedVector<Piece> rows_ = {{0, 0}};
  CountedVector<Phase> phases_;
};

/// Calls `f(slide, c)` to fill each channel c of `out`, counted across the batch, from the channel
/// of `x` that it comes from, padded with `padding`. `out` may have a multiple of the channels of
/// `x`.
template <class T>
void slide_over_channels(In x, const Window& window, T padding, Out out,
                         FunctionRef<void(const simd::Slide<T>&, int64_t)> f);

}  // namespace tenon::kernels
