#pragma once

#include <functional>

#include "engine/symbolic/term.h"

namespace tenon::symbolic {

using Formulas = std::vector<Formula>;
/// The value of each polynomial in one solution.
using Solution = std::function<double(const Poly&)>;

/// Asks Z3 about the assumptions that bear on a question, and remembers the answer, since most
/// paths share most questions. Its effort is bounded by a count of steps and not by time, so an
/// answer is the same on any machine.
class Solver {
 public:
  enum class Arithmetic : uint8_t {
    /// A product of unknowns is one more unknown, with a few of its laws. This is quick.
    linear,
    exact,
  };

  Solver();
  ~Solver();

  /// True only if `claim` contradicts the assumptions. For the claim `true`, it looks at them all.
  bool refutes(const Formulas& assumptions, const Formula& claim, Arithmetic arithmetic);
  /// Those of the candidates that follow from the assumptions, in linear arithmetic.
  Formula implied(const Formulas& assumptions, const Formulas& candidates);
  /// Null if none was found. It holds while the solver lives.
  Solution solve(const Formulas& assumptions, const Formula& claim);

  /// The work so far, in the units of `Explorer::effort`.
  int64_t effort() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::symbolic
