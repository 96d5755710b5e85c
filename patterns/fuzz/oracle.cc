#include "patterns/fuzz/oracle.h"

#include <algorithm>
#include <cmath>

#include "engine/check/equivalence.h"
#include "engine/interpreter/program.h"
#include "engine/rewrite/folding.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/assume.h"

namespace tenon::fuzzer {
namespace {

using Outcome = Verdict::Outcome;

/// Whether the graph runs on the samples, and if so gives its first output.
std::optional<Tensor> first_output(const Graph& graph, const std::vector<Datum>& inputs) {
  const auto outputs = refusable([&] { return Program(Region::whole(graph)).run(inputs); });
  if (!outputs) return std::nullopt;
  const auto* tensor = std::get_if<Tensor>(&outputs->front());
  return tensor ? *tensor : Tensor();
}

}  // namespace

std::vector<Demand> demands_to_fire(const RuleDefinition& rule) {
  std::vector<Demand> demands = demands_of(rule);
  for (const CompiledExpr& clause : rule.worth) demands.push_back({clause});
  return demands;
}

bool has_empty_tensor(const TestCase& test_case, const Functions& functions) {
  Instance concrete(test_case, functions);
  for (size_t i = 0; i < test_case.steps.size(); ++i) {
    if (concrete.add(test_case, i, true)) return false;
  }
  return find_empty_tensor(concrete.graph, concrete.steps).has_value();
}

Verdict compare(const TestCase& test_case, const Instance& before, const Graph& after,
                CheckOptions options, int trials) {
  const Region region = Region::whole(before.graph);
  options.samples = {before.samples(test_case)};
  options.held.resize(region.inputs.size());
  bool is_dynamic = false;
  for (size_t i = 0; i < test_case.leaves.size(); ++i) {
    const size_t input = std::ranges::find(region.inputs, before.leaves[i]) - region.inputs.begin();
    if (input == region.inputs.size()) continue;
    if (test_case.leaves[i].structural) options.held[input] = options.samples.front()[input];
    is_dynamic |= !before.graph[before.leaves[i]].type.static_shape();
  }
  options.budget = Budget::fuzz_case(trials - 1 + (is_dynamic ? 2 : 0));
  Verdict verdict = check_equivalence(region, Region::whole(after), options);
  // The engine leaves a rewrite out where such a case can come, so the rule is not to blame.
  if (verdict.is_edge_case) verdict.outcome = Outcome::imprecise;
  return verdict;
}

std::string Failure::cause() const {
  const Tensor &expected = finding.verdict.expected, &actual = finding.verdict.actual;
  if (!expected || !actual) return "ill-formed";
  if (expected.dtype() != actual.dtype()) return "dtype";
  if (expected.shape() != actual.shape()) return "shape";
  const int64_t element = finding.verdict.element;
  if (!is_float(expected.dtype())) return "integers";
  return element >= 0 && !std::isfinite(actual.at(element)) ? "not finite" : "values";
}

std::vector<Demand> demands_of(const RuleDefinition& rule) {
  std::vector<Demand> demands;
  for (const CompiledExpr& guard : rule.guards) demands.push_back({guard});
  return demands;
}

struct Oracle::Application {
  /// If it took effect.
  std::shared_ptr<Graph> after;
  std::vector<Fold> folds;
  /// What is ill-formed about the replacement, or why it could not be worked out.
  std::string fault;
};

Oracle::Oracle(const RuleDefinition& rule, std::vector<Demand> demands)
    : demands_(std::move(demands)),
      alternatives_(alternatives_of(rule.patterns())),
      functions_(ops_in_sight(rule)) {
  for (const Demand& demand : demands_)
    refusals_.push_back((demand.holds ? "requires: " : "not ") + to_string(demand.clause.expr));

  RuleDefinition probed = rule;
  probed.worth.clear();
  probed.guards = {{parse_expression("True", rule.name),
                    [this](Frame& frame) { return Term(meets_demands(frame.context)); }}};
  rule_ = to_rule(probed);
}

/// Goes on past the first that is unmet, so as to tell a near miss from a far one.
bool Oracle::meets_demands(Context& context) {
  std::vector<size_t> unmet;
  for (size_t i = 0; i < demands_.size(); ++i) {
    try {
      if (holds(demands_[i].clause, context) != demands_[i].holds) unmet.push_back(i);
    } catch (const Error&) {
      if (unmet.empty()) throw;  // later clauses may rely on earlier ones
      unmet.push_back(i);
    }
  }
  const auto progress = static_cast<int>(1 + demands_.size() - unmet.size());
  if (progress < finding_->progress) return false;
  finding_->progress = progress;
  finding_->verdict.reason = unmet.empty() ? "" : refusals_[unmet.front()];
  finding_->taken.clear();
  for (size_t i = 0; unmet.empty() && i < alternatives_.size(); ++i)
    finding_->taken.push_back(alternatives_[i].is_taken_by(context.match));
  if (*observer_) (*observer_)(context, unmet);
  return unmet.empty();
}

Oracle::Application Oracle::apply(const TestCase& test_case, Instance& instance, bool lenient) {
  using Checking = AttemptOptions::Checking;
  Graph& graph = instance.graph;
  Application result;
  const Offer offer = [&](const Proposal& proposal) {
    const auto build = [&](Draft& draft) {
      std::vector<Replacement> replacements = proposal.build(draft);
      result.folds = std::move(draft.folds());
      return replacements;
    };
    const Graph::Transaction undone(graph);
    Attempt made = attempt(graph, {proposal.nodes, build},
                           {lenient ? Checking::off_and_lenient : Checking::off, test_case.opset});
    const bool tags = made.status == Attempt::Status::tagged;
    finding_->kind = tags ? Finding::Kind::tagged : Finding::Kind::refused;
    if (finding_->verdict.reason.empty())
      finding_->verdict.reason = made.reason.empty() ? "the rewrite changes nothing" : made.reason;
    if (made.status == Attempt::Status::rejected) result.fault = std::move(made.reason);
    if (made.took_effect() && !tags) result.after = std::make_shared<Graph>(graph);
    return made.took_effect() || !result.fault.empty();
  };
  try {
    for (auto id = instance.steps.rbegin(); id != instance.steps.rend(); ++id) {
      if (!rule_.may_match_at(graph[*id])) continue;
      rule_.propose(graph, *id, offer);
      if (result.after || !result.fault.empty() || finding_->kind == Finding::Kind::tagged) break;
    }
  } catch (const LimitExceeded& error) {
    *finding_ = {
        .kind = Finding::Kind::refused, .verdict = {.reason = error.what()}, .is_past_limit = true};
  } catch (const Error& error) {
    result.fault = fmt::format("the rule cannot be evaluated: {}", error.what());
  }
  return result;
}

Finding Oracle::judge(const TestCase& test_case, Instance& instance, uint64_t seed, int trials,
                      const Observer& observer) {
  if (rule_.domain.non_empty && has_empty_tensor(test_case, functions_))
    return {Finding::Kind::refused, {.reason = "domain: a tensor is empty"}};
  Finding finding;
  const Assume found(finding_, &finding);
  const Assume observed(observer_, &observer);
  Application made = apply(test_case, instance, false);
  const std::string fault = made.fault;
  if (!fault.empty()) made = apply(test_case, instance, true);
  if (!made.after && fault.empty()) return finding;

  if (made.after) {
    auto verdict = refusable([&] {
      return compare(test_case, instance, *made.after,
                     {.seed = seed,
                      .tolerance = rule_.tolerance,
                      .steps = rule_.steps,
                      .domain = rule_.domain},
                     trials);
    });
    finding.verdict = verdict ? std::move(*verdict) : Verdict{.reason = verdict.refusal().reason};
  }
  if (!fault.empty() &&
      (finding.verdict.outcome != Outcome::different || !finding.verdict.actual)) {
    const std::vector<Datum> samples = instance.samples(test_case);
    const std::optional<Tensor> expected = first_output(instance.graph, samples);
    finding.verdict = {.reason = "the original does not run"};
    if (expected) finding.verdict = {Outcome::different, fault, 0, 1, samples, *expected};
  }
  switch (finding.verdict.outcome) {
    case Outcome::equivalent: finding.kind = Finding::Kind::right; break;
    case Outcome::unchecked: finding.kind = Finding::Kind::inconclusive; break;
    case Outcome::imprecise: finding.kind = Finding::Kind::imprecise; break;
    case Outcome::different:
      // The engine declines a rewrite whose folded constants underflow enough to matter.
      finding.kind = fault.empty() && std::ranges::any_of(made.folds, underflows)
                         ? Finding::Kind::imprecise
                         : Finding::Kind::wrong;
      finding.after = made.after ? made.after : std::make_shared<Graph>(instance.graph);
  }
  return finding;
}

}  // namespace tenon::fuzzer
