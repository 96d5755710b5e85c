#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/random.h"

namespace tenon {
namespace {

/// The node's own `seed` decides if it has one, so that such a node always draws the same.
Random generator_of(const Evaluation& call) {
  const std::optional<Attribute> seed = call.find_attribute("seed");
  if (!seed) return Random(call.context().seed);
  const auto* real = std::get_if<float>(&*seed);
  return Random(real ? std::bit_cast<uint32_t>(*real) : call.integer("seed"));
}

void infer_stated_draws(Inference& call) {
  const Shape shape = call.integers("shape");
  element_count(shape);
  call.output() = {dtype_attribute(call, "dtype"), to_dims(shape)};
}

void evaluate_uniform(Evaluation& call) {
  Random random = generator_of(call);
  const double low = call.real("low"), high = call.real("high");
  CountedVector<double> y = output_doubles(call);
  for (double& draw : y) draw = random.uniform(low, high);
  set_doubles(call, y);
}

void evaluate_normal(Evaluation& call) {
  Random random = generator_of(call);
  const double mean = call.real("mean"), scale = call.real("scale");
  CountedVector<double> y = output_doubles(call);
  for (double& draw : y) {  // Box and Muller's transform
    const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
    draw = mean + scale * radius * std::cos(random.uniform(0, 2 * std::numbers::pi));
  }
  set_doubles(call, y);
}

void evaluate_bernoulli(Evaluation& call) {
  Random random = generator_of(call);
  CountedVector<double> y = counted_doubles(call.input(0));
  for (double& element : y) element = random.chance(element) ? 1 : 0;
  set_doubles(call, y);
}

void infer_multinomial(Inference& call) {
  const Dims x = shape_of_rank(call, 0, 2);
  call.require(x[1] != 0, "it has no class to draw");
  call.output() = {dtype_attribute(call, "dtype"),
                   Dims{x[0], count_attribute(call, "sample_size")}};
}

void evaluate_multinomial(Evaluation& call) {
  Random random = generator_of(call);
  const int64_t classes = call.input(0).shape()[1], samples = call.integer("sample_size");
  const Tensor chances = call.apply("Softmax", {call.input(0).cast(DType::float64)});
  const Tensor cumulative = call.apply("CumSum", {chances, Tensor::ints({1})});
  CountedVector<double> y = output_doubles(call);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const auto bounds = cumulative.data<double>().subspan(i / samples * classes, classes - 1);
    y[i] = static_cast<double>(std::ranges::upper_bound(bounds, random.uniform()) - bounds.begin());
  }
  set_doubles(call, y);
}

bool is_constant_zero(const Call& call, size_t i) {
  const Tensor* tensor = call.constant(i);
  return tensor && is_computable(tensor->dtype()) && tensor->size() == 1 && tensor->at(0) == 0;
}

bool may_drop(const Call& call) {
  return call.has_input(2) && !is_constant_zero(call, 2) && !is_constant_zero(call, 1);
}

void infer_dropout(Inference& call) {
  require_scalar(call, 1);
  require_scalar(call, 2);
  call.output().shape = call.output(1).shape = call.shape(0);
}

void evaluate_dropout(Evaluation& call) {
  const Tensor& x = call.input(0);
  if (!may_drop(call)) {
    call.set(0, x);
    if (call.output_count() > 1) std::ranges::fill(call.allocate(1).writable<bool>(), true);
    return;
  }
  const double ratio = call.has_input(1) ? call.input(1).at(0) : 0.5;
  call.require(ratio >= 0 && ratio < 1, "'ratio' cannot be {}", ratio);
  Random random = generator_of(call);
  const std::span<bool> kept = call.allocate(1).writable<bool>();
  CountedVector<double> y = counted_doubles(x);
  for (size_t i = 0; i < y.size(); ++i) {
    kept[i] = !random.chance(ratio);
    y[i] *= kept[i] ? 1 / (1 - ratio) : 0;
  }
  set_doubles(call, y);
}

OpDefinition random_op(void (*infer)(Inference&), void (*evaluate)(Evaluation&),
                       Trait traits = Trait::none) {
  return {.infer = infer, .evaluate = evaluate, .traits = traits, .is_random = [](const Call&) {
            return true;
          }};
}

void draw_multinomial(OperandDraw& draw) { draw.offer("sample_size", draw.random.extent()); }

void draw_dropout(OperandDraw& draw) {
  draw.reals(1, {draw.random.one_of({0.0, 0.25, 0.5})}, Shape());
  draw.numbers(2, {draw.random.chance(0.3) ? 1 : 0}, Shape());
}

/// Nothing said what the mask holds outside training, and runtimes differ.
void require_unused_mask(Conversion& c) {
  c.require(c.results.size() < 2 || c.graph[c.node.outputs[1]].uses.empty(), "its mask is used");
}

/// The mask had the dtype of the data.
void downgrade_mask_dtype(Conversion& c) { c.results.back() = c.results.front(); }

void downgrade_dropout_mode(Conversion& c) {
  const Tensor training = c.take_one_number(2, "training_mode");
  c.require(!training || training.at(0) == 0, "it is in training mode");
  c.attributes.erase("seed");
}

}  // namespace

void define_random(Registry& ops) {
  ops["RandomUniform"] = random_op(infer_stated_draws, evaluate_uniform);
  ops["RandomNormal"] = random_op(infer_stated_draws, evaluate_normal);
  ops["RandomUniformLike"] = random_op(infer_like, evaluate_uniform, Trait::reads_shape);
  ops["RandomNormalLike"] = random_op(infer_like, evaluate_normal, Trait::reads_shape);
  ops["Bernoulli"] = random_op(infer_like, evaluate_bernoulli, Trait::jumps);
  ops["Multinomial"] = random_op(infer_multinomial, evaluate_multinomial, Trait::jumps);
  ops["Multinomial"].draw = {draw_multinomial, {2, 2}};
  ops["Dropout"] = {.infer = infer_dropout, .evaluate = evaluate_dropout, .is_random = may_drop};
  ops["Dropout"].draw = {draw_dropout};

  ops["Dropout"].versions = {widened(10, downgrade_mask_dtype), redefined(12, require_unused_mask),
                             float_became_input(12, "ratio", 1, DType::float32),
                             widened(12, downgrade_dropout_mode), compatible(22)};

  ops["Dropout"].meaning = meanings::dropout;
}

}  // namespace tenon
