#include <algorithm>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/defs/common/window.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/conv.h"

namespace tenon {
namespace {

std::optional<WindowGeometry> conv_transpose_geometry(const Inference& call) {
  const auto shapes = conv_operands(call, 1);
  if (!shapes) return std::nullopt;
  return spreading_geometry(call, subrange(shapes->first, 2), subrange(shapes->second, 2));
}

void infer_conv_transpose(Inference& call) {
  const int64_t groups = count_attribute(call, "group");
  const auto shapes = conv_operands(call, 1);
  if (!shapes) return;
  const auto& [x, w] = *shapes;
  exact_quotient(same_extent(x[1], w[0]), groups);
  const Dim filters = w[1] * groups;
  match_shape(call, 2, {filters});
  WindowGeometry window = spreading_geometry(call, subrange(x, 2), subrange(w, 2));
  call.output().shape = joined({x[0], filters}, window.output);
  call.workings = std::move(window);
}

/// Each element of the result, or of a transposed convolution's input, meets one filter.
template <auto kKernel>
void evaluate_convolution(Evaluation& call) {
  const Tensor &x = call.input(0), &w = call.input(1), y = call.allocate();
  require_affordable((kKernel == kernels::conv ? y : x).size(), AxisView(w.shape(), 0).inner);
  kKernel(x.in(), w.in(), optional_in(call.optional_input(2)),
          FixedWindow(std::any_cast<WindowGeometry&>(call.workings)), call.integer("group"),
          y.out(), call.path());
}

/// The specification's formula adds to both ends of such an output, and its test to the far one.
bool outgrows_windows(Inference& call) {
  return std::ranges::any_of(std::any_cast<WindowGeometry&>(call.workings).pads,
                             [](const Dim& pad) { return pad.highest() < 0; });
}

Dim conv_transpose_multiply_adds(Inference& call) {
  return elements_of(call.type(0)) * filter_size(call.type(1));
}

}  // namespace

void define_convolution(Registry& ops) {
  ops["Conv"] = {[](Inference& call) { infer_convolution(call, 1, 2); },
                 evaluate_convolution<kernels::conv>, Trait::none,
                 window_defaults<conv_geometry_of<1>>};
  ops["Conv"].multiply_adds = conv_multiply_adds<>;
  ops["Conv"].draw = {[](OperandDraw& draw) { draw_convolution(draw, 1, 2); }, {3}};
  ops["ConvTranspose"] = {infer_conv_transpose, evaluate_convolution<kernels::conv_transpose>,
                          Trait::none, window_defaults<conv_transpose_geometry>};
  ops["ConvTranspose"].is_implementation_defined = outgrows_windows;
  ops["ConvTranspose"].multiply_adds = conv_transpose_multiply_adds;
  ops["ConvTranspose"].draw = {[](OperandDraw& draw) { draw_convolution(draw, 1, 2, true); }, {3}};

  for (const char* op : {"Conv", "ConvTranspose"}) ops[op].versions = {compatible(11)};

  for (const char* op : {"Conv", "ConvTranspose"}) ops[op].meaning = meanings::convolution;
}

}  // namespace tenon
