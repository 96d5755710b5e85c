#pragma once

#include "engine/check/alignment.h"

namespace tenon {

struct ModelCheckOptions {
  uint64_t seed = 0;
  double tolerance = 0;
  int64_t steps = 0;
  InputDomain domain;
  /// Inputs to try first, by position; std::monostate leaves one to be drawn.
  std::vector<std::vector<Datum>> samples;
  /// Differences on the way are not accounted for, and only locate one at the outputs.
  bool outputs_only = false;
  /// Whether to look for inputs on which a difference that is not explained reaches the outputs.
  bool searches = false;
  /// See `AlignmentOptions::budget`.
  Budget region_budget;
  Notify notify, on_progress;
};

struct ModelCheck {
  /// Of the runs of the whole models. It fails only if a difference was shown there.
  CheckResult runs;
  Alignment alignment;
};

/// Runs both models of a miter, and accounts for each difference between them.
ModelCheck check_models(Miter& miter, const ModelCheckOptions& options);

/// "Clip 'act' and Relu 'act': ...", with what speaks against the two being equal.
std::string to_string(const Miter& miter, const Difference& difference);

}  // namespace tenon
