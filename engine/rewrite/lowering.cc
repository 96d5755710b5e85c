#include "engine/rewrite/lowering.h"

#include <algorithm>

#include "engine/ops/opset.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

struct Plan {
  std::vector<LoweringStep> steps;
  /// Of the nodes that it leaves.
  int inexpressible = 0, illegal = 0;
  double cost = 0;

  auto rank() const { return std::tuple(inexpressible, illegal, cost); }
};

class Planner {
 public:
  Planner(Graph& graph, const RuleIndex& rules, const AttemptOptions& options,
          const CostModel& cost, const std::function<bool(const Rule&)>& wanted)
      : graph_(graph), rules_(rules), options_(options), wanted_(wanted) {
    options_.checking = AttemptOptions::Checking::off;
    options_.snapshots = false;
    options_.cost_model = &cost;
  }

  Plan best_for(NodeId id) {
    constexpr size_t kDeepest = 8;
    if (!graph_[id].alive || !why_illegal(graph_, id, options_.opset, options_.legality)) return {};
    poll_interrupt();
    const Plan stay{.inexpressible = inexpressible(graph_, id, options_.opset).has_value(),
                    .illegal = 1};
    Plan best = stay;
    if (path_.size() == kDeepest) return best;
    for (const Rule* rule : rules_.rules_for(graph_, id)) {
      // Two lowerings may undo each other, since targets differ in which op they have.
      const std::pair visit(rule, graph_[id].op);
      if (!wanted_(*rule) || std::ranges::count(path_, visit) > 0) continue;
      path_.push_back(visit);
      std::optional<Plan> plan = starting_with({rule, id});
      path_.pop_back();
      const bool helps = plan && (plan->illegal == 0 || plan->inexpressible < stay.inexpressible);
      if (helps && plan->rank() < best.rank()) best = std::move(*plan);
    }
    return best;
  }

 private:
  std::optional<Plan> starting_with(const LoweringStep& first) {
    const Graph::Transaction undone(graph_);
    const Attempt attempt = apply_lowering(graph_, first, rules_, options_);
    if (!attempt.took_effect()) return std::nullopt;
    Plan plan{.steps = {first}, .cost = attempt.change.cost_added.total()};
    for (const NodeId part : attempt.change.added) {
      const Plan rest = best_for(part);
      for (const LoweringStep& step : rest.steps) apply_lowering(graph_, step, rules_, options_);
      plan.steps.insert(plan.steps.end(), rest.steps.begin(), rest.steps.end());
      plan.inexpressible += rest.inexpressible;
      plan.illegal += rest.illegal;
      plan.cost += rest.cost;
    }
    return plan;
  }

  Graph& graph_;
  const RuleIndex& rules_;
  AttemptOptions options_;
  const std::function<bool(const Rule&)>& wanted_;
  std::vector<std::pair<const Rule*, std::string>> path_;
};

}  // namespace

std::vector<LoweringStep> plan_lowering(Graph& graph, NodeId id, const RuleIndex& rules,
                                        const AttemptOptions& options, const CostModel& cost,
                                        const std::function<bool(const Rule&)>& wanted) {
  return Planner(graph, rules, options, cost, wanted).best_for(id).steps;
}

Attempt apply_lowering(Graph& graph, const LoweringStep& step, const RuleIndex& rules,
                       AttemptOptions options) {
  options.is_lowering = true;
  options.deferred = nullptr;  // whether the plan holds depends on each verdict
  // A model that the target refuses is of no use, however small.
  options.spare_bytes = std::max<int64_t>(options.spare_bytes, 1 << 20);
  Attempt last;
  rules.try_at(
      graph, step.node, options, [&](const Rule& rule) { return &rule == step.rule; },
      [&](const Rule&, Attempt attempt) { last = std::move(attempt); });
  return last;
}

}  // namespace tenon
