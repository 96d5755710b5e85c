#pragma once

#include <unordered_map>

#include "engine/support/random.h"
#include "engine/symbolic/term.h"

namespace tenon::symbolic {

/// Looks for small numbers that satisfy a formula, changing one unknown at a time. Most questions
/// of a proof have such an answer, and Z3 takes far longer to find one. A mistake here can only
/// leave a rule open.
class LocalSearch {
 public:
  bool finds_solution(const Formula& problem);

  /// The terms that it has worked out so far.
  int64_t steps() const { return steps_; }

 private:
  /// A node of the problem. Its operands come before it.
  struct Slot {
    Ref node;
    std::vector<int> operands;
    std::vector<double> coefficients;
    /// For a read or an unknown function: the earlier ones of its name.
    std::vector<int> namesakes;
    /// A bit for each unknown that it depends on.
    uint64_t unknowns = 0;
    /// Its value, and the one that it has as an unknown.
    double value = 0, guess = 0;
    /// How much it counts if it is a clause of the problem and fails.
    int weight = 0;
  };

  /// Nothing for a term whose laws only Z3 knows.
  std::optional<int> compile(Ref node);
  double value_of(const Slot& slot) const;
  /// The weight of the failing ones among these slots, after working them out anew.
  int update(const std::vector<int>& affected);
  void mend(int clause);

  std::vector<Slot> slots_;
  std::unordered_map<Ref, int> positions_;
  std::vector<int> unknowns_;
  /// The last solution is the start for the next problem.
  std::unordered_map<Ref, double> guesses_;
  Random random_{1};
  int64_t steps_ = 0;
};

}  // namespace tenon::symbolic
