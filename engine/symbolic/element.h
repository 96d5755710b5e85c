#pragma once

#include "engine/symbolic/dtype_variable.h"
#include "engine/symbolic/path.h"

namespace tenon::symbolic {

/// One element of a tensor. A float is a real number, so NaN and the infinities have no value, and
/// conditions say where they come. A proof assumes `if_finite` of the original, and shows `exact`
/// of both sides.
struct Element {
  Element(const Poly& value = 0) : value(value) {}

  Poly value;
  /// Enough for the element to be finite and to have the value.
  Formula exact;
  /// What follows if it is finite, and if it is not NaN.
  Formula if_finite, if_number;
  /// If it is an integer, the value is right only up to wrap-around.
  bool wraps = false;
  /// If set, a dtype that is known to hold it.
  DType fits = DType::undefined;
};
using Elements = std::vector<Element>;
using ElementRef = kernels::FunctionRef<Element()>;

/// These pass NaN and infinities on, and integers wrap around.
Element operator+(const Element& a, const Element& b);
Element operator-(const Element& a, const Element& b);
Element operator*(const Element& a, const Element& b);
Element operator-(const Element& a);
/// Of floats.
Element operator/(const Element& a, const Element& b);

/// The result of a function that gives NaN for NaN, but perhaps a number for an infinity. It is NaN
/// outside `domain`, and infinite at a `pole`.
Element result_of(const Poly& value, const Element& operand, const Formula& domain = true,
                  const Formula& pole = false);
/// The result of an op that may make a number of any operands, as a comparison does.
Element selection_of(const Poly& value, const Elements& operands);
/// Of a function of which nothing is known, not even where it is finite.
Element unknown_function(const std::string& name, const Elements& operands, Sort sort = kReal);

/// Each side is worked out only for the cases in which it is taken.
Element select(const Formula& condition, ElementRef yes, ElementRef no);

/// What is known of the true element, given a `claim` about its value.
Formula where_exact(const Element& element, const Formula& claim);

/// With its true value, also if it is an integer that may have wrapped around.
Element in_range(Element element, const DTypeVariable& dtype);
/// The least and the greatest value that any of these integer dtypes holds.
std::pair<Rational, Rational> range_of(DTypeSet integers);

}  // namespace tenon::symbolic
