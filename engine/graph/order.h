#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// The nodes of a block, each after all that it or its bodies use. Nodes that were added in a valid
/// order keep it, and later ones come just before their first user. Throws Error on a cycle.
std::vector<NodeId> order(const Graph& graph, BlockId block = BlockId::main);

/// As `order`, for all blocks: the nodes of a body come before its owner.
std::vector<NodeId> order_with_bodies(const Graph& graph);

/// `roots` and all that they depend on, in order, going only through nodes that are `inside`.
/// The cost follows the nodes visited, not the graph.
std::vector<NodeId> order_from(const Graph& graph, const std::vector<NodeId>& roots,
                               const std::function<bool(NodeId)>& inside);

/// The nodes that compute `outputs` from `inputs` and constants, in order, without the nodes of
/// their bodies. A cut may pass between the outputs of one node.
std::vector<NodeId> order_between(const Graph& graph, const std::vector<ValueId>& inputs,
                                  const std::vector<ValueId>& outputs);

/// The values of outer blocks that the bodies of a node use, initializers included.
std::vector<ValueId> captures(const Graph& graph, NodeId id);

/// Those of them that are not constants.
std::vector<ValueId> computed_captures(const Graph& graph, NodeId id);

/// The inputs that a node has, then its captures.
std::vector<ValueId> operands(const Graph& graph, NodeId id);

}  // namespace tenon
