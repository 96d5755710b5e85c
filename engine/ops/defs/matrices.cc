#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/products.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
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
  std::optional<Dims> a =
      call.is_older_than(29) ? shape_of_rank(call, 0, 2) : shape_of_min_rank(call, 0, 1);
  Dims b = shape_of_rank(call, 1, 2);
  if (flag_attribute(call, "transA") && a && a->size() > 1) std::swap(a->back(), a->end()[-2]);
  if (flag_attribute(call, "transB")) std::swap(b[0], b[1]);
  if (!a) return;
  same_extent(std::exchange(a->back(), b[1]), b[0]);
  call.output().shape = std::move(a);
  require_broadcasts_to(call, 2, call.output().shape);
}

void evaluate_gemm(Evaluation& call) {
  Tensor a = call.input(0), c = call.real("beta") == 0 ? Tensor() : call.optional_input(2);
  const Tensor y = call.allocate();
  bool transpose_a = flag_attribute(call, "transA");
  const Shape matrix = {y.size() / y.shape().back(), y.shape().back()};
  if (a.rank() != 2) {  // the leading axes become one
    Shape perm = first_integers(a.rank());
    if (transpose_a && a.rank() > 2) std::swap(perm.back(), perm.end()[-2]);
    a = transposed(a, perm).reshaped({matrix[0], a.shape()[perm.back()]});
    transpose_a = false;
    if (c && c.rank() > 1) c = call.apply("Expand", {c, Tensor::ints(y.shape())}).reshaped(matrix);
  }
  require_affordable(y.size(), a.shape()[transpose_a ? 0 : 1]);
  kernels::matmul(a.in(), call.input(1).in(), {y.dtype(), matrix, y.out().data},
                  {transpose_a, flag_attribute(call, "transB"), call.real("alpha"),
                   call.real("beta"), optional_in(c)},
                  call.path());
}

void infer_grouped_matmul(Inference& call) {
  const Dims x = shape_of_rank(call, 0, 2);
  Dims weights = shape_of_rank(call, 1, 3);
  if (call.integer("transB") != 0) std::swap(weights[1], weights[2]);
  same_extent(x[1], weights[1]);
  const Dim columns = match_shape(call, 3, {weights[0], weights[2]})[1];
  call.output().shape = joined(match_shape(call, 2, {x[0], Dim()}), {columns});
}

/// One product for each group, of all the rows that chose it.
void evaluate_grouped_matmul(Evaluation& call) {
  const Tensor& weights = call.input(1);
  const Indices choices = counted_ints(call.input(2));
  Indices by_group = indices_below(std::ssize(choices)), places(choices.size());
  std::ranges::stable_sort(by_group, {}, [&](int64_t i) { return choices[i]; });
  std::vector<Tensor> products;
  for (size_t next = 0; next < by_group.size();) {
    const int64_t group = choices[by_group[next]];
    call.require(group >= 0 && group < weights.shape()[0], "there is no group {}", group);
    Indices rows;
    for (; next < by_group.size() && choices[by_group[next]] == group; ++next) {
      rows.push_back(by_group[next] / call.input(2).shape()[1]);
      places[by_group[next]] = static_cast<int64_t>(next);
    }
    const Tensor matrix =
        narrow(weights, 0, group, 1).reshaped({weights.shape()[1], weights.shape()[2]});
    const Tensor bias = call.has_input(3) ? narrow(call.input(3), 0, group, 1) : Tensor();
    products.push_back(call.apply("Gemm", {take(call.input(0), 0, rows), matrix, bias},
                                  {{"transB", int64_t{call.integer("transB") != 0}}}));
  }
  call.set(0, take(concatenated(products, 0), 0, places).reshaped(call.output_shape()));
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
         extent_of(call.type(1), flag_attribute(call, "transB") ? -1 : -2);
}

void draw_gemm(OperandDraw& draw) {
  const size_t flips_a = draw.flag("transA") ? 1 : 0, flips_b = draw.flag("transB") ? 1 : 0;
  const auto matrix = [&](size_t i, size_t flipped, int64_t rows, int64_t columns) {
    Shape shape = draw.operand(i, flipped != 0 ? Shape{columns, rows} : Shape{rows, columns});
    shape.resize(2, 1);
    return shape;
  };
  if (draw.known(1)) matrix(0, flips_a, draw.random.extent(), matrix(1, 0, 1, 1)[flips_b]);
  if (draw.random.chance(0.1))
    draw.operand(0, draw.random.integers(draw.random.one_of<size_t>({1, 3}), 1, 3));
  Shape a = draw.data();
  if (flips_a != 0 && a.size() > 1) std::swap(a.back(), a.end()[-2]);
  const int64_t inner = a.back();
  const Shape b = matrix(1, flips_b, inner, draw.random.chance(0.3) ? inner : draw.random.extent());
  Shape product = a;
  product.back() = b[1 - flips_b];
  draw.operand(
      2, draw.random.chance(0.4) ? Shape{product.back()} : draw.random.partner(product, false));
}

void draw_grouped_matmul(OperandDraw& draw) {
  const Shape x = draw.data();
  const int64_t groups = draw.random.integer(1, 3), columns = draw.random.extent();
  draw.operand(1,
               draw.flag("transB") ? Shape{groups, columns, x[1]} : Shape{groups, x[1], columns});
  const Shape choices = {x[0], draw.random.integer(1, 2)};
  draw.numbers(2, draw.random.integers(element_count(choices), 0, groups - 1), choices);
  draw.operand(3, {groups, columns});
}

void draw_det(OperandDraw& draw) {
  const int64_t side = draw.random.extent();
  draw.operand(0, draw.random.chance(0.5) ? Shape{side, side} : Shape{2, side, side});
}

void downgrade_gemm_addend(Conversion& c) {
  if (!c.has_input(2) && c.require(is_computable(c.type(0).dtype), "its dtype is unknown")) {
    c.set_input(2, Tensor::zeros(c.type(0).dtype, {1}));
  }
}

/// A was a matrix. Where its type does not show that, the node says it by keeping its version.
void require_matrix(Conversion& c) {
  c.require_proof(c.type(0).rank() == 2, "'A' may not be a matrix");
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
  ops["GroupedMatMul"] = {infer_grouped_matmul, evaluate_grouped_matmul};
  ops["GroupedMatMul"].multiply_adds = matmul_multiply_adds;
  ops["GroupedMatMul"].draw = {draw_grouped_matmul, {2, 2}};

  ops["Gemm"].oldest_opset = 7;
  ops["Gemm"].versions = {
      widened(11, downgrade_gemm_addend),
      compatible(13),
      {.since = 29, .lift = require_matrix, .downgrade = require_matrix, .keeps_old_nodes = true}};

  ops["MatMul"].meaning = meanings::matmul;
  ops["Gemm"].meaning = meanings::gemm;
}

}  // namespace tenon
