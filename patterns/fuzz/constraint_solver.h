#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/oracle.h"

namespace tenon::fuzzer {

/// Solves guards where chance would take too long.
///
/// A comparison with one side that a test case can set (an attribute, a constant, a shape, a dtype)
/// is solved by an Assignment, which evaluates the other side on the match at hand.
class ConstraintSolver {
 public:
  ConstraintSolver(const std::vector<Demand>& demands, const Scope& scope);
  ~ConstraintSolver();

  /// A test case that is closer to meeting the demands that `context` does not meet, if there is a
  /// way.
  std::optional<TestCase> solve(const TestCase& test_case, const Instance& instance,
                                Context& context, const std::vector<size_t>& unmet,
                                BiasedRandom& random) const;

 private:
  struct Comparison;
  class Finder;

  /// For each demand.
  std::vector<std::vector<Comparison>> comparisons_;
};

}  // namespace tenon::fuzzer
