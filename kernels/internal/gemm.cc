#include "kernels/internal/gemm.h"

#include <array>

#include "kernels/internal/buffer.h"
#include "kernels/internal/transpose.h"
#include "kernels/parallel.h"
#include "kernels/reduce.h"
#include "kernels/simd/gemm.h"

namespace tenon::kernels {
namespace {

/// A packed block of B stays in the L2 cache, beside the next one, while all of A streams past it.
constexpr int64_t kPackedBytes = 128 << 10;
/// Multiply-adds that are worth handing to another thread.
constexpr int64_t kProductGrain = 1 << 17;

/// Cuts [0, total) into nearly equal parts that start at multiples of `unit`.
class Partition {
 public:
  Partition(int64_t total, int64_t unit, int64_t parts)
      : total_(total),
        unit_(unit),
        units_(divide_up(total, unit)),
        parts_(std::min(parts, units_)) {}

  int64_t parts() const { return parts_; }
  int64_t start(int64_t part) const { return std::min(total_, part * units_ / parts_ * unit_); }
  int64_t size(int64_t part) const { return start(part + 1) - start(part); }
  /// No part is larger. A multiple of the unit.
  int64_t largest() const { return divide_up(units_, parts_) * unit_; }

 private:
  int64_t total_;
  int64_t unit_;
  int64_t units_;
  int64_t parts_;
};

/// The blocking of a batch of products. A task is some rows by some columns of one C.
template <class T>
class BlockedGemm {
 public:
  BlockedGemm(const GemmShape& shape, const CountedVector<GemmOperands<T>>& batch)
      : shape_(shape),
        batch_(batch),
        kernels_(simd::gemm_kernels(T{})),
        depths_(split_depth()),
        columns_(split_columns()),
        rows_(split_rows()) {}

  void run() const {
    const int64_t tasks = std::ssize(batch_) * columns_.parts() * rows_.parts();
    const int64_t cost = rows_.largest() * columns_.largest() * shape_.depth;
    parallel_for(tasks, divide_up(kProductGrain, cost), [&](int64_t begin, int64_t end) {
      const auto storage =
          allocate(columns_.largest() / kernels_.panel_width * panel_stride() * sizeof(T));
      CountedVector<Piece> pieces;
      for (int64_t task = begin; task < end; ++task) {
        run_task(task, reinterpret_cast<T*>(storage.get()), pieces);
      }
    });
  }

 private:
  Partition split_depth() const {
    constexpr int64_t kUnit = 16;  // Whole vectors and cache lines of A.
    // With few rows, the time goes into fetching B, which is faster in long stretches.
    const bool streams_rows = shape_.rows <= 3 * simd::kTileRows && shape_.b_layout;
    const int64_t most = streams_rows ? 2 * kUnit : simd::kMostDepth;
    return {shape_.depth, shape_.depth > most ? kUnit : 1, divide_up(shape_.depth, most)};
  }

  Partition split_columns() const {
    constexpr int64_t kMostColumns = 1024;
    const int64_t most =
        std::min<int64_t>(kMostColumns, kPackedBytes / sizeof(T) / depths_.largest());
    return {shape_.columns, kernels_.panel_width, divide_up(shape_.columns, most)};
  }

  /// Threads that share columns each pack them, so rows are split only for want of other tasks.
  Partition split_rows() const {
    const int64_t threads = thread_count();
    const int64_t tasks = std::ssize(batch_) * columns_.parts();
    constexpr int64_t kFewestRows = 4 * simd::kTileRows;
    const bool small =
        shape_.rows * shape_.depth * round_up(shape_.columns, kernels_.lanes) < 2 * kProductGrain;
    const int64_t parts = tasks >= 4 * threads || small
                              ? 1
                              : std::clamp<int64_t>(shape_.rows / kFewestRows, 1, threads);
    return {shape_.rows, simd::kTileRows, parts};
  }

  /// The spare row takes what packing writes past the end, and keeps panels off each other's cache
  /// sets.
  int64_t panel_stride() const { return (depths_.largest() + 1) * kernels_.panel_width; }

  void run_task(int64_t task, T* panels, CountedVector<Piece>& pieces) const {
    const int64_t row_part = task % rows_.parts();
    const int64_t column_part = task / rows_.parts() % columns_.parts();
    const GemmOperands<T>& operands = batch_[task / rows_.parts() / columns_.parts()];
    const int64_t row = rows_.start(row_part);
    const int64_t column = columns_.start(column_part);
    const int64_t columns = columns_.size(column_part);
    if (shape_.b_layout) cut_columns(column, columns, pieces);
    for (int64_t part = 0; part < depths_.parts(); ++part) {
      const int64_t k = depths_.start(part);
      const int64_t depth = depths_.size(part);
      if (shape_.b_layout) {
        pack_gathered(operands.b, k, depth, pieces, panels);
      } else {
        pack_column_major(operands.b + column * shape_.depth + k, depth, columns, panels);
      }
      const bool last = part + 1 == depths_.parts();
      kernels_.multiply(
          {.rows = rows_.size(row_part),
           .columns = columns,
           .depth = depth,
           .a = operands.a + row * shape_.depth + k,
           .a_stride = shape_.depth,
           .panels = panels,
           .panel_stride = panel_stride(),
           .c = operands.c + row * shape_.columns + column,
           .c_stride = shape_.columns,
           .alpha = static_cast<T>(shape_.alpha),
           .accumulate = shape_.accumulate || part > 0,
           .row_bias = operands.row_bias ? operands.row_bias + row : nullptr,
           .upcoming = upcoming(operands.b, last ? 0 : part + 1, column_part + last)});
    }
  }

  void cut_columns(int64_t column, int64_t count, CountedVector<Piece>& pieces) const {
    const int64_t width = kernels_.panel_width;
    shape_.b_layout->columns.cut(column, column + count, kernels_.lanes, width, pieces);
    for (Piece& piece : pieces) piece.to = piece.to / width * panel_stride() + piece.to % width;
  }

  void pack_gathered(const T* b, int64_t k, int64_t depth, const CountedVector<Piece>& pieces,
                     T* panels) const {
    const Gathered& layout = *shape_.b_layout;
    const int64_t taps = std::ssize(layout.taps);
    std::array<int64_t, simd::kMostDepth> rows;
    int64_t plane = k / taps * layout.stride;
    for (int64_t i = 0, tap = k % taps; i < depth; ++i) {
      rows[i] = plane + layout.taps[tap];
      if (++tap < taps) continue;
      tap = 0;
      plane += layout.stride;
    }
    kernels_.pack(b, layout.size, Extents(rows).first(depth), pieces, panels);
  }

  void pack_column_major(const T* b, int64_t depth, int64_t columns, T* panels) const {
    const int64_t width = kernels_.panel_width;
    for (int64_t column = 0; column < columns; column += width, panels += panel_stride()) {
      const int64_t count = std::min(width, columns - column);
      if (count < width) std::fill_n(panels, depth * width, T{0});
      transpose_matrix(sizeof(T), b + column * shape_.depth, shape_.depth, panels, width, count,
                       depth);
    }
  }

  /// A block of B, if B is a plain matrix: then it may well be weights, which no cache holds yet.
  simd::Upcoming upcoming(const T* b, int64_t depth_part, int64_t column_part) const {
    const auto& layout = shape_.b_layout;
    if (column_part == columns_.parts() || (layout && layout->columns.starts.size() > 1)) return {};
    const auto rectangle = [](const T* data, int64_t stride, int64_t rows, int64_t length) {
      constexpr int64_t kBytes = sizeof(T);
      return simd::Upcoming{reinterpret_cast<const char*>(data), stride * kBytes, length * kBytes,
                            rows};
    };
    const int64_t k = depths_.start(depth_part);
    const int64_t column = columns_.start(column_part);
    const int64_t depth = depths_.size(depth_part);
    const int64_t columns = columns_.size(column_part);
    if (!layout) return rectangle(b + column * shape_.depth + k, shape_.depth, columns, depth);
    if (layout->taps.size() > 1) return {};
    return rectangle(b + k * layout->stride + column, layout->stride, depth, columns);
  }

  const GemmShape& shape_;
  const CountedVector<GemmOperands<T>>& batch_;
  const simd::GemmKernels<T>& kernels_;
  Partition depths_;
  Partition columns_;
  Partition rows_;
};

double largest_magnitude(In x) {
  const std::array count = {element_count(x.shape)};
  const std::array<int64_t, 1> one = {1};
  double least = 0;
  double most = 0;
  reduce(ReduceOp::min, {x.dtype, count, x.data}, {DType::float64, one, &least});
  reduce(ReduceOp::max, {x.dtype, count, x.data}, {DType::float64, one, &most});
  return std::max(-least, most);
}

}  // namespace

Gathered Gathered::row_major(int64_t rows, int64_t columns) {
  static constexpr std::array<int64_t, 1> kOrigin = {0};
  return {columns, kOrigin, {kOrigin, columns}, rows * columns};
}

template <class T>
void gemm(const GemmShape& shape, const CountedVector<GemmOperands<T>>& batch) {
  BlockedGemm<T>(shape, batch).run();
}

template void gemm(const GemmShape&, const CountedVector<GemmOperands<float>>&);
template void gemm(const GemmShape&, const CountedVector<GemmOperands<double>>&);

std::optional<DType> product_dtype(In a, In b, std::optional<In> addend, int64_t terms) {
  if (is_float(a.dtype)) return working_dtype(a.dtype);
  const double bound = largest_magnitude(a) * largest_magnitude(b) * static_cast<double>(terms) +
                       (addend ? largest_magnitude(*addend) : 0);
  if (bound < 0x1p52) return DType::float64;
  return std::nullopt;
}

}  // namespace tenon::kernels
