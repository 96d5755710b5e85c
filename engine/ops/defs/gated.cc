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

void draw_gated(OperandDraw& draw) {
  draw.operand(1, draw.operand(0, draw.known(1).value_or(draw.random.shape())));
  draw.word("approximate", {"none", "tanh"});
}

}  // namespace

void define_gated(Registry& ops) {
  ops["SwiGLU"] = {.infer = infer_gated, .decomposition = "Y = Swish<...>(A) * B"};
  ops["GeGLU"] = {.infer = infer_geglu, .decomposition = "Y = Gelu<...>(A) * B"};

  ops["SwiGLU"].draw = ops["GeGLU"].draw = {draw_gated};
}

}  // namespace tenon
