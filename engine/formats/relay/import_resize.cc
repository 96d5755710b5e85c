#include <cmath>
#include <numeric>

#include "engine/formats/relay/spatial.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

/// How to interpolate, in Relay's words.
struct Interpolation {
  std::string method;
  std::string coordinates;
  std::string rounding;  // empty to go by the coordinates
  double cubic_alpha = -0.5;
  int64_t cubic_exclude = 0;
  double outside = 0;
};

Attributes resize_attributes(const Interpolation& how) {
  auto [method, coordinates, rounding, alpha, exclude, outside] = how;
  Attributes attributes{{"mode", method}, {"coordinate_transformation_mode", coordinates}};
  if (method == "nearest_neighbor") {
    if (rounding.empty()) rounding = coordinates == "align_corners" ? "round" : "floor";
    attributes["mode"] = "nearest";
    attributes["nearest_mode"] = rounding == "round" ? "round_prefer_ceil" : rounding;
  } else if (method == "cubic") {
    attributes["cubic_coeff_a"] = static_cast<float>(alpha);
    attributes["exclude_outside"] = exclude;
  } else if (method != "linear") {
    fail<InvalidOp>("unknown method \"{}\"", method);
  }
  if (coordinates == "tf_crop_and_resize")
    attributes["extrapolation_value"] = static_cast<float>(outside);
  if (coordinates == "tf_half_pixel_for_nn") {
    // Half a pixel more than half_pixel, so its floor is what half_pixel rounds to.
    if (method != "nearest_neighbor" || rounding != "floor") {
      fail<InvalidOp>("tf_half_pixel_for_nn is supported only with nearest_neighbor and floor");
    }
    attributes["coordinate_transformation_mode"] = "half_pixel";
    attributes["nearest_mode"] = "round_prefer_ceil";
  }
  return attributes;
}

/// From plain data to the result in its layout. `sizes` are those of the spatial axes.
ValueId resized(Invocation& call, const Layouts& layouts, ValueId x, Ints sizes,
                const Interpolation& how, const std::vector<double>& box = {}) {
  Attributes attributes = resize_attributes(how);
  const bool crops = attributes.contains("extrapolation_value");
  const ValueId roi =
      crops ? call.constant(Tensor::from_doubles(DType::float32, {std::ssize(box)}, box))
            : ValueId::none;
  const std::optional<Ints> kept = to_numbers({call.shape(x)[0], call.shape(x)[1]});
  if (kept && !crops) {
    sizes.insert(sizes.begin(), kept->begin(), kept->end());
  } else {
    Ints axes(sizes.size());
    std::iota(axes.begin(), axes.end(), 2);
    attributes["axes"] = axes;
  }
  const ValueId y = node_with_layouts(call, layouts, {"Resize", attributes},
                                      {x, roi, ValueId::none, call.ints(sizes)});
  return pack(call, y, layouts.out);
}

/// These ops have no `out_layout`.
Layouts resize_layouts(Invocation& call, size_t rank) {
  const Layout layout(call.text("layout", plain_data_layout(rank)), plain_data_layout(rank));
  return {layout, layout};
}

Flat import_resize(Invocation& call, size_t rank) {
  const Layouts layouts = resize_layouts(call, rank);
  ValueId x = unpack(call, call.operand(0), layouts.data);
  x = call.cast(x, call.dtype_attribute("out_dtype", call.dtype(x)));
  const Interpolation how{call.text("method", "linear"),
                          call.text("coordinate_transformation_mode", "half_pixel"),
                          call.text("rounding_method", "round"),
                          call.real("cubic_alpha", -0.5),
                          call.integer("cubic_exclude", 0),
                          call.real("extrapolation_value", 0)};
  return resized(call, layouts, x, per_axis(call, "size", rank), how, call.reals("roi"));
}

/// A resize to the rounded products of the extents and the scales. `prefix` is that of "bilinear".
Flat import_upsampling(Invocation& call, std::string_view axes, std::string_view prefix,
                       const std::string& coordinates) {
  const Layouts layouts = resize_layouts(call, axes.size());
  const ValueId x = unpack(call, call.operand(0), layouts.data);
  Ints sizes;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto scale = static_cast<float>(call.real(fmt::format("scale_{}", axes[i])));
    const std::optional<int64_t> extent = call.shape(x)[2 + i].as_number();
    if (!extent) fail<Unsupported>("the spatial extents must be known");
    // TVM works this out in float32 as it infers the type, with halves to even.
    const double size = std::nearbyint(static_cast<float>(*extent) * scale);
    if (!(size >= 1 && size <= INT32_MAX)) fail<InvalidOp>("cannot scale {} by {}", *extent, scale);
    sizes.push_back(static_cast<int64_t>(size));
  }
  std::string method = call.text("method", "nearest_neighbor");
  if (method.starts_with(prefix)) method.erase(0, prefix.size());
  return resized(call, layouts, x, sizes, {method, coordinates});
}

}  // namespace

void add_resize_importers(Importers& table) {
  for (size_t rank = 1; rank <= 3; ++rank) {
    table[fmt::format("image.resize{}d", rank)] = [rank](Invocation& call) {
      return import_resize(call, rank);
    };
  }
  table["nn.upsampling"] = [](Invocation& call) {
    const bool aligns = call.integer("align_corners", 0) != 0;
    return import_upsampling(call, "hw", "bi", aligns ? "align_corners" : "asymmetric");
  };
  table["nn.upsampling3d"] = [](Invocation& call) {
    return import_upsampling(call, "dhw", "tri",
                             call.text("coordinate_transformation_mode", "half_pixel"));
  };
}

}  // namespace tenon::relay
