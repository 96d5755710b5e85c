#pragma once

#include "engine/graph/type.h"

namespace tenon {

/// What is known of a value that has one of two types.
Type either(const Type& a, const Type& b);

Type without_symbols(Type type);

/// The type of a tensor in a sequence. Runtimes do not hold its tensors to one size for a symbol.
Type item_type(const Type& sequence);
Type sequence_type(const Type& item);

}  // namespace tenon
