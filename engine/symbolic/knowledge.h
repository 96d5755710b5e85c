#pragma once

#include <functional>
#include <unordered_map>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {

/// What follows from some assumptions without a solver: the values of unknowns, the truth of
/// formulas, and bounds. It simplifies terms by these, so that equal things come to look alike.
class Knowledge {
 public:
  /// Each assumption, and each simpler form that it later takes, is passed to `tell`.
  explicit Knowledge(std::function<void(const Formula&)> tell);

  /// False if it plainly contradicts the others.
  [[nodiscard]] bool assume(const Formula& assumption);
  /// Simplifies the assumptions by each other, if there are new ones. False as `assume` is.
  [[nodiscard]] bool propagate();

  /// In their simplest form. Those that gave an unknown its value are gone.
  const std::vector<Formula>& assumptions() const { return assumptions_; }
  Ref simplified(Ref node);
  /// `a / b`, if `b` plainly divides `a` or a product that is assumed to equal it.
  std::optional<Poly> exact_quotient(const Poly& a, const Poly& b) const;

 private:
  struct Interval {
    long double low, high;
  };

  bool learn(const Formula& assumption);
  void learn_bound(const Poly& p, Interval range, bool excludes_zero);
  void learn_equation(const Poly& p);
  void substitute(Ref atom, const Poly& value);
  Interval interval_of(Ref node) const;
  Ref decided(Ref formula) const;

  std::function<void(const Formula&)> tell_;
  std::vector<Formula> assumptions_;
  /// Of unknowns, for good.
  std::unordered_map<Ref, Poly> values_;
  // These are worked out anew whenever the assumptions are simplified.
  std::unordered_map<Ref, Poly> derived_values_;
  std::unordered_map<Ref, bool> truths_;
  std::unordered_map<Ref, Interval> bounds_;
  bool is_stale_ = false, has_new_value_ = false;
  uint64_t epoch_;
};

/// An unknown of which nothing follows from its form: a variable, or an element at a fixed index.
bool is_unknown(Ref atom);

}  // namespace tenon::symbolic
