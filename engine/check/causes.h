#pragma once

#include "engine/check/audit.h"
#include "engine/check/miter.h"

namespace tenon {

/// Describes how `changed` departs from `original`: in its elements on `inputs`, if there are any,
/// and in the attributes, constants and operands of its node.
Divergence describe_divergence(const Miter& miter, ValueId original, ValueId changed,
                               const std::vector<Datum>& inputs, uint64_t seed);

}  // namespace tenon
