#pragma once

#include "engine/rewrite/rule.h"

namespace tenon {

class RunObserver;

/// A rewrite that was applied, skipped or rejected.
struct Event {
  std::string rule;
  /// The move that it was a step of, if any.
  std::string move;
  Attempt attempt;
};

/// A move that was undone.
struct StuckMove {
  std::string move;
  /// Where it started, in words.
  std::string start;
  std::string reason;
  /// The steps that it had taken.
  int steps = 0;
};

/// One change of the graph: a rewrite, a whole move, or the work of the passes at one node.
struct Edit {
  std::string rule;
  NodeId root = NodeId::none;
  /// The root, in words.
  std::string place;
};

struct RewriteOptions {
  /// Visit each node once, instead of going on to a fixed point.
  bool once = false;
  /// Also fold constants, remove dead code, merge common subexpressions and inline decided
  /// branches.
  bool passes = true;
  bool inline_functions = false;
  bool allow_unchecked = false;
  uint64_t seed = 0;
  /// Stop after so many rewrites. A move that would go past it is not made.
  int64_t max_rewrites = INT64_MAX;
  /// How many bytes the constants may grow by in all. By default 1 MiB or a tenth, whichever is
  /// more.
  std::optional<int64_t> max_growth;
  /// For bisecting: stop after so many edits, and never make these.
  int64_t max_edits = INT64_MAX;
  std::vector<Edit> forbidden;
  /// Fill in `Attempt::before` and `after` for events.
  bool snapshots = false;
  /// Sees each event with its verdict, so each rewrite waits for its check.
  std::function<void(const Event&)> on_event;
  /// Sees how many rewrites have been applied so far.
  std::function<void(int64_t)> on_progress;
  /// Sees each attempt and each change, so each rewrite waits for its check.
  RunObserver* observer = nullptr;
  /// Which nodes the passes and the shipped rules may make. If it is empty, `rewrite` allows any,
  /// and `optimize` takes `default_legality`.
  Legality legality;
  /// A copy of the graph as it is given, if the caller has one. That saves making another.
  const Graph* original = nullptr;
};

struct RewriteReport {
  struct Tally {
    int64_t applied = 0;
    double largest_error = 0;
  };

  // Rewrites by rules. Those applied are either checked or unchecked.
  int64_t checked = 0, unchecked = 0, skipped = 0, rejected = 0, unsafe = 0;
  std::map<std::string, Tally> rules;
  /// The rules that do not come with Tenon and were applied nowhere. A move that was never made
  /// stands for its steps.
  std::vector<std::string> never_fired;
  /// The sum of the tolerances of the approximate rewrites that were applied.
  double tolerance = 0;
  int64_t steps = 0;
  /// By rule: the rewrites that fail at sizes which their domain excludes.
  std::map<std::string, int64_t> needing_non_empty, needing_no_broadcast;
  /// What these need, all together.
  InputDomain domain;
  /// Those skipped, rejected, unsafe or applied unchecked.
  std::vector<Event> problems;
  std::vector<StuckMove> stuck;
  /// By opset and rule: how many rewrites would need the model to be raised to that opset.
  std::map<int, std::map<std::string, int64_t>> needing_opset;
  // Nodes, by the passes.
  int64_t folded = 0, merged = 0, dead = 0, inlined = 0;
  int64_t edits = 0;
  /// Set if the run ended at `max_edits`.
  Edit last_edit;
  /// If the rules cycle or grow the graph without end: a message that names them.
  std::string unsettled;

  int64_t applied() const { return checked + unchecked; }
  double largest_error() const;
  void add_tolerance_of(const Rule& rule);
  /// Adds what a later run on the same model did.
  void append(RewriteReport later);
  void record(Event event, const RewriteOptions& options);
};

}  // namespace tenon
