#pragma once

#include <algorithm>
#include <array>

#include "kernels/internal/sizes.h"
#include "kernels/parallel.h"

namespace tenon::kernels {

/// Nested loops that walk N buffers together, with neighbouring axes merged wherever every buffer
/// allows, so that the innermost loop is as long as it can be. No extent may be zero.
template <size_t N>
class LoopNest {
 public:
  using Offsets = std::array<int64_t, N>;
  struct Axis {
    int64_t extent;
    Offsets strides;
  };

  LoopNest() { axes_[0] = {1, {}}; }

  /// Walks `shape`, over dense buffers that broadcast to it.
  LoopNest(Extents shape, const std::array<Extents, N>& buffers) : LoopNest() {
    Offsets dense;
    dense.fill(1);
    for (size_t back = 1; back <= shape.size(); ++back) {
      Axis axis{shape[shape.size() - back], {}};
      for (size_t i = 0; i < N; ++i) {
        if (back > buffers[i].size() || buffers[i][buffers[i].size() - back] == 1) continue;
        axis.strides[i] = dense[i];
        dense[i] *= axis.extent;
      }
      enclose(axis);
    }
  }

  /// Adds a loop around the others.
  void enclose(const Axis& axis) {
    if (axis.extent == 1) return;
    Axis& outermost = axes_[rank_ - 1];
    bool continues = true;
    for (size_t i = 0; i < N; ++i) {
      continues &= axis.strides[i] == outermost.strides[i] * outermost.extent;
    }
    if (size_ == 1) {
      outermost = axis;
    } else if (continues) {
      outermost.extent *= axis.extent;
    } else {
      axes_[rank_++] = axis;
    }
    size_ *= axis.extent;
  }

  /// Innermost first. There is at least one.
  std::span<const Axis> axes() const { return {axes_.data(), rank_}; }
  const Axis& inner() const { return axes_[0]; }
  int64_t size() const { return size_; }

  /// Calls `f(offsets, count)` for each stretch of the innermost loop among the iterations
  /// [begin, end), of which there must be some.
  template <class F>
  void for_each_run_in(int64_t begin, int64_t end, const F& f) const {
    std::array<int64_t, kMostAxes> index;
    Offsets offsets = seek(begin, index);
    while (true) {
      const int64_t count = std::min(inner().extent - index[0], end - begin);
      f(offsets, count);
      begin += count;
      if (begin == end) return;
      next_run(index, offsets);
    }
  }

  /// The same for all iterations, on several threads if there is more than one grain of them.
  template <class F>
  void for_each_run(int64_t grain, const F& f) const {
    parallel_for(size_, grain, [&](int64_t begin, int64_t end) { for_each_run_in(begin, end, f); });
  }

 private:
  static constexpr size_t kMostAxes = 63;  // Each at least doubles the size.

  void move(size_t axis, int64_t by, Offsets& offsets) const {
    for (size_t i = 0; i < N; ++i) offsets[i] += by * axes_[axis].strides[i];
  }

  Offsets seek(int64_t iteration, std::array<int64_t, kMostAxes>& index) const {
    Offsets offsets{};
    for (size_t axis = 0; axis < rank_; iteration /= axes_[axis++].extent) {
      index[axis] = iteration % axes_[axis].extent;
      move(axis, index[axis], offsets);
    }
    return offsets;
  }

  void next_run(std::array<int64_t, kMostAxes>& index, Offsets& offsets) const {
    size_t axis = 0;
    do {
      move(axis, -index[axis], offsets);
      index[axis++] = 0;
    } while (index[axis] + 1 == axes_[axis].extent);
    ++index[axis];
    move(axis, 1, offsets);
  }

  std::array<Axis, kMostAxes> axes_;
  size_t rank_ = 1;
  int64_t size_ = 1;
};

}  // namespace tenon::kernels
