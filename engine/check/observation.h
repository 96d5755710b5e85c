#pragma once

#include "engine/check/generator.h"
#include "engine/check/signature.h"
#include "engine/check/sync_points.h"

namespace tenon {

/// What one run showed.
struct Observation {
  /// The outputs, then the inputs of each sync point of the leading run; nothing for those that the
  /// run did not come to.
  std::vector<std::optional<Datum>> values;
  /// Only a leading run has them.
  std::vector<SyncPoint> sync_points;
  /// Elements read and written: a measure of cost that does not depend on the clock.
  int64_t work = 0;
  /// The first node that failed, and how many did or depend on one that did.
  std::optional<Refusal> refusal;
  int64_t refused = 0;
  /// Those, and the nodes whose results are placeholders.
  std::set<std::pair<const Graph*, NodeId>> not_run;
  /// Why the first placeholder was needed.
  std::string opaque;
  /// Describes a node that gave the leading run placeholders, and has no counterpart in this one.
  std::string unpaired;
  std::set<BlockId> entered;
};

struct ObservationOptions {
  uint64_t seed = 0;
  int64_t work_limit = INT64_MAX;
  /// As in CheckOptions.
  bool synchronises = false, whole_model = false;
  /// How placeholders are drawn.
  const Recipe* recipe;
  const Features* features;
  /// Computes in float64, except that ops which jump, Cast among them, keep their own dtypes.
  bool wide = false;
  /// Unless 0: seeds a disturbance of all that each rounding op reads and writes, as large as one
  /// rounding in the declared dtype. How far the outputs move is what rounding can do.
  uint64_t noise = 0;
  /// The run to keep in step with.
  const Observation* leader = nullptr;
  /// If set, each value leaves its signature here.
  Signatures* signatures = nullptr;
};

Observation observe(const Program& program, const std::vector<Datum>& inputs,
                    const ObservationOptions& options);

/// As `observe` on each, with the first for a leader. The two runs go on side by side, so that a
/// node of the second takes the results of its namesake if both read the very same values.
std::array<Observation, 2> observe_together(const Program& first, const Program& second,
                                            const std::vector<Datum>& inputs,
                                            const ObservationOptions& options);

/// "'y'", or "input 0 of ArgMax 'pick'", for an index into a leading run's `values`.
std::string describe_observed(const Program& program, const Observation& leader, size_t index);

}  // namespace tenon
