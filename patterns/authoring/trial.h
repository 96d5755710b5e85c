#pragma once

#include "engine/rewrite/rewriter.h"
#include "patterns/yaml/pack.h"

// One rule at one node, as `test` and `explain` see it.
namespace tenon {

/// Why a match was left alone.
struct RefusedMatch {
  /// As an example's `refused_by` names it: a clause, or one of `kRefusalKinds`.
  std::string label;
  std::string reason;
  /// How many of the rule's hurdles the match had cleared.
  size_t progress = 0;
  /// The clause that did not hold, if it was one.
  const CompiledExpr* clause = nullptr;
};

inline constexpr std::string_view kRefusalKinds[] = {
    "pattern", "outside user", "opset", "dtype", "overflow", "domain", "callback", "engine"};

/// Of an attempt that was declined.
RefusedMatch refusal_of(const RuleDefinition& rule, const Attempt& attempt);

/// Of an attempt that was rejected or skipped.
std::string fault_text(const Attempt& attempt);

/// Attempts each match of a rule at a node until one is not declined, as the driver does.
std::vector<Attempt> attempts_at(Graph& graph, const Rule& rule, NodeId id,
                                 const AttemptOptions& options);

}  // namespace tenon
