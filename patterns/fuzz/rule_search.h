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
  /// If above 1, it goes on for a while after the first wrong case, and keeps up to this many of
  /// each cause.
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
  /// For each of the oracle's alternatives, the cases that took it.
  std::vector<int64_t> taken;
};

/// Generates cases from the rule's pattern, mutates `seeds` and the cases that came furthest, and
/// solves each for the oracle's demands.
SearchResult search(const RuleDefinition& rule, Oracle& oracle, const std::vector<TestCase>& seeds,
                    const SearchBudget& budget);

/// The same, and then a search of its own for each alternative that few cases took.
SearchResult search_all_alternatives(const RuleDefinition& rule, Oracle& oracle,
                                     const std::vector<TestCase>& seeds,
                                     const SearchBudget& budget);

/// The alternatives that no case took, in words.
std::vector<std::string> unreached(const Oracle& oracle, const SearchResult& searched);

}  // namespace tenon::fuzzer
