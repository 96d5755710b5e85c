#pragma once

#include "engine/ops/decomposition/script.h"
#include "engine/ops/operand_draw.h"

namespace tenon::decomposition {

/// The draw rule of an op that has none of its own: proposes operands of the shapes that its
/// decomposition states, as in `bias: [dim(x, -1)]`.
void draw_stated_shapes(OperandDraw& draw, const Script& script, const Schema& schema);

}  // namespace tenon::decomposition
