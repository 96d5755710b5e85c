#pragma once

#include <optional>

#include "kernels/internal/pieces.h"

namespace tenon::kernels {

/// Where a matrix keeps its elements, generally enough to describe every window position of an
/// image without copying it: element (k, n) is at `k / taps.size() * stride + taps[k %
/// taps.size()]`, plus the place of n in `columns`, which ascends.
struct Gathered {
  int64_t stride;
  Extents taps;
  Lines columns;
  /// Of the buffer.
  int64_t size;

  static Gathered row_major(int64_t rows, int64_t columns);
};

/// Products C = alpha A B + (C, or a bias for each row, or nothing), all of one shape. A and C are
/// dense and row-major. No extent is zero.
struct GemmShape {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  /// If absent, B is dense and column-major.
  std::optional<Gathered> b_layout;
  double alpha = 1;
  bool accumulate = false;
};

template <class T>
struct GemmOperands {
  const T* a;
  const T* b;
  T* c;
  const T* row_bias = nullptr;
};

/// For float and double. The order of each sum depends on the shape alone, not on the threads.
template <class T>
void gemm(const GemmShape& shape, const CountedVector<GemmOperands<T>>& batch);

/// The float type in which to compute sums of `terms` products of `a` and `b`, plus `addend`. None
/// for integers so large that float64 might round.
std::optional<DType> product_dtype(In a, In b, std::optional<In> addend, int64_t terms);

}  // namespace tenon::kernels
