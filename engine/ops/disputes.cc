#include "engine/ops/disputes.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/defs/common/resizing.h"
#include "engine/ops/defs/common/saturation.h"
#include "engine/ops/defs/common/window.h"
#include "engine/ops/registry.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

/// Inference has run on the call, whose operands are all constants.
using Dispute = bool (*)(Inference&);

template <class Test>
bool has_element(const Tensor* tensor, Test test) {
  return tensor && std::ranges::any_of(tensor->to_doubles(), test);
}

bool is_finite_throughout(const Tensor* tensor) {
  return !tensor || kernels::all_finite(tensor->in());
}

template <Dispute... kAny>
bool either_of(Inference& call) {
  return (kAny(call) || ...);
}

bool compares_nan(Inference& call) {
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (is_finite_throughout(call.constant(i))) continue;
    if (has_element(call.constant(i), [](double value) { return std::isnan(value); })) return true;
  }
  return false;
}

bool leaves_order_open(Inference& call) { return call.integer("sorted") == 0; }

bool casts_out_of_range(Inference& call) {
  const DType to = call.output().dtype;
  return is_float(call.dtype(0)) && is_integer(to) && !truncates_into(*call.constant(0), to);
}

bool raises_out_of_range(Inference& call) {
  if (!is_integer(call.dtype(0))) return false;
  const Tensor power = apply_op("Pow", {call.constant(0)->cast(DType::float64), *call.constant(1)});
  return !truncates_into(power, call.dtype(0));
}

bool shifts_past_width(Inference& call) {
  return has_element(call.constant(1), [&](double by) { return by >= bit_width(call.dtype(0)); });
}

/// An omitted bound is the greatest finite value to some, and no bound to others.
bool clips_infinity_by_default(Inference& call) {
  return compares_nan(call) ||
         (!is_finite_throughout(call.constant(0)) && has_element(call.constant(0), [&](double x) {
           return std::isinf(x) && !call.has_input(x < 0 ? 1 : 2);
         }));
}

bool has_empty_input(Inference& call) { return call.constant(0)->size() == 0; }

bool has_infinity_or_nan(Inference& call) { return !is_finite_throughout(call.constant(0)); }

/// Inference gives a reduction no shape where runtimes disagree on it.
bool has_open_shape(Inference& call) { return !call.output().shape; }

bool has_open_extreme(Inference& call) {
  return has_open_shape(call) || compares_nan(call) ||
         (has_empty_input(call) && !is_float(call.dtype(0)));
}

/// Its taps may then all fall into the padding.
bool dilates_past_input(Inference& call) {
  const Shape dilations = call.integers("dilations");
  return !std::equal(dilations.begin(), dilations.end(), call.constant(0)->shape().begin() + 2,
                     std::less_equal());
}

/// Some count what 'ceil_mode' adds, or take the padding of one side for that of another.
bool counts_uneven_padding(Inference& call) {
  const Shape pads = call.integers("pads");
  return call.integer("count_include_pad") == 1 &&
         (call.integer("ceil_mode") == 1 || pads != Shape(pads.size(), pads.front()));
}

/// The specification's formula adds to both ends of such an output, and its test to the far one.
bool outgrows_windows(Inference& call) {
  return std::ranges::any_of(std::any_cast<WindowGeometry&>(call.workings).pads,
                             [](const Dim& pad) { return pad.highest() < 0; });
}

/// The specification keeps such a box, and runtimes drop it.
bool scores_at_threshold(Inference& call) {
  return call.has_input(4) && has_element(call.constant(1), [&](double score) {
           return score == call.constant(4)->at(0);
         });
}

bool has_complex_signal(Inference& call) { return call.constant(0)->shape().back() == 2; }

/// Its scale would be 0.
bool quantizes_only_zeros(Inference& call) {
  return !has_element(call.constant(0), [](double value) { return value != 0; });
}

/// The last state is then the first to some, and zero to others.
bool has_empty_sequence(Inference& call) {
  return has_element(call.constant(4), [](double length) { return length == 0; });
}

/// Runtimes differ in the defaults of an activation's parameters, and in which takes which.
bool has_unusual_activation(Inference& call) {
  return std::ranges::any_of(call.texts("activations"), [](const std::string& name) {
    return name != "Sigmoid" && name != "Tanh" && name != "Relu";
  });
}

/// A query that it hides all keys from gives NaN to some, and numbers to others. A hidden key
/// scores minus infinity, or the lowest finite number.
bool has_attention_mask(Inference& call) {
  return call.has_input(3) || call.has_input(6) ||
         (call.integer("is_causal") == 1 && call.output_count() > 3);
}

/// Indices count in that shape to some, and in the default one to others.
bool has_unpooled_shape(Inference& call) { return call.has_input(2); }

bool aligns_corners_of_one_pixel(Inference& call) {
  const Shape size = call.constant(1)->to_ints();
  return call.integer("align_corners") == 1 && std::count(size.begin() + 2, size.end(), 1) > 0;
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
  if (element_count(*call.output().static_shape()) == 0) return false;
  return std::ranges::any_of(resized_axes(call, options), [&](const ResizedAxis& axis) {
    const bool reads_extent = options.coordinates == Coordinates::align_corners ||
                              options.aspect != ResizeOptions::Aspect::stretch ||
                              axis.to == axis.from;
    return (reads_extent && axis.width != static_cast<double>(axis.to)) ||
           (options.mode == ResizeOptions::Mode::nearest && rounds_near_tie(axis, options));
  });
}

constexpr std::pair<std::string_view, Dispute> kDisputes[] = {
    {"AffineGrid", aligns_corners_of_one_pixel},
    {"ArgMax", has_open_extreme},
    {"ArgMin", has_open_extreme},
    {"Attention", has_attention_mask},
    {"AveragePool", either_of<dilates_past_input, counts_uneven_padding>},
    {"BitShift", shifts_past_width},
    {"Cast", casts_out_of_range},
    {"CastLike", casts_out_of_range},
    {"Clip", clips_infinity_by_default},
    {"ConvTranspose", outgrows_windows},
    {"DynamicQuantizeLinear", quantizes_only_zeros},
    {"GRU", either_of<has_empty_sequence, has_unusual_activation>},
    {"Gemm", has_empty_input},
    {"GlobalMaxPool", has_infinity_or_nan},
    {"Hardmax", compares_nan},
    {"LSTM", either_of<has_empty_sequence, has_unusual_activation>},
    {"Max", compares_nan},
    {"MaxPool", either_of<dilates_past_input, has_infinity_or_nan>},
    {"MaxUnpool", has_unpooled_shape},
    {"Min", compares_nan},
    {"NonMaxSuppression", either_of<compares_nan, scores_at_threshold>},
    {"Pow", raises_out_of_range},
    {"RNN", either_of<has_empty_sequence, has_unusual_activation>},
    {"ReduceL1", has_open_shape},
    {"ReduceL2", has_open_shape},
    {"ReduceLogSum", has_open_shape},
    {"ReduceLogSumExp", either_of<has_open_shape, has_infinity_or_nan>},
    {"ReduceMax", has_open_extreme},
    {"ReduceMean", has_empty_input},
    {"ReduceMin", has_open_extreme},
    {"ReduceProd", has_open_shape},
    {"ReduceSum", has_open_shape},
    {"ReduceSumSquare", has_open_shape},
    {"Resize", resizes_ambiguously},
    {"STFT", has_complex_signal},
    {"ScatterElements", compares_nan},
    {"ScatterND", compares_nan},
    {"Sign", compares_nan},
    {"TopK", either_of<compares_nan, leaves_order_open>},
    {"Unique", compares_nan},
};

}  // namespace

bool is_disputed(Inference& call) {
  static const std::unordered_map<std::string_view, Dispute, OpNameHash> by_op(
      std::begin(kDisputes), std::end(kDisputes));
  const auto entry = by_op.find(call.node().op);
  if (entry == by_op.end()) return false;
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.constant(i) && !is_computable(call.dtype(i))) return false;
  }
  return entry->second(call);
}

}  // namespace tenon
