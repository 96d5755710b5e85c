#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// How an output of a block comes by its name in an ONNX file, where a value has only one.
enum class PortFeed : uint8_t {
  /// The value itself has the name, or takes it.
  direct,
  /// An initializer or a Constant node of its own.
  constant,
  identity,
};

/// In step with the block's ports.
std::vector<PortFeed> port_feeds(const Graph& graph, BlockId block);

/// How many nodes of each (qualified) op the main graph has once written. Constant nodes are not
/// counted, and the Identity nodes that name outputs are.
std::map<std::string, size_t> written_ops(const Graph& graph);

/// As `written_ops`, with the nodes of all subgraphs at any depth, but not those of functions.
std::map<std::string, size_t> written_ops_with_subgraphs(const Graph& graph);

}  // namespace tenon
