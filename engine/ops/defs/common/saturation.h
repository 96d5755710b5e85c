#pragma once

#include "engine/ops/evaluation.h"

namespace tenon {

/// Whether each float, cut to a whole number, is a value of the integer `dtype`.
bool truncates_into(const Tensor& floats, DType dtype);

/// round(steps) + zero_point, clamped to the integer dtype of the call's first result. The two have
/// one float dtype; the zero point may be omitted.
Tensor saturated(Evaluation& call, const Tensor& steps, const Tensor& zero_point);

}  // namespace tenon
