#pragma once

#include "engine/symbolic/array.h"

namespace tenon::symbolic {

/// Throws Unproved unless both have one dtype and one shape.
void prove_same_type(const Array& original, const Array& replacement);

/// Throws Unproved unless each element is the same wherever the original is finite. The types must
/// be the same. It goes on to assume that the arrays are not empty, so it must end its path.
void prove_same_elements(const Array& original, const Array& replacement);

}  // namespace tenon::symbolic
