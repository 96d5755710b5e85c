#pragma once

#include <functional>

#include "engine/graph/graph.h"

namespace tenon {

/// What one run of a node costs, over the symbols of its shapes. What they do not tell is unknown.
struct NodeCost {
  /// Of an op that sums products, by its `OpDefinition::multiply_adds`.
  Dim multiply_adds = 0;
  /// Of any other op: one for each element, and none if it only moves or selects data.
  Dim other_operations = 0;
  Dim result_bytes = 0;
};

/// Starting a node takes a runtime at least as long as computing this many elements.
inline constexpr int64_t kElementsPerNode = 256;

/// The value of `dim` at some sizes of its symbols, or NaN if it or one of them is unknown. Extents
/// that must broadcast give the larger one.
double estimate(const Dim& dim,
                const std::function<std::optional<int64_t>(const std::string&)>& size_of);

/// The nodes of its bodies are not counted.
NodeCost cost_of(const Graph& graph, NodeId id);

}  // namespace tenon
