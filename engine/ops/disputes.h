#pragma once

#include "engine/ops/call.h"

namespace tenon {

/// Whether runtimes give different results for an op on these operands, because the specification
/// leaves the case open or contradicts itself. The interpreter gives one of them, and no check can
/// show that it is the one the user's runtime gives, so it must not be written into a model.
/// `call` has been inferred on actual operands.
bool is_disputed(Inference& call);

}  // namespace tenon
