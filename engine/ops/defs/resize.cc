#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/interpolation.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/resizing.h"
#include "engine/ops/defs/common/versions.h"
#include "kernels/parallel.h"

namespace tenon {
namespace {

Tensor resize_nearest(const Tensor& x, const ResizedAxis& axis,
                      const CountedVector<double>& positions, ResizeOptions::Rounding rounding) {
  Indices indices;
  indices.reserve(positions.size());
  for (const double position : positions) indices.push_back(axis.nearest(position, rounding));
  return take(x, axis.axis, indices);
}

/// For each position, the same number of taps.
Taps resize_taps(const ResizedAxis& axis, const CountedVector<double>& positions,
                 const ResizeOptions& options) {
  const bool cubic = options.mode == ResizeOptions::Mode::cubic;
  const double sharpness =
      options.antialias ? std::min(axis.width / static_cast<double>(axis.from), 1.0) : 1;
  const auto radius = static_cast<int64_t>(std::ceil((cubic ? 2 : 1) / sharpness));
  Taps taps;
  taps.reserve(positions.size() * 2 * radius);
  for (const double position : positions) {
    const auto left = static_cast<int64_t>(std::floor(position));
    double total = 0;
    for (int64_t index = left - radius + 1; index <= left + radius; ++index) {
      const double distance = (static_cast<double>(index) - position) * sharpness;
      const int64_t inside = std::clamp<int64_t>(index, 0, axis.from - 1);
      const double weight = options.exclude_outside && inside != index ? 0
                            : cubic ? cubic_weight(distance, options.cubic_a)
                                    : linear_weight(distance);
      taps.push_back({inside, weight});
      total += weight;
    }
    for (Tap& tap : std::span(taps).last(2 * radius)) tap.weight /= total;
  }
  return taps;
}

template <class T>
Tensor resize_weighted(const Tensor& x, const ResizedAxis& axis, std::span<const Tap> taps) {
  constexpr int64_t kElementsPerTask = 1 << 15;
  const AxisView view(x.shape(), axis.axis);
  Shape shape = x.shape();
  shape[axis.axis] = axis.to;
  Tensor y = Tensor::zeros(x.dtype(), std::move(shape));
  const size_t count = taps.size() / axis.to;
  const int64_t inner = view.inner, grain = kElementsPerTask / (axis.to * inner) + 1;
  kernels::parallel_for(view.outer, grain, [&](int64_t begin, int64_t end) {
    const T* source = x.data<T>().data() + begin * axis.from * inner;
    T* target = y.writable<T>().data() + begin * axis.to * inner;
    for (int64_t outer = begin; outer < end; ++outer, source += axis.from * inner) {
      for (int64_t i = 0; i < axis.to; ++i, target += inner) {
        for (const Tap& tap : taps.subspan(i * count, count)) {
          const auto weight = static_cast<T>(tap.weight);
          for (int64_t j = 0; j < inner; ++j) target[j] += weight * source[tap.index * inner + j];
        }
      }
    }
  });
  return y;
}

/// Moves positions that lie outside the input into it, and says which those were.
Tensor take_outsiders(CountedVector<double>& positions, const ResizedAxis& axis, int64_t rank) {
  const Tensor outside = Tensor::uninitialized(DType::boolean, {axis.to});
  for (int64_t i = 0; i < axis.to; ++i) {
    const bool inside = positions[i] >= 0 && positions[i] <= static_cast<double>(axis.from - 1);
    outside.writable<bool>()[i] = !inside;
    if (!inside) positions[i] = 0;
  }
  return along_axis(outside, axis.axis, rank);
}

void evaluate_resize(Evaluation& call) {
  const ResizeOptions options(call);
  const bool nearest = options.mode == ResizeOptions::Mode::nearest;
  Tensor y = nearest ? call.input(0) : at_least_float32(call.input(0));
  if (!nearest && !is_float(y.dtype())) {
    fail<Unsupported>("the interpreter lacks Resize that interpolates {}", name_of(y.dtype()));
  }
  call.allocate();  // refuses a result that is too large before any work is done
  std::vector<Tensor> outsiders;
  for (const ResizedAxis& axis : resized_axes(call, options)) {
    CountedVector<double> positions = axis.positions(options.coordinates);
    if (options.coordinates == ResizeOptions::Coordinates::crop) {
      outsiders.push_back(take_outsiders(positions, axis, y.rank()));
    }
    const auto weighted =
        y.dtype() == DType::float32 ? resize_weighted<float> : resize_weighted<double>;
    y = nearest ? resize_nearest(y, axis, positions, options.rounding)
                : weighted(y, axis, resize_taps(axis, positions, options));
  }
  for (const Tensor& outside : outsiders) {
    y = call.apply("Where",
                   {outside, Tensor::scalar(y.dtype(), call.real("extrapolation_value")), y});
  }
  set_converted(call, y);
}

/// Whether float32 could put some position on the other side of a tie between two elements.
bool rounds_near_tie(const ResizedAxis& axis, const ResizeOptions& options) {
  const double scale = axis.width / static_cast<double>(axis.from);
  if (axis.width == static_cast<double>(axis.to) && scale == static_cast<float>(scale))
    return false;
  return std::ranges::any_of(axis.positions(options.coordinates), [&](double position) {
    const double error = 1e-6 * (std::abs(position) + 1);
    return axis.nearest(position - error, options.rounding) !=
           axis.nearest(position + error, options.rounding);
  });
}

/// Where a scale gives no whole extent, some go on from the fraction and others from the extent.
bool resizes_ambiguously(Inference& call) {
  using Coordinates = ResizeOptions::Coordinates;
  const ResizeOptions options(call);
  if (options.coordinates == Coordinates::crop || !call.output().static_shape()) return true;
  // onnxruntime leaves an axis that is counted from the back out of the aspect ratio.
  if (options.aspect != ResizeOptions::Aspect::stretch && call.has_attribute("axes") &&
      std::ranges::any_of(call.integers("axes"), [](int64_t axis) { return axis < 0; }))
    return true;
  if (element_count(*call.output().static_shape()) == 0) return false;
  return std::ranges::any_of(resized_axes(call, options), [&](const ResizedAxis& axis) {
    const bool reads_extent = options.coordinates == Coordinates::align_corners ||
                              options.aspect != ResizeOptions::Aspect::stretch ||
                              axis.to == axis.from;
    return (reads_extent && axis.width != static_cast<double>(axis.to)) ||
           (options.mode == ResizeOptions::Mode::nearest && rounds_near_tie(axis, options));
  });
}

void draw_resize(OperandDraw& draw) {
  BiasedRandom& random = draw.random;
  const Shape shape = draw.data();
  const int64_t rank = std::ssize(shape);
  Shape every = first_integers(rank), sizes;
  std::vector<double> scales;
  const bool keeps_size = random.chance(0.15);
  for (const int64_t axis : draw.offer("axes", random.axes(rank, random.integer(1, rank)), every)) {
    const bool keeps = keeps_size || (axis + rank) % rank < rank - 2;
    scales.push_back(keeps ? 1 : random.one_of({1.0, 2.0, 2.0, 3.0, 0.5, 1.5, 1.2}));
    sizes.push_back(
        std::max<int64_t>(static_cast<int64_t>(scales.back() * drawn_extent(shape, axis)), 1));
  }
  const std::string mode = draw.word("mode", {"nearest", "linear", "linear", "cubic"});
  if (mode == "nearest") draw.omit("antialias");
  if (mode != "cubic") draw.omit("exclude_outside");
  draw.word("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const bool crops =
      draw.word("coordinate_transformation_mode",
                {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                 "asymmetric", draw.has(1) ? "tf_crop_and_resize" : "asymmetric"}) ==
      "tf_crop_and_resize";
  std::vector<double> region(crops ? 2 * scales.size() : 0, 1);
  std::fill_n(region.begin(), region.size() / 2, random.one_of({0.0, 0.25, -0.5}));
  draw.reals(1, region);
  draw.reals(2, draw.has(3) ? std::vector<double>() : scales);
  draw.numbers(3, sizes);
  if (draw.has(3)) draw.word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
}

constexpr const char* kCoordinateMode = "coordinate_transformation_mode";

void lift_upsample_scales(Conversion& c) {
  const auto scales = c.take_attribute<std::vector<float>>("scales").value_or(std::vector<float>());
  c.set_input(1, Tensor::from_doubles(DType::float32, {std::ssize(scales)},
                                      std::vector<double>(scales.begin(), scales.end())));
}

void downgrade_upsample_scales(Conversion& c) {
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

void downgrade_resize_modes(Conversion& c) {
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

/// Later opsets refuse scales beside sizes, unless they can see that those are empty.
void lift_resize_omissions(Conversion& c) {
  if (c.has_input(2) && c.has_input(3) && !c.constant(2) && c.type(2).static_shape() == Shape{0})
    c.inputs[2] = Form::Input();
}

void downgrade_resize_omissions(Conversion& c) {
  for (const size_t input : {1, 2}) {
    if (!c.has_input(input)) c.set_input(input, Tensor::zeros(DType::float32, {0}));
  }
}

}  // namespace

void define_resize(Registry& ops) {
  ops["Resize"] = {infer_resize, evaluate_resize, Trait::none, all_axes_by_default};
  ops["Resize"].is_implementation_defined = resizes_ambiguously;
  ops["Resize"].draw = {draw_resize, {1, 4}};

  ops["Resize"].versions = {{9, lift_upsample_scales, downgrade_upsample_scales},
                            renamed(10, "Upsample", "Resize"),
                            {11, lift_resize_modes, downgrade_resize_modes},
                            {13, lift_tensorflow_sampling, restore_tensorflow_sampling},
                            {13, lift_resize_omissions, downgrade_resize_omissions},
                            compatible(18),
                            new_choice(19, kCoordinateMode, "half_pixel_symmetric")};
  // It rounded up along axes that shrink, and down along those that grow.
  ops["Resize"].older = {11, R"(
    def resized(x, scales, rounding) {
      return Resize<mode = @mode, coordinate_transformation_mode = "asymmetric",
                    nearest_mode = rounding>(x, none, scales)
    }
    Y = resized(resized(X, Min(scales, 1), "ceil"), Max(scales, 1), "floor"))"};
}

}  // namespace tenon
