#pragma once

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"

namespace tenon {

/// A model in ONNX's text syntax, in which `{...}` stands for seeded data.
inline Model model_from(std::string_view text) {
  return parse_model({"graph", text}, {.stand_ins = true});
}

/// "Conv Relu": the ops of all blocks, in order.
inline std::string ops_of(const Graph& graph) {
  std::string ops;
  for (const NodeId id : order_with_bodies(graph)) ops += (ops.empty() ? "" : " ") + graph[id].op;
  return ops;
}

inline NodeId first_node(const Graph& graph, std::string_view op) {
  const std::vector<NodeId> nodes = order_with_bodies(graph);
  return *std::ranges::find(nodes, op, [&](NodeId id) { return graph[id].op; });
}

}  // namespace tenon
