#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

void infer_concat(Inference& call) {
  std::optional<int64_t> rank;
  for (size_t i = 0; i < call.input_count() && !rank; ++i) rank = call.type(i).rank();
  if (!rank) return;
  const int64_t axis = normalize_axis(call.integer("axis"), *rank);
  Dims shape(*rank);
  Dim total = 0;
  for (size_t i = 0; i < call.input_count(); ++i) {
    shape = match_shape(call, i, std::move(shape));
    total = total + std::exchange(shape[axis], Dim::unknown());
  }
  shape[axis] = total;
  call.output().shape = std::move(shape);
}

void evaluate_concat(Evaluation& call) {
  const Tensor y = call.allocate();
  const int64_t axis = normalize_axis(call.integer("axis"), y.rank());
  const Shape strides = row_major_strides(y.shape());
  int64_t start = 0;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Tensor& x = call.input(i);
    if (x.size() == 0) continue;
    kernels::strided_write(x.in(), {start * strides[axis], strides}, y.out(), call.whole_path());
    start += x.shape()[axis];
  }
}

Dims split_lengths(const Inference& call, const Dim& extent) {
  const auto count = static_cast<int64_t>(call.output_count());
  if (call.has_input(1)) {
    call.require(!call.has_attribute("num_outputs"), "it has both 'split' and 'num_outputs'");
    match_shape(call, 1, {count});
    Dims lengths = extent_values(call, 1).value_or(Dims(count));
    same_extent(extent, std::accumulate(lengths.begin(), lengths.end(), Dim(0)));
    return lengths;
  }
  call.require(call.has_attribute("num_outputs") && call.integer("num_outputs") == count,
               "it needs 'split', or a 'num_outputs' of {}", count);
  Dims lengths(count, ceil_div(extent, count));
  lengths.back() = extent - lengths.front() * (count - 1);
  call.require(less(lengths.back(), 0) != true, "its axis is too short for {} parts", count);
  return lengths;
}

void infer_split(Inference& call) {
  const std::optional<Dims>& x = call.shape(0);
  const int64_t axis = x ? normalize_axis(call.integer("axis"), std::ssize(*x)) : 0;
  const Dims lengths = split_lengths(call, x ? (*x)[axis] : Dim::unknown());
  for (size_t i = 0; x && i < lengths.size(); ++i) {
    call.output(i).shape.emplace(*x)[axis] = lengths[i];
  }
}

void evaluate_split(Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const Shape strides = row_major_strides(x.shape());
  int64_t start = 0;
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Tensor y = call.allocate(i);
    call.require(y.shape()[axis] <= x.shape()[axis] - start, "its parts exceed its input");
    if (y.size() == 0) continue;
    kernels::strided_copy(x.in(), {start * strides[axis], strides}, y.out(), call.path());
    start += y.shape()[axis];
  }
}

struct SlicedAxis {
  int64_t axis;
  Dim start, end, step;
};

/// Nothing if it is unknown which axes are sliced.
std::optional<std::vector<SlicedAxis>> sliced_axes(const Inference& call, int64_t rank) {
  Dims length(1);
  for (size_t i = 1; i <= 4; ++i) length = match_shape(call, i, std::move(length));
  const std::optional<int64_t> count = length[0].as_number();
  if (!count) return std::nullopt;
  call.require(*count <= rank, "it slices more axes than its input has");
  const std::optional<Shape> axes =
      call.has_input(3) ? axes_values(call, 3, rank) : first_integers(*count);
  if (!axes) return std::nullopt;
  const auto entries = [&](size_t i) { return call.values(i).value_or(Dims(*count)); };
  const Dims starts = entries(1), ends = entries(2);
  const Dims steps = call.has_input(4) ? entries(4) : Dims(*count, 1);
  std::vector<SlicedAxis> slices;
  for (int64_t i = 0; i < *count; ++i) {
    call.require(steps[i] != 0, "a step cannot be 0");
    // The specification clamps such an end to the last element, and onnxruntime runs to the first.
    if (steps[i].highest() < 0 && (ends[i] == INT64_MAX || ends[i] == INT32_MAX)) {
      fail<Unsupported>("runtimes disagree on a Slice that runs backwards to INT_MAX");
    }
    slices.push_back({(*axes)[i], starts[i], ends[i], steps[i]});
  }
  return slices;
}

/// Brings the huge numbers that stand for "to the end" within reach of arithmetic.
Dim within_any_extent(const Dim& index) {
  constexpr int64_t kBeyond = int64_t{1} << 60;
  return index.is_number() ? std::clamp(index.number(), -kBeyond, kBeyond) : index;
}

/// The length of `x[start:end]` in Python, by cases so that the expression comes out simple.
Dim forward_span(const Dim& start, const Dim& end, const Dim& extent) {
  const auto is_beyond = [](const Dim& index) { return index.lowest() >= INT64_MAX / 128; };
  const bool whole_tail = end == extent || is_beyond(end);
  const Truth from_back = less(start, 0), to_back = whole_tail ? false : less(end, 0);
  if (!from_back || !to_back) return Dim::unknown();
  const Dim stop = whole_tail ? extent : *to_back ? extent + end : min(end, extent);
  if (start == 0 || is_beyond(-start)) return *to_back ? max(stop, 0) : stop;
  if (!*from_back) return max(stop - start, 0);
  return whole_tail ? min(-start, extent) : max(min(stop - extent - start, stop), 0);
}

/// Where a backward slice starts, which unlike in Python is never before the first element.
Dim backward_start(const Dim& start, const Dim& extent) {
  const Truth from_back = less(start, 0);
  if (!from_back) return Dim::unknown();
  return min(*from_back ? max(start + extent, 0) : start, extent - 1);
}

Dim slice_length(const SlicedAxis& slice, const Dim& extent) {
  const Dim start = within_any_extent(slice.start), end = within_any_extent(slice.end);
  const Dim step = within_any_extent(slice.step);
  if (step.lowest() > 0) return ceil_div(forward_span(start, end, extent), step);
  const Truth to_back = less(end, 0);
  if (step.highest() >= 0 || !to_back) return Dim::unknown();
  const Dim first = start == -1 ? extent - 1 : backward_start(start, extent);
  return ceil_div(max(first - (*to_back ? max(end + extent, -1) : end), 0), -step);
}

void infer_slice(Inference& call) {
  if (!call.shape(0)) return;
  const Dims& x = *call.shape(0);
  const auto slices = sliced_axes(call, std::ssize(x));
  Dims& shape = call.output().shape.emplace(slices ? x : Dims(x.size()));
  if (!slices) return;
  for (const SlicedAxis& slice : *slices) shape[slice.axis] = slice_length(slice, x[slice.axis]);
}

void evaluate_slice(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Tensor y = call.allocate();
  Shape strides = row_major_strides(x.shape());
  int64_t offset = 0;
  const std::vector<SlicedAxis> slices = *sliced_axes(call, x.rank());
  for (const SlicedAxis& slice : slices) {
    const int64_t extent = x.shape()[slice.axis], start = slice.start.number();
    int64_t& stride = strides[slice.axis];
    offset += std::clamp<int64_t>(start < 0 ? start + extent : start, 0, extent - 1) * stride;
    if (y.shape()[slice.axis] > 1) stride *= slice.step.number();
  }
  kernels::strided_copy(x.in(), {offset, strides}, y.out(), call.path());
}

void draw_concat(OperandDraw& draw) {
  size_t model = 0;
  while (model < draw.input_count() && !draw.known(model)) ++model;
  Shape shape = draw.data(model < draw.input_count() ? model : 0);
  for (size_t i = 0; i < draw.input_count(); ++i) {
    const std::optional<Shape> other = draw.known(i);
    if (!other || other->size() != shape.size() || *other == shape) continue;
    const int64_t differing = std::ranges::mismatch(shape, *other).in1 - shape.begin();
    draw.set("axis", differing - (draw.random.chance(0.3) ? std::ssize(shape) : 0));
  }
  const size_t axis = draw.axis(shape.size());
  for (size_t i = 0; i < draw.input_count(); ++i) {
    if (draw.random.chance(0.6)) shape[axis] = draw.random.chance(0.08) ? 0 : draw.random.extent();
    draw.operand(i, shape);
  }
}

void draw_split(OperandDraw& draw) {
  const Shape shape = draw.data();
  const int64_t extent = shape[draw.axis(shape.size())];
  const auto count = static_cast<int64_t>(draw.output_count());
  if (!draw.has(1)) {
    draw.set("num_outputs", count);
    return;
  }
  draw.omit("num_outputs");
  Shape sizes(count, extent >= count ? 1 : 0);
  for (int64_t left = extent - count * sizes[0]; left > 0; --left)
    ++sizes[draw.random.index(count)];
  draw.numbers(1, sizes);
}

void draw_slice(OperandDraw& draw) {
  BiasedRandom& random = draw.random;
  const Shape shape = draw.data();
  Shape starts, ends, steps;
  for (const int64_t axis : draw_axes(draw, 3, std::ssize(shape))) {
    const int64_t extent = drawn_extent(shape, axis);
    const int64_t step = draw.has(4) ? random.one_of<int64_t>({1, 1, 1, 1, 2, 3, -1, -1, -2}) : 1;
    int64_t first = random.chance(0.5) ? 0 : random.integer(0, std::max<int64_t>(extent - 1, 0));
    int64_t end = random.chance(0.5) ? extent : random.integer(std::min(first + 1, extent), extent);
    if (step < 0) std::tie(first, end) = std::pair(end - 1, first == 0 ? -extent - 1 : first - 1);
    if (end == extent) end = random.one_of<int64_t>({end, end, end + 3, INT32_MAX, INT64_MAX});
    if (random.chance(0.2)) first -= extent;
    if (end > 0 && end < extent && random.chance(0.3)) end -= extent;
    if (random.chance(0.03)) std::swap(first, end);
    starts.push_back(first);
    ends.push_back(end);
    steps.push_back(step);
  }
  draw.numbers(1, starts);
  draw.numbers(2, ends);
  draw.numbers(4, steps);
}

void lift_equal_split(Conversion& c) {
  if (!c.has_input(1)) c.attributes["num_outputs"] = int64_t{std::ssize(c.results)};
}

void downgrade_equal_split(Conversion& c) {
  if (!c.take_attribute<int64_t>("num_outputs")) return;
  const int64_t parts = std::ssize(c.results);
  const Dim extent = extent_of(c.type(0), c.attribute<int64_t>("axis", 0));
  if (floor_mod(extent, parts) == 0) return;
  if (!extent.is_number()) {
    c.require_proof(false, "its parts may be unequal");
    return;
  }
  Shape sizes(parts, ceil_div(extent, parts).number());
  sizes.back() = extent.number() - sizes.front() * (parts - 1);
  c.set_input(1, Tensor::ints(sizes));
}

void downgrade_slice_axes(Conversion& c) {
  const Tensor given = c.constant(3);
  if (c.as_read || !c.has_input(3) || !c.require(bool{given}, "'axes' is not a constant")) return;
  Shape axes = given.to_ints();
  if (!any_negative(axes)) return;
  count_from_front(c, axes, c.type(0).rank());
  c.set_input(3, Tensor::ints(axes).cast(given.dtype()));
}

void downgrade_slice_steps(Conversion& c) {
  const Tensor steps = c.take_input(4, "steps");
  c.require(!steps || only_ones(steps.to_ints()), "a step is not 1");
}

}  // namespace

void define_slicing(Registry& ops) {
  ops["Concat"] = moving_op(infer_concat, evaluate_concat, every_input_is_data);
  ops["Concat"].draw = {draw_concat, {1}};
  ops["Split"] = moving_op(infer_split, evaluate_split);
  ops["Split"].draw = {draw_split, {1}};
  ops["Slice"] = moving_op(infer_slice, evaluate_slice);
  ops["Slice"].draw = {draw_slice, {1}};

  ops["Concat"].versions = {negative_axes("axis")};
  ops["Split"].versions = {negative_axes("axis"),
                           ints_became_input(13, "split", 1),
                           {18, lift_equal_split, downgrade_equal_split}};
  ops["Slice"].versions = {ints_became_input(10, "starts", 1), ints_became_input(10, "ends", 2),
                           ints_became_input(10, "axes", 3),   widened(10, downgrade_slice_steps),
                           widened(11, downgrade_slice_axes),  compatible(13)};

  ops["Concat"].meaning = meanings::concat;
  ops["Split"].meaning = meanings::split;
  ops["Slice"].meaning = meanings::slice;
}

}  // namespace tenon
