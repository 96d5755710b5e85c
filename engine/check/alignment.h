#pragma once

#include "engine/check/equivalence.h"
#include "engine/check/features.h"
#include "engine/check/miter.h"
#include "engine/support/notify.h"

namespace tenon {

/// Two values, one of each model, that should be equal and were not shown to be.
struct Difference {
  ValueId original, changed;
  /// Of the smallest region that gives both. If that passed and yet explains nothing, this says
  /// why.
  Verdict verdict;
  /// That region: its inputs, and what it calls for.
  std::vector<ValueId> boundary;
  Features features;
  /// The region could not be run, so nothing speaks against it.
  bool is_untested = false;
};

struct Alignment {
  /// In the order in which they were met. The search ends after a few.
  std::vector<Difference> unexplained;
  /// Regions that agree except where an axis is empty, which the model may not allow.
  std::vector<Difference> differ_when_empty;
  /// Of the regions that passed.
  int trials = 0;
};

struct AlignmentOptions {
  uint64_t seed = 0;
  /// For each region. One that has no room for a single trial is judged by its signatures.
  Budget budget;
  /// The outputs are known to differ, and all that is wanted is the first place.
  bool only_locates = false;
  Notify on_progress;
  /// As in `InputDomain`.
  bool no_broadcast = false;
};

/// Goes through the second model and merges each value with the one that it equals in the first.
///
/// The same op on equal operands needs no trial. Otherwise a signature or a name suggests a
/// partner, and the region back to the nearest merged values is checked as a rewrite is. If it
/// fails, it is widened toward the inputs; if it still fails, a later pair of values may take it
/// in.
Alignment align(Miter& miter, const Signatures& signatures, const AlignmentOptions& options);

}  // namespace tenon
