#pragma once

#include "engine/check/input_domain.h"
#include "engine/graph/tensor.h"

namespace tenon {

struct Verdict {
  enum class Outcome : uint8_t {
    equivalent,
    /// Values, shapes or dtypes differ by more than rounding explains, or the second side fails.
    different,
    /// The same in exact arithmetic, but the second side loses far more to rounding or overflow.
    imprecise,
    /// No trial gave evidence, or a difference was neither explained nor shown.
    unchecked,
  };
  Outcome outcome = Outcome::unchecked;
  /// Why, unless equivalent. For a model that passed, why some of its nodes were not run.
  std::string reason;
  /// The largest |a - b| / (|a| + mean |a|) of any output.
  double error = 0;
  /// The trials that gave evidence.
  int trials = 0;

  /// For a failure: its inputs, and if values differ, both results and the worst element.
  std::vector<Datum> inputs;
  Tensor expected, actual;
  int64_t element = -1;
  /// They are of an output, and not of the input of an op at which the two sides are kept in step.
  bool is_at_output = false;
  /// For a failure: the strategy that found it, and whether that tries only edge cases, such as
  /// empty tensors, which a sound rule need not get right.
  std::string_view strategy;
  bool is_edge_case = false;

  /// The nodes of the original that the interpreter could not run.
  int64_t nodes_not_run = 0;
  /// It passed only because these sizes are outside the domain.
  InputDomain needs;

  bool passed() const { return outcome == Outcome::equivalent; }
  bool failed() const { return outcome == Outcome::different || outcome == Outcome::imprecise; }
};

/// The reason, with the strategy that found a failure.
std::string explanation(const Verdict& verdict);

}  // namespace tenon
