#pragma once

#include "engine/check/crossings.h"
#include "engine/check/options.h"
#include "engine/check/verdict.h"
#include "engine/interpreter/program.h"

namespace tenon {

struct Profile;

/// What one run showed.
struct Observation {
  /// The outputs, then the inputs of each crossing of the leading run. A run that follows another
  /// has std::monostate where it did not come to that crossing.
  std::vector<Datum> values;
  /// Only a leading run has them.
  std::vector<Crossing> crossings;
  /// Elements read and written: a measure of cost that does not depend on the clock.
  int64_t work = 0;
};

struct ObservationOptions {
  CheckOptions::Scope scope = CheckOptions::Scope::region;
  uint64_t seed = 0;
  /// Computes in float64, except that ops which jump, Cast among them, keep their own dtypes.
  bool wide = false;
  /// In a wide run, unless 0: seeds a disturbance of all that each rounding op reads and writes, as
  /// large as one rounding in the declared dtype. How far the outputs move is what rounding can do.
  uint64_t noise = 0;
  /// A node that is irregular, or that refuses what may be a bad stand-in, counts as one that
  /// cannot be run.
  bool excuses_refusals = false;
  /// If set, stand-ins have mixed magnitudes and straddle its landmarks.
  const Profile* landmarks = nullptr;
  /// The run to keep in step with.
  const Observation* leader = nullptr;
  /// Sees each node's results, and may replace them.
  std::function<void(const Graph&, NodeId, std::vector<Datum>&)> watch;
};

Observation observe(const Program& program, const std::vector<Datum>& inputs,
                    const ObservationOptions& options);

/// "output 'y'", or "input 0 of ArgMax 'pick'", for an index into a leading run's `values`.
std::string describe_observed(const Program& program, const Observation& leader, size_t index);

}  // namespace tenon
