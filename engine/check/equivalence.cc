#include "engine/check/equivalence.h"

#include <algorithm>
#include <cmath>

#include "engine/check/judge.h"
#include "engine/check/strategies.h"
#include "engine/check/verdict_cache.h"
#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/support/random.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;
using Cause = Refusal::Cause;

/// What a run may do beyond what its types foretell, where sizes or trip counts depend on data.
constexpr double kUnforeseenWork = 1 << 28, kUnforeseenBytes = 1 << 29;
constexpr double kMaxDrawnElements = 1 << 28;

/// Folds the floats that are outside a range back into it. With `avoids_tiny`, it also enlarges
/// those that float16 would hold with few bits.
void confine(std::vector<Datum>& inputs, const std::array<double, 2>& range, bool avoids_tiny) {
  const auto [low, high] = range;
  for (Datum& input : inputs) {
    auto* tensor = std::get_if<Tensor>(&input);
    if (!tensor || !is_float(tensor->dtype())) continue;
    CountedVector<double> elements = counted_doubles(*tensor);
    for (double& x : elements) {
      if (avoids_tiny && x != 0 && std::abs(x) < 0x1p-10) x = std::copysign(0x1p-10, x);
      if (!(x >= low && x <= high))
        x = std::isfinite(x) ? low + std::fmod(std::abs(x - low), high - low) : x < 0 ? low : high;
    }
    *tensor = Tensor::from_doubles(tensor->dtype(), tensor->shape(), elements);
  }
}

/// Two regions with one boundary, and the trials that are run on them.
class RegionPair {
 public:
  RegionPair(const Program& before, const Program& after, const CheckOptions& options,
             uint64_t seed)
      : before_(before),
        after_(after),
        options_(options),
        features_(Features::of(before_, after_)),
        generator_(before_.region(), features_),
        solver_(before_, generator_, features_),
        random_(seed),
        criterion_{options.tolerance, options.steps,
                   features_.replacement_has(Feature::float16_inside) &&
                       !features_.original_has(Feature::float16_inside),
                   features_.original_has(Feature::infinity)},
        range_(options.domain.range) {
    // Without a range of its own, no rule that narrows could pass.
    if (!range_ && options.tolerance > 0 && criterion_.narrows && !options.whole_model)
      range_ = {-16, 16};
    if (options.features) features_.adopt_nodes_of(*options.features);
    if (is_worth_shrinking()) shrunk_ = solver_.shrunk_extents();
  }

  CheckResult check() && {
    try_samples();
    // A budget of few trials is not spent on finding what a sample has shown.
    if (!is_decided() && options_.budget.work > 0 &&
        (!has_complete_base() || options_.budget.trials == INT32_MAX))
      find_base();
    if (!is_decided() && base_ && options_.budget.trials > 0) apply_strategies();
    if (is_decided()) return std::move(result_);
    if (base_) conclude(std::move(base_->trial.verdict));
    if (base_) result_.signatures = std::move(base_->signatures);
    result_.is_partial = !base_ || base_->trial.refusal;
    return std::move(result_);
  }

 private:
  struct Run {
    Recipe recipe;
    Trial trial;
    Signatures signatures;

    bool is_complete() const { return trial.verdict.passed() && !trial.refusal; }
    /// How far it got.
    auto rank() const {
      return std::tuple(is_complete(), trial.verdict.outcome != Outcome::unchecked, -trial.refused);
    }
    bool is_refused_for(Cause cause) const {
      return trial.refusal && trial.refusal->cause == cause;
    }
  };

  bool is_worth_shrinking() const {
    constexpr double kLargeRegion = 1 << 13, kHugeInput = 1 << 24;
    if (!options_.whole_model)
      return options_.held.empty() && solver_.computed_elements({}) > kLargeRegion;
    // A whole model is what shows the true extents, so it keeps them unless an input is huge.
    return options_.budget.starts_shrunk &&
           std::ranges::any_of(generator_.types(), [](const Type& type) {
             return estimated_elements(type, 1) > kHugeInput;
           });
  }

  /// Less than the true sizes, for a check that need not see them. Regions are tried on batches of
  /// small images, so the one run of a large model makes do with one image of the true size.
  std::optional<Recipe> reduced(const SymbolSizes& small) const {
    constexpr double kLargeModel = 1 << 22;
    if (!options_.budget.starts_shrunk || !solver_.is_ample(small)) return std::nullopt;
    if (!shrunk_.empty()) return Recipe{.sizes = small, .shrunk = shrunk_};
    if (!options_.whole_model || options_.budget.trials > 0 || small.size() != 1 ||
        solver_.computed_elements(small) < kLargeModel)
      return std::nullopt;
    return Recipe{.sizes = {{small.begin()->first, 1}}};
  }

  bool is_decided() const { return result_.failed() || is_in_doubt_; }
  bool has_complete_base() const { return base_ && base_->is_complete(); }
  bool has_work_left() const { return work_ < options_.budget.work; }

  void conclude(Verdict verdict) {
    verdict.error = verdict.failed() ? verdict.error : std::max(verdict.error, result_.error);
    verdict.trials = result_.trials + (verdict.failed() ? 1 : 0);
    verdict.needs = result_.needs;
    static_cast<Verdict&>(result_) = std::move(verdict);
  }

  Run run(const Recipe& recipe, const Strategy* strategy = nullptr,
          const std::vector<Datum>* sample = nullptr) {
    Run done{recipe,
             {.refusal = Refusal{Cause::operands, "no sizes were found that fit"},
              .refused = INT32_MAX}};
    const double elements = solver_.computed_elements(recipe.sizes);
    const bool is_drawn = !sample && !recipe.sizes.empty();
    done.trial.verdict.reason = done.trial.refusal->reason;
    if (!generator_.shapes(recipe) || (is_drawn && base_ && elements > 16 * kMaxDrawnElements))
      return done;
    Criterion criterion = criterion_;
    if (strategy && strategy->tries_edge_cases()) {
      criterion.range_only = strategy->kind == Strategy::Kind::range;
      criterion.infinities_count |= !recipe.extremes.empty();
    }
    criterion.is_coarse = strategy && recipe.sizes != base_->recipe.sizes;
    criterion.zeros_count = options_.surroundings.has_pole &&
                            !features_.original_has(Feature::weights) && !criterion.range_only;
    criterion.nan_counts = options_.surroundings.tests_finiteness;
    // What the user gives may take all that the limits allow.
    const double room = sample ? INFINITY : 1;
    const kernels::MemoryBudget memory(
        static_cast<int64_t>(std::min(room * kUnforeseenBytes + 64 * elements + 16 * weights_,
                                      double{limits::kEvaluationBytes})));
    const uint64_t seed = random_.bits();
    const ObservationOptions how{
        .seed = seed,
        .work_limit = static_cast<int64_t>(std::min(
            room * kUnforeseenWork + 16 * elements + 2 * weights_, double{limits::kRunWork})),
        .synchronises = options_.synchronises,
        .whole_model = options_.whole_model,
        .recipe = &recipe,
        .features = &features_,
        .signatures = options_.whole_model ? &done.signatures : nullptr};
    auto trial = refusable([&] {
      std::vector<Datum> inputs = within_memory_limit(
          [&] { return generator_.draw(recipe, seed, sample ? *sample : options_.held); });
      if (range_) confine(inputs, *range_, criterion_.narrows);
      return run_trial(before_, after_, inputs, how, criterion);
    });
    if (trial) {
      done.trial = std::move(*trial);
    } else {
      done.trial.refusal = trial.refusal();
      done.trial.verdict.reason = trial.refusal().reason;
    }
    work_ += done.trial.work;
    return done;
  }

  /// Adds a trial to the result. A model that refuses more of its nodes than it must is outside its
  /// domain, and shows nothing.
  void record(Run& done, const Strategy* strategy = nullptr) {
    Verdict& verdict = done.trial.verdict;
    if (done.trial.refused > (strategy ? base_->trial.refused : 0) && !verdict.passed()) return;
    const std::string& user = options_.surroundings.last_bit_user;
    if (verdict.passed() && verdict.error > 0 && !user.empty() &&
        !features_.original_has(Feature::weights)) {
      verdict = {.outcome = Outcome::imprecise,
                 .reason = fmt::format("it rounds differently, and {} sees the last bit", user),
                 .error = verdict.error,
                 .is_edge_case = true};
    }
    // A model may rely on its rounding, as (x + 12582912) - 12582912 does.
    if (verdict.passed() && verdict.error > 0.1 && !strategy && !options_.whole_model &&
        options_.tolerance == 0 && options_.steps == 0) {
      verdict = {.outcome = Outcome::imprecise,
                 .reason = fmt::format("rounding decides the result, and changes it by {:.2g}",
                                       verdict.error),
                 .error = verdict.error,
                 .is_edge_case = true};
    }
    if (verdict.failed() && options_.domain.non_empty && strategy && strategy->name == kEmptyAxes) {
      result_.needs.non_empty = true;
    } else if (verdict.failed() && options_.domain.no_broadcast && !verdict.actual &&
               solver_.broadcasts_dynamic_axis(done.recipe.sizes)) {
      result_.needs.no_broadcast = true;
    } else if (verdict.failed()) {
      if (strategy) verdict.strategy = strategy->name;
      verdict.is_edge_case |= strategy && strategy->tries_edge_cases();
      result_.signatures = std::move(done.signatures);
      conclude(std::move(verdict));
    } else if (done.trial.is_in_doubt && !options_.whole_model) {
      is_in_doubt_ = true;
      conclude({.reason = verdict.reason});
    } else if (verdict.passed()) {
      result_.trials = done.trial.refusal ? std::max(result_.trials, 1) : result_.trials + 1;
      result_.error = std::max(result_.error, verdict.error);
    }
    result_.entered.merge(done.trial.entered);
  }

  /// Keeps the run that got furthest as the base, and says whether none could get further.
  bool consider(Run done) {
    record(done);
    const bool is_complete = done.is_complete();
    if (!is_decided() && done.trial.refusal &&
        (result_.reason.empty() || (!base_ && done.trial.work > 0)))
      result_.reason = done.trial.refusal->reason;
    const bool is_usable = is_complete || options_.whole_model;
    if (!is_decided() && is_usable && (!base_ || done.rank() > base_->rank()))
      base_ = std::move(done);
    return is_complete || is_decided();
  }

  void try_samples() {
    for (const std::vector<Datum>& sample : options_.samples) {
      Recipe recipe{.sizes = sizes_of(before_.region(), sample)};
      recipe.sizes.merge(solver_.distinct());
      Run done = run(recipe, nullptr, &sample);
      if (done.trial.verdict.outcome == Outcome::unchecked)
        result_.barren_sample = done.trial.refusal->reason;
      // The user vouches for a sample, so a difference counts even if some node refuses it.
      if (done.trial.verdict.failed()) done.trial.refused = 0;
      consider(std::move(done));
      if (is_decided()) return;
    }
  }

  /// Tries ever narrower domains of values at one set of sizes. Says whether the search is over.
  bool try_values_at(const SymbolSizes& sizes, int integer_ranges) {
    const bool draws_floats =
        features_.has(Feature::float_input) || !features_.has(Feature::integer_input);
    for (int range = 0; range < integer_ranges; ++range) {
      const Recipe normal{.sizes = sizes, .integers = static_cast<Recipe::Integers>(range)};
      for (const Recipe& recipe : {normal, normal.between(0.1F, 2), normal.between(0.05F, 0.95F),
                                   normal.between(1.1F, 4)}) {
        Run done = run(recipe);
        const bool is_hopeless = done.is_refused_for(Cause::unsupported);
        const bool may_narrow =
            done.is_refused_for(Cause::not_finite) || done.is_refused_for(Cause::limit);
        met_domain_ |= done.is_refused_for(Cause::not_finite);
        search_work_left_ -= static_cast<double>(done.trial.work);
        if (consider(std::move(done)) || is_hopeless || search_work_left_ < 0) return true;
        if (!may_narrow || !draws_floats) break;
      }
    }
    return false;
  }

  /// Searches for sizes and values on which the original gives evidence. The strategies start
  /// there.
  bool try_sizes() {
    const bool draws_integers = features_.has(Feature::integer_input) || options_.whole_model;
    const int ranges = draws_integers ? static_cast<int>(Recipe::Integers::wide) : 1;
    std::set<SymbolSizes> tried;
    const auto try_at = [&](SymbolSizes sizes) {
      sizes.merge(solver_.distinct());
      sizes = solver_.solve(std::move(sizes));
      const bool is_affordable =
          tried.empty() || solver_.computed_elements(sizes) < search_work_left_;
      return is_affordable && tried.insert(sizes).second && try_values_at(sizes, ranges);
    };
    const SymbolSizes small = solver_.balanced(solver_.distinct());
    if (solver_.is_ample(small) && try_values_at(small, 1)) return true;
    return try_at(small) || std::ranges::any_of(options_.sizes, try_at) ||
           std::ranges::any_of(solver_.guesses(), try_at);
  }

  void find_base() {
    std::optional<Run> sampled = std::exchange(base_, std::nullopt);
    const SymbolSizes small = solver_.distinct();
    search_work_left_ = kUnforeseenWork + 4 * (weights_ + 2 * solver_.computed_elements(small));
    if (const std::optional<Recipe> recipe = reduced(small)) {
      Run done = run(*recipe);
      done.recipe.shrunk.clear();
      if (done.is_complete() && consider(std::move(done))) return;
    }
    for (const int rank : {2, 3, 4, 1, 5}) {
      generator_.assume_rank(rank);
      if (try_sizes() || !generator_.has_unknown_ranks()) break;
    }
    if (!has_complete_base() && met_domain_ && options_.samples.empty() &&
        features_.original_has(Feature::partial) && !is_decided()) {
      // With nothing finite to go by, the sign of a division by zero is the evidence there is.
      criterion_.infinities_count = true;
      search_work_left_ = kUnforeseenWork;
      try_sizes();
    }
    if (sampled && (!base_ || base_->rank() < sampled->rank())) base_ = std::move(sampled);
  }

  /// Most trials need no more than a few positions along each axis. Smaller extents only save time:
  /// what does not pass there is run again at the true ones.
  Run run_planned(Recipe recipe, const Strategy& strategy) {
    if (shrunk_.empty() || strategy.kind == Strategy::Kind::range) return run(recipe, &strategy);
    recipe.shrunk = shrunk_;
    Run small = run(recipe, &strategy);
    if (small.is_complete()) shrinking_works_ = true;
    if (small.is_complete() || (shrinking_works_ && !small.trial.verdict.failed())) return small;
    recipe.shrunk.clear();
    Run full = run(recipe, &strategy);
    if (full.is_complete()) shrunk_.clear();
    return full;
  }

  void apply_strategies() {
    const Situation situation{features_,        options_,      generator_,
                              solver_,          base_->recipe, base_->trial.evidence,
                              base_->trial.work};
    std::vector<Recipe> recipes;
    std::vector<const Strategy*> planners;
    for (const Strategy& strategy : strategies()) {
      const bool is_wanted = (options_.strategy.empty() || options_.strategy == strategy.name) &&
                             !(options_.is_proved && strategy.kind == Strategy::Kind::algebra);
      if (is_wanted && strategy.is_called_for(situation)) strategy.plan(situation, recipes);
      planners.resize(recipes.size(), &strategy);
    }
    int64_t wanted = options_.budget.trials;
    bool last_was_refused = false;
    for (size_t i = 0; i < recipes.size() && !is_decided() && has_work_left(); ++i) {
      const bool is_chosen =
          recipes[i].is_fallback
              ? std::exchange(last_was_refused, false)
              : random_.integer(1, std::ssize(recipes) - static_cast<int64_t>(i)) <= wanted;
      last_was_refused = false;
      if (!is_chosen) continue;
      wanted -= recipes[i].is_fallback ? 0 : 1;
      Run done = run_planned(recipes[i], *planners[i]);
      // Small integers may have passed for indices by luck.
      if (done.trial.refused > base_->trial.refused &&
          recipes[i].integers == Recipe::Integers::small && features_.has(Feature::integer_input)) {
        recipes[i].integers = Recipe::Integers::positive;
        done = run_planned(recipes[i], *planners[i]);
      }
      last_was_refused = done.trial.refused > base_->trial.refused;
      record(done, planners[i]);
    }
  }

  double constant_elements() const {
    double total = 0;
    for (const Program* program : {&before_, &after_}) {
      for (const NodeId id : program->nodes()) {
        for (const ValueId operand : operands(program->graph(), id)) {
          const Tensor& constant = program->graph()[operand].constant;
          total += constant ? static_cast<double>(constant.size()) : 0;
        }
      }
    }
    return total;
  }

  const Program &before_, &after_;
  const CheckOptions& options_;
  Features features_;
  Generator generator_;
  SizeSolver solver_;
  Random random_;
  Criterion criterion_;
  const double weights_ = constant_elements();
  std::optional<std::array<double, 2>> range_;
  std::optional<Run> base_;
  std::map<int64_t, int64_t> shrunk_;
  bool shrinking_works_ = false, met_domain_ = false, is_in_doubt_ = false;
  int64_t work_ = 0;
  double search_work_left_ = 0;
  CheckResult result_;
};

/// What no run shows: an optional from its content, or the dtype of an empty sequence.
std::optional<std::string> difference_of_types(const Region& before, const Region& after) {
  if (before.inputs.size() != after.inputs.size() || before.outputs.size() != after.outputs.size())
    return "the numbers of inputs or outputs differ";
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const Type &a = (*before.graph)[before.outputs[i]].type,
               &b = (*after.graph)[after.outputs[i]].type;
    if (a.kind != b.kind || a.kind != Type::Kind::tensor) {
      if (contradict({.dtype = a.dtype, .kind = a.kind}, {.dtype = b.dtype, .kind = b.kind}))
        return fmt::format("output {} is {}, and should be {}", i, to_string(b), to_string(a));
    }
  }
  return std::nullopt;
}

CheckResult check_or_recall(const Program& before, const Program& after,
                            const CheckOptions& options) {
  std::optional<std::string> key =
      options.verdicts ? VerdictCache::key_of(before, after, options) : std::nullopt;
  if (!key) return RegionPair(before, after, options, options.seed).check();
  if (std::optional<Verdict> known = options.verdicts->find(*key)) return {std::move(*known)};
  // So that it does not matter which of the equal pairs comes first.
  CheckResult result = RegionPair(before, after, options, options.verdicts->seed()).check();
  options.verdicts->add(std::move(*key), result);
  return result;
}

}  // namespace

CheckResult check_equivalence(Region before, Region after, const CheckOptions& options) {
  if (auto difference = difference_of_types(before, after))
    return {{Outcome::different, std::move(*difference)}};
  auto result = refusable([&] {
    return check_or_recall(Program(std::move(before)), Program(std::move(after)), options);
  });
  return result ? std::move(*result) : CheckResult{{Outcome::unchecked, result.refusal().reason}};
}

}  // namespace tenon
