#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/products.h"
#include "engine/ops/defs/common/saturation.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/defs/common/window.h"

// These run on the tuned float32 kernels, a few terms of each sum at a time so that none rounds.
namespace tenon {
namespace {

constexpr int64_t kExactTerms = (1 << 24) / (255 * 255);

/// The positions of a quantised operand and its zero point among the inputs.
struct Quantized {
  size_t data, zero_point;
};

/// A scale or zero point, shaped to broadcast. A vector runs along `axis` of the operand.
Tensor aligned_parameter(const Tensor& parameter, const Tensor& operand, int64_t axis) {
  if (parameter.size() == 1) return parameter.reshaped({});
  if (parameter.rank() > 1) return parameter;
  return along_axis(parameter, normalize_axis(axis, operand.rank()), operand.rank());
}

Tensor without_zero_point(const Evaluation& call, Quantized operand, int64_t axis) {
  Tensor x = call.input(operand.data).cast(DType::float32);
  if (!call.has_input(operand.zero_point)) return x;
  const Tensor zero_point = aligned_parameter(call.input(operand.zero_point), x, axis);
  return call.apply("Sub", {x, zero_point.cast(DType::float32)});
}

/// Adds up in int32 what `part(start, length)` gives for pieces of `count` of at most `step`.
Tensor sum_of_parts(const Evaluation& call, int64_t count, int64_t step,
                    const std::function<Tensor(int64_t, int64_t)>& part) {
  Tensor sum = part(0, std::min(step, count)).cast(DType::int32);
  for (int64_t start = step; start < count; start += step) {
    sum = call.apply("Add", {sum, part(start, std::min(step, count - start)).cast(DType::int32)});
  }
  return sum;
}

Tensor integer_matmul(const Evaluation& call, Quantized left, Quantized right) {
  const Tensor a = without_zero_point(call, left, -2), b = without_zero_point(call, right, -1);
  return sum_of_parts(call, a.shape().back(), kExactTerms, [&](int64_t start, int64_t length) {
    return call.apply("MatMul", {narrow(a, a.rank() - 1, start, length),
                                 narrow(b, std::max<int64_t>(b.rank() - 2, 0), start, length)});
  });
}

Tensor integer_conv(const Evaluation& call, Quantized input, Quantized weights) {
  const Tensor x = without_zero_point(call, input, 0), w = without_zero_point(call, weights, 0);
  const Attributes& attributes = call.node().attributes;
  const AxisView filter(w.shape(), 1);
  if (filter.inner > kExactTerms) {
    return call.apply("Conv", {x.cast(DType::float64), w.cast(DType::float64)}, attributes)
        .cast(DType::int32);
  }
  const int64_t groups = call.integer("group");
  const Tensor grouped =
      x.reshaped({x.shape()[0], groups, filter.extent, AxisView(x.shape(), 1).inner});
  return sum_of_parts(
      call, filter.extent, kExactTerms / filter.inner, [&](int64_t start, int64_t length) {
        Shape shape = x.shape();
        shape[1] = groups * length;
        return call.apply(
            "Conv",
            {narrow(grouped, 2, start, length).reshaped(shape), narrow(w, 1, start, length)},
            attributes);
      });
}

/// A scale or zero point has one element, or one for each row (`axis` -2) or column (-1).
void require_matrix_parameter(const Inference& call, size_t i, size_t matrix, int64_t axis) {
  if (!call.has_input(i) || !call.shape(i) || !call.shape(matrix)) return;
  Dims shape = *call.shape(matrix);
  if (shape.size() < 2) return require_scalar(call, i);
  shape.end()[-3 - axis] = 1;
  require_broadcasts_to(call, i, call.shape(i)->size() == 1 ? Dims{shape.end()[axis]} : shape);
}

void infer_matmul_integer(Inference& call) {
  call.output().shape = matmul_shape(call, 0, 1);
  require_matrix_parameter(call, 2, 0, -2);
  require_matrix_parameter(call, 3, 1, -1);
}

void infer_qlinear_matmul(Inference& call) {
  call.output().shape = matmul_shape(call, 0, 3);
  for (const size_t i : {1, 2}) {
    require_matrix_parameter(call, i, 0, -2);
    require_matrix_parameter(call, i + 3, 3, -1);
    require_scalar(call, i + 5);
  }
}

void require_filter_parameter(const Inference& call, size_t i, size_t weights) {
  require_broadcasts_to(call, i, Dims{call.shape(weights) ? call.shape(weights)->front() : Dim()});
}

void infer_conv_integer(Inference& call) {
  infer_convolution(call, 1, SIZE_MAX);
  require_scalar(call, 2);
  require_filter_parameter(call, 3, 1);
}

void infer_qlinear_conv(Inference& call) {
  infer_convolution(call, 3, 8);
  for (const size_t i : {1, 2, 6, 7}) require_scalar(call, i);
  for (const size_t i : {4, 5}) require_filter_parameter(call, i, 3);
}

/// `sums` in steps of a QLinear op's result. Its two operands' scales run along these axes.
Tensor rescaled(const Evaluation& call, const Tensor& sums, int64_t left_axis, int64_t right_axis) {
  const auto scale = [&](size_t i, int64_t axis) {
    return at_least_float32(aligned_parameter(call.input(i), sums, axis));
  };
  const Tensor factor = call.apply(
      "Div", {call.apply("Mul", {scale(1, left_axis), scale(4, right_axis)}), scale(6, 0)});
  return call.apply("Mul", {sums.cast(factor.dtype()), factor});
}

void set_requantized(Evaluation& call, const Tensor& steps) {
  set_converted(call, saturated(call, steps, call.input(7).reshaped({}).cast(steps.dtype())));
}

/// ONNX's text has such a result saturate, but its tests have it wrap around.
void refuse_int8_overflow(const Evaluation& call, const Tensor& steps) {
  if (call.dtype(7) != DType::int8) return;
  for (const char* extreme : {"ReduceMin", "ReduceMax"}) {
    const double level = std::nearbyint(call.apply(extreme, {steps}).at(0)) + call.input(7).at(0);
    if (level < INT8_MIN || level > INT8_MAX) {
      fail<Unsupported>("runtimes disagree on a QLinearMatMul whose result overflows int8");
    }
  }
}

void evaluate_qlinear_matmul(Evaluation& call) {
  const Tensor sums = integer_matmul(call, {0, 2}, {3, 5});
  const Shape shape = shape_as_matrices(sums, call.input(0), call.input(3));
  const Tensor steps = rescaled(call, sums.reshaped(shape), -2, -1);
  refuse_int8_overflow(call, steps);
  set_requantized(call, steps);
}

void evaluate_qlinear_conv(Evaluation& call) {
  Tensor sums = integer_conv(call, {0, 2}, {3, 5});
  if (call.has_input(8))
    sums = call.apply("Add", {sums, along_axis(call.input(8), 1, sums.rank())});
  set_requantized(call, rescaled(call, sums, 0, 1));
}

void draw_matmul_integer(OperandDraw& draw) {
  draw_matmul(draw, 1);
  draw_scalars(draw);
}

void draw_conv_integer(OperandDraw& draw) {
  draw_convolution(draw, 1, SIZE_MAX);
  draw_scalars(draw);
}

/// Scales and zero points, which come after each quantised operand and before the result.
void draw_quantized_operands(OperandDraw& draw) {
  for (const size_t scale : {1, 4, 6}) {
    draw.positive(scale, {});
    draw.operand(scale + 1, {});
  }
}

void draw_qlinear_matmul(OperandDraw& draw) {
  draw_matmul(draw, 3);
  draw_quantized_operands(draw);
}

void draw_qlinear_conv(OperandDraw& draw) {
  draw_convolution(draw, 3, 8);
  draw_quantized_operands(draw);
}

}  // namespace

void define_integer_products(Registry& ops) {
  ops["MatMulInteger"] = {infer_matmul_integer,
                          [](Evaluation& call) {
                            call.set(0, integer_matmul(call, {0, 2}, {1, 3}));
                          },
                          Trait::exact};
  ops["MatMulInteger"].multiply_adds = matmul_multiply_adds;
  ops["MatMulInteger"].draw = {draw_matmul_integer, {1}};
  ops["ConvInteger"] = {infer_conv_integer,
                        [](Evaluation& call) {
                          call.set(0, integer_conv(call, {0, 2}, {1, 3}));
                        },
                        Trait::exact, window_defaults<conv_geometry_of<1>>};
  ops["ConvInteger"].multiply_adds = conv_multiply_adds<>;
  ops["ConvInteger"].draw = {draw_conv_integer, {3}};
  ops["QLinearMatMul"] = {infer_qlinear_matmul, evaluate_qlinear_matmul, Trait::jumps};
  ops["QLinearMatMul"].multiply_adds = matmul_multiply_adds;
  ops["QLinearMatMul"].draw = {draw_qlinear_matmul, {1}};
  ops["QLinearConv"] = {infer_qlinear_conv, evaluate_qlinear_conv, Trait::jumps,
                        window_defaults<conv_geometry_of<3>>};
  ops["QLinearConv"].multiply_adds = conv_multiply_adds<3>;
  ops["QLinearConv"].draw = {draw_qlinear_conv, {3}};

  ops["QLinearMatMul"].versions = {compatible(21)};
}

}  // namespace tenon
