#include <algorithm>
#include <cstring>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

enum class PadMode : uint8_t { constant, reflect, edge, wrap };

PadMode pad_mode(const Inference& call) {
  return choice<PadMode>(call, "mode", {"constant", "reflect", "edge", "wrap"});
}

/// What is added before each axis, then after each.
Dims pads_of_all_axes(const Inference& call, int64_t rank) {
  const std::optional<Shape> axes =
      call.has_input(3) ? axes_values(call, 3, rank) : first_integers(rank);
  if (!axes) return Dims(2 * rank);
  const int64_t count = std::ssize(*axes);
  match_shape(call, 1, {2 * count});
  const Dims listed = call.values(1).value_or(Dims(2 * count));
  Dims pads(2 * rank, 0);
  for (int64_t i = 0; i < count; ++i) {
    pads[(*axes)[i]] = listed[i];
    pads[(*axes)[i] + rank] = listed[i + count];
  }
  return pads;
}

void infer_pad(Inference& call) {
  const PadMode mode = pad_mode(call);
  require_scalar(call, 2);
  if (!call.shape(0)) return;
  Dims& shape = call.output().shape.emplace(*call.shape(0));
  const Dims pads = pads_of_all_axes(call, std::ssize(shape));
  for (size_t i = 0; i < shape.size(); ++i) {
    const Dim &before = pads[i], &after = pads[i + shape.size()];
    const Dim kept = shape[i] + min(before, 0) + min(after, 0);
    shape[i] = shape[i] + before + after;
    call.require(less(shape[i], 0) != true, "it removes more of axis {} than there is", i);
    call.require(mode == PadMode::constant || less(0, kept) != false || !differ(shape[i], 0),
                 "axis {} has no element to repeat", i);
  }
}

/// The element that `position` repeats, which may lie on either side of `extent` elements.
int64_t repeated_index(int64_t position, int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  const int64_t period = mode == PadMode::wrap ? extent : 2 * (extent - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

void evaluate_pad(Evaluation& call) {
  Tensor x = call.input(0);
  const Tensor y = call.allocate();
  const int64_t rank = x.rank();
  Shape pads = *to_numbers(pads_of_all_axes(call, rank));
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = x.shape()[axis];
    const auto removed = [&](int64_t pad) { return -std::clamp<int64_t>(pad, -extent, 0); };
    const int64_t front = removed(pads[axis]), back = removed(pads[axis + rank]);
    x = narrow(x, axis, front, std::max<int64_t>(extent - front - back, 0));
    pads[axis] += front;
  }
  const PadMode mode = pad_mode(call);
  if (mode == PadMode::constant) {
    kernels::fill(y.out(), call.has_input(2) ? call.input(2).in().data : nullptr);
    if (x.size() == 0) return;
    const Shape strides = row_major_strides(y.shape());
    int64_t offset = 0;
    for (int64_t axis = 0; axis < rank; ++axis) offset += pads[axis] * strides[axis];
    return kernels::strided_write(x.in(), {offset, strides}, y.out(), call.whole_path());
  }
  for (int64_t axis = rank; axis-- > 0;) {
    if (x.shape()[axis] == y.shape()[axis]) continue;
    Indices indices = indices_below(y.shape()[axis]);
    for (int64_t& index : indices)
      index = repeated_index(index - pads[axis], x.shape()[axis], mode);
    x = take(x, axis, indices);
  }
  call.set(0, x);
}

void infer_center_crop_pad(Inference& call) {
  if (!call.shape(0)) return;
  Dims& shape = call.output().shape.emplace(*call.shape(0));
  const Shape axes = normalize_axes(call.integers("axes"), std::ssize(shape));
  match_shape(call, 1, {std::ssize(axes)});
  const Dims wanted = extent_values(call, 1).value_or(Dims(axes.size()));
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = wanted[i];
}

void evaluate_center_crop_pad(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Shape wanted = call.output_shape();
  Shape pads(2 * x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t growth = wanted[axis] - x.shape()[axis];
    pads[axis] = growth / 2;
    pads[axis + x.rank()] = growth - growth / 2;
  }
  call.set(0, call.apply("Pad", {x, Tensor::ints(pads)}));
}

void infer_trilu(Inference& call) {
  flag_attribute(call, "upper");
  require_scalar(call, 1);
  call.output().shape = shape_of_min_rank(call, 0, 2);
}

void evaluate_trilu(Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t rows = x.shape().end()[-2], columns = x.shape().back();
  const int64_t bytes = movable_bytes(x.dtype());
  const bool upper = flag_attribute(call, "upper");
  const int64_t k = call.has_input(1) ? scalar_value(call, 1).number() : 0;
  const int64_t diagonal = std::clamp(k, -rows, columns) + (upper ? 0 : 1);
  const Tensor y = Tensor::zeros(x.dtype(), x.shape());
  for (int64_t row = 0; row < x.size() / columns; ++row) {
    const int64_t cut = std::clamp<int64_t>(row % rows + diagonal, 0, columns);
    const int64_t first = (row * columns + (upper ? cut : 0)) * bytes;
    std::memcpy(static_cast<std::byte*>(y.out().data) + first, x.bytes().data() + first,
                (upper ? columns - cut : cut) * bytes);
  }
  call.set(0, y);
}

/// The specification goes on mirroring or wrapping, and runtimes read other elements or refuse.
bool repeats_more_than_once(Inference& call) {
  const PadMode mode = pad_mode(call);
  if (mode != PadMode::reflect && mode != PadMode::wrap) return false;
  const Shape& shape = call.constant(0)->shape();
  const Shape pads = *to_numbers(pads_of_all_axes(call, std::ssize(shape)));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [least, most] = std::minmax(pads[axis], pads[axis + shape.size()]);
    const int64_t kept = shape[axis] + std::min<int64_t>(least, 0);
    if (most > 0 && most > kept - (mode == PadMode::reflect ? 1 : 0)) return true;
  }
  return false;
}

void draw_pad(OperandDraw& draw) {
  BiasedRandom& random = draw.random;
  const size_t count = draw_axes(draw, 3, std::ssize(draw.data())).size();
  draw.word("mode", {"constant", "constant", "reflect", "edge", "wrap"});
  Shape pads = random.integers(2 * count, random.chance(0.15) ? -1 : 0, random.integer(1, 2));
  // Images are mostly padded along their spatial axes alone.
  const size_t untouched = count > 2 && random.chance(0.6) ? 2 : random.index(count + 1) / 2;
  for (size_t axis = 0; axis < untouched; ++axis) pads[axis] = pads[axis + count] = 0;
  draw.numbers(1, pads);
  draw.operand(2, {});
}

void draw_center_crop_pad(OperandDraw& draw) {
  draw.numbers(1, draw.random.integers(draw.data().size(), 1, 5));
}

void draw_trilu(OperandDraw& draw) { draw.numbers(1, {draw.random.integer(-2, 2)}, Shape()); }

void downgrade_pad_axes(Conversion& c) {
  const Tensor axes = c.take_input(3, "axes");
  const Tensor given = axes ? c.take_input(1, "pads") : Tensor();
  if (!given || !c.require(c.type(0).shape.has_value(), "its rank is unknown")) return;
  const int64_t rank = *c.type(0).rank();
  const Shape listed = axes.to_ints(), amounts = given.to_ints();
  Shape pads(2 * rank);
  for (size_t i = 0; i < listed.size(); ++i) {
    const int64_t axis = listed[i] < 0 ? listed[i] + rank : listed[i];
    if (!c.require(axis >= 0 && axis < rank && amounts.size() == 2 * listed.size(),
                   "its pads and axes do not fit its input"))
      return;
    pads[axis] = amounts[i];
    pads[rank + axis] = amounts[listed.size() + i];
  }
  c.set_input(1, Tensor::ints(pads));
}

}  // namespace

void define_padding(Registry& ops) {
  ops["Pad"] = moving_op(infer_pad, evaluate_pad, [](size_t i) { return i == 0 || i == 2; });
  ops["Pad"].is_implementation_defined = repeats_more_than_once;
  ops["Pad"].draw = {draw_pad, {1}};
  ops["CenterCropPad"] = moving_op(infer_center_crop_pad, evaluate_center_crop_pad);
  ops["CenterCropPad"].computed_default = all_axes_by_default;
  ops["CenterCropPad"].draw = {draw_center_crop_pad, {1}};
  ops["Trilu"] = moving_op(infer_trilu, evaluate_trilu);
  ops["Trilu"].draw = {draw_trilu, {2}};

  ops["Pad"].versions = {ints_became_input(11, "pads", 1), float_became_input(11, "value", 2),
                         compatible(13), widened(18, downgrade_pad_axes),
                         new_choice(19, "mode", "wrap")};
  ops["Pad"].older = {11, R"(
    output = Pad<mode = @mode>(data, @pads, stated("value") ? like(@value, data) : none))"};

  ops["Pad"].meaning = meanings::pad;
  ops["Trilu"].meaning = meanings::trilu;
}

}  // namespace tenon
