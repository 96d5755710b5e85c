#pragma once

#include "engine/check/surroundings.h"
#include "engine/rewrite/change.h"
#include "engine/rewrite/rule.h"

namespace tenon {

class DeferredChecks;
class VerdictCache;

struct AttemptOptions {
  enum class Checking : uint8_t {
    required,
    /// What cannot be checked is applied all the same.
    if_possible,
    /// For a rehearsal that will be undone.
    off,
    /// As `off`, and even an ill-formed replacement is applied, so that it can be shown.
    off_and_lenient,
  };
  Checking checking = Checking::required;
  /// The replacement must be expressible at this opset.
  int opset = kOpset;
  uint64_t seed = 0;
  double tolerance = 0;
  int64_t steps = 0;
  InputDomain domain;
  /// How much the constants may grow.
  int64_t spare_bytes = int64_t{1} << 20;
  bool snapshots = false;
  /// It is a step of a move that has passed as a whole.
  bool is_step = false;
  /// See `Rule::proved_rank`.
  int proved_rank = 0;
  /// Of the graph. Without one, each check makes its own.
  const Survey* survey = nullptr;
  /// See `CheckOptions::verdicts`.
  VerdictCache* verdicts = nullptr;
  /// If set, it may take the check over, under the name `rule`; the attempt then counts as checked.
  DeferredChecks* deferred = nullptr;
  std::string_view rule;
  /// If set, each new node must be legal, unless it succeeds a matched one that was not.
  const Legality* legality = nullptr;
  /// `legality` holds for the user's own rules too.
  bool binds_all_rules = false;
  /// Its nodes may be lowered further, so the opset and `legality` do not hold it back.
  bool is_lowering = false;
  /// If set, the change tells its cost.
  const CostModel* cost_model = nullptr;
};

/// Why a node may not stand in a model of `opset`, or nothing if it may.
std::optional<std::string> why_illegal(const Graph& graph, NodeId id, int opset,
                                       const Legality* legality);

Surroundings surroundings_of(const Region& region, const AttemptOptions& options);

/// Gives an attempt the status and the reason that follow from its verdict.
void settle(Attempt& attempt, Verdict verdict, AttemptOptions::Checking checking);

/// Builds a proposal's replacement, checks it, and puts it in place. Unless it took effect, the
/// graph is exactly as it was.
Attempt attempt(Graph& graph, const Proposal& proposal, const AttemptOptions& options);

}  // namespace tenon
