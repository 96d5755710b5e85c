#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/interpolation.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/window.h"
#include "engine/ops/operand_draw.h"

// Ops that visit each tap of each position of a sliding window by itself.
namespace tenon {
namespace {

/// Calls `visit(tap, place, position)` with the flat indices of a tap and of the window's place,
/// and the coordinates in the unpadded image where that tap then lies.
void for_each_tap(const FixedWindow& window,
                  const std::function<void(int64_t, int64_t, const Shape&)>& visit) {
  const size_t axes = window.kernel.size();
  const int64_t taps = element_count(window.kernel), places = element_count(window.output);
  Shape within(axes), at(axes), position(axes);
  for (int64_t tap = 0; tap < taps; ++tap, advance_index(within, window.kernel)) {
    for (int64_t place = 0; place < places; ++place, advance_index(at, window.output)) {
      for (size_t i = 0; i < axes; ++i) {
        position[i] = at[i] * window.strides[i] - window.pads[i] + within[i] * window.dilations[i];
      }
      visit(tap, place, position);
    }
  }
}

std::optional<WindowGeometry> col2im_geometry(const Inference& call) {
  const std::optional<Dims> image = extent_values(call, 1);
  if (!image) return std::nullopt;
  call.require(!image->empty(), "'image_shape' is empty");
  match_shape(call, 2, {std::ssize(*image)});
  return sliding_geometry(call, *image, call.values(2).value_or(Dims(image->size())));
}

void infer_col2im(Inference& call) {
  const std::optional<WindowGeometry> window = col2im_geometry(call);
  if (!window) return;
  for (const Dims& counts : {window->kernel, window->output}) {
    if (const std::optional<Shape> numbers = to_numbers(counts)) element_count(*numbers);
  }
  const Dims x = match_shape(call, 0, {Dim(), Dim(), product(window->output)});
  call.output().shape =
      joined({x[0], exact_quotient(x[1], product(window->kernel))}, *call.values(1));
}

void evaluate_col2im(Evaluation& call) {
  const Tensor& x = call.input(0);
  const FixedWindow window(*col2im_geometry(call));
  const Shape image = call.input(1).to_ints();
  const int64_t places = x.shape()[2], pixels = element_count(image);
  const int64_t planes = element_count(call.output_shape()) / pixels;
  // What falls into the padding goes to one spare pixel.
  Indices targets(x.size() / planes, pixels);
  for_each_tap(window, [&](int64_t tap, int64_t place, const Shape& position) {
    int64_t pixel = 0;
    for (size_t i = 0; i < image.size(); ++i) {
      if (position[i] < 0 || position[i] >= image[i]) return;
      pixel = pixel * image[i] + position[i];
    }
    targets[tap * places + place] = pixel;
  });
  const Tensor columns =
      transposed(at_least_float32(x).reshaped({planes, std::ssize(targets)}), {1, 0});
  const Tensor sums = call.apply("ScatterND",
                                 {Tensor::zeros(columns.dtype(), {pixels + 1, planes}),
                                  along_axis(as_vector(targets), 0, 2), columns},
                                 {{"reduction", "add"}});
  set_converted(call, transposed(narrow(sums, 0, 0, pixels), {1, 0}));
}

constexpr size_t kOffsets = 2, kDeformBias = 3, kModulation = 4;

void infer_deform_conv(Inference& call) {
  const int64_t offset_groups = count_attribute(call, "offset_group");
  infer_convolution(call, 1, kDeformBias);
  if (!call.output().shape) return;
  const auto [x, w] = *conv_operands(call, 1);
  exact_quotient(x[1], offset_groups);
  Dims shape = *call.output().shape;
  shape[1] = product(subrange(w, 2)) * offset_groups;
  match_shape(call, kModulation, shape);
  shape[1] = shape[1] * (std::ssize(x) - 2);
  match_shape(call, kOffsets, shape);
}

/// Samples the input under each tap, so that a convolution with a kernel of 1 does the rest.
void evaluate_deform_conv(Evaluation& call) {
  const FixedWindow window(*conv_geometry(call, 1));
  const Tensor w = call.input(1).cast(DType::float64);
  const Shape& shape = call.input(0).shape();
  const CountedVector<double> x = counted_doubles(call.input(0)),
                              offsets = counted_doubles(call.input(kOffsets));
  const CountedVector<double> modulation = call.has_input(kModulation)
                                               ? counted_doubles(call.input(kModulation))
                                               : CountedVector<double>();
  const int64_t axes = std::ssize(shape) - 2, pixels = AxisView(shape, 1).inner;
  const int64_t taps = element_count(window.kernel), places = element_count(window.output);
  const int64_t groups = call.integer("offset_group"), per_group = shape[1] / groups;
  const Tensor patches = Tensor::uninitialized(DType::float64, {shape[0], shape[1] * taps, places});
  for_each_tap(window, [&](int64_t tap, int64_t place, const Shape& position) {
    for (int64_t group = 0; group < shape[0] * groups; ++group) {
      const int64_t row = group * taps + tap;
      Taps sample = {{0, modulation.empty() ? 1 : modulation[row * places + place]}};
      for (int64_t i = 0; i < axes; ++i) {
        const double at =
            static_cast<double>(position[i]) + offsets[(row * axes + i) * places + place];
        sample = crossed(sample, linear_taps(at, shape[2 + i]), shape[2 + i]);
      }
      for (int64_t plane = group * per_group; plane < (group + 1) * per_group; ++plane) {
        patches.writable<double>()[(plane * taps + tap) * places + place] =
            weighted_sum(sample, x.data() + plane * pixels);
      }
    }
  });
  const Tensor bias =
      call.has_input(kDeformBias) ? call.input(kDeformBias).cast(DType::float64) : Tensor();
  set_converted(
      call, call.apply("Conv", {patches, w.reshaped({w.shape()[0], w.shape()[1] * taps, 1}), bias},
                       {{"group", call.integer("group")}}));
}

void draw_col2im(OperandDraw& draw) {
  const Shape block = draw.random.integers(2, 1, 2), places = draw.random.integers(2, 1, 3);
  draw.operand(0, {1, draw.random.extent() * block[0] * block[1], places[0] * places[1]});
  draw.numbers(1, {places[0] + block[0] - 1, places[1] + block[1] - 1});
  draw.numbers(2, block);
}

void draw_deform_conv(OperandDraw& draw) {
  const Shape image = draw.data();
  for (const char* name : {"group", "offset_group"}) draw.omit(name);
  const Shape weights = draw.operand(1, {draw.random.extent(), image[1], 1, 1});
  draw.operand(2, {image[0], 2, image[2], image[3]});
  draw.operand(3, {weights.empty() ? 1 : weights[0]});
  draw.operand(4, {image[0], 1, image[2], image[3]});
}

}  // namespace

void define_patches(Registry& ops) {
  ops["Col2Im"] = {infer_col2im, evaluate_col2im, Trait::none, window_defaults<col2im_geometry>};
  ops["Col2Im"].draw = {draw_col2im, {3, 3}};
  ops["DeformConv"] = {infer_deform_conv, evaluate_deform_conv, Trait::none,
                       window_defaults<conv_geometry_of<1>>};
  ops["DeformConv"].multiply_adds = conv_multiply_adds<>;
  ops["DeformConv"].draw = {draw_deform_conv, {4, 4}};
}

}  // namespace tenon
