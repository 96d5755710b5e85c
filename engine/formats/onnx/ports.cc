#include "engine/formats/onnx/ports.h"

#include <unordered_map>

namespace tenon {

std::vector<PortFeed> port_feeds(const Graph& graph, BlockId block) {
  std::unordered_map<ValueId, std::string_view> fixed_names;
  for (const ValueId input : graph.inputs(block)) fixed_names[input] = graph[input].name;
  std::vector<PortFeed> feeds;
  for (const ValueId id : graph.outputs(block)) {
    const Value& value = graph[id];
    const std::string& name = graph[block].ports[feeds.size()].name;
    const bool is_initializer = value.constant && value.producer == NodeId::none;
    const bool is_own =
        is_initializer ? block == BlockId::main ||
                             (value.block == block && value.name == name && value.uses.size() == 1)
                       : value.block == block;
    const auto [fixed, takes_name] = fixed_names.emplace(id, name);
    const bool direct = is_own && (takes_name || (!name.empty() && fixed->second == name));
    feeds.push_back(direct           ? PortFeed::direct
                    : value.constant ? PortFeed::constant
                                     : PortFeed::identity);
  }
  return feeds;
}

std::map<std::string, size_t> written_ops(const Graph& graph) {
  std::map<std::string, size_t> counts;
  for (const NodeId id : graph[BlockId::main].members) {
    if (graph[id].alive) ++counts[graph[id].qualified_op()];
  }
  counts.erase("Constant");
  for (const PortFeed feed : port_feeds(graph, BlockId::main)) {
    if (feed == PortFeed::identity) ++counts["Identity"];
  }
  return counts;
}

}  // namespace tenon
