#pragma once

#include "engine/rewrite/report.h"
#include "engine/rewrite/rule_index.h"

namespace tenon {

struct MoveResult {
  /// Whether a start matched at all.
  bool started = false;
  bool committed = false;
  /// If committed, its steps; else any that were rejected or skipped.
  std::vector<Event> events;
  /// If committed, those of its steps.
  std::vector<const Rule*> rules;
  /// If started but not committed.
  StuckMove stuck;
};

class MoveRunner {
 public:
  explicit MoveRunner(const Move& move);

  const std::string& name() const { return move_.name; }
  const RuleIndex& starts() const { return starts_; }

  /// Makes the move from `start` whole, in at most `max_steps` rewrites, or leaves the graph as it
  /// was. It is rehearsed without checks first, since most moves come to nothing, and is checked
  /// as a whole as well as step by step.
  MoveResult run(Graph& graph, NodeId start, const AttemptOptions& options,
                 int64_t max_steps = INT64_MAX) const;

 private:
  class Performance;

  /// Those that may match, the one that ends cheapest first.
  std::vector<const Rule*> starts_by_cost(Graph& graph, NodeId start, AttemptOptions options) const;
  bool run_from(const Rule& rule, Graph& graph, NodeId start, const AttemptOptions& options,
                int64_t max_steps, MoveResult& result) const;

  const Move& move_;
  RuleIndex starts_, steps_;
};

}  // namespace tenon
