#pragma once

#include "engine/rewrite/attempt.h"

namespace tenon {

/// Redirects the uses of `from` by nodes with ids below `before`.
void redirect(Graph& graph, ValueId from, ValueId to, Change& change, NodeId before = NodeId::none);

/// Removes whatever gives one of `values` if nothing uses it, and so on upstream.
void sweep(Graph& graph, std::vector<ValueId> values, Change& change);

/// Gives a new value the name and all else that was known of the one that it replaces.
void inherit(Graph& graph, ValueId from, ValueId to);

/// Whether one of `values` feeds an output whose name it cannot take, and `opset` has no op to copy
/// it with.
bool needs_impossible_copy(const Graph& graph, const std::vector<ValueId>& values, int opset);

/// Whether two nodes apply the same op to the same values, or to constants with the same bits.
bool are_twins(const Graph& graph, NodeId a, NodeId b);
void merge_twins(Graph& graph, NodeId duplicate, NodeId survivor, Change& change);

}  // namespace tenon
