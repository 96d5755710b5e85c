#pragma once

#include "patterns/expression/term.h"

// Numbers, strings and lists behave as in Python. Where a tensor takes part, an operator is the
// ONNX op.
namespace tenon {

using BinaryOperator = Term (*)(Context&, const Term&, const Term&);

/// For all but `and` and `or`, which do not evaluate both sides.
BinaryOperator binary_operator(std::string_view symbol);
Term unary_operator(Context& context, std::string_view symbol, const Term& operand);

Truth are_equal(Context& context, const Term& a, const Term& b);
Truth is_less(Context& context, const Term& a, const Term& b);

/// An index out of range gives Unknown.
Term subscript(Context& context, const Term& object, const Term& index);
Term slice(Context& context, const Term& object, const Term& start, const Term& stop,
           const Term& step);
/// `.op`, `.attrs`, `.inputs` and `.outputs` of a matched node, and each name in `.attrs`.
Term field(Context& context, const Term& object, std::string_view name);

/// Nothing unless it is a number, and not a symbolic one.
std::optional<double> as_double(const Term& term);

inline Truth negate(Truth truth) { return truth ? Truth(!*truth) : truth; }
inline Truth both(Truth a, Truth b) {
  return a == false || b == false ? Truth(false) : a && b ? Truth(true) : Truth();
}
inline Truth either(Truth a, Truth b) { return negate(both(negate(a), negate(b))); }

/// A copy, paid for in steps, so that nested lists cannot multiply past the limit.
Term copy_of(Context& context, const Term& term);

}  // namespace tenon
