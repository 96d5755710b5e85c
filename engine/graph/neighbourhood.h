#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// A graph of the nodes that lead to a value or follow from it in at most `depth` steps. The values
/// that come from further away are its inputs, and those that lead further are its outputs.
Graph neighbourhood(const Graph& graph, ValueId centre, int depth);

}  // namespace tenon
