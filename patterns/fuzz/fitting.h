#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// Chooses what is open in a test case, step by step, and reopens what inference refuses. Nothing
/// if a few tries do not mend a step; `obstacle` then says what inference had against it.
std::optional<Instance> fit(TestCase& test_case, const Functions& functions, BiasedRandom& random,
                            std::string* obstacle = nullptr);

}  // namespace tenon::fuzzer
