#include "engine/ops/history/changes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace tenon {
namespace {

using Integers = std::vector<int64_t>;
using Step = OpsetChange::Step;

bool any_negative(const Integers& numbers) {
  return std::ranges::any_of(numbers, [](int64_t number) { return number < 0; });
}

bool only_ones(const Integers& numbers) {
  return std::ranges::count(numbers, 1) == std::ssize(numbers);
}

/// The extent of the first input along the attribute `axis`, whose default is 0.
Dim extent_along_axis(const Conversion& c) {
  const int64_t rank = c.type(0).rank().value_or(0);
  const int64_t axis = c.attribute<int64_t>("axis", 0);
  return axis >= -rank && axis < rank ? (*c.type(0).shape)[(axis + rank) % rank] : Dim::unknown();
}

// Changes that several ops share

void count_from_front(Conversion& c, Integers& axes, std::optional<int64_t> rank) {
  if (!c.require(rank.has_value(), "an axis is negative and the rank is unknown")) return;
  for (int64_t& axis : axes) axis += axis < 0 ? *rank : 0;
}

enum class AxesOf : uint8_t { input, result };

OpsetChange negative_axes(const char* name, AxesOf owner = AxesOf::input) {
  return widened(11, [=](Conversion& c) {
    const auto found = c.attributes.find(name);
    if (found == c.attributes.end()) return;
    Attribute& value = found->second;
    if (c.as_read && c.as_read->contains(name) && identical(c.as_read->at(name), value)) return;
    const bool is_list = std::holds_alternative<Integers>(value);
    Integers axes = c.attribute(name, Integers{c.attribute<int64_t>(name, 0)});
    if (!any_negative(axes)) return;
    count_from_front(c, axes, (owner == AxesOf::input ? c.type(0) : *c.results[0]).rank());
    value = is_list ? Attribute(axes) : Attribute(axes[0]);
  });
}

void refuse_negative_indices(Conversion& c, size_t input) {
  const Tensor indices = c.constant(input);
  c.require_proof(!indices || !any_negative(indices.to_ints()), "an index is negative");
}

OpsetChange negative_indices(size_t input) {
  return widened(11, [=](Conversion& c) { refuse_negative_indices(c, input); });
}

void drop_unit_dilations(Conversion& c) {
  if (only_ones(c.attribute<Integers>("dilations", {}))) c.attributes.erase("dilations");
}

void require_equal_shapes(Conversion& c) {
  for (size_t i = 1; i < c.inputs.size(); ++i) {
    c.require_proof(c.type(i).shape && c.type(i).shape == c.type(0).shape, "it does not broadcast");
  }
}

// Changes of one op

void drop_noop_flag(Conversion& c) {
  if (c.take_attribute<int64_t>("noop_with_empty_axes").value_or(0) == 0) return;
  c.require(!c.attribute<Integers>("axes", {}).empty(), "no axes would mean all axes");
}

/// Softmax worked on all axes from `axis` on, and now works on that one alone.
void require_one_long_axis(Conversion& c, int64_t axis) {
  if (axis == -1) return;
  const std::optional<Dims> shape = refine(c.type(0), *c.results[0]).shape;
  const int64_t rank = shape ? std::ssize(*shape) : 0;
  c.require(axis >= -rank && axis < rank &&
                std::all_of(shape->begin() + (axis + rank) % rank + 1, shape->end(),
                            [](const Dim& extent) { return extent == 1; }),
            "its axis is not the last");
}

void lift_softmax(Conversion& c) {
  const int64_t axis = c.attribute<int64_t>("axis", 1);
  require_one_long_axis(c, axis);
  c.attributes["axis"] = axis;
}

void lower_softmax(Conversion& c) {
  const int64_t axis = c.take_attribute<int64_t>("axis").value_or(-1);
  require_one_long_axis(c, axis);
  if (axis != 1) c.attributes["axis"] = axis;
}

void lift_equal_split(Conversion& c) {
  if (!c.has_input(1)) c.attributes["num_outputs"] = int64_t{std::ssize(c.results)};
}

void lower_equal_split(Conversion& c) {
  if (!c.take_attribute<int64_t>("num_outputs")) return;
  const int64_t parts = std::ssize(c.results);
  const Dim extent = extent_along_axis(c);
  if (floor_mod(extent, parts) == 0) return;
  if (!extent.is_number()) {
    c.require_proof(false, "its parts may be unequal");
    return;
  }
  Integers sizes(parts, ceil_div(extent, parts).number());
  sizes.back() = extent.number() - sizes.front() * (parts - 1);
  c.set_input(1, Tensor::ints(sizes));
}

void lower_slice_axes(Conversion& c) {
  const Tensor given = c.constant(3);
  if (c.as_read || !c.has_input(3) || !c.require(bool{given}, "'axes' is not a constant")) return;
  Integers axes = given.to_ints();
  if (!any_negative(axes)) return;
  count_from_front(c, axes, c.type(0).rank());
  c.set_input(3, Tensor::ints(axes).cast(given.dtype()));
}

void lower_slice_steps(Conversion& c) {
  const Tensor steps = c.take_input(4, "steps");
  c.require(!steps || only_ones(steps.to_ints()), "a step is not 1");
}

void lower_pad_axes(Conversion& c) {
  const Tensor axes = c.take_input(3, "axes");
  const Tensor given = axes ? c.take_input(1, "pads") : Tensor();
  if (!given || !c.require(c.type(0).shape.has_value(), "its rank is unknown")) return;
  const int64_t rank = *c.type(0).rank();
  const Integers listed = axes.to_ints(), amounts = given.to_ints();
  Integers pads(2 * rank);
  for (size_t i = 0; i < listed.size(); ++i) {
    const int64_t axis = listed[i] < 0 ? listed[i] + rank : listed[i];
    pads.at(axis) = amounts.at(i);
    pads.at(rank + axis) = amounts.at(listed.size() + i);
  }
  c.set_input(1, Tensor::ints(pads));
}

void lift_top_k(Conversion& c) {
  c.set_input(1, Tensor::ints({c.take_attribute<int64_t>("k").value_or(0)}));
}

void lower_top_k(Conversion& c) {
  if (const Tensor k = c.take_input(1, "K")) c.attributes["k"] = k.to_ints().at(0);
}

void lift_dft_axis(Conversion& c) {
  c.set_input(2, Tensor::ints({c.take_attribute<int64_t>("axis").value_or(1)}).reshaped({}));
}

void lower_dft_axis(Conversion& c) {
  const Tensor given = c.take_input(2, "axis");
  const int64_t axis = given ? given.to_ints().at(0) : -2;
  if (axis != 1) c.attributes["axis"] = axis;
}

/// Nothing said what the mask holds outside training, and runtimes differ.
void require_unused_mask(Conversion& c) {
  c.require(c.results.size() < 2 || c.graph[c.node.outputs[1]].uses.empty(), "its mask is used");
}

/// The mask had the dtype of the data.
void lower_mask_dtype(Conversion& c) { c.results.back() = c.results.front(); }

void require_ordered_bounds(Conversion& c) {
  c.require_proof(c.attribute("min", -INFINITY) <= c.attribute("max", INFINITY),
                  "its bounds cross");
}

/// With `ceil_mode`, a last window that starts in the padding used to count.
void require_no_window_in_padding(Conversion& c) {
  if (c.attribute<int64_t>("ceil_mode", 0) == 0) return;
  const Integers kernel = c.attribute<Integers>("kernel_shape", {});
  Integers strides = c.attribute<Integers>("strides", {}), pads = c.attribute<Integers>("pads", {});
  strides.resize(kernel.size(), 1);
  pads.resize(2 * kernel.size());
  for (size_t i = 0; i < kernel.size(); ++i) {
    c.require_proof(pads[kernel.size() + i] <= kernel[i] - strides[i],
                    "a window may start in the padding");
  }
}

void lower_dropout_mode(Conversion& c) {
  const Tensor training = c.take_input(2, "training_mode");
  c.require(!training || training.at(0) == 0, "it is in training mode");
  c.attributes.erase("seed");
}

void require_spatial(Conversion& c) {
  c.require(c.take_attribute<int64_t>("spatial").value_or(1) != 0, "it is not spatial");
}

void require_inference_mode(Conversion& c) {
  c.require(c.results.size() == 1, "its training outputs differ");
}

/// Scale and bias were per group, and are now per channel.
void require_group_per_channel(Conversion& c) {
  const std::optional<Dims> shape = refine(c.type(0), *c.results[0]).shape;
  c.require(shape && shape->size() > 1 && (*shape)[1] == c.attribute<int64_t>("num_groups", 0),
            "its scale and bias are per channel");
}

void lift_roi_align(Conversion& c) {
  c.attributes["coordinate_transformation_mode"] = std::string("output_half_pixel");
}

void lower_roi_align(Conversion& c) {
  c.require(c.take_attribute<std::string>("coordinate_transformation_mode") == "output_half_pixel",
            "it does not shift by half a pixel");
}

void lift_grid_sample(Conversion& c) {
  const std::string mode = c.attribute<std::string>("mode", {});
  if (mode.starts_with("bi")) c.attributes["mode"] = mode.substr(2);
}

void lower_grid_sample(Conversion& c) {
  c.require_proof(c.type(0).rank() == 4, "it takes only images");
  const std::string mode = c.attribute<std::string>("mode", {});
  if (mode == "linear" || mode == "cubic") c.attributes["mode"] = "bi" + mode;
}

void lower_gemm_addend(Conversion& c) {
  if (!c.has_input(2) && c.require(is_computable(c.type(0).dtype), "its dtype is unknown")) {
    c.set_input(2, Tensor::zeros(c.type(0).dtype, {1}));
  }
}

void lower_allow_zero(Conversion& c) {
  const std::optional<Dims>& shape = c.type(1).values;
  const auto is_nonzero = [](const Dim& extent) { return differ(extent, 0); };
  if (shape && std::ranges::all_of(*shape, is_nonzero)) c.attributes.erase("allowzero");
}

void lower_constant_spelling(Conversion& c) {
  if (const Tensor& value = c.graph[c.node.outputs[0]].constant) c.attributes = {{"value", value}};
}

/// Exporters wrote, and runtimes read, integer constants before the specification had them.
void lower_constant_dtype(Conversion& c) {
  static const Type unchecked;
  if (c.as_read) c.results[0] = &unchecked;
}

void require_one_scale(Conversion& c) {
  c.require_proof(c.type(1).shape && product(*c.type(1).shape) == 1, "it takes only one scale");
  c.attributes.erase("axis");
}

void refuse_batched_scan(Conversion& c) { c.require(false, "it has a batch axis"); }

void refuse_negative_scan_axes(Conversion& c) {
  for (const char* name : {"scan_input_axes", "scan_output_axes"}) {
    c.require_proof(!any_negative(c.attribute<Integers>(name, {})), "an axis is negative");
  }
}

void require_floats(Conversion& c) { c.require(!is_integer(c.type(0).dtype), "it takes floats"); }

/// The extent of an input along an axis that is counted from the back.
Dim extent_from_back(const Conversion& c, size_t input, int64_t back) {
  const std::optional<Dims>& shape = c.type(input).shape;
  return shape && std::ssize(*shape) >= back ? shape->end()[-back] : Dim::unknown();
}

/// A mask of one column was broadcast to all keys. Now the keys past its end are masked out.
bool mask_spans_keys(const Conversion& c) {
  const Dim keys = extent_from_back(c, 1, 2) + (c.has_input(4) ? extent_from_back(c, 4, 2) : 0);
  return !c.has_input(3) || equal(extent_from_back(c, 3, 1), keys) == true;
}

void lift_attention_mask(Conversion& c) {
  c.require(mask_spans_keys(c) || differ(extent_from_back(c, 3, 1), 1), "its mask may broadcast");
}

void lower_attention_mask(Conversion& c) {
  c.require_proof(mask_spans_keys(c), "its mask may be shorter than its keys");
}

using Histories = std::unordered_map<std::string_view, std::vector<OpsetChange>>;

Histories all_opset_changes() {
  Histories histories;
  const auto add = [&](std::initializer_list<const char*> ops,
                       const std::vector<OpsetChange>& changes) {
    for (const char* op : ops) histories[op] = changes;
  };
  const auto reduction = [](int since) {
    return std::vector{negative_axes("axes"), widened(since, drop_noop_flag),
                       ints_became_input(since, "axes", 1)};
  };
  const auto either_way = [](int since, const Step& step) {
    return OpsetChange{since, step, step};
  };
  const OpsetChange last_window = widened(22, require_no_window_in_padding);
  const OpsetChange max_reduction = new_choice(18, "reduction", "max");
  const OpsetChange min_reduction = new_choice(18, "reduction", "min");

  add({"ArgMax", "ArgMin", "Compress", "Concat", "Flatten"}, {negative_axes("axis")});
  add({"Attention"}, {{24, lift_attention_mask, lower_attention_mask}});
  add({"AveragePool"}, {widened(19, drop_unit_dilations), last_window});
  add({"BatchNormalization"},
      {either_way(9, require_spatial), either_way(14, require_inference_mode)});
  add({"Clip"}, {widened(11, require_ordered_bounds), float_became_input(11, "min", 1),
                 float_became_input(11, "max", 2)});
  add({"Constant"}, {widened(9, lower_constant_dtype), widened(12, lower_constant_spelling)});
  add({"DequantizeLinear", "QuantizeLinear"}, {widened(13, require_one_scale)});
  add({"DFT"}, {{20, lift_dft_axis, lower_dft_axis}});
  add({"Dropout"},
      {widened(10, lower_mask_dtype), either_way(12, require_unused_mask),
       float_became_input(12, "ratio", 1, DType::float32), widened(12, lower_dropout_mode)});
  add({"Erf"}, {either_way(13, require_floats)});
  add({"Gather"}, {negative_indices(1)});
  add({"Gemm"}, {widened(11, lower_gemm_addend)});
  add({"GridSample"}, {{20, lift_grid_sample, lower_grid_sample}});
  add({"GroupNormalization"}, {either_way(21, require_group_per_channel)});
  add({"Hardmax", "LogSoftmax", "Softmax"},
      {negative_axes("axis"), {13, lift_softmax, lower_softmax}});
  add({"LpPool"}, {widened(18, drop_unit_dilations), last_window});
  add({"Max", "Mean", "Min", "Sum"}, {widened(8, require_equal_shapes)});
  add({"MaxPool"}, {widened(10, drop_unit_dilations), last_window});
  add({"OneHot"}, {negative_axes("axis", AxesOf::result),
                   either_way(11, [](Conversion& c) { refuse_negative_indices(c, 0); })});
  add({"Pad"}, {ints_became_input(11, "pads", 1), float_became_input(11, "value", 2),
                widened(18, lower_pad_axes), new_choice(19, "mode", "wrap")});
  add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
       "ReduceMin", "ReduceProd", "ReduceSumSquare"},
      reduction(18));
  add({"ReduceSum"}, reduction(13));
  add({"Reshape"}, {widened(14, lower_allow_zero)});
  add({"Resize", "Upsample"}, resize_changes());
  add({"RoiAlign"}, {{16, lift_roi_align, lower_roi_align}});
  add({"Scan"}, {either_way(9, refuse_batched_scan), widened(11, refuse_negative_scan_axes)});
  add({"Scatter", "ScatterElements"}, {renamed(11, "Scatter", "ScatterElements"),
                                       negative_indices(1), max_reduction, min_reduction});
  add({"ScatterND"}, {max_reduction, min_reduction});
  add({"Slice"}, {ints_became_input(10, "starts", 1), ints_became_input(10, "ends", 2),
                  ints_became_input(10, "axes", 3), widened(10, lower_slice_steps),
                  widened(11, lower_slice_axes)});
  add({"Split"}, {negative_axes("axis"),
                  ints_became_input(13, "split", 1),
                  {18, lift_equal_split, lower_equal_split}});
  add({"Squeeze"}, {negative_axes("axes"), ints_became_input(13, "axes", 1)});
  add({"TopK"}, {{10, lift_top_k, lower_top_k}, negative_axes("axis")});
  add({"Unsqueeze"}, {negative_axes("axes", AxesOf::result), ints_became_input(13, "axes", 1)});
  return histories;
}

}  // namespace

const std::vector<OpsetChange>& changes_of(std::string_view op) {
  static const Histories histories = all_opset_changes();
  static const std::vector<OpsetChange> none;
  const auto found = histories.find(op);
  return found == histories.end() ? none : found->second;
}

}  // namespace tenon
