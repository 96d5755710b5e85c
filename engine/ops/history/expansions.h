#pragma once

#include "engine/ops/registry.h"

// A node whose meaning no one op of today has may still be said in several. That one expansion
// types it, runs it, and replaces it when the opset is raised.

namespace tenon {

/// Null unless the node keeps an older meaning that has an expansion.
const OpDefinition* definition_by_expansion(const NodeInfo& node);

/// Adds the expansion beside the node, as `opset` would best write it, and gives its results. With
/// no results there is none, and what was added is to be undone.
std::vector<ValueId> expand(Graph& graph, NodeId id, int opset);

}  // namespace tenon
