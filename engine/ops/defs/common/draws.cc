#include "engine/ops/defs/common/draws.h"

#include <algorithm>

namespace tenon {

int64_t drawn_extent(const Shape& shape, int64_t axis) {
  const int64_t from_front = axis < 0 ? axis + std::ssize(shape) : axis;
  return from_front >= 0 && from_front < std::ssize(shape) ? shape[from_front] : 1;
}

Shape draw_axes(OperandDraw& draw, size_t i, int64_t rank) {
  if (draw.has(i))
    return draw.numbers(i,
                        draw.random.axes(rank, draw.random.integer(1, std::max<int64_t>(rank, 1))));
  return first_integers(rank);
}

void draw_scalars(OperandDraw& draw) {
  draw.data();
  for (size_t i = 1; i < draw.input_count(); ++i) draw.operand(i, {});
}

Shape draw_window(OperandDraw& draw, const Shape& image, std::optional<Shape> weights, bool pools) {
  BiasedRandom& random = draw.random;
  const size_t rank = image.size() - 2;
  const auto sized = [](Shape list, size_t count, int64_t filler) {
    list.resize(count, filler);
    return list;
  };
  if (random.chance(0.6)) draw.omit("auto_pad");
  if (draw.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}) != "NOTSET")
    draw.omit("pads");
  Shape pads = random.integers(2 * rank, 0, pools ? 1 : 2);
  if (random.chance(0.5)) std::copy_n(pads.begin(), rank, pads.end() - static_cast<int64_t>(rank));
  pads = sized(draw.offer("pads", pads), 2 * rank, 0);
  draw.offer("strides", random.integers(rank, 1, random.integer(1, 3)));
  const Shape dilations = sized(draw.offer("dilations", random.integers(rank, 1, 2)), rank, 1);
  Shape kernel = random.integers(rank, 1, 3);
  for (size_t i = 0; i < rank; ++i) {
    const int64_t room = image[i + 2] + pads[i] + pads[i + rank];
    kernel[i] =
        std::clamp<int64_t>((room - 1) / std::max<int64_t>(dilations[i], 1) + 1, 1, kernel[i]);
    if (pools) kernel[i] = std::max({kernel[i], pads[i] + 1, pads[i + rank] + 1});
  }
  if (weights && weights->size() == image.size())
    kernel.assign(weights->begin() + 2, weights->end());
  return pools ? draw.set("kernel_shape", kernel) : draw.offer("kernel_shape", kernel, kernel);
}

void draw_convolution(OperandDraw& draw, size_t weights_at, size_t bias_at, bool transposed) {
  BiasedRandom& random = draw.random;
  const std::optional<Shape> given = draw.known(weights_at);
  if (given && given->size() > 2) {
    Shape image = *given;
    image[0] = random.integer(1, 2);
    image[1] = transposed ? (*given)[0] : (*given)[1] * random.divisor((*given)[0]);
    for (size_t i = 2; i < image.size(); ++i) image[i] += random.integer(0, 2);
    draw.operand(0, image);
  }
  const Shape image = draw.data();
  const int64_t channels = image[1];
  const bool implied = given && given->size() > 2 && !transposed && (*given)[1] > 0;
  int64_t groups = implied              ? channels / (*given)[1]
                   : random.chance(0.5) ? 1
                                        : random.divisor(channels);
  groups = groups == 1 ? draw.offer("group", groups, groups) : draw.set("group", groups);
  groups = std::max<int64_t>(groups, 1);
  const int64_t each =
      random.chance(0.35) ? channels / groups : random.integer(1, groups > 1 ? 2 : 4);
  Shape weights = transposed ? Shape{channels, each} : Shape{each * groups, channels / groups};
  for (const int64_t extent : draw_window(draw, image, given, false))
    weights.push_back(std::max<int64_t>(extent, 1));
  weights = draw.operand(weights_at, weights);
  if (weights.size() > 1) draw.operand(bias_at, {transposed ? weights[1] * groups : weights[0]});
  if (transposed && draw.is_given("strides") && random.chance(0.5))
    draw.offer("output_padding", random.integers(image.size() - 2, 0, 1));
}

void draw_matmul(OperandDraw& draw, size_t right_at) {
  BiasedRandom& random = draw.random;
  const auto batch_of = [](const Shape& shape) {
    return Shape(shape.begin(), shape.end() - std::min<int64_t>(2, std::ssize(shape)));
  };
  const auto matrices = [&](const Shape& other, int64_t rows, int64_t columns) {
    Shape shape = random.chance(0.5) ? Shape() : random.partner(batch_of(other));
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  if (const std::optional<Shape> right = draw.known(right_at); right && !right->empty()) {
    const int64_t inner = right->size() == 1 ? right->back() : right->end()[-2];
    draw.operand(0, random.chance(0.12) ? Shape{inner} : matrices(*right, random.extent(), inner));
  }
  const Shape left = draw.data();
  const int64_t inner = left.back(), columns = random.chance(0.3) ? inner : random.extent();
  draw.operand(right_at, random.chance(0.12) ? Shape{inner} : matrices(left, inner, columns));
}

}  // namespace tenon
