#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

/// Gives a result whose elements are worked out by inference alone.
void evaluate_from_values(Evaluation& call) { call.set(0, call.output().as_constant()); }

void infer_shape_op(Inference& call) {
  call.output().shape = Dims(1);
  const std::optional<int64_t> rank = call.type(0).rank();
  if (!rank) return;
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + *rank : axis, 0, *rank);
  };
  const int64_t start = clamped(call.integer("start"));
  const int64_t end = std::max(start, clamped(call.integer("end")));
  call.output().shape = Dims{end - start};
  call.output().values = subrange(*call.shape(0), start, end);
}

std::optional<Attribute> shape_op_default(const Call& call, std::string_view name) {
  if (name != "end" || !call.shape(0)) return std::nullopt;
  return *call.type(0).rank();
}

void infer_size(Inference& call) {
  call.output().shape.emplace();
  if (call.shape(0)) call.output().values = Dims{product(*call.shape(0))};
}

std::optional<Attribute> fill_value_default(const Call&, std::string_view name) {
  if (name != "value") return std::nullopt;
  return Tensor::zeros(DType::float32, {1});
}

Tensor fill_value(const Inference& call) {
  const Attribute value = *call.find_attribute("value");
  const auto* tensor = std::get_if<Tensor>(&value);
  call.require(tensor && tensor->size() == 1, "'value' must be a tensor of one element");
  return *tensor;
}

void infer_constant_of_shape(Inference& call) {
  const Tensor value = fill_value(call);
  call.output() = {value.dtype(), extent_values(call, 0)};
  if (const std::optional<int64_t> count = tracked_count(call)) {
    call.output().values = Dims(*count, Type::of(value).values.value_or(Dims(1)).front());
  }
}

void evaluate_constant_of_shape(Evaluation& call) {
  const Tensor value = fill_value(call);
  movable_bytes(value.dtype());
  kernels::fill(call.allocate().out(), value.in().data);
}

Dim float_range_length(const Inference& call) {
  if (!call.constant(0) || !call.constant(1) || !call.constant(2)) return Dim::unknown();
  // The distance is rounded to the dtype of the computation, where 1.1 - 0.1 is 1.
  const bool widens = dtype_attribute(call, "stash_type") == DType::float32;
  const auto operand = [&](size_t i) {
    return widens ? at_least_float32(*call.constant(i)) : *call.constant(i);
  };
  const double distance = apply_op("Sub", {operand(1), operand(0)}).at(0);
  const double delta = call.constant(2)->at(0), length = std::ceil(distance / delta);
  call.require(length < 0x1p62 && delta != 0, "it never reaches its limit");
  return static_cast<int64_t>(std::max(length, 0.0));
}

void infer_range(Inference& call) {
  for (size_t i = 0; i < 3; ++i) require_scalar(call, i);
  if (!is_integer(call.output().dtype)) {
    call.output().shape = Dims{float_range_length(call)};
    return;
  }
  const Dim start = scalar_value(call, 0), limit = scalar_value(call, 1);
  const Dim delta = scalar_value(call, 2);
  call.require(delta != 0, "it never reaches its limit");
  call.output().shape = Dims{max(ceil_div(limit - start, delta), 0)};
  if (const std::optional<int64_t> count = tracked_count(call)) {
    Dims& values = call.output().values.emplace();
    for (int64_t i = 0; i < *count; ++i) values.push_back(start + delta * i);
  }
}

void evaluate_range(Evaluation& call) {
  if (is_float(call.dtype(0))) {
    const double start = call.input(0).at(0), delta = call.input(2).at(0);
    CountedVector<double> y = output_doubles(call);
    for (size_t i = 0; i < y.size(); ++i) y[i] = start + static_cast<double>(i) * delta;
    return set_doubles(call, y);
  }
  const int64_t start = scalar_value(call, 0).number(), delta = scalar_value(call, 2).number();
  const Tensor y = Tensor::uninitialized(DType::int64, call.output_shape());
  const std::span<int64_t> elements = y.writable<int64_t>();
  for (int64_t i = 0; i < y.size(); ++i) elements[i] = start + i * delta;
  set_converted(call, y);
}

/// Some runtimes multiply the step, and others add it up, which drifts unless each sum is exact.
bool drifts_when_summed(Inference& call) {
  if (!is_float(call.dtype(0))) return false;
  const int64_t count = float_range_length(call).as_number().value_or(0);
  const auto drifts = [&]<class Float>(Float sum) {
    const double start = sum, delta = call.constant(2)->at(0);
    for (int64_t i = 1; i < count; ++i) {
      sum += static_cast<Float>(delta);
      if (sum != static_cast<Float>(start + static_cast<double>(i) * delta)) return true;
    }
    return false;
  };
  const double start = call.constant(0)->at(0);
  return call.dtype(0) == DType::float64 ? drifts(start) : drifts(static_cast<float>(start));
}

void infer_eye_like(Inference& call) {
  infer_like(call);
  call.output().shape = shape_of_rank(call, 0, 2);
}

void evaluate_eye_like(Evaluation& call) {
  const Shape& shape = call.input(0).shape();
  const int64_t diagonal = std::clamp(call.integer("k"), -shape[0], shape[1]);
  CountedVector<double> y = output_doubles(call);
  for (int64_t row = std::max<int64_t>(-diagonal, 0); row < shape[0]; ++row) {
    if (row + diagonal < shape[1]) y[row * shape[1] + row + diagonal] = 1;
  }
  set_doubles(call, y);
}

Dim one_hot_depth(const Inference& call) {
  require_scalar(call, 1);
  Dim depth = is_integer(call.dtype(1)) || call.constant(1) ? scalar_value(call, 1) : Dim();
  call.require(less(0, depth) != false, "'depth' must be positive");
  return depth;
}

void infer_one_hot(Inference& call) {
  const Dim depth = one_hot_depth(call);
  match_shape(call, 2, {2});
  if (!call.shape(0)) return;
  Dims& shape = call.output().shape.emplace(*call.shape(0));
  shape.insert(shape.begin() + normalize_axis(call.integer("axis"), std::ssize(shape) + 1), depth);
}

void evaluate_one_hot(Evaluation& call) {
  const Tensor hot = Tensor::zeros(DType::int64, call.output_shape());
  const AxisView view(hot.shape(), normalize_axis(call.integer("axis"), hot.rank()));
  const Indices indices = counted_ints(call.input(0));
  for (int64_t lane = 0; lane < view.lanes(); ++lane) {
    const int64_t index = indices[lane] < 0 ? indices[lane] + view.extent : indices[lane];
    if (index < 0 || index >= view.extent) continue;
    hot.writable<int64_t>()[view.start(lane) + index * view.inner] = 1;
  }
  set_converted(call, take(call.input(2), 0, hot.data<int64_t>()));
}

void draw_shape_op(OperandDraw& draw) {
  const int64_t rank = std::ssize(draw.data());
  for (const char* bound : {"start", "end"})
    draw.offer(bound, draw.random.integer(-rank, rank + 1));
}

void draw_constant_of_shape(OperandDraw& draw) {
  draw.numbers(0, draw.random.shape());
  draw.offer("value", draw.random.constant(draw.random.dtype(), {1}));
}

void draw_range(OperandDraw& draw) {
  const auto step = draw.random.one_of<int64_t>({1, 1, 2, -1});
  const auto start = draw.random.one_of<int64_t>({0, 0, 1, -2});
  draw.numbers(0, {start}, Shape());
  draw.numbers(1, {start + step * draw.random.extent()}, Shape());
  draw.numbers(2, {step}, Shape());
}

void draw_one_hot(OperandDraw& draw) {
  const int64_t depth = draw.random.extent();
  draw.indices(0, draw.random.shape(0, 2), depth);
  draw.numbers(1, {depth}, Shape());
  draw.operand(2, {2});
}

}  // namespace

void define_generators(Registry& ops) {
  constexpr Trait kMeasures = Trait::exact | Trait::reads_shape | Trait::any_dtype;
  ops["Shape"] = {infer_shape_op, evaluate_from_values, kMeasures, shape_op_default};
  ops["Shape"].draw = {draw_shape_op};
  ops["Size"] = {infer_size, evaluate_from_values, kMeasures};
  ops["EyeLike"] = {infer_eye_like, evaluate_eye_like, Trait::exact | Trait::reads_shape};
  ops["EyeLike"].draw = {.ranks = {2, 2}};
  ops["ConstantOfShape"] = {infer_constant_of_shape, evaluate_constant_of_shape, Trait::exact,
                            fill_value_default};
  ops["ConstantOfShape"].draw = {draw_constant_of_shape};
  ops["Range"] = {infer_range, evaluate_range, Trait::jumps};
  ops["Range"].is_implementation_defined = drifts_when_summed;
  ops["Range"].draw = {draw_range};
  ops["OneHot"] = {infer_one_hot, evaluate_one_hot, Trait::exact | Trait::jumps};
  ops["OneHot"].draw = {draw_one_hot};

  ops["Shape"].versions = {compatible(15)};
  ops["EyeLike"].versions = {compatible(22)};
  ops["Range"].versions = {compatible(27)};
  ops["OneHot"].versions = {negative_axes("axis", AxesOf::result),
                            redefined(11, [](Conversion& c) { refuse_negative_indices(c, 0); })};

  ops["Shape"].meaning = meanings::shape;
  ops["Size"].meaning = meanings::size;
  ops["ConstantOfShape"].meaning = meanings::constant_of_shape;
  ops["Range"].meaning = meanings::range;
}

}  // namespace tenon
