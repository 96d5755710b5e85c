#pragma once

#include "engine/ops/cost.h"
#include "engine/ops/registry.h"
#include "kernels/window.h"

// The geometry that convolutions, pooling and their kin share.
namespace tenon {

/// Each member has one entry for each spatial axis, but `pads`: all beginnings, then all ends.
struct WindowGeometry {
  Dims kernel;
  Shape strides;
  Shape dilations;
  /// The effective ones, also under `auto_pad`.
  Dims pads;
  Dims output;
};

/// Reads and checks the node's attributes for a window that slides over the extents `input`.
/// `kernel` is what the operands tell of its size.
WindowGeometry sliding_geometry(const Inference& call, const Dims& input, Dims kernel);
/// The same for an op that spreads each input element over a window, as ConvTranspose does.
WindowGeometry spreading_geometry(const Inference& call, const Dims& input, Dims kernel);

/// Nothing if even the number of spatial axes is unknown.
using GeometryReader = std::optional<WindowGeometry> (*)(const Inference&);

std::optional<Attribute> window_default(const Call& call, std::string_view name,
                                        GeometryReader read);
/// As an op's `computed_default`.
template <GeometryReader kRead>
std::optional<Attribute> window_defaults(const Call& call, std::string_view name) {
  return window_default(call, name, kRead);
}

/// The geometry of an evaluation, where all is known.
struct FixedWindow {
  explicit FixedWindow(const WindowGeometry& geometry);
  operator kernels::Window() const;

  Shape kernel, strides, dilations, pads, output;
};

/// For a convolution of input 0 with the weights in input `weights`.
std::optional<WindowGeometry> conv_geometry(const Inference& call, size_t weights);
template <size_t kWeights = 1>
std::optional<WindowGeometry> conv_geometry_of(const Inference& call) {
  return conv_geometry(call, kWeights);
}
/// The shapes of a convolution's input and weights, if the rank of either is known.
std::optional<std::pair<Dims, Dims>> conv_operands(const Inference& call, size_t weights);
/// Checks a convolution's operands and sets its shape. The bias may be omitted. The geometry
/// is left in `workings`.
void infer_convolution(Inference& call, size_t weights, size_t bias);

/// How many weights each of a convolution's filters has.
Dim filter_size(const Type& weights);
/// As an op's `multiply_adds`: each element of the result meets one filter.
template <size_t kWeights = 1>
Dim conv_multiply_adds(Inference& call) {
  return elements_of(call.output()) * filter_size(call.type(kWeights));
}

}  // namespace tenon
