#pragma once

#include "engine/graph/footprint.h"
#include "engine/ops/call.h"

// The geometry of Resize: how large its result is, and where in the input each element lies.
namespace tenon {

struct ResizeOptions {
  enum class Mode : uint8_t { nearest, linear, cubic };
  enum class Coordinates : uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    crop
  };
  enum class Rounding : uint8_t { half_down, half_up, floor, ceil };
  enum class Aspect : uint8_t { stretch, not_larger, not_smaller };

  explicit ResizeOptions(const Inference& call);

  Mode mode;
  Coordinates coordinates;
  Rounding rounding;
  Aspect aspect;
  bool antialias, exclude_outside;
  double cubic_a;
};

void infer_resize(Inference& call);

struct ResizedAxis {
  /// Where in the input each element of the result lies.
  CountedVector<double> positions(ResizeOptions::Coordinates mode) const;
  /// The element of the input that stands for a position.
  int64_t nearest(double position, ResizeOptions::Rounding rounding) const;

  int64_t axis, from, to;
  /// `to` before rounding.
  double width;
  double roi_start = 0, roi_end = 1;
};

/// Those that change, in a call on constants whose result has a known shape.
std::vector<ResizedAxis> resized_axes(Inference& call, const ResizeOptions& options);

}  // namespace tenon
