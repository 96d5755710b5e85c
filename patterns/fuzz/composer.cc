#include "patterns/fuzz/composer.h"

#include <algorithm>

#include "engine/support/hash.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/reading.h"

namespace tenon::fuzzer {
namespace {

Wire any_result(const TestCase& test_case, BiasedRandom& random) {
  return {static_cast<int>(random.index(test_case.steps.size())), 0};
}

/// Appends `part`. With `joined`, one of its inputs becomes a result of `whole`.
void append(TestCase& whole, TestCase part, bool joined, BiasedRandom& random) {
  const auto leaves = static_cast<int>(whole.leaves.size()),
             steps = static_cast<int>(whole.steps.size());
  const auto first_input = std::ranges::find_if(part.leaves, &Leaf::is_data_input);
  const Wire input = {.index = static_cast<int>(first_input - part.leaves.begin())};
  const Wire source = random.chance(0.75) ? whole.outputs.back() : any_result(whole, random);
  joined &= input.index < std::ssize(part.leaves);
  if (joined) change_dtype(part, part.leaves[input.index].data.dtype(), whole.dtype);
  if (joined && random.chance(0.8)) std::erase(whole.outputs, source);
  const auto moved = [&](Wire wire) -> Wire {
    if (wire.is_omitted()) return wire;
    if (joined && wire == input) return source;
    return wire.is_leaf() ? Wire{.index = wire.index + leaves}
                          : Wire{wire.step + steps, wire.index};
  };
  for (Leaf& leaf : part.leaves) whole.add(std::move(leaf));
  for (Step& step : part.steps) {
    std::ranges::transform(step.inputs, step.inputs.begin(), moved);
    whole.add(std::move(step));
  }
  for (const Wire output : part.outputs) whole.outputs.push_back(moved(output));
}

/// What a match must survive in a real model.
void add_side_use(TestCase& test_case, BiasedRandom& random) {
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

}  // namespace

Composer::Composer(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget) {
  for (const auto& part : with_includes({pack})) {
    for (const RuleDefinition* rule : part->all_rules()) collect_matches(*rule, budget);
  }
}

void Composer::collect_matches(const RuleDefinition& rule, const SearchBudget& budget) {
  constexpr int64_t kEach = 30;
  Oracle oracle(rule, demands_to_fire(rule));
  SearchResult searched = search(rule, oracle, example_cases(rule),
                                 {kEach, mix(budget.seed, rule.name), budget.deadline});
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

TestCase Composer::compose(const Functions& functions, BiasedRandom& random) const {
  const auto any_match = [&] { return matches_[random.index(matches_.size())]; };
  TestCase test_case = any_match();
  for (int64_t more = random.integer(0, 4); more > 0; --more) {
    TestCase grown = test_case;
    append(grown, any_match(), random.chance(0.95), random);
    add_side_use(grown, random);
    if (fit(grown, functions, random)) test_case = std::move(grown);
  }
  add_side_use(test_case, random);
  return test_case;
}

}  // namespace tenon::fuzzer
