#pragma once

#include "engine/check/comparison.h"

namespace tenon {

/// Conducts one trial, as `Comparison::on` does.
using Conductor =
    std::function<Comparison::Trial(const std::vector<Datum>& inputs, uint64_t seed, bool mixed)>;

/// Chooses the inputs of a check, as `check_equivalence` does, and sums up the trials.
Verdict run_trials(const Comparison& comparison, const CheckOptions& options,
                   const Conductor& conduct);

}  // namespace tenon
