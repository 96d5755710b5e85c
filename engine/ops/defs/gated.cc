#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

/// The gate and the value have one shape: they do not broadcast.
void infer_gated(Inference& call) {
  call.output().shape = call.shape(0) ? match_shape(call, 1, *call.shape(0)) : call.shape(1);
}

void infer_geglu(Inference& call) {
  choice_index(call, "approximate", {"none", "tanh"});
  infer_gated(call);
}

/// `activation` has the same attributes as the gated op.
void evaluate_gated(Evaluation& call, const char* activation) {
  const Tensor gate =
      call.apply(activation, {at_least_float32(call.input(0))}, call.node().attributes);
  set_converted(call, call.apply("Mul", {gate, at_least_float32(call.input(1))}));
}

void draw_gated(OperandDraw& draw) {
  draw.operand(1, draw.operand(0, draw.known(1).value_or(draw.random.shape())));
  draw.word("approximate", {"none", "tanh"});
}

}  // namespace

void define_gated(Registry& ops) {
  ops["SwiGLU"] = {infer_gated, [](Evaluation& call) { evaluate_gated(call, "Swish"); }};
  ops["GeGLU"] = {infer_geglu, [](Evaluation& call) { evaluate_gated(call, "Gelu"); }};

  ops["SwiGLU"].draw = ops["GeGLU"].draw = {draw_gated};
}

}  // namespace tenon
