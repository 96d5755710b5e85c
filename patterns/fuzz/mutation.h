#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/alternatives.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// Draws the opset, and which extents are symbols.
void vary_setting(TestCase& test_case, BiasedRandom& random);

/// A few random edits to a test case that has been fitted.
void mutate(TestCase& test_case, BiasedRandom& random);

/// An edit that may make a test case take the alternative: another op, or an input more or less.
void mutate_towards(const Alternative& wanted, TestCase& test_case, BiasedRandom& random);

}  // namespace tenon::fuzzer
