#pragma once

#include "engine/graph/tensor.h"

namespace tenon {

struct Verdict {
  enum class Outcome : uint8_t {
    equivalent,
    /// Values, shapes or dtypes differ by more than rounding explains, or the second side fails.
    different,
    /// The same in exact arithmetic, but the second side loses far more to rounding or overflow.
    imprecise,
    /// No trial gave evidence.
    unchecked,
  };
  Outcome outcome = Outcome::unchecked;
  /// Why, unless equivalent.
  std::string reason;
  /// The largest |a - b| / (|a| + mean |a|) of any output.
  double error = 0;
  /// The trials that gave evidence.
  int trials = 0;

  /// For a failure: its inputs, and if values differ, both results and the worst element.
  std::vector<Datum> inputs;
  Tensor expected, actual;
  int64_t element = -1;

  bool passed() const { return outcome == Outcome::equivalent; }
  bool failed() const { return outcome == Outcome::different || outcome == Outcome::imprecise; }
};

}  // namespace tenon
