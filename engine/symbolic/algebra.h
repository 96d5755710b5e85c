#pragma once

#include "engine/symbolic/term.h"

// Arithmetic and logic on terms. No simplification here depends on what a path assumes.
namespace tenon::symbolic {

/// An unknown. The same name and numbers give the same one.
Poly variable(std::string name, std::vector<int> numbers, Sort sort);
Formula flag(std::string name, std::vector<int> numbers);
/// A function of which nothing is known but that equal arguments give equal results.
Poly opaque(std::string name, const Polys& arguments, Sort sort = kReal);
/// An atom with these polynomials as its children.
Poly atom_of(TermNode::Kind kind, Sort sort, const Polys& arguments, std::string name = {});

Poly operator+(const Poly& a, const Poly& b);
Poly operator*(const Poly& a, const Poly& b);
inline Poly operator-(const Poly& a) { return a * -1; }
inline Poly operator-(const Poly& a, const Poly& b) { return a + -b; }
Poly sum_of(const Polys& terms);
Poly product_of(const Polys& factors);
/// A negative power cancels a positive one, so it is meaningless where the base is 0.
Poly power(const Poly& base, int exponent);

/// The greatest product of atoms that `is_wanted` and that divides each term.
Poly common_factor(const Poly& sum, kernels::FunctionRef<bool(Ref)> is_wanted);
/// The terms of `a` that the one term `b` divides, divided by it, and the other terms.
std::pair<Poly, Poly> split_multiples(const Poly& a, const Poly& b);
/// Nothing unless `b` is one term that divides each term of `a`, or is `a`.
std::optional<Poly> divided_exactly(const Poly& a, const Poly& b);
/// Python's `//` and `%` on integers. They are meaningless unless `b` is positive.
Poly floor_div(const Poly& a, const Poly& b);
inline Poly floor_mod(const Poly& a, const Poly& b) { return a - floor_div(a, b) * b; }

Poly floor_of(const Poly& a);
Poly abs_of(const Poly& a);
Poly exp_of(const Poly& a);
Poly log_of(const Poly& a);
Poly sqrt_of(const Poly& a);
/// What an integer wraps around to, among the `count` numbers from `lowest` on.
Poly wrapped(const Poly& a, const Rational& lowest, const Rational& count);

Poly one_if(const Formula& condition);
/// For indices and extents, which stay one atom.
Poly if_then_else(const Formula& condition, const Poly& yes, const Poly& no);
/// For elements, whose common factors stay in sight.
inline Poly blend(const Formula& condition, const Poly& yes, const Poly& no) {
  return no + one_if(condition) * (yes - no);
}

Formula operator==(const Poly& a, const Poly& b);
Formula operator<=(const Poly& a, const Poly& b);
Formula operator!(const Formula& a);
Formula all_of(const std::vector<Formula>& parts);
Formula any_of(std::vector<Formula> parts);
Formula operator&&(const Formula& a, const Formula& b);
inline Formula operator||(const Formula& a, const Formula& b) { return !(!a && !b); }
inline Formula operator!=(const Poly& a, const Poly& b) { return !(a == b); }
inline Formula operator>=(const Poly& a, const Poly& b) { return b <= a; }
inline Formula operator<(const Poly& a, const Poly& b) { return !(b <= a); }
inline Formula operator>(const Poly& a, const Poly& b) { return !(a <= b); }
inline Formula implies(const Formula& a, const Formula& b) { return !a || b; }
inline Formula if_then_else(const Formula& condition, const Formula& yes, const Formula& no) {
  return yes.is(no) ? yes : implies(condition, yes) && (condition || no);
}
/// False for lists of different lengths.
Formula all_equal(const Polys& a, const Polys& b);

inline Poly min_of(const Poly& a, const Poly& b) { return if_then_else(a <= b, a, b); }
inline Poly max_of(const Poly& a, const Poly& b) { return if_then_else(a <= b, b, a); }
/// 0 <= index < extent
inline Formula is_inside(const Poly& index, const Poly& extent) {
  return index >= 0 && index < extent;
}
Formula is_inside(const Polys& index, const Polys& shape);

}  // namespace tenon::symbolic
