#pragma once

#include "engine/optimize/optimize.h"

namespace tenon {

/// A node is legal if onnxruntime's CPU provider loads it. So is one of the same op and dtypes as a
/// node of `held` that it does not load: such a model is meant for another runtime. `held` must
/// outlive the result, and not change.
Legality default_legality(const Graph& held);

/// The nodes that `opset` cannot express, or that `legality` refuses if it is not empty.
std::vector<IllegalNode> illegal_nodes(const Graph& graph, int opset, const Legality& legality);

/// What onnxruntime's CPU provider loads of `original` but not of `result`: a sentence for each op.
std::vector<std::string> what_stops_loading(const Graph& original, int original_opset,
                                            const Model& result);

}  // namespace tenon
