#include "patterns/fuzz/whole.h"

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/ops/validity.h"
#include "engine/rewrite/driver.h"
#include "engine/rewrite/move.h"
#include "engine/support/interrupt.h"
#include "patterns/fuzz/composer.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/shrinking.h"

namespace tenon::fuzzer {
namespace {

class PackSearch {
 public:
  PackSearch(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget)
      : budget_(budget),
        rules_(to_rule_set({pack})),
        random_(budget.seed, {}),
        composer_(pack, budget) {}

  FuzzResult run() {
    constexpr int64_t kTriesPerCase = 20;
    while (composer_.has_matches() && result_.cases < budget_.cases && !result_.counterexample &&
           result_.tried < kTriesPerCase * budget_.cases && Clock::now() < budget_.deadline) {
      poll_interrupt();
      ++result_.tried;
      TestCase test_case = composer_.compose(rules_.ops, random_);
      if (const std::optional<Instance> instance = fit(test_case, rules_.ops, random_))
        judge(test_case, *instance);
    }
    return std::move(result_);
  }

 private:
  void judge(const TestCase& test_case, const Instance& instance) {
    Model model{instance.graph, {{"", test_case.opset}}};
    const uint64_t seed = random_.bits();
    if (!compare(test_case, instance, instance.graph, {.seed = seed}, 1).passed()) {
      ++result_.refusals["the original gives no evidence"];
      return;
    }
    Verdict verdict;
    try {
      require_moves_to_leave_no_trace(model);
      verdict = optimize(test_case, instance, model, seed);
    } catch (const Error& error) {
      verdict = {Verdict::Outcome::different, error.what(), 0, 1, instance.samples(test_case)};
    }
    if (verdict.outcome == Verdict::Outcome::different)
      result_.counterexample = to_counterexample(test_case, rules_.ops, model.graph, verdict);
    result_.imprecise += verdict.outcome == Verdict::Outcome::imprecise ? 1 : 0;
    result_.cases += verdict.passed() ? 1 : 0;
  }

  /// Throws Error if a property other than equivalence fails.
  Verdict optimize(const TestCase& test_case, const Instance& instance, Model& model,
                   uint64_t seed) {
    const RewriteReport report = rewrite_trusting_names(model, rules_, {.seed = seed});
    if (!report.unsettled.empty()) fail("{}", report.unsettled);
    for (const Event& event : report.problems) {
      if (event.attempt.status == Attempt::Status::rejected &&
          event.attempt.verdict.outcome != Verdict::Outcome::imprecise)
        fail("{} was rejected at {}: {}", event.rule, event.attempt.place, event.attempt.reason);
    }
    if (const auto defect = find_defect(model.graph)) fail("the result is invalid: {}", *defect);
    if (report.applied() == 0) {
      ++result_.refusals["no rule fired"];
      return {};
    }
    for (const auto& [rule, tally] : report.rules) ++result_.coverage["rule"][rule];
    // Whether a rewrite can be checked, or is precise enough, depends on the draws.
    if (report.problems.empty()) require_fixed_point(model, seed);
    if (!report.needing_non_empty.empty() && has_empty_tensor(test_case, rules_.ops)) return {};
    return compare(test_case, instance, model.graph,
                   {.seed = seed,
                    .tolerance = report.tolerance,
                    .steps = report.steps,
                    .domain = report.domain},
                   2);
  }

  void require_fixed_point(const Model& model, uint64_t seed) const {
    Model again = model;
    const RewriteReport report = rewrite_trusting_names(again, rules_, {.seed = seed});
    if (report.applied() > 0) fail("a second run applies {}", report.rules.begin()->first);
    if (encode_model(again) != encode_model(model)) fail("a second run changes the model");
  }

  void require_moves_to_leave_no_trace(const Model& original) const {
    for (const Move& move : rules_.moves) {
      const MoveRunner runner(move);
      for (const NodeId start : order(original.graph)) {
        Model model = original;
        const MoveResult result = runner.run(model.graph, start, {.opset = model.opset()});
        if (result.started && !result.committed && encode_model(model) != encode_model(original))
          fail("{} was abandoned at {}, but changed the model", move.name, result.stuck.start);
      }
    }
  }

  const SearchBudget& budget_;
  RuleSet rules_;
  BiasedRandom random_;
  const Composer composer_;
  FuzzResult result_;
};

}  // namespace

FuzzResult fuzz_whole(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget) {
  return PackSearch(pack, budget).run();
}

}  // namespace tenon::fuzzer
