#pragma once

#include <algorithm>

#include "engine/graph/footprint.h"
#include "engine/ops/call.h"

// Parts for `OpDefinition::is_implementation_defined`.
namespace tenon {

template <auto... kAny>
bool either_of(Inference& call) {
  return (kAny(call) || ...);
}

/// False for an omitted input.
template <class Test>
bool has_element(const Tensor* tensor, Test test) {
  return tensor && std::ranges::any_of(counted_doubles(*tensor), test);
}

bool compares_nan(Inference& call);
/// These look at the first input.
bool has_infinity_or_nan(Inference& call);
bool has_empty_input(Inference& call);
/// For an op that works on reals, of which runtimes round different steps to integers.
bool has_integer_input(Inference& call);
/// Whether an op on integers has a true result that is a fraction, is out of range, or is too large
/// for those runtimes that compute it in float64.
bool leaves_the_integers(Inference& call);

bool is_past_doubles(double value);

}  // namespace tenon
