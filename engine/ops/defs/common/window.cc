#include "engine/ops/defs/common/window.h"

#include <algorithm>

#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"

namespace tenon {
namespace {

enum class AutoPad : uint8_t { notset, valid, same_upper, same_lower };

/// A list of `count` entries that are at least `least`, which is also their default.
Shape window_list(const Inference& call, std::string_view name, size_t count, int64_t least) {
  Shape list = call.has_attribute(name) ? call.integers(name) : Shape(count, least);
  call.require(list.size() == count, "'{}' has {} entries, but needs {}", name, list.size(), count);
  for (const int64_t entry : list) {
    call.require(entry >= least && entry <= Dim::kMaxSymbol, "'{}' cannot hold {}", name, entry);
  }
  return list;
}

/// The attributes as they stand, with no output yet.
WindowGeometry stated_geometry(const Inference& call, Dims kernel) {
  const size_t rank = kernel.size();
  if (call.has_attribute("kernel_shape")) {
    const Shape stated = window_list(call, "kernel_shape", rank, 1);
    for (size_t i = 0; i < rank; ++i) kernel[i] = same_extent(kernel[i], stated[i]);
  }
  for (const Dim& extent : kernel) call.require(less(0, extent) != false, "its kernel is empty");
  WindowGeometry window{std::move(kernel), window_list(call, "strides", rank, 1),
                        window_list(call, "dilations", rank, 1),
                        to_dims(window_list(call, "pads", 2 * rank, 0))};
  window.output.reserve(rank);
  return window;
}

AutoPad read_auto_pad(const Inference& call, const Dims& pads) {
  if (!call.has_attribute("auto_pad")) return AutoPad::notset;
  const auto mode =
      choice<AutoPad>(call, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == AutoPad::notset || !call.has_attribute("pads")) return mode;
  // Old converters wrote idle zeros, which some runtimes overlook and others refuse.
  if (pads != Dims(pads.size(), 0)) fail<IrregularOp>("it has both 'auto_pad' and 'pads'");
  fail<Unsupported>("the interpreter lacks 'auto_pad' together with 'pads'");
}

[[noreturn]] void refuse_stride_beyond_kernel() {
  fail<Unsupported>("runtimes disagree on 'auto_pad' where the stride exceeds the kernel");
}

Dim dilated_kernel(const WindowGeometry& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

void share_padding(WindowGeometry& window, size_t axis, const Dim& total, AutoPad mode) {
  const Dim half = floor_div(total, 2);
  window.pads[axis] = mode == AutoPad::same_upper ? half : total - half;
  window.pads[axis + window.kernel.size()] = total - window.pads[axis];
}

Shape fixed_numbers(const Dims& dims) {
  std::optional<Shape> numbers = to_numbers(dims);
  if (!numbers) fail<InvalidOp>("the size of its window overflows");
  return std::move(*numbers);
}

}  // namespace

WindowGeometry sliding_geometry(const Inference& call, const Dims& input, Dims kernel) {
  WindowGeometry window = stated_geometry(call, std::move(kernel));
  const AutoPad mode = read_auto_pad(call, window.pads);
  const bool rounds_up = call.has_attribute("ceil_mode") && flag_attribute(call, "ceil_mode");
  for (size_t i = 0; i < input.size(); ++i) {
    const int64_t stride = window.strides[i];
    const Dim reach = dilated_kernel(window, i);
    if (mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      // The padding may then come out negative, which some take for none and others crop by.
      if (less(reach + 1, stride) == true) refuse_stride_beyond_kernel();
      window.output.push_back(ceil_div(input[i], stride));
      const Dim overshoot = stride == 1 ? 0 : window.output[i] * stride - input[i];
      share_padding(window, i, max(overshoot + reach - stride, 0), mode);
      continue;
    }
    // The last window may start this far past the input's end. Rounding up, it must start inside.
    const Dim slack = window.pads[i + input.size()] - reach;
    const auto count = [&](const Dim& last) {
      return floor_div(input[i] + window.pads[i] + last, stride) + 1;
    };
    window.output.push_back(count(rounds_up ? min(slack + stride - 1, -1) : slack));
    if (less(0, window.output[i]) == false)
      fail<IrregularOp>("its window is larger than its padded input");
    if (rounds_up && mode == AutoPad::valid && window.output[i] != count(slack)) {
      fail<Unsupported>("runtimes disagree on 'ceil_mode' where 'auto_pad' is VALID");
    }
  }
  return window;
}

WindowGeometry spreading_geometry(const Inference& call, const Dims& input, Dims kernel) {
  WindowGeometry window = stated_geometry(call, std::move(kernel));
  const size_t rank = input.size();
  const AutoPad mode = read_auto_pad(call, window.pads);
  const Shape extra = window_list(call, "output_padding", rank, 0);
  const Shape wanted = or_irregular([&] { return window_list(call, "output_shape", rank, 1); });
  for (size_t i = 0; i < rank; ++i) {
    const int64_t stride = window.strides[i];
    if (extra[i] >= std::max(stride, window.dilations[i])) {
      fail<IrregularOp>("'output_padding' must be less than the stride or the dilation");
    }
    const Dim overlap = dilated_kernel(window, i) + extra[i] - stride;
    const Dim full = input[i] * stride + overlap;
    if (call.has_attribute("output_shape")) {
      if (less(wanted[i], full + stride) == false) fail<IrregularOp>("'output_shape' is too large");
      window.output.emplace_back(wanted[i]);
      // An output longer than the windows reach is filled up at its end.
      share_padding(window, i, max(full - wanted[i], 0), mode);
      window.pads[i + rank] = full - wanted[i] - window.pads[i];
    } else if (mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      if (less(overlap, 0) == true) refuse_stride_beyond_kernel();
      window.output.push_back(input[i] * stride);
      share_padding(window, i, overlap, mode);
    } else {
      window.output.push_back(full - window.pads[i] - window.pads[i + rank]);
    }
    call.require(less(0, input[i]) != false && less(0, window.output[i]) != false,
                 "a spatial axis of its input or output is empty");
  }
  return window;
}

std::optional<Attribute> window_default(const Call& call, std::string_view name,
                                        GeometryReader read) {
  if (name != "kernel_shape" && name != "strides" && name != "dilations" && name != "pads" &&
      name != "output_padding") {
    return std::nullopt;
  }
  // A node that cannot run has no effective values.
  const std::optional<WindowGeometry> window = refusable([&]() -> std::optional<WindowGeometry> {
                                                 return read(Inference(call));
                                               }).value_or({});
  if (!window) return std::nullopt;
  if (name == "strides") return window->strides;
  if (name == "dilations") return window->dilations;
  if (name == "output_padding") return Shape(window->kernel.size(), 0);
  const std::optional<Shape> numbers = to_numbers(name == "pads" ? window->pads : window->kernel);
  return numbers ? std::optional<Attribute>(*numbers) : std::nullopt;
}

FixedWindow::FixedWindow(const WindowGeometry& geometry)
    : kernel(fixed_numbers(geometry.kernel)),
      strides(geometry.strides),
      dilations(geometry.dilations),
      pads(fixed_numbers(geometry.pads)),
      output(fixed_numbers(geometry.output)) {}

FixedWindow::operator kernels::Window() const {
  const std::span<const int64_t> both = pads;
  return {kernel, strides, dilations, both.first(kernel.size()), both.last(kernel.size())};
}

std::optional<std::pair<Dims, Dims>> conv_operands(const Inference& call, size_t weights) {
  const std::optional<Dims>& ranked = shape_of_min_rank(call, call.shape(0) ? 0 : weights, 3);
  if (!ranked) return std::nullopt;
  const auto operand = [&](size_t i) {
    const bool fits = call.has_input(i) && call.type(i).rank() == std::ssize(*ranked);
    return fits ? *call.shape(i) : shape_of_rank(call, i, ranked->size());
  };
  return std::pair(operand(0), operand(weights));
}

std::optional<WindowGeometry> conv_geometry(const Inference& call, size_t weights) {
  const auto shapes = conv_operands(call, weights);
  if (!shapes) return std::nullopt;
  return sliding_geometry(call, subrange(shapes->first, 2), subrange(shapes->second, 2));
}

void infer_convolution(Inference& call, size_t weights, size_t bias) {
  const int64_t groups = count_attribute(call, "group");
  const auto shapes = conv_operands(call, weights);
  if (!shapes) return;
  const auto& [x, w] = *shapes;
  if (differ(exact_quotient(x[1], groups), w[1])) {
    fail<InvalidOp>("its input has {} channels, but its weights take {} in each of {} groups",
                    to_string(x[1]), to_string(w[1]), groups);
  }
  const Dim filters = match_shape(call, bias, {w[0]})[0];
  exact_quotient(filters, groups);
  WindowGeometry window = sliding_geometry(call, subrange(x, 2), subrange(w, 2));
  call.output().shape = joined({x[0], filters}, window.output);
  call.workings = std::move(window);
}

Dim filter_size(const Type& weights) {
  return weights.shape ? product(subrange(*weights.shape, 1)) : Dim::unknown();
}

}  // namespace tenon
