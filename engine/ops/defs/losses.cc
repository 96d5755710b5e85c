#include <algorithm>
#include <numeric>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

enum class LossReduction : uint8_t { none, sum, mean };

LossReduction loss_reduction(const Inference& call) {
  return choice<LossReduction>(call, "reduction", {"none", "sum", "mean"});
}

void infer_loss(Inference& call) {
  std::optional<Dims> samples = shape_of_min_rank(call, 0, 2);
  if (samples) {
    match_shape(call, 2, {(*samples)[1]});
    samples->erase(samples->begin() + 1);
    samples = match_shape(call, 1, *samples);
  }
  call.output().shape = loss_reduction(call) == LossReduction::none ? samples : Dims();
}

void set_likelihood_loss(Evaluation& call, const Tensor& log_chances) {
  const AxisView view(log_chances.shape(), 1);
  const CountedVector<double> x = counted_doubles(log_chances),
                              weights = call.has_input(2) ? counted_doubles(call.input(2))
                                                          : CountedVector<double>();
  const Indices labels = counted_ints(call.input(1));
  const auto ignored = call.has_attribute("ignore_index")
                           ? std::optional(call.integer("ignore_index"))
                           : std::nullopt;
  CountedVector<double> losses(labels.size());
  double total_weight = 0;
  for (int64_t sample = 0; sample < view.lanes(); ++sample) {
    const int64_t label = labels[sample];
    if (label == ignored) continue;
    call.require(label >= 0 && label < view.extent, "the label {} is out of range", label);
    const double weight = weights.empty() ? 1 : weights[label];
    losses[sample] = -x[view.start(sample) + label * view.inner] * weight;
    total_weight += weight;
  }
  const LossReduction reduction = loss_reduction(call);
  if (reduction != LossReduction::none) {
    const double sum = std::accumulate(losses.begin(), losses.end(), 0.0);
    losses = {reduction == LossReduction::mean ? sum / total_weight : sum};
  }
  set_doubles(call, losses);
}

void infer_cross_entropy(Inference& call) {
  infer_loss(call);
  call.output(1).shape = call.shape(0);
}

void evaluate_cross_entropy(Evaluation& call) {
  const Tensor log_chances =
      call.apply("LogSoftmax", {at_least_float32(call.input(0))}, {{"axis", int64_t{1}}});
  set_likelihood_loss(call, log_chances);
  set_converted(call, log_chances, 1);
}

void draw_loss(OperandDraw& draw) {
  Shape shape = draw.data();
  const int64_t classes = shape[1];
  shape.erase(shape.begin() + 1);
  draw.numbers(1, draw.random.integers(element_count(shape), 0, std::max<int64_t>(classes - 1, 0)),
               shape);
  draw.positive(2, {classes});
  draw.word("reduction", {"mean", "sum", "none"});
}

}  // namespace

void define_losses(Registry& ops) {
  ops["NegativeLogLikelihoodLoss"] = {
      infer_loss, [](Evaluation& call) { set_likelihood_loss(call, call.input(0)); }};
  ops["SoftmaxCrossEntropyLoss"] = {infer_cross_entropy, evaluate_cross_entropy};
  ops["NegativeLogLikelihoodLoss"].draw = ops["SoftmaxCrossEntropyLoss"].draw = {draw_loss, {2}};

  for (const char* op : {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"})
    ops[op].versions = {compatible(13)};
}

}  // namespace tenon
