#pragma once

#include "engine/rewrite/move.h"

namespace tenon {

/// Follows the driver through a run. It may try rewrites of its own, in transactions that it
/// undoes.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  /// A run starts, and any earlier one no longer counts. The arguments last as long as the run.
  virtual void begin(Graph& graph, const RewriteOptions& options, const AttemptOptions& how) = 0;
  /// Comes before `changed`, if the attempt took effect.
  virtual void tried_rule(const Rule& rule, NodeId root, const Attempt& attempt) = 0;
  virtual void tried_move(const std::string& move, NodeId start, const MoveResult& result) = 0;
  /// `cause` names a rule, a move or a pass. Matches that include `touched` may have come or gone.
  virtual void changed(std::string_view cause, const Change& change,
                       const std::vector<NodeId>& touched) = 0;
};

}  // namespace tenon
