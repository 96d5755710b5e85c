#include "engine/optimize/legality.h"

#include <fmt/format.h>

#include <tuple>

#include "engine/graph/order.h"
#include "engine/ops/onnxruntime_kernels.h"
#include "engine/rewrite/rewriter.h"

namespace tenon {
namespace {

/// The op, with the dtypes of its first input and output.
using NodeKind = std::tuple<std::string, DType, DType>;

NodeKind kind_of(const Graph& graph, const Node& node) {
  const auto first_dtype = [&](const auto& values) {
    return values.empty() || values[0] == ValueId::none ? DType::undefined
                                                        : graph[values[0]].type.dtype;
  };
  return {node.qualified_op(), first_dtype(node.inputs), first_dtype(node.outputs)};
}

/// The nodes that do not load, with the reason for the first of each kind. Only those of `op`, if
/// that is given.
std::map<NodeKind, std::string> unloadable_nodes(const Graph& model, int opset,
                                                 std::string_view op = {}) {
  std::vector<const Graph*> graphs = {&model};
  for (const auto& function : model.functions()) graphs.push_back(&function->body);
  std::map<NodeKind, std::string> found;
  for (const Graph* graph : graphs) {
    for (size_t slot = 0; slot < graph->node_slots(); ++slot) {
      const auto id = static_cast<NodeId>(slot);
      const Node& node = (*graph)[id];
      if (!node.alive || node.is_sink() || (!op.empty() && node.op != op)) continue;
      if (auto reason = missing_kernel(*graph, id, opset))
        found.try_emplace(kind_of(*graph, node), std::move(*reason));
    }
  }
  return found;
}

}  // namespace

Legality default_legality(const Graph& held) {
  std::map<std::pair<std::string, int>, std::map<NodeKind, std::string>> by_op_and_opset;
  return [&held, by_op_and_opset](const Graph& graph, NodeId id, int opset) mutable {
    std::optional<std::string> reason = missing_kernel(graph, id, opset);
    if (!reason) return reason;
    const auto [entry, is_new] = by_op_and_opset.try_emplace({graph[id].op, opset});
    if (is_new) entry->second = unloadable_nodes(held, opset, graph[id].op);
    if (entry->second.contains(kind_of(graph, graph[id]))) reason.reset();
    return reason;
  };
}

std::vector<IllegalNode> illegal_nodes(const Graph& graph, int opset, const Legality& legality) {
  std::vector<IllegalNode> found;
  for (const NodeId id : order_with_bodies(graph)) {
    if (auto reason = why_illegal(graph, id, opset, legality ? &legality : nullptr))
      found.push_back({graph[id].qualified_op(), describe(graph, id), std::move(*reason)});
  }
  return found;
}

std::vector<std::string> what_stops_loading(const Graph& original, int original_opset,
                                            const Model& result) {
  const auto& [version, newest] = onnxruntime_release();
  if (original_opset > newest) return {};
  std::vector<std::string> sentences;
  if (result.opset() > newest)
    sentences.push_back(fmt::format("onnxruntime {} loads no opset past {}", version, newest));
  const std::map<NodeKind, std::string> now = unloadable_nodes(result.graph, result.opset());
  if (now.empty()) return sentences;
  const std::map<NodeKind, std::string> before = unloadable_nodes(original, original_opset);
  for (const auto& [kind, reason] : now) {
    if (!before.contains(kind) && (sentences.empty() || sentences.back() != reason))
      sentences.push_back(reason);
  }
  return sentences;
}

}  // namespace tenon
