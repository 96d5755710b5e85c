#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

void infer_non_max_suppression(Inference& call) {
  flag_attribute(call, "center_point_box");
  const Dims boxes = match_shape(call, 0, {Dim(), Dim(), 4});
  match_shape(call, 1, {boxes[0], Dim(), boxes[1]});
  for (size_t i = 2; i <= 4; ++i) require_scalar(call, i);
  call.output().shape = {Dim::unknown(), 3};
}

/// In float32, as the operands are: an overlap that equals the threshold must come out equal.
float intersection_over_union(const float* a, const float* b, bool centered) {
  const auto side = [&](const float* box, int axis) -> std::pair<float, float> {
    const float p = box[axis], q = box[axis + 2];
    return centered ? std::pair(p - q / 2, p + q / 2) : std::pair(std::min(p, q), std::max(p, q));
  };
  float shared = 1, area_a = 1, area_b = 1;
  for (const int axis : {0, 1}) {
    const auto [a_low, a_high] = side(a, axis);
    const auto [b_low, b_high] = side(b, axis);
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0f);
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

void evaluate_non_max_suppression(Evaluation& call) {
  const Tensor boxes = call.input(0).cast(DType::float32);
  const CountedVector<double> scores = counted_doubles(call.input(1));
  const int64_t classes = call.input(1).shape()[1], count = boxes.shape()[1];
  const int64_t most = call.has_input(2) ? scalar_value(call, 2).number() : 0;
  const double max_overlap = call.has_input(3) ? call.input(3).at(0) : 0;
  const std::optional<double> threshold =
      call.has_input(4) ? std::optional(call.input(4).at(0)) : std::nullopt;
  call.require(max_overlap >= 0 && max_overlap <= 1, "'iou_threshold' must be from 0 to 1");
  const bool centered = flag_attribute(call, "center_point_box");
  Indices selected;
  for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
    const double* score = &scores[row * count];
    const float* box = &boxes.data<float>()[row / classes * count * 4];
    Indices candidates = indices_below(count), kept;
    std::erase_if(candidates, [&](int64_t i) {
      return std::isnan(score[i]) || (threshold && score[i] <= *threshold);
    });
    // As if all rows were like this one, and no box hid another.
    const int64_t left = std::ssize(candidates), rows = std::ssize(scores) / count;
    require_affordable(rows * left, std::clamp<int64_t>(most, 0, left) * kScalarStep / 2);
    std::ranges::stable_sort(candidates, [&](int64_t i, int64_t j) { return score[i] > score[j]; });
    for (const int64_t i : candidates) {
      poll_interrupt();
      const auto hides = [&](int64_t j) {
        return intersection_over_union(box + 4 * i, box + 4 * j, centered) > max_overlap;
      };
      if (std::ssize(kept) >= most || std::ranges::any_of(kept, hides)) continue;
      kept.push_back(i);
      selected.insert(selected.end(), {row / classes, row % classes, i});
    }
  }
  call.set(0, Tensor::from_ints(DType::int64, {std::ssize(selected) / 3, 3}, selected));
}

/// The specification keeps such a box, and runtimes drop it.
bool scores_at_threshold(Inference& call) {
  return call.has_input(4) && has_element(call.constant(1), [&](double score) {
           return score == call.constant(4)->at(0);
         });
}

void draw_suppression(OperandDraw& draw) {
  const int64_t boxes = draw.random.extent();
  draw.operand(0, {1, boxes, 4});
  draw.operand(1, {1, draw.random.integer(1, 2), boxes});
  draw.numbers(2, {draw.random.extent()});
  for (const size_t threshold : {3, 4}) draw.reals(threshold, {draw.random.uniform()});
}

}  // namespace

void define_suppression(Registry& ops) {
  ops["NonMaxSuppression"] = {infer_non_max_suppression, evaluate_non_max_suppression,
                              Trait::exact | Trait::jumps};
  ops["NonMaxSuppression"].is_implementation_defined = either_of<compares_nan, scores_at_threshold>;
  ops["NonMaxSuppression"].draw = {draw_suppression, {3, 3}};

  ops["NonMaxSuppression"].versions = {compatible(11)};
}

}  // namespace tenon
