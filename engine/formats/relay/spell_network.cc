#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/relay/placement.h"
#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/site.h"
#include "engine/formats/relay/tokens.h"

namespace tenon::relay {
namespace {

using Keywords = std::vector<std::string>;

Ref data_operand(const Site& site) {
  return site.values().get(site.input(0), *site.layouts().data.packing(site.dims(site.input(0))));
}

std::string layout_keyword(std::string_view name, const Layout& layout) {
  return layout.is_plain() ? "" : text_keyword(name, layout.name());
}

std::string out_layout_keyword(const Layouts& layouts) {
  return layouts.out == layouts.data ? "" : text_keyword("out_layout", layouts.out.name());
}

void add_window_keywords(const Site& site, Keywords& keywords) {
  Site::require(site.find_attribute("pads").has_value(),
                "its padding depends on an unknown extent");
  const Ints strides = site.integers("strides");
  const Ints dilations = site.integers("dilations");
  const Ints ones(strides.size(), 1);
  if (strides != ones) keywords.push_back(keyword("strides", strides));
  keywords.push_back(keyword("padding", site.integers("pads")));
  if (dilations != ones) keywords.push_back(keyword("dilation", dilations));
}

Ref add_conv_bias(const Site& site, Ref result, int64_t channels) {
  const Layout& layout = site.layouts().out;
  if (!layout.is_blocked()) {
    const int64_t axis = layout.position(1);
    return site.emit("nn.bias_add", {result, site.plain(2)},
                     {axis == 1 ? "" : keyword("axis", axis)});
  }
  Dims spread{1, channels};
  spread.resize(layout.plain_rank(), 1);
  Steps steps = *layout.packing(spread, true);
  steps.insert(steps.begin(), {spread});
  return site.emit("add", {result, site.values().get(site.input(2), steps, true)});
}

/// What the result has beyond the last window, which ONNX can also ask for by `output_shape`.
Ints output_padding(const Site& site, const Ints& kernel) {
  const Ints pads = site.integers("pads");
  Dims extra;
  for (size_t i = 0; i < kernel.size(); ++i) {
    const Dim covered = (site.dims(site.input(0))[2 + i] - 1) * site.integers("strides")[i] +
                        (Dim(kernel[i]) - 1) * site.integers("dilations")[i] + 1;
    extra.push_back(site.dims(site.output())[2 + i] + pads[i] + pads[kernel.size() + i] - covered);
  }
  const std::optional<Ints> numbers = to_numbers(extra);
  Site::require(numbers && std::ranges::min(*numbers) >= 0 && std::ranges::min(pads) >= 0,
                "its padding is negative or depends on an unknown extent");
  return *numbers;
}

Ref spell_conv(const Site& site, const Convolution& kind) {
  const Layouts& layouts = site.layouts();
  const std::optional<Ints> weight = to_numbers(site.dims(site.input(1)));
  Site::require(weight.has_value(), "the shape of its kernel is not known");
  const int64_t groups = site.integer("group");
  const int64_t channels = kind.is_transposed ? (*weight)[1] * groups : weight->front();
  const Ints kernel(weight->begin() + 2, weight->end());
  Keywords keywords;
  add_window_keywords(site, keywords);
  keywords.insert(keywords.end(),
                  {groups == 1 ? "" : keyword("groups", groups), keyword("channels", channels),
                   keyword("kernel_size", kernel), layout_keyword("data_layout", layouts.data),
                   // The default for a transposed convolution differs between versions of TVM.
                   kind.is_transposed ? text_keyword("kernel_layout", layouts.kernel.name())
                                      : layout_keyword("kernel_layout", layouts.kernel),
                   out_layout_keyword(layouts)});
  if (kind.is_transposed)
    keywords.push_back(keyword("output_padding", output_padding(site, kernel)));
  const Ref data = data_operand(site);
  const Ref filters =
      site.values().get(site.input(1), *kernel_packing(layouts, to_dims(*weight), groups));
  const std::string op = "nn." + kind.relay(kernel.size());
  if (is_float(site.dtype(0))) {
    const Ref result = site.emit(op, {data, filters}, keywords);
    return site.has_input(2) ? add_conv_bias(site, result, channels) : result;
  }
  keywords.push_back(text_keyword("out_dtype", "int32"));
  if (!site.has_input(2) && !site.has_input(3)) return site.emit(op, {data, filters}, keywords);
  Site::require(kernel.size() == 2, "only a 2-D convolution can have zero points");
  return site.emit("q" + op, site.qnn_operands(data, filters), keywords);
}

Ref emit_pool(const Site& site, std::string_view kind, Keywords keywords) {
  keywords.push_back(layout_keyword("layout", site.layouts().data));
  keywords.push_back(out_layout_keyword(site.layouts()));
  const std::string op = fmt::format("nn.{}_pool{}d", kind, site.layouts().data.plain_rank() - 2);
  return site.emit(op, {data_operand(site)}, keywords);
}

Ref spell_pool(const Site& site, std::string_view kind) {
  Keywords keywords{keyword("pool_size", site.integers("kernel_shape"))};
  add_window_keywords(site, keywords);
  require_same_windows(site);
  keywords.push_back(flag_keyword("ceil_mode", site.integer("ceil_mode") != 0));
  keywords.push_back(
      flag_keyword("count_include_pad", kind == "avg" && site.integer("count_include_pad") != 0));
  return emit_pool(site, kind, keywords);
}

/// Relay has global pooling only in two dimensions.
Ref spell_global_pool(const Site& site, const std::string& kind) {
  const size_t rank = site.layouts().data.plain_rank() - 2;
  if (rank == 2) return emit_pool(site, "global_" + kind, {});
  return emit_pool(site, "adaptive_" + kind, {keyword("output_size", Ints(rank, 1))});
}

Ref spell_batch_normalization(const Site& site) {
  Site::require(site.integer("training_mode") == 0, "it is in training mode");
  std::vector<Ref> operands{site.has_layouts() ? data_operand(site) : site.plain(0)};
  for (size_t i = 1; i <= 4; ++i) {
    operands.push_back(site.cast(site.plain(i), site.dtype(i), site.dtype(0)));
  }
  const int64_t axis = site.has_layouts() ? site.layouts().data.position(1) : 1;
  const Ref results = site.emit(
      "nn.batch_norm", operands,
      {axis == 1 ? "" : keyword("axis", axis), real_keyword("epsilon", site.real("epsilon"))});
  return site.listing().field(results, 0);
}

Ref spell_instance_normalization(const Site& site) {
  return site.emit("nn.instance_norm", {site.plain(0), site.plain(1), site.plain(2)},
                   {real_keyword("epsilon", site.real("epsilon"))});
}

Ref spell_lrn(const Site& site) {
  require_same_lrn(std::ssize(site.dims(site.input(0))), site.integer("size"));
  Keywords keywords{keyword("size", site.integer("size"))};
  for (const auto& [name, fallback] : kLrnAttributes)
    keywords.push_back(real_keyword(name, site.real(name)));
  return site.emit("nn.lrn", {site.plain(0)}, keywords);
}

Ints resized_axes(const Site& site) {
  const int64_t rank = std::ssize(site.dims(site.input(0)));
  return site.has_attribute("axes") ? normalize_axes(site.integers("axes"), rank)
                                    : first_integers(rank);
}

/// Relay works out the scale from the sizes, which is ONNX's only if the scaling leaves no
/// fraction.
void require_whole_scaling(const Site& site, const Dims& from, const Dims& to) {
  if (site.has_input(3)) {
    return Site::require(site.text("keep_aspect_ratio_policy") == "stretch",
                         "it keeps an aspect ratio");
  }
  Site::require(site.constant(2) != nullptr, "its scales are not constant");
  const Ints axes = resized_axes(site);
  for (size_t i = 0; i < axes.size(); ++i) {
    const double scale = site.constant(2)->at(static_cast<int64_t>(i));
    const std::optional<Ints> ends = to_numbers({from[axes[i]], to[axes[i]]});
    Site::require(scale == 1 || (ends && scale * ends->front() == ends->back()),
                  "a scale does not give a whole size");
  }
}

Ref spell_resize(const Site& site) {
  const Dims& from = site.dims(site.input(0));
  const Dims& to = site.dims(site.output());
  const size_t rank = site.layouts().data.plain_rank() - 2;
  const std::optional<Ints> sizes = to_numbers(Dims(to.begin() + 2, to.end()));
  Site::require(from[0] == to[0] && from[1] == to[1] && sizes,
                "only the spatial axes can be resized, to known sizes");
  require_whole_scaling(site, from, to);
  const std::string mode = site.text("mode");
  const std::string coordinates = site.text("coordinate_transformation_mode");
  Site::require(site.integer("antialias") == 0, "it antialiases");
  Site::require(coordinates != "half_pixel_symmetric", "it has no half_pixel_symmetric");
  std::vector<std::string> roi(2 * rank, "0f");
  if (coordinates == "tf_crop_and_resize") {
    const Ints axes = resized_axes(site);
    Site::require(site.constant(1) != nullptr && axes.size() == rank && axes[0] == 2 &&
                      std::ranges::is_sorted(axes),
                  "its roi is not a constant over the spatial axes");
    for (size_t i = 0; i < roi.size(); ++i) {
      roi[i] = print_real(site.constant(1)->at(static_cast<int64_t>(i)), site.dtype(1));
    }
  }
  Keywords keywords{keyword("size", *sizes), fmt::format("roi=[{}]", fmt::join(roi, ", ")),
                    layout_keyword("layout", site.layouts().data),
                    text_keyword("method", mode == "nearest" ? "nearest_neighbor" : mode),
                    text_keyword("coordinate_transformation_mode", coordinates)};
  if (mode == "nearest")
    keywords.push_back(text_keyword("rounding_method", site.text("nearest_mode")));
  if (mode == "cubic") {
    keywords.push_back(real_keyword("cubic_alpha", site.real("cubic_coeff_a")));
    keywords.push_back(keyword("cubic_exclude", site.integer("exclude_outside")));
  }
  if (const float outside = site.real("extrapolation_value"); outside != 0) {
    keywords.push_back(real_keyword("extrapolation_value", outside));
  }
  return site.emit(fmt::format("image.resize{}d", rank), {data_operand(site)}, keywords);
}

}  // namespace

void add_network_spellings(Spellings& table) {
  for (const Convolution& kind : kConvolutions) {
    table[std::string(kind.onnx)] = {[kind](const Site& site) { return spell_conv(site, kind); }};
  }
  table["InstanceNormalization"] = {spell_instance_normalization};
  table["LRN"] = {spell_lrn};
  table["MaxPool"] = {[](const Site& site) { return spell_pool(site, "max"); }};
  table["AveragePool"] = {[](const Site& site) { return spell_pool(site, "avg"); }};
  table["GlobalMaxPool"] = {[](const Site& site) { return spell_global_pool(site, "max"); }};
  table["GlobalAveragePool"] = {[](const Site& site) { return spell_global_pool(site, "avg"); }};
  table["BatchNormalization"] = {spell_batch_normalization};
  table["Resize"] = {spell_resize};
}

}  // namespace tenon::relay
