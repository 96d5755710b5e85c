#include <cmath>

#include "engine/ops/defs/common/arithmetic.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/elementwise.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

struct Moments {
  Tensor mean, centered, variance;
};

/// In float64, and with the rank of `x`.
Moments moments_over(const Evaluation& call, const Tensor& x, const Shape& axes) {
  const Arithmetic math(call);
  const auto average = [&](const Tensor& t) {
    return call.apply("ReduceMean", {t, Tensor::ints(axes)});
  };
  const Tensor wide = x.cast(DType::float64), mean = average(wide);
  const Tensor centered = math.sub(wide, mean);
  return {mean, centered, average(math.mul(centered, centered))};
}

void infer_batch_norm(Inference& call) {
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, 1);
  call.require(flag_attribute(call, "training_mode") || call.output_count() == 1,
               "it gives statistics only in training mode");
  Dims channels = {!x ? Dim::unknown() : x->size() > 1 ? (*x)[1] : 1};
  for (size_t i = 1; i <= 4; ++i) channels = match_shape(call, i, std::move(channels));
  keep_shape(call);
  call.output(1).shape = call.output(2).shape = channels;
}

/// Moves a running statistic towards the batch's, and returns the latter.
CountedVector<double> update_statistic(Evaluation& call, size_t output, const Tensor& of_batch) {
  const double momentum = call.real("momentum");
  CountedVector<double> current = counted_doubles(of_batch),
                        running = counted_doubles(call.input(output + 2));
  for (size_t c = 0; c < running.size(); ++c) {
    running[c] = running[c] * momentum + current[c] * (1 - momentum);
  }
  set_doubles(call, running, output);
  return current;
}

void evaluate_batch_norm(Evaluation& call) {
  const Tensor& x = call.input(0);
  CountedVector<double> scale = counted_doubles(call.input(1)),
                        shift = counted_doubles(call.input(2));
  CountedVector<double> mean = counted_doubles(call.input(3)),
                        variance = counted_doubles(call.input(4));
  if (flag_attribute(call, "training_mode")) {
    Shape axes = first_integers(x.rank());
    std::erase(axes, 1);
    const Moments batch = moments_over(call, x, axes);
    mean = update_statistic(call, 1, batch.mean);
    variance = update_statistic(call, 2, batch.variance);
  }
  const double epsilon = call.real("epsilon");
  for (size_t c = 0; c < scale.size(); ++c) {
    scale[c] /= std::sqrt(variance[c] + epsilon);
    shift[c] -= mean[c] * scale[c];
  }
  const Shape channels = {std::ssize(scale)};
  kernels::scale_shift(x.in(), {DType::float64, channels, scale.data()},
                       {DType::float64, channels, shift.data()}, call.allocate().out(),
                       call.path());
}

void infer_channel_norm(Inference& call, size_t min_rank) {
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, min_rank);
  match_shape(call, 2, match_shape(call, 1, {x ? (*x)[1] : Dim::unknown()}));
  keep_shape(call);
}

void normalize_groups(Evaluation& call, int64_t groups) {
  const Tensor& x = call.input(0);
  const Tensor scale = along_axis(call.input(1), 1, x.rank());
  const Tensor bias = along_axis(call.input(2), 1, x.rank());
  kernels::normalize(x.in(),
                     {.row_size = x.size() / x.shape()[0] / groups,
                      .epsilon = call.real("epsilon"),
                      .scale = scale.in(),
                      .bias = bias.in()},
                     call.allocate().out(), call.path());
}

DType stash_dtype(const Inference& call) {
  const DType dtype = or_irregular([&] { return dtype_attribute(call, "stash_type"); });
  if (!is_float(dtype)) fail<IrregularOp>("'stash_type' cannot be {}", name_of(dtype));
  return dtype;
}

void infer_group_norm(Inference& call) {
  stash_dtype(call);
  infer_channel_norm(call, 2);
  const int64_t groups = count_attribute(call, "num_groups");
  if (call.shape(0)) exact_quotient((*call.shape(0))[1], groups);
}

void infer_rms_norm(Inference& call) {
  stash_dtype(call);
  keep_shape(call);
  if (call.shape(0)) normalize_axis(call.integer("axis"), *call.type(0).rank());
  require_broadcasts_to(call, 1, call.shape(0));
}

void infer_layer_norm(Inference& call) {
  infer_rms_norm(call);
  require_broadcasts_to(call, 2, call.shape(0));
  Type statistic = {stash_dtype(call), call.shape(0)};
  if (const std::optional<int64_t> rank = statistic.rank()) {
    const int64_t axis = normalize_axis(call.integer("axis"), *rank);
    statistic.shape = joined(subrange(*statistic.shape, 0, axis), Dims(*rank - axis, 1));
  }
  call.output(1) = call.output(2) = statistic;
}

template <bool kSubtractMean>
void evaluate_layer_norm(Evaluation& call) {
  const Tensor& x = call.input(0);
  const AxisView view(x.shape(), normalize_axis(call.integer("axis"), x.rank()));
  kernels::Normalization how = {view.extent * view.inner, call.real("epsilon"), kSubtractMean,
                                call.input(1).in(), optional_in(call.optional_input(2))};
  call.require(how.row_size > 0, "it has no elements to take statistics of");
  if (call.output_count() > 1) how.mean = call.allocate(1).out();
  if (call.output_count() > 2) how.inverse_std = call.allocate(2).out();
  kernels::normalize(x.in(), how, call.allocate().out(), call.path());
}

void infer_mean_variance_norm(Inference& call) {
  keep_shape(call);
  if (call.shape(0)) distinct_axes(call.integers("axes"), *call.type(0).rank());
}

void infer_lp_norm(Inference& call) {
  call.require(call.integer("p") == 1 || call.integer("p") == 2, "'p' must be 1 or 2");
  keep_shape(call);
  if (call.shape(0)) normalize_axis(call.integer("axis"), *call.type(0).rank());
}

void infer_lrn(Inference& call) {
  count_attribute(call, "size");
  call.output().shape = shape_of_min_rank(call, 0, 2);
}

void evaluate_lrn(Evaluation& call) {
  const Arithmetic math(call);
  const Tensor x = at_least_float32(call.input(0));
  const AxisView view(x.shape(), 1);
  const int64_t size = call.integer("size");
  const int64_t before = std::min((size - 1) / 2, view.extent),
                after = std::min(size / 2, view.extent);
  const int64_t taps = before + 1 + after;
  const Tensor squares = math.mul(x, x).reshaped({view.outer, 1, view.extent, view.inner});
  const Tensor average = call.apply("AveragePool", {squares},
                                    {{"kernel_shape", Shape{taps, 1}},
                                     {"pads", Shape{before, 0, after, 0}},
                                     {"count_include_pad", int64_t{1}}});
  const double weight = call.real("alpha") * static_cast<double>(taps) / static_cast<double>(size);
  const Tensor base = math.add(math.mul(average, weight), call.real("bias"));
  const Tensor divisor = call.apply("Pow", {base, Tensor::scalar(x.dtype(), call.real("beta"))});
  set_converted(call, math.div(x, divisor.reshaped(x.shape())));
}

void draw_channel_norm(OperandDraw& draw) {
  const Shape shape = draw.data();
  const Shape channels = {shape.size() > 1 ? shape[1] : 1};
  draw.set("num_groups", draw.random.divisor(channels[0]));
  if (draw.output_count() > 1) draw.set<int64_t>("training_mode", 1);
  draw.offer<int64_t>("training_mode", 0);
  draw.positive(4, channels);
  for (size_t i = 1; i < 4; ++i) draw.operand(i, channels);
}

void draw_layer_norm(OperandDraw& draw) {
  const Shape shape = draw.data();
  const Shape tail(shape.begin() + static_cast<int64_t>(draw.axis(shape.size())), shape.end());
  for (size_t i = 1; i < 3; ++i)
    draw.operand(i, draw.random.chance(0.8) ? tail : draw.random.partner(tail, false));
}

void draw_mean_variance_norm(OperandDraw& draw) {
  draw.set("axes", draw.random.axes(std::ssize(draw.data()), draw.random.integer(1, 3)));
}

void draw_lp_norm(OperandDraw& draw) { draw.offer("p", draw.random.integer(1, 2)); }

void require_spatial(Conversion& c) {
  c.require(c.take_attribute<int64_t>("spatial").value_or(1) != 0, "it is not spatial");
}

void require_inference_mode(Conversion& c) {
  c.require(c.results.size() == 1, "its training outputs differ");
}

/// Scale and bias were per group, and are now per channel.
void require_group_per_channel(Conversion& c) {
  const std::optional<Dims> shape = refine(c.type(0), *c.results[0]).shape;
  c.require(shape && shape->size() > 1 && (*shape)[1] == c.attribute<int64_t>("num_groups", 0),
            "its scale and bias are per channel");
}

}  // namespace

void define_normalization(Registry& ops) {
  ops["BatchNormalization"] = {infer_batch_norm, evaluate_batch_norm};
  ops["InstanceNormalization"] = {
      [](Inference& call) { infer_channel_norm(call, 3); },
      [](Evaluation& call) { normalize_groups(call, call.input(0).shape()[1]); }};
  ops["InstanceNormalization"].draw = {draw_channel_norm, {3}};
  ops["GroupNormalization"] = {infer_group_norm, [](Evaluation& call) {
                                 normalize_groups(call, call.integer("num_groups"));
                               }};
  ops["BatchNormalization"].draw = ops["GroupNormalization"].draw = {draw_channel_norm, {2}};
  ops["LayerNormalization"] = {infer_layer_norm, evaluate_layer_norm<true>};
  ops["RMSNormalization"] = {infer_rms_norm, evaluate_layer_norm<false>};
  ops["LayerNormalization"].draw = ops["RMSNormalization"].draw = {draw_layer_norm, {1}};
  ops["MeanVarianceNormalization"] = {infer_mean_variance_norm};
  ops["MeanVarianceNormalization"].draw = {draw_mean_variance_norm, {1}};
  ops["LpNormalization"] = {infer_lp_norm, nullptr, Trait::partial};
  ops["LpNormalization"].draw = {draw_lp_norm, {1}};
  ops["LRN"] = {infer_lrn, evaluate_lrn};
  ops["LRN"].draw = {.ranks = {3}};

  ops["BatchNormalization"].versions = {redefined(9, require_spatial),
                                        redefined(14, require_inference_mode), compatible(15)};
  ops["GroupNormalization"].versions = {redefined(21, require_group_per_channel)};
  ops["MeanVarianceNormalization"].versions = {compatible(13), compatible(29)};
  ops["LRN"].versions = {compatible(13)};

  // Unless `spatial`, each position of a sample had statistics of its own. Some exporters say so,
  // and still give one for each channel.
  ops["BatchNormalization"].older = {9, R"(
    def flat(x) { return Reshape(x, [-1]) }
    if @spatial != 0 or rank(scale) == 1 {
      Y = BatchNormalization<epsilon = @epsilon>(X, scale, B, mean, var)
    } else {
      rows = BatchNormalization<epsilon = @epsilon>(Flatten(X), flat(scale), flat(B), flat(mean), flat(var))
      Y = reshape(rows, Shape(X))
    })"};
  // Scale and bias were per group.
  ops["GroupNormalization"].older = {21, R"(
    def per_channel(x, channels) {
      return Reshape(Expand(Reshape(x, [@num_groups, 1]), [channels / @num_groups]), [-1])
    }
    Y = GroupNormalization<...>(X, per_channel(scale, dim(X, 1)), per_channel(bias, dim(X, 1))))"};

  constexpr const char* kParts = R"(
    def stashed(x) { return Cast<to = @stash_type>(x) }
    def mean(x) {
      first = @axis % rank(x)
      return ReduceMean(x, [for i in range(rank(x) - first): first + i])
    })";
  ops["LayerNormalization"].decomposition = {R"(
    x = stashed(X)
    Mean = mean(x)
    centered = x - Mean
    InvStdDev = Reciprocal(Sqrt(mean(centered * centered) + @epsilon))
    Y = like(centered * InvStdDev, X) * Scale
    if given(B) { Y = Y + B })",
                                             kParts};
  ops["RMSNormalization"].decomposition = {R"(
    x = stashed(X)
    Y = like(x / Sqrt(mean(x * x) + @epsilon), scale) * scale)",
                                           kParts};
  ops["MeanVarianceNormalization"].decomposition = R"(
    x = cast(X, "float64")
    centered = x - ReduceMean(x, @axes)
    Y = like(centered / (Sqrt(ReduceMean(centered * centered, @axes)) + @epsilon), X))";
  ops["LpNormalization"].decomposition = R"(
    norm = @p == 1 ? ReduceL1(input, [@axis]) : ReduceL2(input, [@axis])
    output = input / Where(norm == 0, 1, norm))";

  ops["BatchNormalization"].meaning = meanings::batch_norm;
  for (const char* op : {"LayerNormalization", "RMSNormalization"})
    ops[op].meaning = meanings::layer_norm;
}

}  // namespace tenon
