#pragma once

#include "engine/check/observation.h"
#include "engine/check/verdict.h"

namespace tenon {

/// A tensor on which two runs disagree by more than rounding usually costs.
struct Mismatch {
  /// In `Observation::values`.
  size_t index;
  Tensor expected, actual;
};

struct Judgement {
  Verdict::Outcome outcome;
  /// For a failure: which mismatch, and its worst element.
  size_t mismatch = 0;
  int64_t element = -1;
};

/// Whether it has so many nodes that rounding errors compound.
inline bool is_deep(const Program& program) {
  constexpr size_t kDeep = 32;
  return program.nodes().size() > kDeep;
}

/// Decides whether rounding explains the mismatches with `options.leader`, the original's run.
///
/// Both sides run in float64, which leaves only the rounding of their constants between them. What
/// remains is held, element by element, against how far the results move when every rounding op is
/// disturbed by one unit of its own precision. So the tolerance follows the conditioning of the
/// computation: wide where terms cancel, and nil where nothing rounds.
Judgement judge_rounding(const Program& before, const Program& after,
                         const std::vector<Datum>& inputs, ObservationOptions options,
                         const std::vector<Mismatch>& mismatches, bool infinities_count);

}  // namespace tenon
