#pragma once

#include "engine/symbolic/element.h"

// Sums, products and maxima over index ranges of unknown size. Each is brought into a normal form,
// in which what does not depend on the index stands outside, and is then one atom.
namespace tenon::symbolic {

using Index = Polys;
using Body = kernels::FunctionRef<Element(const Index&)>;
using Condition = kernels::FunctionRef<Formula(const Index&)>;

Element sum_over(const Polys& ranges, Body body);
Element product_over(const Polys& ranges, Body body);

/// Over the indices that meet `counts`. Of no elements, it is infinite for floats, and the end of
/// the range for the other dtypes.
Element extreme_over(bool is_greatest, const DTypeVariable& dtype, const Polys& ranges,
                     Condition counts, Body body);
/// Where the first or last greatest element is, in a range that is not empty.
Element position_of_greatest(bool is_last, const Poly& range, Body body);

}  // namespace tenon::symbolic
