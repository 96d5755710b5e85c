#include <algorithm>

#include "engine/ops/history/changes.h"

namespace tenon {
namespace {

constexpr const char* kCoordinateMode = "coordinate_transformation_mode";

void lift_upsample_scales(Conversion& c) {
  const auto scales = c.take_attribute<std::vector<float>>("scales").value_or(std::vector<float>());
  c.set_input(1, Tensor::from_doubles(DType::float32, {std::ssize(scales)},
                                      std::vector<double>(scales.begin(), scales.end())));
}

void lower_upsample_scales(Conversion& c) {
  if (const Tensor scales = c.take_input(1, "scales")) {
    c.attributes["scales"] = std::vector(scales.data<float>().begin(), scales.data<float>().end());
  }
}

/// Before opset 11, "nearest" rounded down along axes that grow and up along those that shrink.
std::string_view old_nearest_mode(const Tensor& scales) {
  if (!scales) return {};
  const std::vector<double> factors = scales.to_doubles();
  if (std::ranges::all_of(factors, [](double factor) { return factor >= 1; })) return "floor";
  return std::ranges::all_of(factors, [](double factor) { return factor <= 1; }) ? "ceil" : "";
}

void lift_resize_modes(Conversion& c) {
  c.attributes[kCoordinateMode] = std::string("asymmetric");
  if (c.attribute<std::string>("mode", "nearest") == "nearest") {
    const std::string_view rounding = c.opset < 10 ? "floor" : old_nearest_mode(c.constant(1));
    c.require(!rounding.empty(), "its rounding depends on the scales");
    c.attributes["nearest_mode"] = std::string(rounding);
  }
  c.inputs.insert(c.inputs.begin() + 1, Form::Input());
}

void lower_resize_modes(Conversion& c) {
  if (!c.require(c.has_input(2) && !c.has_input(3), "it takes scales, not sizes")) return;
  c.inputs = {c.inputs[0], c.inputs[2]};
  const std::string mode = c.attribute<std::string>("mode", "nearest");
  const auto coordinates = c.take_attribute<std::string>(kCoordinateMode);
  const auto rounding = c.take_attribute<std::string>("nearest_mode");
  const std::string_view implied = old_nearest_mode(c.constant(1));
  c.require(mode != "cubic" && coordinates == "asymmetric", "it interpolates in another way");
  c.require_proof(mode != "nearest" || rounding == implied, "it rounds in another way");
  c.require_proof(c.opset >= 10 || implied == "floor", "it may shrink an axis");
}

bool samples_as_tensorflow(const Attributes& attributes) {
  const auto* mode = attribute_in<std::string>(attributes, kCoordinateMode);
  return mode && *mode == "tf_half_pixel_for_nn";
}

/// That transformation is half a pixel further on than half_pixel, so it differs only in rounding.
std::string_view rounding_at_half_pixel(const Attributes& attributes) {
  const auto* rounding = attribute_in<std::string>(attributes, "nearest_mode");
  if (!rounding || *rounding == "round_prefer_floor") return "ceil";
  return *rounding == "floor" ? "round_prefer_ceil" : "";
}

void lift_tensorflow_sampling(Conversion& c) {
  if (!samples_as_tensorflow(c.attributes)) return;
  const std::string rounding(rounding_at_half_pixel(c.attributes));
  c.require(c.attribute<std::string>("mode", "nearest") == "nearest" && !rounding.empty(),
            "its coordinate transformation is gone");
  c.attributes[kCoordinateMode] = std::string("half_pixel");
  c.attributes["nearest_mode"] = rounding;
}

void restore_tensorflow_sampling(Conversion& c) {
  if (c.as_read && samples_as_tensorflow(*c.as_read) &&
      c.attribute<std::string>("mode", "nearest") == "nearest" &&
      c.attribute<std::string>(kCoordinateMode, {}) == "half_pixel" &&
      c.attribute<std::string>("nearest_mode", {}) == rounding_at_half_pixel(*c.as_read)) {
    c.attributes[kCoordinateMode] = std::string("tf_half_pixel_for_nn");
    c.attributes.erase("nearest_mode");
    const auto spelt = c.as_read->find("nearest_mode");
    if (spelt != c.as_read->end()) c.attributes.insert(*spelt);
  }
}

void lower_resize_omissions(Conversion& c) {
  for (const size_t input : {1, 2}) {
    if (!c.has_input(input)) c.set_input(input, Tensor::zeros(DType::float32, {0}));
  }
}

}  // namespace

std::vector<OpsetChange> resize_changes() {
  return {{9, lift_upsample_scales, lower_upsample_scales},
          renamed(10, "Upsample", "Resize"),
          {11, lift_resize_modes, lower_resize_modes},
          {13, lift_tensorflow_sampling, restore_tensorflow_sampling},
          widened(13, lower_resize_omissions),
          new_choice(19, kCoordinateMode, "half_pixel_symmetric")};
}

}  // namespace tenon
