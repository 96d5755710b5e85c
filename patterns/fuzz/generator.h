#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/alternatives.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// One way to spell out patterns as nodes, with every type and attribute still open. It takes some
/// of the alternatives, optional parts and repetitions. The matcher has the last word on whether
/// the result matches. If `wanted` is given, it takes that alternative.
TestCase generate_case(const std::vector<Pattern>& roots, const Functions& functions,
                       BiasedRandom& random, const Alternative* wanted = nullptr);

}  // namespace tenon::fuzzer
