#pragma once

#include "engine/check/verdict.h"
#include "engine/graph/model.h"
#include "engine/support/notify.h"

namespace tenon {

struct AuditOptions {
  /// Values for the first trial. Inputs that are left out are drawn.
  NamedTensors inputs;
  uint64_t seed = 0;
  /// As in CheckOptions, for models that are approximate on purpose.
  double tolerance = 0;
  /// Ops that rule packs declare: `RuleSet::ops`.
  std::vector<std::shared_ptr<const Function>> ops;
  Notify notify;
  /// Values and nodes on the way only locate a difference at the outputs. A `tolerance` implies it.
  bool outputs_only = false;
  /// Values for further trials.
  std::vector<NamedTensors> more_inputs;
  /// Only the outputs on the given inputs are compared, and nothing is drawn.
  bool inputs_only = false;
  /// Told what the comparison is busy with.
  Notify on_progress;
  /// Differences that show only outside it do not count.
  InputDomain domain;
};

/// The first place at which the second model stops computing what the first does.
struct Divergence {
  /// The value and the node that gives it, in the second model.
  std::string value, node;
  /// Their counterparts in the first model. Empty if there are none.
  std::string original_value, original_node;
  /// `actual` is empty if the node fails. Both are if the nodes differ, but their results do not.
  Tensor expected, actual;
  /// The flat index of the worst element, or -1 if shapes or dtypes differ.
  int64_t element = -1;
  /// The constants, attributes and operands in which the two nodes differ, in words.
  std::vector<std::string> causes;
};

struct Audit {
  /// `unchecked` means that some difference was neither explained nor shown.
  Verdict::Outcome outcome = Verdict::Outcome::unchecked;
  /// One line that says what was found.
  std::string message;
  /// The largest error at an output, and the number of trials, as in Verdict.
  double error = 0;
  int trials = 0;
  /// If the models differ: where, when that could be told, and the inputs that show it.
  std::optional<Divergence> divergence;
  NamedTensors inputs;
  /// If the outcome is `unchecked`: the nodes in question, and why.
  std::vector<std::string> undecided;
  /// The nodes of the first model that the interpreter could not run.
  int64_t nodes_not_run = 0;
  /// With `inputs_only`: how far apart the models are, at worst, for each output.
  struct Distance {
    std::string output;
    double absolute = 0, error = 0;
  };
  std::vector<Distance> distances;

  bool equivalent() const { return outcome == Verdict::Outcome::equivalent; }
};

/// Compares two models, whoever made them, and accounts for each difference between them.
/// Inputs and outputs are paired by name. Throws Error if the interfaces differ.
/// Read the second with `ReadOptions::misfits`, so that a broken one is a finding like any other.
Audit audit(Model first, Model second, const AuditOptions& options = {});

/// All of an audit in words, as `tenon check` prints it.
std::string to_string(const Audit& audit);

}  // namespace tenon
