#pragma once

#include "engine/check/options.h"
#include "engine/check/verdict.h"
#include "engine/interpreter/program.h"

namespace tenon {

/// Runs two regions with the same inputs on seeded values of several kinds and sizes, and says
/// whether they agree. This is testing, not proof.
Verdict check_equivalence(Region before, Region after, const CheckOptions& options = {});

}  // namespace tenon
