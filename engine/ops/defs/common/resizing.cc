#include "engine/ops/defs/common/resizing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/defs/common/operands.h"

namespace tenon {
namespace {

constexpr size_t kRoi = 1, kScales = 2, kSizes = 3;

/// Exporters also omit an input by giving an empty tensor.
bool is_given(const Call& call, size_t i) { return call.has_input(i) && call.shape(i) != Dims{0}; }

/// Runtimes multiply in float32, where 10 * 0.7 is 7.
Dim scaled_extent(const Inference& call, const Dim& extent, double scale) {
  constexpr int64_t kDenominator = 64;
  call.require(scale > 0 && scale <= Dim::kMaxSymbol, "a scale cannot be {}", scale);
  const double numerator = scale * kDenominator;
  if (numerator == std::floor(numerator)) {
    const auto times = static_cast<int64_t>(numerator), common = std::gcd(times, kDenominator);
    return floor_div(extent * (times / common), kDenominator / common);
  }
  if (!extent.is_number()) return Dim::unknown();
  const float scaled = static_cast<float>(extent.number()) * static_cast<float>(scale);
  return scaled < 0x1p62f ? Dim(static_cast<int64_t>(scaled)) : Dim::unknown();
}

/// The one scale of all `axes` that a policy other than "stretch" asks for.
double aspect_scale(const Shape& x, const Shape& axes, const Shape& sizes, bool smallest) {
  double scale = smallest ? INFINITY : 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (x[axes[i]] == 0) fail<InvalidOp>("an empty axis has no aspect ratio");
    const double own = static_cast<double>(sizes[i]) / static_cast<double>(x[axes[i]]);
    scale = smallest ? std::min(scale, own) : std::max(scale, own);
  }
  return scale;
}

/// The new extent of each of `axes`.
Dims resized_extents(const Inference& call, const ResizeOptions& options, const Shape& axes) {
  const Dims& x = *call.shape(0);
  Dims extents(axes.size());
  if (!is_given(call, kSizes)) {
    match_shape(call, kScales, {std::ssize(axes)});
    for (size_t i = 0; call.constant(kScales) && i < axes.size(); ++i) {
      extents[i] = scaled_extent(call, x[axes[i]], call.constant(kScales)->at(i));
    }
    return extents;
  }
  match_shape(call, kSizes, {std::ssize(axes)});
  Dims sizes = extent_values(call, kSizes).value_or(extents);
  if (options.aspect == ResizeOptions::Aspect::stretch) return sizes;
  const std::optional<Shape> from = to_numbers(x), to = to_numbers(sizes);
  if (!from || !to) return extents;
  const double scale =
      aspect_scale(*from, axes, *to, options.aspect == ResizeOptions::Aspect::not_larger);
  for (size_t i = 0; i < axes.size(); ++i) {
    const double extent = scale * static_cast<double>((*from)[axes[i]]) + 0.5;
    if (extent < 0x1p62) extents[i] = static_cast<int64_t>(extent);
  }
  return extents;
}

}  // namespace

ResizeOptions::ResizeOptions(const Inference& call)
    : mode(choice<Mode>(call, "mode", {"nearest", "linear", "cubic"})),
      coordinates(choice<Coordinates>(call, "coordinate_transformation_mode",
                                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                       "align_corners", "asymmetric", "tf_crop_and_resize"})),
      rounding(choice<Rounding>(call, "nearest_mode",
                                {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      aspect(choice<Aspect>(call, "keep_aspect_ratio_policy",
                            {"stretch", "not_larger", "not_smaller"})),
      antialias(flag_attribute(call, "antialias")),
      exclude_outside(flag_attribute(call, "exclude_outside")),
      cubic_a(call.real("cubic_coeff_a")) {}

void infer_resize(Inference& call) {
  const ResizeOptions options(call);
  const auto surely_given = [&](size_t i) {
    return is_given(call, i) && differ(shape_of_rank(call, i, 1)[0], 0);
  };
  call.require((is_given(call, kScales) || is_given(call, kSizes)) &&
                   !(surely_given(kScales) && surely_given(kSizes)),
               "it needs either 'scales' or 'sizes'");
  if (!call.shape(0)) return;
  Dims& shape = call.output().shape.emplace(*call.shape(0));
  const Shape axes = normalize_axes(call.integers("axes"), std::ssize(shape));
  if (options.coordinates == ResizeOptions::Coordinates::crop) {
    call.require(call.has_input(kRoi), "tf_crop_and_resize needs 'roi'");
    match_shape(call, kRoi, {2 * std::ssize(axes)});
    if (!is_given(call, kSizes)) {
      fail<Unsupported>("runtimes disagree on tf_crop_and_resize with 'scales'");
    }
  }
  const Dims extents = resized_extents(call, options, axes);
  for (size_t i = 0; i < axes.size(); ++i) {
    call.require(shape[axes[i]] != 0 || !differ(extents[i], 0), "it cannot enlarge an empty axis");
    shape[axes[i]] = extents[i];
  }
}

CountedVector<double> ResizedAxis::positions(ResizeOptions::Coordinates mode) const {
  using Coordinates = ResizeOptions::Coordinates;
  const auto before = static_cast<double>(from), after = static_cast<double>(to);
  const auto position = [&](double i) {
    const double centered = (i + 0.5) * before / width - 0.5;
    const double spread = width > 1 ? i * (before - 1) / (width - 1) : 0;
    switch (mode) {
      case Coordinates::half_pixel: return centered;
      case Coordinates::half_pixel_symmetric: return centered + before / 2 * (1 - after / width);
      case Coordinates::pytorch_half_pixel: return after > 1 ? centered : 0;
      case Coordinates::align_corners: return after > 1 ? i * (before - 1) / (after - 1) : 0;
      case Coordinates::asymmetric: return i * before / width;
      case Coordinates::crop: break;
    }
    return roi_start * (before - 1) +
           (roi_end - roi_start) * (after > 1 ? spread : (before - 1) / 2);
  };
  CountedVector<double> all(to);
  for (size_t i = 0; i < all.size(); ++i) all[i] = position(static_cast<double>(i));
  return all;
}

int64_t ResizedAxis::nearest(double position, ResizeOptions::Rounding rounding) const {
  using Rounding = ResizeOptions::Rounding;
  const double index = rounding == Rounding::half_down ? std::ceil(position - 0.5)
                       : rounding == Rounding::half_up ? std::floor(position + 0.5)
                       : rounding == Rounding::floor   ? std::floor(position)
                                                       : std::ceil(position);
  return std::clamp<int64_t>(static_cast<int64_t>(index), 0, from - 1);
}

std::vector<ResizedAxis> resized_axes(Inference& call, const ResizeOptions& options) {
  const Shape &x = call.constant(0)->shape(), y = *call.output().static_shape();
  const Shape axes = normalize_axes(call.integers("axes"), std::ssize(x));
  std::vector<ResizedAxis> resized;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    ResizedAxis axis = {axes[i], x[axes[i]], y[axes[i]], static_cast<double>(y[axes[i]])};
    if (!is_given(call, kSizes)) {
      axis.width = static_cast<double>(axis.from) * call.constant(kScales)->at(i);
    } else if (options.aspect != ResizeOptions::Aspect::stretch) {
      axis.width = static_cast<double>(axis.from) *
                   aspect_scale(x, axes, call.constant(kSizes)->to_ints(),
                                options.aspect == ResizeOptions::Aspect::not_larger);
    }
    if (options.coordinates == ResizeOptions::Coordinates::crop) {
      axis.roi_start = call.constant(kRoi)->at(i);
      axis.roi_end = call.constant(kRoi)->at(i + std::ssize(axes));
    }
    const bool idle =
        axis.width == static_cast<double>(axis.from) && axis.roi_start == 0 && axis.roi_end == 1;
    if (!idle) resized.push_back(axis);
  }
  // Inner axes cost most per element, so they go first, while an enlarged tensor is still small.
  std::ranges::sort(resized, std::greater(), &ResizedAxis::axis);
  return resized;
}

}  // namespace tenon
