#pragma once

#include "engine/check/options.h"
#include "engine/check/profile.h"
#include "engine/check/verdict.h"

namespace tenon {

/// Two regions with the same inputs, to be compared on one set of values after another.
class Comparison {
 public:
  /// What is wrong with a trial's inputs, if it ends unchecked.
  enum class Obstacle : uint8_t {
    none,
    /// The original refuses them, or gives nothing but empty tensors.
    shapes_or_indices,
    /// The original gives NaN or overflows.
    domain,
    /// No inputs would help: the interpreter lacks an op.
    interpreter,
    /// The original ran, but the other side or the comparison passed a limit. A difference may
    /// hide behind that, which no other trial rules out.
    limit,
  };
  struct Trial {
    Verdict verdict;
    Obstacle obstacle = Obstacle::none;
    /// Elements that the original read and wrote.
    int64_t work = 0;
    /// Output elements that were evidence.
    int64_t evidence = 0;
  };

  Comparison(Region before, Region after, const CheckOptions& options);

  const Program& before() const { return before_; }
  const Program& after() const { return after_; }
  const Profile& profile() const { return profile_; }

  /// `seed` is for random ops and for stand-ins, which may be `mixed` as the inputs are.
  Trial on(const std::vector<Datum>& inputs, uint64_t seed = 0, bool mixed = false) const;
  /// From now on an infinity in the original is evidence, and not taken for overflow.
  void count_infinities() { infinities_count_ = true; }
  /// From now on as `ObservationOptions::excuses_refusals` has it.
  void excuse_refusals() { excuses_refusals_ = true; }

 private:
  class Hearing;

  Program before_, after_;
  Profile profile_;
  bool infinities_count_;
  bool excuses_refusals_ = false;
  CheckOptions::Scope scope_;
  double tolerance_;
};

}  // namespace tenon
