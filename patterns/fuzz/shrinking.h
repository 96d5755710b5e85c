#pragma once

#include "patterns/fuzz/fuzz.h"
#include "patterns/fuzz/oracle.h"

namespace tenon::fuzzer {

/// For each cause among the failures, the plainest one that edits lead to: first of all an error
/// that is easy to see, then float32, small extents and default attributes, and last round numbers.
/// The plainest of all comes first.
std::vector<Counterexample> shrink(std::vector<Failure> failures, Oracle& oracle, uint64_t seed);

/// `after` is what became of the test case's graph.
Counterexample to_counterexample(TestCase test_case, const Functions& functions, const Graph& after,
                                 const Verdict& verdict);

}  // namespace tenon::fuzzer
