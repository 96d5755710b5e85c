#include <array>
#include <cmath>

#include "kernels/internal/buffer.h"
#include "kernels/parallel.h"
#include "kernels/reduce.h"
#include "kernels/reference/element.h"
#include "kernels/reference/reference.h"

// Softmax and normalisation, as a few passes of simpler kernels over blocks that stay in the cache.
namespace tenon::kernels {
namespace {

/// Some whole rows of a buffer seen as [rows, length, inner].
struct RowBlock {
  int64_t first;
  std::array<int64_t, 3> shape;
  std::array<int64_t, 3> reduced;

  int64_t start(DType dtype) const { return first * shape[1] * shape[2] * element_bytes(dtype); }
  In of(In x) const { return {x.dtype, shape, elements<char>(x) + start(x.dtype)}; }
  Out of(Out out) const { return {out.dtype, shape, elements<char>(out) + start(out.dtype)}; }
};

void for_each_row_block(int64_t total, int64_t length, int64_t inner,
                        FunctionRef<void(const RowBlock&)> f) {
  const int64_t grain = grain_of(length * inner);
  parallel_for(total / (length * inner), grain, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += grain) {
      const int64_t rows = std::min(grain, end - first);
      f({first, {rows, length, inner}, {rows, 1, inner}});
    }
  });
}

void softmax_block(In x, Extents reduced, bool logarithm, Out out) {
  const Temporary statistic(x.dtype, reduced);
  reduce(ReduceOp::max, x, statistic);
  binary(BinaryOp::sub, x, statistic, out);
  if (logarithm) {
    const Temporary terms(x.dtype, x.shape);
    unary(UnaryOp::exp, as_input(out), terms);
    reduce(ReduceOp::log_sum, terms, statistic);
  } else {
    unary(UnaryOp::exp, as_input(out), out);
    reduce(ReduceOp::sum, as_input(out), statistic);
  }
  binary(logarithm ? BinaryOp::sub : BinaryOp::div, as_input(out), statistic, out);
}

void softmax_of_kind(In x, int axis, bool logarithm, Out out, Path path) {
  if (path.reference) return reference::softmax(x, axis, logarithm, out, path.sample_step);
  const int64_t total = element_count(x.shape);
  if (total == 0) return;
  const DType working = working_dtype(x.dtype);
  const int64_t inner = element_count(x.shape.subspan(axis + 1));
  for_each_row_block(total, x.shape[axis], inner, [&](const RowBlock& block) {
    compute_as(working, block.of(out), [&](Out result) {
      softmax_block(Converted(block.of(x), working), block.reduced, logarithm, result);
    });
  });
}

/// Gives each row mean 0 and variance 1.
void standardize_block(In x, const RowBlock& block, const Normalization& how, Out out) {
  const Temporary means(DType::float64, block.reduced);
  const Temporary factors(DType::float64, block.reduced);
  if (how.subtract_mean) {
    reduce(ReduceOp::mean, x, means);
    binary(BinaryOp::sub, x, Converted(means, x.dtype), out);
    x = as_input(out);
  }
  reduce(ReduceOp::sum_square, x, factors);
  const Out& shifts = means;
  for (int64_t row = 0; row < block.shape[0]; ++row) {
    const double mean = how.subtract_mean ? elements<double>(means)[row] : 0;
    // What rounding the mean left in the row. It matters where the spread is far below the mean.
    const double rest = x.dtype == DType::float32 ? mean - static_cast<float>(mean) : 0;
    double& factor = elements<double>(factors)[row];
    factor = 1 / std::sqrt(factor / static_cast<double>(how.row_size) - rest * rest + how.epsilon);
    elements<double>(shifts)[row] = -rest * factor;
    if (how.mean) reference::store(*how.mean, block.first + row, mean);
    if (how.inverse_std) reference::store(*how.inverse_std, block.first + row, factor);
  }
  multiply_add(x, factors, as_input(shifts), out);
}

}  // namespace

void softmax(In x, int axis, Out out, Path path) { softmax_of_kind(x, axis, false, out, path); }

void log_softmax(In x, int axis, Out out, Path path) { softmax_of_kind(x, axis, true, out, path); }

void normalize(In x, const Normalization& how, Out out, Path path) {
  const int64_t total = element_count(x.shape);
  if (path.reference || total == 0) return reference::normalize(x, how, out, path.sample_step);
  const DType working = out.dtype == DType::float64 ? out.dtype : working_dtype(x.dtype);
  compute_as(working, {out.dtype, x.shape, out.data}, [&](Out result) {
    for_each_row_block(total, how.row_size, 1, [&](const RowBlock& block) {
      standardize_block(Converted(block.of(x), working), block, how, block.of(result));
    });
    if (!how.scale && !how.bias) return;
    const float one = 1;
    const float zero = 0;
    multiply_add(as_input(result), how.scale.value_or(In{DType::float32, {}, &one}),
                 how.bias.value_or(In{DType::float32, {}, &zero}), result);
  });
}

}  // namespace tenon::kernels
