#include "patterns/fuzz/oracle.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/check/comparison.h"
#include "engine/check/sampler.h"
#include "engine/interpreter/program.h"
#include "engine/rewrite/folding.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/assume.h"
#include "engine/support/random.h"
#include "patterns/authoring/trial.h"

namespace tenon::fuzzer {
namespace {

using Outcome = Verdict::Outcome;

/// Sizes of 1, sizes that differ, and sizes just past the integers that the graphs hold.
void resize_symbols(SymbolSizes& sizes, const Profile& profile, Random& random) {
  for (auto& [symbol, size] : sizes) {
    const int64_t kind = random.integer(0, 5);
    if (kind == 0) size = 1;
    if (kind == 1) size += random.integer(1, 3);
    if (kind == 2) size *= 2;
    if (kind == 3 && !profile.integers.empty()) size = random.pick(profile.integers) + 1;
  }
}

Recipe recipe_for(int trial, const Profile& profile, Random& random) {
  using enum Recipe::Floats;
  constexpr Recipe::Floats kInTurn[] = {normal, mixed, round, normal};
  Recipe recipe{.floats = kInTurn[trial % std::size(kInTurn)]};
  if (profile.jumps && random.chance(0.3)) recipe.floats = round;
  if (profile.explodes && random.chance(0.1)) recipe.floats = large;
  if ((profile.elementwise || !profile.sized_by_data) && random.chance(0.3)) {
    recipe.integers = Recipe::Integers::wide;
  } else if (!profile.elementwise && random.chance(0.2)) {
    recipe.integers = random.chance(0.5) ? Recipe::Integers::ones : Recipe::Integers::zeros;
  } else if (!profile.sized_by_data && !profile.integers.empty() && random.chance(0.3)) {
    recipe.planted = random.pick(profile.integers) + random.integer(-1, 1);
  }
  return recipe;
}

/// Whether the graph runs on the samples, and if so gives its first output.
std::optional<Tensor> first_output(const Graph& graph, const std::vector<Datum>& inputs) {
  try {
    const Datum output = Program(Region::whole(graph)).run(inputs).front();
    return std::holds_alternative<Tensor>(output) ? std::get<Tensor>(output) : Tensor();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Verdict compare(const TestCase& test_case, const Instance& before, const Graph& after,
                double tolerance, uint64_t seed, int trials) {
  constexpr int64_t kMaxElements = 1 << 14;
  constexpr Recipe::Floats kNarrower[] = {Recipe::Floats::positive, Recipe::Floats::fraction,
                                          Recipe::Floats::above_one};
  const Comparison comparison(Region::whole(before.graph), Region::whole(after),
                              {.tolerance = tolerance});
  const Region& region = comparison.before().region();
  const std::vector<Datum> samples = before.samples(test_case);
  Comparison::Trial last = comparison.on(samples, seed);
  Verdict verdict = std::move(last.verdict);
  if (samples.empty() || last.obstacle == Comparison::Obstacle::interpreter) return verdict;

  std::vector<Datum> structural(samples.size());
  for (size_t i = 0; i < test_case.leaves.size(); ++i) {
    const size_t input = std::ranges::find(region.inputs, before.leaves[i]) - region.inputs.begin();
    if (test_case.leaves[i].structural && input < samples.size())
      structural[input] = samples[input];
  }
  const Sampler sampler(region, comparison.profile());
  Random random(seed);
  for (int trial = 1, narrowed = 0; !verdict.failed(); ++trial) {
    const bool narrows = !verdict.passed() && narrowed < std::ssize(kNarrower) &&
                         last.obstacle == Comparison::Obstacle::domain;
    if (trial >= trials + (sampler.symbols().empty() ? 0 : 2) && !narrows) break;
    Recipe recipe = recipe_for(trial, comparison.profile(), random);
    if (narrows) recipe.floats = kNarrower[narrowed++];
    if (!verdict.passed()) recipe.integers = Recipe::Integers::positive;
    recipe.sizes = sizes_of(region, samples);
    if (verdict.passed()) resize_symbols(recipe.sizes, comparison.profile(), random);
    if (sampler.element_total(recipe).value_or(INT64_MAX) > kMaxElements) continue;
    last = comparison.on(sampler.draw(recipe, random.bits(), structural), seed);
    if (last.verdict.failed() || last.verdict.passed()) verdict = std::move(last.verdict);
  }
  return verdict;
}

bool is_rounding_of_constants(const Verdict& verdict, const TestCase& test_case) {
  const Tensor &expected = verdict.expected, &actual = verdict.actual;
  if (verdict.element < 0 || !is_float(expected.dtype())) return false;
  double largest = 0;
  for (const Leaf& leaf : test_case.leaves) {
    if (!leaf.constant || !is_float(leaf.data.dtype())) continue;
    for (const double number : leaf.data.to_doubles())
      largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  }
  const double excused = 4 * rounding_unit(expected.dtype()) * largest;
  return std::ranges::equal(expected.to_doubles(), actual.to_doubles(), [&](double a, double b) {
    return !std::isfinite(a) ||
           std::abs(a - b) <= excused + 8 * rounding_unit(expected.dtype()) * std::abs(a);
  });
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
    : demands_(std::move(demands)), functions_(ops_in_sight(rule)) {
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
    *finding_ = {Finding::Kind::refused, {.reason = error.what()}};
  } catch (const Error& error) {
    result.fault = fmt::format("the rule cannot be evaluated: {}", error.what());
  }
  return result;
}

Finding Oracle::judge(const TestCase& test_case, Instance& instance, uint64_t seed, int trials,
                      const Observer& observer) {
  Finding finding;
  const Assume found(finding_, &finding);
  const Assume observed(observer_, &observer);
  Application made = apply(test_case, instance, false);
  const std::string fault = made.fault;
  if (!fault.empty()) made = apply(test_case, instance, true);
  if (!made.after && fault.empty()) return finding;

  try {
    if (made.after)
      finding.verdict = compare(test_case, instance, *made.after, rule_.tolerance, seed, trials);
  } catch (const Error& error) {
    finding.verdict = {.reason = error.what()};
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
      finding.kind = fault.empty() && (std::ranges::any_of(made.folds, underflows) ||
                                       is_rounding_of_constants(finding.verdict, test_case))
                         ? Finding::Kind::imprecise
                         : Finding::Kind::wrong;
      finding.after = made.after ? made.after : std::make_shared<Graph>(instance.graph);
  }
  return finding;
}

}  // namespace tenon::fuzzer
