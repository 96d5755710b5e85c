#pragma once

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

/// The nodes of its bodies are not counted.
NodeCost cost_of(const Graph& graph, NodeId id);

/// For writing costs. Each is unknown if the type does not tell; `axis` counts from either end.
Dim elements_of(const Type& type);
Dim extent_of(const Type& type, int64_t axis);

}  // namespace tenon
