#include "kernels/reduce.h"

#include "kernels/internal/buffer.h"
#include "kernels/internal/loop_nest.h"
#include "kernels/reference/element.h"
#include "kernels/reference/formulas.h"
#include "kernels/reference/reference.h"
#include "kernels/simd/fold.h"

namespace tenon::kernels {
namespace {

BinaryOp merging_op(ReduceOp op) {
  if (op == ReduceOp::max) return BinaryOp::max;
  if (op == ReduceOp::min) return BinaryOp::min;
  return op == ReduceOp::prod ? BinaryOp::mul : BinaryOp::add;
}

template <class Wide>
Wide identity_of(ReduceOp op, DType dtype) {
  if (op == ReduceOp::max) return reference::lowest<Wide>(dtype);
  if (op == ReduceOp::min) return reference::highest<Wide>(dtype);
  return op == ReduceOp::prod ? 1 : 0;
}

/// Calls `f(offset, count, total, step)` for runs of `x`, which fold into the totals from `total`
/// on: one each if `step` is 1, else all into one. Each total belongs to a single thread.
void for_each_fold_run(Extents x, Extents totals,
                       FunctionRef<void(int64_t, int64_t, int64_t, int64_t)> f) {
  const LoopNest<2> nest(x, {x, totals});
  const auto& outermost = nest.axes().back();
  const int64_t slab = outermost.strides[1] == 0 ? nest.size() : nest.size() / outermost.extent;
  nest.for_each_run(slab * grain_of(slab), [&](const auto& at, int64_t count) {
    f(at[0], count, at[1], nest.inner().strides[1]);
  });
}

void fold_vectors(ReduceOp op, In x, Out out) {
  const Converted floats(x, DType::float32);
  const simd::FoldKernels kernels = simd::fold_kernels(op);
  const auto merge = reference::formula_of<double>(merging_op(op));
  const auto identity = identity_of<double>(op, x.dtype);
  for_each_fold_run(x.shape, out.shape,
                    [&](int64_t at, int64_t count, int64_t total, int64_t step) {
                      const float* from = elements<float>(floats) + at;
                      double* to = elements<double>(out) + total;
                      if (step == 1) return kernels.across(from, count, to);
                      *to = merge(*to, kernels.along(from, count, identity));
                    });
}

template <class W>
void fold_scalars(ReduceOp op, In x, Out out) {
  const Converted wide(x, dtype_of<W>);
  const auto merge = reference::formula_of<W>(merging_op(op));
  const auto multiply = reference::formula_of<W>(BinaryOp::mul);
  const auto magnitude = reference::formula_of<W>(UnaryOp::abs);
  for_each_fold_run(x.shape, out.shape,
                    [&](int64_t at, int64_t count, int64_t total, int64_t step) {
                      W* to = elements<W>(out) + total;
                      for (int64_t i = 0; i < count; ++i) {
                        W value = elements<W>(wide)[at + i];
                        if (op == ReduceOp::sum_square) value = multiply(value, value);
                        if (op == ReduceOp::l1) value = magnitude(value, {});
                        to[i * step] = merge(to[i * step], value);
                      }
                    });
}

/// The reductions that are a fold, or in the case of the mean little more.
template <class W>
void fold_into(ReduceOp op, In x, Out out) {
  const int64_t totals = element_count(out.shape);
  const int64_t terms = element_count(x.shape) / totals;
  W* data = elements<W>(out);
  std::fill_n(data, totals, identity_of<W>(op, x.dtype));
  if (terms > 0) {
    working_dtype(x.dtype) == DType::float32 ? fold_vectors(op, x, out)
                                             : fold_scalars<W>(op, x, out);
  }
  if (op != ReduceOp::mean || (terms == 0 && std::is_integral_v<W>)) return;
  for (int64_t i = 0; i < totals; ++i) data[i] /= static_cast<W>(terms);
}

/// `finish` of the reduction `op`, computed in floats.
void reduce_then(ReduceOp op, UnaryOp finish, In x, Out out) {
  compute_as(DType::float64, out, [&](Out totals) {
    fold_into<double>(op, Converted(x, is_float(x.dtype) ? x.dtype : DType::float64), totals);
    unary(finish, as_input(totals), totals);
  });
}

void reduce_log_sum_exp(In x, Out out) {
  const Converted real(x, DType::float64);
  const Temporary shift(DType::float64, out.shape);
  fold_into<double>(ReduceOp::max, real, shift);
  auto* shifts = elements<double>(shift);
  std::replace_if(
      shifts, shifts + element_count(out.shape), [](double v) { return std::isinf(v); }, 0);
  const Temporary terms(DType::float64, x.shape);
  binary(BinaryOp::sub, real, shift, terms);
  unary(UnaryOp::exp, terms, terms);
  compute_as(DType::float64, out, [&](Out logs) {
    reduce_then(ReduceOp::sum, UnaryOp::log, terms, logs);
    binary(BinaryOp::add, as_input(logs), shift, logs);
  });
}

}  // namespace

void reduce(ReduceOp op, In x, Out out, Path path) {
  if (path.reference) return reference::reduce(op, x, out, path.sample_step);
  if (element_count(out.shape) == 0) return;
  if (op == ReduceOp::l2) return reduce_then(ReduceOp::sum_square, UnaryOp::sqrt, x, out);
  if (op == ReduceOp::log_sum) return reduce_then(ReduceOp::sum, UnaryOp::log, x, out);
  if (op == ReduceOp::log_sum_exp) return reduce_log_sum_exp(x, out);
  reference::visit_wide(x.dtype, [&]<class W>(W) {
    compute_as(dtype_of<W>, out, [&](Out totals) { fold_into<W>(op, x, totals); });
  });
}

}  // namespace tenon::kernels
