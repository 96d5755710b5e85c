#include "patterns/fuzz/whole.h"

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/ops/validity.h"
#include "engine/rewrite/driver.h"
#include "engine/rewrite/move.h"
#include "engine/support/interrupt.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/shrinking.h"

namespace tenon::fuzzer {
namespace {

Wire any_result(const TestCase& test_case, BiasedRandom& random) {
  return {static_cast<int>(random.index(test_case.steps.size())), 0};
}

/// Appends `scion`. With `joined`, one of its inputs becomes a result of `stock`.
void graft(TestCase& stock, TestCase scion, bool joined, BiasedRandom& random) {
  const auto leaves = static_cast<int>(stock.leaves.size()),
             steps = static_cast<int>(stock.steps.size());
  const auto first_input = std::ranges::find_if(scion.leaves, &Leaf::is_data_input);
  const Wire socket = {.index = static_cast<int>(first_input - scion.leaves.begin())};
  const Wire plug = random.chance(0.75) ? stock.outputs.back() : any_result(stock, random);
  joined &= socket.index < std::ssize(scion.leaves);
  if (joined) change_dtype(scion, scion.leaves[socket.index].data.dtype(), stock.dtype);
  if (joined && random.chance(0.8)) std::erase(stock.outputs, plug);
  const auto moved = [&](Wire wire) -> Wire {
    if (wire.is_omitted()) return wire;
    if (joined && wire == socket) return plug;
    return wire.is_leaf() ? Wire{.index = wire.index + leaves}
                          : Wire{wire.step + steps, wire.index};
  };
  for (Leaf& leaf : scion.leaves) stock.add(std::move(leaf));
  for (Step& step : scion.steps) {
    std::ranges::transform(step.inputs, step.inputs.begin(), moved);
    stock.add(std::move(step));
  }
  for (const Wire output : scion.outputs) stock.outputs.push_back(moved(output));
}

/// What a match must survive in a real model.
void entangle(TestCase& test_case, BiasedRandom& random) {
  const Wire inner = any_result(test_case, random);
  Step twin = test_case.steps[inner.step];
  switch (random.integer(0, 5)) {
    case 0:  // an intermediate output
      if (std::ranges::count(test_case.outputs, inner) == 0) test_case.outputs.push_back(inner);
      break;
    case 1:  // an outside user
      test_case.outputs.push_back(test_case.add(Step{{"Equal"}, {inner, inner}}));
      break;
    case 2:  // shared weights
      if (twin.inputs.empty()) break;
      twin.inputs.front() = test_case.add(Step{{"Neg"}, {twin.inputs.front()}});
      test_case.outputs.push_back(test_case.add(std::move(twin)));
      break;
    default: break;
  }
}

class PackSearch {
 public:
  PackSearch(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget)
      : budget_(budget), rules_(to_rule_set({pack})), random_(budget.seed, {}) {
    for (const auto& part : with_includes({pack})) {
      for (const RuleDefinition* rule : part->all_rules()) collect_matches(*rule);
    }
  }

  FuzzResult run() {
    constexpr int64_t kTriesPerCase = 20;
    while (!matches_.empty() && result_.cases < budget_.cases && !result_.counterexample &&
           result_.tried < kTriesPerCase * budget_.cases && Clock::now() < budget_.deadline) {
      poll_interrupt();
      ++result_.tried;
      TestCase test_case = compose();
      if (const std::optional<Instance> instance = fit(test_case, rules_.ops, random_))
        judge(test_case, *instance);
    }
    return std::move(result_);
  }

 private:
  /// Cases on which the rule fires, and pays.
  void collect_matches(const RuleDefinition& rule) {
    constexpr int64_t kEach = 30;
    std::vector<Demand> demands = demands_of(rule);
    for (const CompiledExpr& clause : rule.worth) demands.push_back({clause});
    Oracle oracle(rule, std::move(demands));
    SearchResult searched = search(rule, oracle, example_cases(rule),
                                   {kEach, mix(budget_.seed, rule.name), budget_.deadline});
    for (Failure& failure : searched.wrong) searched.right.push_back(std::move(failure.test_case));
    for (TestCase& test_case : searched.right) {
      for (Step& step : test_case.steps) {
        step.node.tagged = false;
        step.name.clear();
      }
      for (Leaf& leaf : test_case.leaves) {
        leaf.name = leaf.constant ? "c" : "x";
        leaf.pinned = false;
      }
      matches_.push_back(std::move(test_case));
    }
  }

  TestCase compose() {
    const auto any_match = [&] { return matches_[random_.index(matches_.size())]; };
    TestCase test_case = any_match();
    for (int64_t more = random_.integer(0, 4); more > 0; --more) {
      TestCase grown = test_case;
      graft(grown, any_match(), random_.chance(0.95), random_);
      entangle(grown, random_);
      if (fit(grown, rules_.ops, random_)) test_case = std::move(grown);
    }
    entangle(test_case, random_);
    return test_case;
  }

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
  std::vector<TestCase> matches_;
  FuzzResult result_;
};

}  // namespace

FuzzResult fuzz_whole(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget) {
  return PackSearch(pack, budget).run();
}

}  // namespace tenon::fuzzer
