#include "engine/check/model_check.h"

#include <algorithm>

#include "engine/check/generator.h"
#include "engine/check/strategies.h"
#include "engine/graph/describe.h"

namespace tenon {
namespace {

class ModelChecker {
 public:
  ModelChecker(Miter& miter, const ModelCheckOptions& options) : miter_(miter), options_(options) {}

  ModelCheck run() && {
    CheckOptions first{.budget = Budget::one_run(), .samples = options_.samples};
    if (options_.outputs_only) first.budget = options_.searches ? Budget::search() : kFewRuns;
    first.budget.starts_shrunk = options_.region_budget.starts_shrunk;
    result_.runs = run_whole(first, "running both models");
    const CheckResult& runs = result_.runs;
    if (!runs.barren_sample.empty() && options_.notify)
      options_.notify("the given inputs show nothing: " + runs.barren_sample);
    if (options_.outputs_only && !runs.failed()) return std::move(result_);
    result_.alignment = align(miter_, runs.signatures,
                              {options_.seed, options_.region_budget, runs.failed(),
                               options_.on_progress, options_.domain.no_broadcast});
    if (!runs.failed() && !options_.domain.non_empty) settle_empty_axes();
    if (options_.searches) search();
    return std::move(result_);
  }

 private:
  static constexpr Budget kFewRuns = {.work = int64_t{1} << 24};

  CheckResult run_whole(CheckOptions check, const std::string& purpose) const {
    if (options_.on_progress) options_.on_progress(purpose);
    check.seed = options_.seed;
    check.tolerance = options_.tolerance;
    check.steps = options_.steps;
    check.domain = options_.domain;
    check.synchronises = check.whole_model = true;
    return check_equivalence(miter_.model(0), miter_.model(1), check);
  }

  void adopt_if_failed(CheckResult found) {
    if (found.failed()) result_.runs = std::move(found);
  }

  /// Sizes that an input has can be tried on the whole models. Others depend on data.
  void settle_empty_axes() {
    std::vector<Difference>& doubts = result_.alignment.differ_when_empty;
    if (doubts.empty()) return;
    adopt_if_failed(
        run_whole({.budget = Budget::search(), .strategy = kEmptyAxes}, "trying empty axes"));
    const Region model = miter_.model(0);
    std::set<std::string> of_inputs;
    for (const ValueId input : model.inputs) miter_.graph()[input].type.collect_symbols(of_inputs);
    for (Difference& doubt : doubts) {
      const auto is_unreached = [&](const auto& entry) {
        return entry.second == 0 && !of_inputs.contains(entry.first);
      };
      if (result_.runs.failed() || std::ranges::any_of(sizes_in(doubt), is_unreached))
        result_.alignment.unexplained.push_back(std::move(doubt));
    }
  }

  SymbolSizes sizes_in(const Difference& difference) const {
    return sizes_of({&miter_.graph(), difference.boundary}, difference.verdict.inputs);
  }

  /// First with what each difference calls for, then with all that the models do.
  void search() {
    constexpr size_t kMostSearched = 3;
    const std::vector<Difference>& differences = result_.alignment.unexplained;
    const std::string purpose = "looking for inputs that show a difference";
    const std::vector<ValueId>& inputs = miter_.graph().inputs();
    for (size_t i = 0; i < std::min(differences.size(), kMostSearched) && !result_.runs.failed();
         ++i) {
      const Difference& difference = differences[i];
      if (difference.is_untested) continue;
      CheckOptions check{.budget = Budget::search(),
                         .sizes = {sizes_in(difference)},
                         .features = &difference.features};
      if (!difference.verdict.inputs.empty() &&
          std::ranges::includes(inputs, difference.boundary)) {
        std::vector<Datum>& sample = check.samples.emplace_back(inputs.size());
        for (size_t k = 0; k < difference.boundary.size(); ++k)
          sample[std::ranges::find(inputs, difference.boundary[k]) - inputs.begin()] =
              difference.verdict.inputs[k];
      }
      adopt_if_failed(run_whole(check, purpose));
    }
    if (!result_.runs.failed() && !std::ranges::all_of(differences, &Difference::is_untested))
      adopt_if_failed(run_whole({.budget = Budget::search()}, purpose));
  }

  Miter& miter_;
  const ModelCheckOptions& options_;
  ModelCheck result_;
};

}  // namespace

ModelCheck check_models(Miter& miter, const ModelCheckOptions& options) {
  return ModelChecker(miter, options).run();
}

std::string to_string(const Miter& miter, const Difference& difference) {
  const std::string changed = describe(miter.graph(), difference.changed),
                    original = describe(miter.graph(), difference.original);
  return fmt::format("{}{}: {}", changed, changed == original ? "" : ", in place of " + original,
                     explanation(difference.verdict));
}

}  // namespace tenon
