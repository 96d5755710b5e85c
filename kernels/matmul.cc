#include "kernels/matmul.h"

#include "kernels/copy.h"
#include "kernels/internal/buffer.h"
#include "kernels/internal/gemm.h"
#include "kernels/internal/loop_nest.h"
#include "kernels/reference/reference.h"

namespace tenon::kernels {
namespace {

Extents batch_axes(Extents shape) { return shape.first(shape.size() - 2); }

/// The matrices of `a` are dense and row-major, whatever the last two extents of its shape say.
template <class T>
void multiply_batches(In a, In b, GemmShape shape, Out out) {
  CountedVector<GemmOperands<T>> batch;
  if (element_count(batch_axes(b.shape)) == 1) {
    // One tall product packs B once for the whole batch.
    shape.rows *= element_count(batch_axes(out.shape));
    batch.push_back({elements<T>(a), elements<T>(b), elements<T>(out)});
  } else {
    const LoopNest<2> nest(batch_axes(out.shape), {batch_axes(a.shape), batch_axes(b.shape)});
    const auto& steps = nest.inner().strides;
    batch.reserve(nest.size());
    nest.for_each_run_in(0, nest.size(), [&](const auto& at, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        batch.push_back({elements<T>(a) + (at[0] + i * steps[0]) * shape.rows * shape.depth,
                         elements<T>(b) + (at[1] + i * steps[1]) * shape.depth * shape.columns,
                         elements<T>(out) + std::ssize(batch) * shape.rows * shape.columns});
      }
    });
  }
  if (shape.rows == 1 && !shape.b_layout) {
    // The transposed product has the same bytes, and reads the large operand without packing it.
    std::swap(shape.rows, shape.columns);
    shape.b_layout = Gathered::row_major(shape.depth, 1);
    for (GemmOperands<T>& operands : batch) std::swap(operands.a, operands.b);
  }
  gemm(shape, batch);
}

/// `a`, `b` and `out` are float32 or float64.
void multiply_reals(In a, In b, int64_t depth, const MatMulOptions& options, Out out) {
  GemmShape shape{.rows = out.shape[out.shape.size() - 2],
                  .columns = out.shape.back(),
                  .depth = depth,
                  .alpha = options.alpha,
                  .accumulate = options.addend.has_value()};
  if (!options.transpose_b) shape.b_layout = Gathered::row_major(depth, shape.columns);
  if (options.addend) {
    const Converted beta({DType::float64, {}, &options.beta}, out.dtype);
    binary(BinaryOp::mul, Converted(*options.addend, out.dtype), beta, out);
  }
  const std::array upright_shape = {element_count(batch_axes(a.shape)), shape.rows, depth};
  std::optional<Temporary> upright;
  if (options.transpose_a) {
    const std::array<int64_t, 3> strides = {shape.rows * depth, 1, shape.rows};
    strided_copy(a, {0, strides}, upright.emplace(a.dtype, upright_shape));
    a.data = upright->data;
  }
  visit_real(out.dtype, [&]<class T>(T) { multiply_batches<T>(a, b, shape, out); });
}

}  // namespace

void matmul(In a, In b, Out out, const MatMulOptions& options, Path path) {
  if (element_count(out.shape) == 0) return;
  MatMulOptions effective = options;
  if (options.beta == 0) effective.addend.reset();
  const int64_t depth = a.shape[a.shape.size() - (options.transpose_a ? 2 : 1)];
  const auto working =
      path.reference || depth == 0 ? std::nullopt : product_dtype(a, b, effective.addend, depth);
  // Scaled integers are truncated, so the order of rounding would show.
  const bool scaled = options.alpha != 1 || (effective.addend && options.beta != 1);
  if (!working || (scaled && !is_float(out.dtype))) {
    return reference::matmul(a, b, out, options, path.sample_step);
  }
  compute_as(*working, out, [&](Out result) {
    multiply_reals(Converted(a, *working), Converted(b, *working), depth, effective, result);
  });
}

}  // namespace tenon::kernels
