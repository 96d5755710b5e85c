#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Runs a graph on inputs given by name; one that has a default may be left out. Throws Error if
/// the inputs do not fit, Unsupported for what the interpreter lacks, InvalidOp for what ONNX
/// forbids.
std::vector<Datum> run(const Graph& graph, const NamedTensors& inputs);

using NamedResults = std::vector<std::pair<std::string, Tensor>>;
/// In the order of the graph's outputs. The tensors of a sequence `y` are y.0, y.1 and so on.
NamedResults name_results(const Graph& graph, const std::vector<Datum>& results);

}  // namespace tenon
