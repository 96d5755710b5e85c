#include "engine/formats/onnx/ports.h"

#include <unordered_map>

#include "engine/formats/onnx/kept_names.h"

namespace tenon {
namespace {

std::map<std::string, size_t> count_written_ops(const Graph& original, bool with_subgraphs) {
  const std::optional<Graph> restored = onnx_format::with_kept_names(original);
  const Graph& graph = restored ? *restored : original;
  std::map<std::string, size_t> counts;
  for (std::vector<BlockId> blocks = {BlockId::main}; !blocks.empty();) {
    const BlockId block = blocks.back();
    blocks.pop_back();
    for (const NodeId id : graph[block].members) {
      const Node& node = graph[id];
      if (!node.alive) continue;
      ++counts[node.qualified_op()];
      if (with_subgraphs) blocks.insert(blocks.end(), node.bodies.begin(), node.bodies.end());
    }
    for (const PortFeed feed : port_feeds(graph, block)) {
      if (feed == PortFeed::identity) ++counts["Identity"];
    }
  }
  counts.erase("Constant");
  return counts;
}

}  // namespace

std::vector<PortFeed> port_feeds(const Graph& graph, BlockId block) {
  std::unordered_map<ValueId, std::string_view> fixed_names;
  for (const ValueId input : graph.inputs(block)) fixed_names[input] = graph[input].name;
  std::vector<PortFeed> feeds;
  for (const ValueId id : graph.outputs(block)) {
    const Value& value = graph[id];
    const Port& port = graph[block].ports[feeds.size()];
    const std::string& name = port.name;
    const bool is_initializer = value.constant && value.producer == NodeId::none;
    const bool is_own =
        is_initializer ? block == BlockId::main || (value.block == block && value.name == name &&
                                                    (port.internal || value.uses.size() == 1))
                       : value.block == block;
    const auto [fixed, takes_name] = fixed_names.emplace(id, name);
    const bool is_handed_on =
        value.block != block && value.name == name && onnx_format::is_foreign_body(graph, block);
    const bool direct =
        is_handed_on || (is_own && (takes_name || (!name.empty() && fixed->second == name)));
    feeds.push_back(direct           ? PortFeed::direct
                    : value.constant ? PortFeed::constant
                                     : PortFeed::identity);
  }
  return feeds;
}

std::map<std::string, size_t> written_ops(const Graph& graph) {
  return count_written_ops(graph, false);
}

std::map<std::string, size_t> written_ops_with_subgraphs(const Graph& graph) {
  return count_written_ops(graph, true);
}

}  // namespace tenon
