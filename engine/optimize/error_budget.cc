#include "engine/optimize/error_budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/formats/model_file.h"
#include "engine/interpreter/inputs.h"
#include "engine/interpreter/program.h"
#include "engine/ops/function.h"
#include "engine/ops/registry.h"
#include "engine/optimize/candidates.h"
#include "engine/rewrite/driver.h"
#include "engine/support/hash.h"
#include "engine/support/place.h"
#include "engine/support/random.h"

namespace tenon {
namespace {

/// Stands for a runtime that rounds otherwise. It keeps in float32 what the graph computes in
/// float16, and with a seed adds an error of its own wherever float16 would round.
class OtherRounding : public Evaluator {
 public:
  explicit OtherRounding(uint64_t seed) : random_(seed), adds_noise_(seed != 0) {}

  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    for (Datum& input : inputs) {
      auto* tensor = std::get_if<Tensor>(&input);
      if (tensor && tensor->dtype() == DType::float16) *tensor = tensor->cast(DType::float32);
    }
    const Node& node = graph[id];
    const bool is_half =
        !node.outputs.empty() && graph[node.outputs[0]].type.dtype == DType::float16;
    const bool is_cast = is_half && node.qualified_op() == "Cast";
    std::vector<Datum> results =
        is_cast ? std::vector<Datum>{std::get<Tensor>(inputs.front()).cast(DType::float32)}
                : Evaluator::evaluate(graph, id, inputs, context);
    if (!adds_noise_ || !is_half || (!is_cast && has_trait(node, Trait::exact))) return results;
    if (auto* tensor = std::get_if<Tensor>(&results.front())) {
      std::vector<double> elements = tensor->to_doubles();
      for (double& x : elements) x *= 1 + random_.uniform(-0x1.8p-12, 0x1.8p-12);
      *tensor = Tensor::from_doubles(tensor->dtype(), tensor->shape(), elements);
    }
    return results;
  }

 private:
  Random random_;
  bool adds_noise_;
};

class BudgetSearch {
 public:
  BudgetSearch(Model& model, const OptimizeOptions& options, const RewriteOptions& how,
               const Graph& original, BudgetReport& report)
      : model_(model),
        options_(options),
        how_(how),
        report_(report),
        inputs_(with_defaults(original, arrange_inputs(original, options.inputs))),
        expected_(at_place([] { return "the model does not run on the given inputs"; },
                           [&] {
                             Evaluator exact;
                             return outputs_of(original, exact);
                           })) {}

  const std::vector<Datum>& inputs() const { return inputs_; }

  /// The largest error of any output, under any of the ways of rounding that are tried.
  double error_of(const Graph& graph) {
    Evaluator as_specified;
    double error = error_under(graph, as_specified);
    for (uint64_t seed = 0; seed < other_roundings_ && fits(error) && report_.max_error; ++seed) {
      OtherRounding other(seed);
      error = std::max(error, error_under(graph, other));
    }
    return error;
  }

  double error_under(const Graph& graph, Evaluator& evaluator) {
    if (options_.on_check)
      options_.on_check(fmt::format("measuring the error, run {}", report_.runs + 1));
    const auto actual = refusable([&] { return outputs_of(graph, evaluator); });
    double largest = actual ? 0 : INFINITY;
    for (size_t i = 0; actual && i < expected_.size(); ++i)
      largest = std::max(largest, norm_error(expected_[i], (*actual)[i]));
    return largest;
  }

  /// It leaves room for the exact rules that follow, which round a little differently.
  bool fits(double error) const {
    return std::isfinite(error) && error <= 0.9 * report_.max_error.value_or(INFINITY);
  }

  /// Gives a reason to those of `ranked` that do not fit. Each round bisects for the longest run
  /// that does, and the next round goes on past the rewrite that broke the budget.
  void select(std::vector<Candidate*> ranked) {
    const bool is_erratic = report_.max_error && varies_with_rounding(ranked);
    if (is_erratic) other_roundings_ = 6;
    const int rounds = is_erratic ? 1 : 3;
    size_t kept = 0;
    for (int round = 0; round < rounds && kept < ranked.size(); ++round) {
      size_t failing = ranked.size();
      double excess = error_with(ranked);
      if (fits(excess)) return;
      while (failing - kept > 1) {
        const size_t middle = std::midpoint(kept, failing);
        const double error = error_with(std::span(ranked).first(middle));
        (fits(error) ? kept : failing) = middle;
        if (!fits(error)) excess = error;
      }
      ranked[kept]->reason = std::isfinite(excess)
                                 ? fmt::format("with it the model's error is {:.3g}", excess)
                                 : "with it the model's results are not finite";
      ranked.erase(ranked.begin() + static_cast<ptrdiff_t>(kept));
    }
    for (Candidate* rest : std::span(ranked).subspan(kept))
      rest->reason = "the budget is spent on rewrites that gain more";
  }

 private:
  /// Where one amplified number makes up most of the error, a single run may be small by luck, and
  /// bisecting would find just such a run.
  bool varies_with_rounding(std::span<Candidate* const> candidates) {
    const Graph::Transaction undone(model_.graph);
    apply_all(candidates);
    std::array<double, 3> errors{};
    for (size_t i = 0; i < errors.size(); ++i) {
      OtherRounding other(mix(how_.seed, i) | 1);
      errors[i] = error_under(model_.graph, other);
    }
    return std::ranges::max(errors) > 1.25 * std::ranges::min(errors);
  }

  void apply_all(std::span<Candidate* const> candidates) {
    for (const Candidate* candidate : candidates)
      apply_candidate(model_.graph, *candidate, how_, model_.opset());
  }

  std::vector<Datum> outputs_of(const Graph& graph, Evaluator& evaluator) {
    ++report_.runs;
    Region region{&graph, graph.inputs()};
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      if (!graph[BlockId::main].ports[i].internal) region.outputs.push_back(graph.outputs()[i]);
    }
    return Program(std::move(region)).run(inputs_, evaluator);
  }

  /// The exact rules that follow change no more than rounding, so they are not run here.
  double error_with(std::span<Candidate* const> candidates) {
    const Graph::Transaction undone(model_.graph);
    apply_all(candidates);
    return error_of(model_.graph);
  }

  Model& model_;
  const OptimizeOptions& options_;
  const RewriteOptions& how_;
  BudgetReport& report_;
  const std::vector<Datum> inputs_, expected_;
  uint64_t other_roundings_ = 1;
};

/// Errors that are independent add up as squares.
double gain_for_error(const Candidate* candidate) {
  constexpr double kLeastError = 1e-4;
  return candidate->gain / std::pow(std::max(candidate->norm_error, kLeastError), 2);
}

}  // namespace

std::vector<Rule> take_budgeted_rules(RuleSet& rules, const OptimizeOptions& options) {
  const auto has_range = [](const Rule& rule) { return rule.domain.range.has_value(); };
  const auto ranged = std::ranges::find_if(rules.rules, has_range);
  if (!options.max_error && ranged == rules.rules.end()) return {};
  if (!(options.max_error.value_or(0) >= 0)) fail("an error budget is a number from 0 up");
  if (options.inputs.empty()) {
    fail("{} needs values that the model really gets: give them with --inputs FILE.npz",
         options.max_error ? "an error budget"
                           : fmt::format("the range of the rule {}", ranged->name));
  }
  for (const Move& move : rules.moves) {
    if (std::ranges::any_of(move.starts, &Rule::is_approximate) ||
        std::ranges::any_of(move.steps, &Rule::is_approximate))
      fail("the move {} has an approximate step, which no error budget can judge", move.name);
  }
  std::vector<Rule> approximate;
  std::ranges::copy_if(rules.rules, std::back_inserter(approximate), &Rule::is_approximate);
  std::erase_if(rules.rules, std::mem_fn(&Rule::is_approximate));
  return approximate;
}

void spend_error_budget(Model& model, const std::vector<Rule>& approximate, const RuleSet& exact,
                        const OptimizeOptions& options, const RewriteOptions& how,
                        OptimizeReport& report) {
  BudgetReport& budget = report.budget.emplace(BudgetReport{options.max_error});
  BudgetSearch search(model, options, how, report.original, budget);
  std::vector<const Rule*> rules;
  rules.reserve(approximate.size());
  for (const Rule& rule : approximate) rules.push_back(&rule);
  ++budget.runs;
  std::vector<Candidate> candidates =
      judge_candidates(model.graph, rules, search.inputs(), how, model.opset());
  std::vector<Candidate*> ranked;
  for (Candidate& candidate : candidates) {
    if (candidate.reason.empty()) ranked.push_back(&candidate);
  }
  std::ranges::stable_sort(ranked, std::greater(), gain_for_error);
  const int64_t room = std::max<int64_t>(how.max_rewrites - report.rewrites.applied(), 0);
  ranked.resize(std::min<uint64_t>(ranked.size(), room));
  search.select(ranked);

  for (Candidate* candidate : ranked) {
    if (!candidate->reason.empty()) continue;
    Attempt attempt = apply_candidate(model.graph, *candidate, how, model.opset());
    if (!attempt.took_effect()) continue;  // another took its nodes
    attempt.status = Attempt::Status::checked;
    attempt.verdict = {
        .outcome = Verdict::Outcome::equivalent, .error = candidate->error, .trials = 1};
    report.rewrites.record({candidate->rule->name, "", std::move(attempt)}, how);
    ++budget.kept;
  }
  for (const Candidate& candidate : candidates) {
    if (!candidate.reason.empty())
      budget.left_out.push_back({candidate.rule->name, candidate.place, candidate.reason});
  }
  RewriteOptions settling = how;
  settling.max_rewrites = how.max_rewrites - report.rewrites.applied();
  report.rewrites.append(rewrite(model, exact, settling));
  for (const Rule& rule : approximate) {
    if (!rule.is_shipped && !report.rewrites.rules.contains(rule.name))
      report.rewrites.never_fired.push_back(rule.name);
  }

  Graph written = as_written(model, options.format).graph;
  declare_ops(written, exact.ops);
  Evaluator as_specified;
  budget.error = search.error_under(written, as_specified);
  if (!std::isfinite(budget.error) || budget.error > options.max_error.value_or(INFINITY))
    report.end_to_end = {Verdict::Outcome::different,
                         fmt::format("its error is {:.3g}, past the budget", budget.error)};
}

}  // namespace tenon
