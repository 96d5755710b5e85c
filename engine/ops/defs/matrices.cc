#include <algorithm>
#include <cmath>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/products.h"
#include "kernels/matmul.h"

namespace tenon {
namespace {

void evaluate_matmul(Evaluation& call) {
  Tensor a = call.input(0), b = call.input(1);
  const Tensor y = call.allocate();
  require_affordable(y.size(), a.shape().back());
  const Shape shape = shape_as_matrices(y, a, b);
  if (a.rank() == 1) a = a.reshaped({1, a.size()});
  if (b.rank() == 1) b = b.reshaped({b.size(), 1});
  kernels::matmul(a.in(), b.in(), {y.dtype(), shape, y.out().data}, {}, call.path());
}

void infer_gemm(Inference& call) {
  Dims a = shape_of_rank(call, 0, 2), b = shape_of_rank(call, 1, 2);
  if (flag_attribute(call, "transA")) std::swap(a[0], a[1]);
  if (flag_attribute(call, "transB")) std::swap(b[0], b[1]);
  same_extent(a[1], b[0]);
  call.output().shape = {a[0], b[1]};
  require_broadcasts_to(call, 2, call.output().shape);
}

void evaluate_gemm(Evaluation& call) {
  const kernels::MatMulOptions options = {flag_attribute(call, "transA"),
                                          flag_attribute(call, "transB"), call.real("alpha"),
                                          call.real("beta"), optional_in(call.optional_input(2))};
  const Tensor &a = call.input(0), y = call.allocate();
  require_affordable(y.size(), a.shape()[options.transpose_a ? 0 : 1]);
  kernels::matmul(a.in(), call.input(1).in(), y.out(), options, call.path());
}

bool scales_integers_by_fraction(Inference& call) {
  const auto is_fraction = [&](const char* name) { return std::fmod(call.real(name), 1) != 0; };
  return has_integer_input(call) && (is_fraction("alpha") || is_fraction("beta"));
}

void infer_det(Inference& call) {
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, 2);
  if (!x) return;
  same_extent(x->back(), x->end()[-2]);
  call.output().shape = subrange(*x, 0, std::ssize(*x) - 2);
}

/// By Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant(double* matrix, int64_t n) {
  const auto row = [&](int64_t i) { return matrix + i * n; };
  double result = 1;
  for (int64_t k = 0; k < n; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k])) pivot = i;
    }
    if (pivot != k) {
      std::swap_ranges(row(k), row(k + 1), row(pivot));
      result = -result;
    }
    result *= row(k)[k];
    for (int64_t i = k + 1; i < n && row(k)[k] != 0; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < n; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return result;
}

void evaluate_det(Evaluation& call) {
  const int64_t n = call.input(0).shape().back();
  require_affordable(call.input(0).size(), n * kScalarStep);
  CountedVector<double> x = counted_doubles(call.input(0)), y = output_doubles(call);
  for (int64_t i = 0; i < std::ssize(y); ++i) y[i] = determinant(x.data() + i * n * n, n);
  set_doubles(call, y);
}

Dim gemm_multiply_adds(Inference& call) {
  return elements_of(call.output()) *
         extent_of(call.type(0), flag_attribute(call, "transA") ? -2 : -1);
}

void draw_gemm(OperandDraw& draw) {
  const size_t flips_a = draw.flag("transA") ? 1 : 0, flips_b = draw.flag("transB") ? 1 : 0;
  const auto matrix = [&](size_t i, size_t flipped, int64_t rows, int64_t columns) {
    Shape shape = draw.operand(i, flipped != 0 ? Shape{columns, rows} : Shape{rows, columns});
    shape.resize(2, 1);
    return shape;
  };
  if (draw.known(1)) matrix(0, flips_a, draw.random.extent(), matrix(1, 0, 1, 1)[flips_b]);
  const Shape a = draw.data();
  const int64_t inner = a[1 - flips_a];
  const Shape b = matrix(1, flips_b, inner, draw.random.chance(0.3) ? inner : draw.random.extent());
  const Shape product = {a[flips_a], b[1 - flips_b]};
  draw.operand(2,
               draw.random.chance(0.4) ? Shape{product[1]} : draw.random.partner(product, false));
}

void draw_det(OperandDraw& draw) {
  const int64_t side = draw.random.extent();
  draw.operand(0, draw.random.chance(0.5) ? Shape{side, side} : Shape{2, side, side});
}

}  // namespace

void define_matrices(Registry& ops) {
  ops["MatMul"] = {[](Inference& call) { call.output().shape = matmul_shape(call, 0, 1); },
                   evaluate_matmul};
  ops["MatMul"].multiply_adds = matmul_multiply_adds;
  ops["MatMul"].draw = {[](OperandDraw& draw) { draw_matmul(draw, 1); }, {1}};
  ops["Gemm"] = {infer_gemm, evaluate_gemm};
  ops["Gemm"].is_implementation_defined = either_of<has_empty_input, scales_integers_by_fraction>;
  ops["Gemm"].multiply_adds = gemm_multiply_adds;
  ops["Gemm"].draw = {draw_gemm, {2, 2}};
  ops["Det"] = {infer_det, evaluate_det};
  ops["Det"].draw = {draw_det, {2}};
}

}  // namespace tenon
