#pragma once

#include "engine/check/options.h"
#include "engine/check/signature.h"
#include "engine/check/verdict.h"

namespace tenon {

/// A verdict, and what a comparison of models needs to know of how it came about.
struct CheckResult : Verdict {
  /// Of whole models: from the trial that failed, or else the first that ran best.
  Signatures signatures;
  /// Of whole models: some output could not be compared.
  bool is_partial = false;
  /// The bodies that ran in some trial.
  std::set<BlockId> entered;
  /// Why a sample among the options gave no evidence, if one did not.
  std::string barren_sample;
};

/// Runs two regions with the same inputs on the values and sizes that their strategies call for,
/// and says whether they agree. This is testing, not proof.
CheckResult check_equivalence(Region before, Region after, const CheckOptions& options = {});

}  // namespace tenon
