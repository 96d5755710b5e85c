#pragma once

#include "patterns/yaml/pack.h"

namespace tenon {

struct ExampleResult {
  /// With its place. Empty if the example passed.
  std::string failure;
  /// If only its `becomes` is wrong: what that should say.
  std::string correction;
};

ExampleResult run_example(const RuleDefinition& rule, const Example& example);

/// The graph of an example, with its pack's ops declared and its tags set.
Model read_example(const RuleDefinition& rule, const Source& text);

}  // namespace tenon
