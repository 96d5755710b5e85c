#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/interpolation.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

/// With one tap for each element, those of all axes together never outnumber the image.
void add_tap(Taps& taps, Tap tap) {
  const auto same = std::ranges::find(taps, tap.index, &Tap::index);
  if (same == taps.end()) return taps.push_back(tap);
  same->weight += tap.weight;
}

class GridSampler {
 public:
  explicit GridSampler(const Inference& call)
      : mode_(choice<Mode>(call, "mode", {"nearest", "linear", "cubic"})),
        padding_(choice<Padding>(call, "padding_mode", {"zeros", "border", "reflection"})),
        align_corners_(flag_attribute(call, "align_corners")) {}

  /// For a coordinate that runs from -1 to 1 along an axis of `extent`.
  Taps taps(double coordinate, int64_t extent) const {
    const auto size = static_cast<double>(extent);
    double position =
        align_corners_ ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    if (!std::isfinite(position)) return {{0, NAN}};
    if (mode_ == Mode::nearest) position = std::nearbyint(position);
    const int radius = mode_ == Mode::cubic ? 2 : 1;
    Taps taps;
    for (int offset = 1 - radius; offset <= (mode_ == Mode::nearest ? 0 : radius); ++offset) {
      const double at = std::floor(position) + offset, index = padded(at, size);
      const double weight =
          mode_ == Mode::cubic ? cubic_weight(at - position, -0.75) : linear_weight(at - position);
      if (index >= 0 && index < size) add_tap(taps, {static_cast<int64_t>(index), weight});
    }
    return taps;
  }

 private:
  enum class Mode : uint8_t { nearest, linear, cubic };
  enum class Padding : uint8_t { zeros, border, reflection };

  double padded(double index, double size) const {
    if (padding_ == Padding::zeros) return index;
    if (padding_ == Padding::border || size == 1) return std::clamp(index, 0.0, size - 1);
    const double edge = align_corners_ ? 0 : -0.5, width = size - 1 - 2 * edge;
    return edge + std::abs(std::remainder(index - edge, 2 * width));
  }

  Mode mode_;
  Padding padding_;
  bool align_corners_;
};

void infer_grid_sample(Inference& call) {
  [[maybe_unused]] const GridSampler checked(call);
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, 3);
  if (!x) return;
  const int64_t axes = std::ssize(*x) - 2;
  call.require(product(subrange(*x, 2)) != 0, "it cannot sample an empty image");
  const Dims grid = match_shape(call, 1, joined(joined({x->front()}, Dims(axes)), {axes}));
  call.output().shape = joined({grid[0], (*x)[1]}, subrange(grid, 1, axes + 1));
}

void evaluate_grid_sample(Evaluation& call) {
  const GridSampler sampler(call);
  const Shape& shape = call.input(0).shape();
  const CountedVector<double> x = counted_doubles(call.input(0)),
                              grid = counted_doubles(call.input(1));
  CountedVector<double> y = output_doubles(call);
  const AxisView from(shape, 1), to(call.output_shape(), 1);
  const int64_t axes = std::ssize(shape) - 2;
  for (int64_t point = 0; point < to.lanes(); ++point) {
    Taps taps = {{0, 1}};
    for (int64_t axis = 0; axis < axes; ++axis) {  // a point names the innermost axis first
      const int64_t extent = shape[2 + axis];
      taps = crossed(taps, sampler.taps(grid[(point + 1) * axes - 1 - axis], extent), extent);
    }
    for (int64_t c = 0; c < to.extent; ++c) {
      y[to.start(point) + c * to.inner] =
          weighted_sum(taps, &x[(point / to.inner * from.extent + c) * from.inner]);
    }
  }
  set_doubles(call, y);
}

void infer_affine_grid(Inference& call) {
  flag_attribute(call, "align_corners");
  const std::optional<Dims> size = extent_values(call, 1);
  if (!size) return;
  const int64_t axes = std::ssize(*size) - 2;
  call.require(axes == 2 || axes == 3, "'size' must have 4 or 5 entries");
  const Dims theta = match_shape(call, 0, {size->front(), axes, axes + 1});
  call.output().shape = joined(joined({theta[0]}, subrange(*size, 2)), {axes});
}

void evaluate_affine_grid(Evaluation& call) {
  const bool align_corners = flag_attribute(call, "align_corners");
  const CountedVector<double> theta = counted_doubles(call.input(0));
  CountedVector<double> y = output_doubles(call);
  const Shape shape = call.output_shape();
  const int64_t axes = shape.back();
  Shape at(shape.size());
  for (double& element : y) {
    const double* row = &theta[(at.front() * axes + at.back()) * (axes + 1)];
    element = row[axes];
    for (int64_t i = 0; i < axes; ++i) {
      const auto index = static_cast<double>(at[axes - i]),
                 size = static_cast<double>(shape[axes - i]);
      element +=
          row[i] *
          ((align_corners ? 2 * index / std::max(size - 1, 1.0) : (2 * index + 1) / size) - 1);
    }
    advance_index(at, shape);
  }
  set_doubles(call, y);
}

bool pools_maximum(const Inference& call) { return choice<bool>(call, "mode", {"avg", "max"}); }
bool shifts_half_pixel(const Inference& call) {
  return choice<bool>(call, "coordinate_transformation_mode", {"output_half_pixel", "half_pixel"});
}

void infer_roi_align(Inference& call) {
  pools_maximum(call);
  shifts_half_pixel(call);
  if (call.integer("sampling_ratio") != 0) count_attribute(call, "sampling_ratio");
  const Dims x = shape_of_rank(call, 0, 4);
  call.require(x[2] * x[3] != 0, "it cannot sample an empty image");
  const Dim regions = match_shape(call, 2, {match_shape(call, 1, {Dim(), 4})[0]})[0];
  call.output().shape = {regions, x[1], count_attribute(call, "output_height"),
                         count_attribute(call, "output_width")};
}

/// Along one axis of a region, the taps of each sample of each bin.
std::vector<std::vector<Taps>> region_samples(const Evaluation& call, double low, double high,
                                              int64_t bins, int64_t extent) {
  constexpr double kMaxSamples = 1 << 14;
  const bool shifts = shifts_half_pixel(call);
  const double scale = call.real("spatial_scale"), start = low * scale - (shifts ? 0.5 : 0);
  const double length = (high - low) * scale, size = static_cast<double>(extent);
  const double bin = (shifts ? length : std::max(length, 1.0)) / static_cast<double>(bins);
  const auto stated = static_cast<double>(call.integer("sampling_ratio"));
  const double count = stated > 0 ? stated : std::ceil(bin);
  if (count * static_cast<double>(bins) > kMaxSamples) {
    fail<LimitExceeded>("a region needs more than {} samples along an axis", kMaxSamples);
  }
  std::vector<std::vector<Taps>> samples(bins);
  for (int64_t b = 0; b < bins; ++b) {
    for (int i = 0; i < count; ++i) {
      const double at = start + (static_cast<double>(b) + (i + 0.5) / count) * bin;
      samples[b].push_back(
          at >= -1 && at <= size ? linear_taps(std::clamp(at, 0.0, size - 1), extent) : Taps());
    }
  }
  return samples;
}

/// The maximum is over the weighted corners of the samples, as ONNX's own tests have it.
double pool_bin(const std::vector<Taps>& rows, const std::vector<Taps>& columns,
                const double* image, int64_t width, bool maximum) {
  if (rows.empty() || columns.empty()) return 0;
  double sum = 0, largest = -INFINITY;
  for (const Taps& row : rows) {
    for (const Taps& column : columns) {
      if (row.size() * column.size() < 4) largest = std::max(largest, 0.0);
      for (const Tap& tap : crossed(row, column, width)) {
        sum += tap.weight * image[tap.index];
        largest = std::max(largest, tap.weight * image[tap.index]);
      }
    }
  }
  return maximum ? largest : sum / static_cast<double>(rows.size() * columns.size());
}

void evaluate_roi_align(Evaluation& call) {
  const Shape &from = call.input(0).shape(), to = call.output_shape();
  const CountedVector<double> x = counted_doubles(call.input(0)),
                              corners = counted_doubles(call.input(1));
  const Indices images = counted_ints(call.input(2));
  const bool maximum = pools_maximum(call);
  CountedVector<double> y = output_doubles(call);
  double* next = y.data();
  for (int64_t region = 0; region < to[0]; ++region) {
    call.require(images[region] >= 0 && images[region] < from[0], "a batch index is out of range");
    const double* box = &corners[4 * region];
    const auto rows = region_samples(call, box[1], box[3], to[2], from[2]);
    const auto columns = region_samples(call, box[0], box[2], to[3], from[3]);
    // As if all regions were like this one.
    require_affordable(std::ssize(y), std::ssize(rows[0]) * std::ssize(columns[0]) * kScalarStep);
    for (int64_t c = 0; c < to[1]; ++c) {
      poll_interrupt();
      const double* image = &x[(images[region] * from[1] + c) * from[2] * from[3]];
      for (const std::vector<Taps>& row : rows) {
        for (const std::vector<Taps>& column : columns)
          *next++ = pool_bin(row, column, image, from[3], maximum);
      }
    }
  }
  set_doubles(call, y);
}

bool aligns_corners_of_one_pixel(Inference& call) {
  const Shape size = call.constant(1)->to_ints();
  return call.integer("align_corners") == 1 && std::count(size.begin() + 2, size.end(), 1) > 0;
}

bool interpolates_integers(Inference& call) {
  return is_integer(call.dtype(0)) &&
         choice<int>(call, "mode", {"nearest", "linear", "cubic"}) != 0;
}

void draw_grid_sample(OperandDraw& draw) {
  Shape grid = draw.data();
  grid.erase(grid.begin() + 1);
  grid.push_back(std::ssize(grid) - 1);
  draw.operand(1, grid);
  draw.word("mode", {"linear", "nearest", "cubic"});
  draw.word("padding_mode", {"zeros", "border", "reflection"});
}

void draw_affine_grid(OperandDraw& draw) {
  const Shape size = draw.numbers(1, draw.random.integers(4, 1, 3));
  draw.operand(0, {size.empty() ? 1 : size[0], 2, 3});
}

/// One box within the image, given by two corners.
void draw_roi_align(OperandDraw& draw) {
  const Shape image = draw.data();
  draw.reals(1,
             {0, 0, static_cast<double>(draw.random.integer(0, image[3])),
              static_cast<double>(draw.random.integer(0, image[2]))},
             Shape{1, 4});
  draw.numbers(2, {0});
  draw.offer("spatial_scale", 0.5F);
  draw.word("mode", {"avg", "max"});
  for (const char* name : {"output_height", "output_width"}) draw.offer(name, draw.random.extent());
}

void lift_roi_align(Conversion& c) {
  c.attributes["coordinate_transformation_mode"] = std::string("output_half_pixel");
}

void downgrade_roi_align(Conversion& c) {
  c.require(c.take_attribute<std::string>("coordinate_transformation_mode") == "output_half_pixel",
            "it does not shift by half a pixel");
}

void lift_grid_sample(Conversion& c) {
  const std::string mode = c.attribute<std::string>("mode", {});
  if (mode.starts_with("bi")) c.attributes["mode"] = mode.substr(2);
}

void downgrade_grid_sample(Conversion& c) {
  c.require_proof(c.type(0).rank() == 4, "it takes only images");
  const std::string mode = c.attribute<std::string>("mode", {});
  if (mode == "linear" || mode == "cubic") c.attributes["mode"] = "bi" + mode;
}

}  // namespace

void define_sampling(Registry& ops) {
  ops["GridSample"] = {infer_grid_sample, evaluate_grid_sample, Trait::jumps};
  ops["GridSample"].is_implementation_defined = interpolates_integers;
  ops["GridSample"].draw = {draw_grid_sample, {4, 4}};
  ops["AffineGrid"] = {infer_affine_grid, evaluate_affine_grid};
  ops["AffineGrid"].is_implementation_defined = aligns_corners_of_one_pixel;
  ops["AffineGrid"].draw = {draw_affine_grid};
  ops["RoiAlign"] = {infer_roi_align, evaluate_roi_align, Trait::jumps};
  ops["RoiAlign"].draw = {draw_roi_align, {4, 4}};

  ops["GridSample"].versions = {{20, lift_grid_sample, downgrade_grid_sample}};
  ops["RoiAlign"].versions = {{16, lift_roi_align, downgrade_roi_align}};
}

}  // namespace tenon
