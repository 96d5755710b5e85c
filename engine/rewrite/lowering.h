#pragma once

#include "engine/rewrite/rule_index.h"

namespace tenon {

struct LoweringStep {
  const Rule* rule;
  NodeId node;
};

/// The cheapest series of lowering rules that turns an illegal node into legal ones. If there is
/// none, but the opset cannot even express the node, the one that leaves the fewest illegal nodes.
/// The series is rehearsed without checks, and the graph is left as it was. The ids of the nodes
/// that it makes hold as long as the steps are the next edits of the graph.
std::vector<LoweringStep> plan_lowering(Graph& graph, NodeId id, const RuleIndex& rules,
                                        const AttemptOptions& options, const CostModel& cost,
                                        const std::function<bool(const Rule&)>& wanted);

/// Declined if the rule does not match.
Attempt apply_lowering(Graph& graph, const LoweringStep& step, const RuleIndex& rules,
                       AttemptOptions options);

}  // namespace tenon
