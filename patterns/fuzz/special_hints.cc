#include <algorithm>
#include <utility>

#include "patterns/fuzz/hints.h"

namespace tenon::fuzzer {
namespace {

void hint_split_to_sequence(Site& site) {
  const Shape shape = site.data();
  const int64_t extent = shape[site.axis(shape.size())];
  const int64_t first = site.random.integer(1, std::max<int64_t>(extent, 1));
  if (site.random.chance(0.5)) {
    site.numbers(1, {first}, Shape());
  } else {
    site.numbers(1, {first, extent - first});
  }
}

/// Boxes within the image, each given by two corners, after the number of its image if `numbered`.
void hint_regions(Site& site, bool numbered) {
  const Shape image = site.data();
  std::vector<double> box = {0, 0, static_cast<double>(site.random.integer(0, image[3])),
                             static_cast<double>(site.random.integer(0, image[2]))};
  if (numbered) box.insert(box.begin(), 0);
  site.reals(1, box, Shape{1, std::ssize(box)});
  site.numbers(2, {0});
  site.set("pooled_shape", site.random.integers(2, 1, 2));
  site.offer("spatial_scale", 0.5F);
  site.word("mode", {"avg", "max"});
  for (const char* name : {"output_height", "output_width"}) site.offer(name, site.random.extent());
}

void hint_unpool(Site& site) {
  const Shape image = site.data();
  site.set("kernel_shape", site.random.integers(image.size() - 2, 1, 2));
  site.numbers(1, site.random.permutation(element_count(image)), image);
}

void hint_col2im(Site& site) {
  const Shape block = site.random.integers(2, 1, 2), places = site.random.integers(2, 1, 3);
  site.operand(0, {1, site.random.extent() * block[0] * block[1], places[0] * places[1]});
  site.numbers(1, {places[0] + block[0] - 1, places[1] + block[1] - 1});
  site.numbers(2, block);
}

void hint_deform_conv(Site& site) {
  const Shape image = site.data();
  for (const char* name : {"group", "offset_group"}) site.omit(name);
  const Shape weights = site.operand(1, {site.random.extent(), image[1], 1, 1});
  site.operand(2, {image[0], 2, image[2], image[3]});
  site.operand(3, {weights.empty() ? 1 : weights[0]});
  site.operand(4, {image[0], 1, image[2], image[3]});
}

void hint_fourier(Site& site) {
  const int64_t length = site.random.integer(2, 6);
  site.operand(0, {site.random.integer(1, 2), length, site.random.integer(1, 2)});
  site.numbers(1, {site.random.integer(1, length)}, Shape());
  if (site.op() == "DFT") {
    site.numbers(2, {1}, Shape());
    return;
  }
  site.operand(2, {2});
  site.numbers(3, {2}, Shape());
}

void hint_suppression(Site& site) {
  const int64_t boxes = site.random.extent();
  site.operand(0, {1, boxes, 4});
  site.operand(1, {1, site.random.integer(1, 2), boxes});
  site.numbers(2, {site.random.extent()});
  for (const size_t threshold : {3, 4}) site.reals(threshold, {site.random.uniform()});
}

void hint_mel_weights(Site& site) {
  site.numbers(0, {site.random.extent()}, Shape());
  site.numbers(1, {site.random.one_of<int64_t>({8, 16})}, Shape());
  site.numbers(2, {8000}, Shape());
  site.reals(3, {site.random.uniform(0, 500)}, Shape());
  site.reals(4, {site.random.uniform(2000, 4000)}, Shape());
}

void hint_tensor_scatter(Site& site) {
  Shape update = site.data();
  const int64_t room = std::exchange(update[site.axis(update.size())], 1);
  site.operand(1, update);
  site.numbers(2, site.random.integers(update[0], 0, std::max<int64_t>(room - 1, 0)));
  site.word("mode", {"linear", "circular"});
}

}  // namespace

std::vector<HintedFamily> special_hints() {
  using S = Site&;
  return {
      {{"SplitToSequence"}, {hint_split_to_sequence, {1}}},
      {{"SequenceAt", "SequenceErase", "SequenceInsert"}, {[](S s) {
         s.numbers(s.op() == "SequenceInsert" ? 2 : 1, {s.random.integer(-2, 2)}, Shape());
       }}},
      {{"SequenceConstruct"}, {[](S s) {
         const Shape shape = s.data();
         for (size_t i = 1; i < s.input_count() && s.random.chance(0.8); ++i) s.operand(i, shape);
       }}},
      {{"RoiAlign"}, {[](S s) { hint_regions(s, false); }, {4, 4}}},
      {{"MaxRoiPool"}, {[](S s) { hint_regions(s, true); }, {4, 4}}},
      {{"MaxUnpool"}, {hint_unpool, {3}}},
      {{"Col2Im"}, {hint_col2im, {3, 3}}},
      {{"DeformConv"}, {hint_deform_conv, {4, 4}}},
      {{"DFT", "STFT"}, {hint_fourier, {3, 3}}},
      {{"NonMaxSuppression"}, {hint_suppression, {3, 3}}},
      {{"MelWeightMatrix"}, {hint_mel_weights}},
      {{"TensorScatter"}, {hint_tensor_scatter, {3}}},
      {{"BlackmanWindow", "HammingWindow", "HannWindow"},
       {[](S s) { s.numbers(0, {s.random.integer(2, 12)}, Shape()); }}},
      {{"AffineGrid"}, {[](S s) {
         const Shape size = s.numbers(1, s.random.integers(4, 1, 3));
         s.operand(0, {size.empty() ? 1 : size[0], 2, 3});
       }}},
      {{"Multinomial"}, {[](S s) { s.offer("sample_size", s.random.extent()); }, {2, 2}}},
  };
}

}  // namespace tenon::fuzzer
