#pragma once

#include "engine/support/notify.h"
#include "patterns/yaml/pack.h"

namespace tenon {

struct ExampleResult {
  /// With its place. Empty if the example passed.
  std::string failure;
  /// If only its `becomes` is wrong: what that should say.
  std::string correction;
};

/// An example, and what came of it.
struct TestedExample {
  const RuleDefinition* rule;
  const Example* example;
  ExampleResult result;
  /// Its `becomes` was rewritten, so it counts as neither passed nor failed.
  bool is_updated = false;

  bool passed() const { return result.failure.empty(); }
  bool failed() const { return !passed() && !is_updated; }
};

/// It points into the packs that were tested.
struct TestReport {
  std::vector<TestedExample> examples;
  std::vector<const RuleDefinition*> without_examples;
};

/// `on_rule` hears the name of each rule as its turn comes.
TestReport run_examples(const std::vector<const RuleDefinition*>& rules,
                        const Notify& on_rule = {});

ExampleResult run_example(const RuleDefinition& rule, const Example& example);

}  // namespace tenon
