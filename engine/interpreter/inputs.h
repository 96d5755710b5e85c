#pragma once

#include "engine/graph/graph.h"
#include "engine/support/notify.h"

namespace tenon {

/// Sizes each symbol that is an extent of `type`, and has no size yet, as in `shape`.
void bind_symbols(const Type& type, const Shape& shape, SymbolSizes& sizes);

/// Throws Error unless `input` can have this shape. As in runtimes, only its rank and its numeric
/// extents count: axes of one name may differ.
void require_shape_fits(const Value& input, const Shape& shape);

/// `tensor` as a value for `input`. With a note, floats become other floats unless they overflow,
/// and integers become other integers if they keep their values. Throws Error if it does not fit.
Tensor fit_input(const Value& input, Tensor tensor, const Notify& notify = {});

/// The input of the main block with this name. Throws Error, with a suggestion, if there is none.
ValueId input_named(const Graph& graph, std::string_view name);

/// The given tensors in the order of the graph's inputs, with nothing in place of the others.
std::vector<Datum> arrange_inputs(const Graph& graph, const NamedTensors& given,
                                  const Notify& notify = {});

/// Fills the gaps with initializers. Throws Error for a required input that has none.
std::vector<Datum> with_defaults(const Graph& graph, std::vector<Datum> data);

}  // namespace tenon
