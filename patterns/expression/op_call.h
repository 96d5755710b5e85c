#pragma once

#include "patterns/expression/literal.h"

namespace tenon {

struct OpCall {
  /// Qualified.
  std::string op;
  List inputs;
  Attributes attributes;
  /// If given, the result is a list of that many values.
  std::optional<size_t> outputs;
  /// Whose meaning the op has.
  int opset = kDefaultOpset;
};

/// Folds an op on constants to a tensor, or adds a node to the draft. Literals take the dtype that
/// the op expects. The result is unknown if an input is, and None if a required input is.
Term apply(Context& context, OpCall call);

/// A tensor, value or literal as a value of the graph. Throws Declined if it is unknown.
ValueId to_value(Context& context, const Term& term, DType literal_dtype);

}  // namespace tenon
