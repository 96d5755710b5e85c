#pragma once

#include <chrono>

#include "patterns/fuzz/fuzz.h"
#include "patterns/fuzz/oracle.h"

namespace tenon::fuzzer {

using Clock = std::chrono::steady_clock;

struct SearchBudget {
  /// It ends with so many right cases, or after many times as many tries.
  int64_t cases;
  uint64_t seed;
  Clock::time_point deadline = Clock::time_point::max();
  /// After the first wrong case it goes on for a while, until it has this many.
  size_t failures = 1;
};

/// What a search for wrong cases came to.
struct SearchResult {
  int64_t tried = 0, cases = 0, imprecise = 0;
  /// Of `cases`, those that differ only in their values, and those that only tagged a node.
  int64_t repeats = 0, tags = 0;
  Coverage coverage;
  std::map<std::string, int64_t> refusals;
  /// A sample of the right cases.
  std::vector<TestCase> right;
  std::vector<Failure> wrong;
};

/// Generates cases from the rule's pattern, mutates `seeds` and the cases that came furthest, and
/// solves each for the oracle's demands.
SearchResult search(const RuleDefinition& rule, Oracle& oracle, const std::vector<TestCase>& seeds,
                    const SearchBudget& budget);

}  // namespace tenon::fuzzer
