#pragma once

#include "patterns/prove/symbolic_term.h"

// What depends on no unknown is computed by the engine's own operators and functions.
namespace tenon::prover {

/// Nothing unless both operands are plain.
std::optional<SymbolicTerm> concretely(std::string_view symbol, const SymbolicTerm& a,
                                       const SymbolicTerm& b);
SymbolicTerm concrete_call(std::string_view function, const List& arguments);
/// The positions that a slice with these three bounds takes from a list.
std::vector<size_t> sliced_positions(size_t length, const List& bounds);

}  // namespace tenon::prover
