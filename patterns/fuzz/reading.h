#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/test_case.h"
#include "patterns/yaml/pack.h"

// What can be learnt from the text of a rule.
namespace tenon::fuzzer {

/// With the bodies of the definitions that it uses in place of their names, up to a bounded size.
Expr spelt_out(const Expr& expr, const Scope& scope);

/// The numbers in a rule's pattern, guards and rewrite.
Literals literals_of(const RuleDefinition& rule);

/// Those of its examples that can be made test cases, whether it fires on them or not.
std::vector<TestCase> example_cases(const RuleDefinition& rule);

}  // namespace tenon::fuzzer
