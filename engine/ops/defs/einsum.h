#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// A number for each axis of each operand of an Einsum, and then of its result. Equal letters have
/// equal numbers. Nothing if the node is no valid Einsum, or its ranks are not known.
std::optional<std::vector<std::vector<int>>> einsum_labels(const Graph& graph, NodeId id);

}  // namespace tenon
