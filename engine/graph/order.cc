#include "engine/graph/order.h"

#include <algorithm>
#include <boost/graph/depth_first_search.hpp>
#include <unordered_set>

#include "engine/graph/boost_graph.h"
#include "engine/graph/scratch_table.h"
#include "engine/support/error.h"

namespace tenon {
namespace {

struct ColorMap {
  using key_type = NodeId;
  using value_type = boost::default_color_type;
  using reference = value_type;
  using category = boost::read_write_property_map_tag;
  static_assert(boost::white_color == 0);
  ScratchTable<NodeId>* colors;

  friend value_type get(ColorMap map, NodeId id) {
    return static_cast<value_type>((*map.colors)[id]);
  }
  friend void put(ColorMap map, NodeId id, value_type color) { map.colors->set(id, color); }
};

struct FinishOrder : boost::default_dfs_visitor {
  const std::function<bool(NodeId)>* inside;
  std::vector<NodeId>* finished;

  static void back_edge(Dependency edge, const Graph& graph) {
    fail("the graph has a cycle: {} depends on its own result", describe(graph, edge.second));
  }
  void finish_vertex(NodeId id, const Graph& graph) const {
    if (!graph[id].is_sink() && (*inside)(id)) finished->push_back(id);
  }
};

void collect_captures(const Graph& graph, BlockId root, BlockId block,
                      std::unordered_set<ValueId>& seen, std::vector<ValueId>& found) {
  std::vector<NodeId> nodes = graph[block].members;
  nodes.push_back(graph[block].sink);
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    if (!node.alive) continue;
    for (const ValueId input : node.inputs) {
      if (input == ValueId::none) continue;
      const Value& value = graph[input];
      const bool initializer = value.constant && value.producer == NodeId::none;
      if ((initializer || !graph.encloses(root, value.block)) && seen.insert(input).second) {
        found.push_back(input);
      }
    }
    for (const BlockId body : node.bodies) collect_captures(graph, root, body, seen, found);
  }
}

}  // namespace

std::vector<NodeId> order_from(const Graph& graph, const std::vector<NodeId>& roots,
                               const std::function<bool(NodeId)>& inside) {
  std::vector<NodeId> finished;
  finished.reserve(roots.size());
  ScratchTable<NodeId> colors(graph.node_slots());
  const ColorMap map{&colors};
  const auto stop = [&](NodeId id, const Graph&) { return !inside(id); };
  for (const NodeId root : roots) {
    if (!graph[root].alive || get(map, root) != boost::white_color) continue;
    boost::depth_first_visit(graph, root, FinishOrder{{}, &inside, &finished}, map, stop);
  }
  return finished;
}

std::vector<NodeId> order(const Graph& graph, BlockId block) {
  std::vector<NodeId> nodes = order_from(graph, graph[block].members, [&](NodeId id) {
    return graph.encloses(block, graph[id].block);
  });
  std::erase_if(nodes, [&](NodeId id) { return graph[id].block != block; });
  return nodes;
}

std::vector<NodeId> order_with_bodies(const Graph& graph) {
  return order_from(graph, graph[BlockId::main].members, [](NodeId) { return true; });
}

std::vector<NodeId> order_between(const Graph& graph, const std::vector<ValueId>& inputs,
                                  const std::vector<ValueId>& outputs) {
  ScratchTable<ValueId> given(graph.value_slots());
  for (const ValueId input : inputs) given.set(input, 1);
  ScratchTable<NodeId> needed(graph.node_slots());
  std::vector<NodeId> nodes;
  const auto need = [&](ValueId id) {
    if (id == ValueId::none || given[id] != 0) return;
    const Value& value = graph[id];
    if (value.producer == NodeId::none || value.constant || needed[value.producer] != 0) return;
    needed.set(value.producer, 1);
    nodes.push_back(value.producer);
  };
  std::ranges::for_each(outputs, need);
  bool ids_give_order = true;
  for (size_t next = 0; next < nodes.size();) {
    const NodeId id = nodes[next++];
    for (const ValueId input : graph[id].inputs) {
      need(input);
      const NodeId producer = input == ValueId::none ? NodeId::none : graph[input].producer;
      ids_give_order &= producer == NodeId::none || producer < id || given[input] != 0;
    }
    if (graph[id].bodies.empty()) continue;
    ids_give_order = false;
    std::ranges::for_each(captures(graph, id), need);
  }
  std::ranges::sort(nodes);
  if (ids_give_order) return nodes;
  nodes = order_from(graph, nodes, [&](NodeId id) {
    while (id != NodeId::none && needed[id] == 0) id = graph[graph[id].block].owner;
    return id != NodeId::none;
  });
  std::erase_if(nodes, [&](NodeId id) { return needed[id] == 0; });
  return nodes;
}

std::vector<ValueId> captures(const Graph& graph, NodeId id) {
  if (graph[id].bodies.empty()) return {};
  std::vector<ValueId> found;
  std::unordered_set<ValueId> seen;
  for (const BlockId body : graph[id].bodies) collect_captures(graph, body, body, seen, found);
  return found;
}

std::vector<ValueId> computed_captures(const Graph& graph, NodeId id) {
  std::vector<ValueId> captured = captures(graph, id);
  std::erase_if(captured, [&](ValueId value) { return bool(graph[value].constant); });
  return captured;
}

std::vector<ValueId> operands(const Graph& graph, NodeId id) {
  std::vector<ValueId> values = graph[id].inputs;
  std::erase(values, ValueId::none);
  for (const ValueId captured : captures(graph, id)) values.push_back(captured);
  return values;
}

}  // namespace tenon
