#include "engine/check/equivalence.h"

#include <algorithm>

#include "engine/check/campaign.h"
#include "engine/graph/order.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;

/// As that of an unknown or an irregular node is.
bool has_untold_result(const Program& program) {
  const Graph& graph = program.graph();
  return std::ranges::any_of(order_with_bodies(graph), [&](NodeId id) {
    return !find_definition(graph[id]) ||
           std::ranges::any_of(graph[id].outputs,
                               [&](ValueId result) { return !graph[result].type.shape; });
  });
}

}  // namespace

Verdict check_equivalence(Region before, Region after, const CheckOptions& options) {
  if (before.inputs.size() != after.inputs.size() ||
      before.outputs.size() != after.outputs.size()) {
    return {Outcome::different, "the numbers of inputs or outputs differ"};
  }
  try {
    Comparison comparison(std::move(before), std::move(after), options);
    const Conductor conduct = std::bind_front(&Comparison::on, &comparison);
    Verdict verdict = run_trials(comparison, options, conduct);
    if (verdict.outcome == Outcome::unchecked && has_pole(comparison.before())) {
      // With nothing finite to go by, the sign of a division by zero is the evidence there is.
      comparison.count_infinities();
      verdict = run_trials(comparison, options, conduct);
    }
    if (verdict.outcome == Outcome::unchecked && options.scope == CheckOptions::Scope::model &&
        has_untold_result(comparison.before())) {
      // This fails where a refusing node has been rewritten, however rightly, so only a pass
      // counts.
      comparison.excuse_refusals();
      if (Verdict lenient = run_trials(comparison, options, conduct); lenient.passed())
        return lenient;
    }
    return verdict;
  } catch (const Error& error) {
    return {Outcome::unchecked, error.what()};
  }
}

}  // namespace tenon
