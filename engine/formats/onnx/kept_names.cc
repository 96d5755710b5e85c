#include "engine/formats/onnx/kept_names.h"

#include <algorithm>
#include <set>

#include "engine/formats/onnx/origins.h"
#include "engine/graph/order.h"
#include "engine/ops/registry.h"

namespace tenon::onnx_format {
namespace {

/// Marks the blocks that `keep_names` makes.
struct KeeperOrigin : Origin {};

bool is_live_block(const Graph& graph, BlockId block) { return graph[graph[block].sink].alive; }

bool is_keeper(const Graph& graph, BlockId block) {
  return origin_as<KeeperOrigin>(graph[block].origin) && is_live_block(graph, graph[block].parent);
}

bool is_stored_constant(const Value& value) {
  return value.constant && value.producer == NodeId::none;
}

class NameRestorer {
 public:
  explicit NameRestorer(Graph& graph) : graph_(graph) {}

  void restore(BlockId keeper) {
    const BlockId block = graph_[keeper].parent;
    const std::vector<Port>& ports = graph_[keeper].ports;
    const std::vector<ValueId> values = graph_.outputs(keeper);
    const auto has_its_name = [&](size_t i) {
      return graph_[values[i]].block == block && graph_[values[i]].name == ports[i].name;
    };
    for (size_t i = 0; i < values.size(); ++i) {
      if (has_its_name(i)) kept_.insert(values[i]);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      const ValueId named = has_its_name(i) ? values[i] : rename(values[i], ports[i].name, block);
      kept_.insert(named);
      if (std::ranges::count(graph_[block].ports, ports[i].name, &Port::name) == 0)
        graph_.add_output(named, {.name = ports[i].name, .internal = true}, block);
    }
    // A value has one name, so an output that is called otherwise needs a copy.
    for (size_t i = 0; i < graph_.outputs(block).size(); ++i) {
      const ValueId id = graph_.outputs(block)[i];
      if (kept_.contains(id) && graph_[id].name != graph_[block].ports[i].name)
        graph_.set_input(graph_[block].sink, i, duplicate(id, "", block));
    }
  }

  /// Folding and merging put constants wherever they like, but an unknown op may give its subgraph
  /// nothing from outside.
  void bring_constants_home() {
    for (size_t i = 0, count = graph_.value_slots(); i < count; ++i) {
      const auto id = static_cast<ValueId>(i);
      const Value& value = graph_[id];
      if (!is_stored_constant(value)) continue;
      std::map<BlockId, ValueId> copies;
      for (const Use use : std::vector(value.uses)) {
        const BlockId block = graph_[use.node].block, home = foreign_body_around(block);
        if (home == foreign_body_around(value.block) ||
            (kept_.contains(id) && graph_.encloses(value.block, block)))
          continue;
        if (!copies.contains(home)) {
          copies[home] = duplicate(id, value.name, home);
          graph_.edit(copies[home]).origin = value.origin;
        }
        move_use(use, copies[home]);
      }
    }
  }

  void clear_way_for_interface(BlockId body) {
    std::set<std::string_view> outputs;
    for (size_t i = 0; i < graph_.outputs(body).size(); ++i) {
      const Value& value = graph_[graph_.outputs(body)[i]];
      const std::string& name = graph_[body].ports[i].name;
      if (value.block == body || value.name != name) outputs.insert(name);
    }
    std::set<std::string_view> hiding = outputs;
    for (const ValueId input : graph_.inputs(body)) hiding.insert(graph_[input].name);

    const NodeId owner = graph_[body].owner;
    for (const ValueId id : captures(graph_, owner)) {
      if (graph_.encloses(body, graph_[id].block) || !may_be_called(id, hiding)) continue;
      ValueId alias = ValueId::none;
      for (const Use use : std::vector(graph_[id].uses)) {
        if (!graph_.encloses(body, graph_[use.node].block)) continue;
        if (alias == ValueId::none) alias = duplicate(id, "", graph_[owner].block);
        move_use(use, alias);
      }
    }
    // ONNX lets an input hide an outer value, but not a node's result.
    for (size_t i = 0; i < graph_.value_slots(); ++i) {
      const auto id = static_cast<ValueId>(i);
      const Value& value = graph_[id];
      const bool is_free = value.constant || value.producer != NodeId::none;
      if (is_free && value.producer != owner && outputs.contains(value.name) &&
          !kept_.contains(id) && graph_.encloses(value.block, graph_[owner].block))
        graph_.edit(id).name.clear();
    }
  }

 private:
  ValueId duplicate(ValueId id, const std::string& name, BlockId block) {
    if (graph_[id].constant) return graph_.add_constant(graph_[id].constant, name, block);
    const ValueId copy = graph_[graph_.add_node({.op = "Identity"}, {id}, 1, block)].outputs[0];
    graph_.edit(copy).name = name;
    graph_.edit(copy).type = graph_[id].type;
    return copy;
  }

  void move_use(Use use, ValueId to) {
    const ValueId from = graph_[use.node].inputs[use.index];
    graph_.set_input(use.node, use.index, to);
    if (is_stored_constant(graph_[from]) && graph_[from].uses.empty()) graph_.remove_constant(from);
  }

  /// Returns `id` or a copy of it, which the users that the file gave `name` then use.
  ValueId rename(ValueId id, const std::string& name, BlockId block) {
    const Value& value = graph_[id];
    if (value.block == block && value.producer != NodeId::none && !kept_.contains(id)) {
      graph_.edit(id).name = name;
      return id;
    }
    const std::vector<Use> uses = value.uses;
    const ValueId copy = duplicate(id, name, block);
    for (const Use use : uses) {
      if (graph_.encloses(block, graph_[use.node].block) &&
          (value.name == name || name_as_read(use) == name))
        move_use(use, copy);
    }
    return copy;
  }

  std::string_view name_as_read(Use use) const {
    const Node& user = graph_[use.node];
    if (user.is_sink()) return graph_[user.block].ports[use.index].name;
    const auto* origin = origin_as<NodeOrigin>(user.origin);
    if (!origin || use.index >= origin->input_names.size()) return {};
    return origin->input_names[use.index];
  }

  /// The innermost one, or else the main block.
  BlockId foreign_body_around(BlockId block) const {
    while (block != BlockId::main && !is_foreign_body(graph_, block)) block = graph_[block].parent;
    return block;
  }

  /// A value is written under its own name, or under that of an output that it feeds.
  bool may_be_called(ValueId id, const std::set<std::string_view>& names) const {
    const Value& value = graph_[id];
    return names.contains(value.name) || std::ranges::any_of(value.uses, [&](Use use) {
             return use.node == graph_[value.block].sink && names.contains(name_as_read(use));
           });
  }

  Graph& graph_;
  std::set<ValueId> kept_;
};

}  // namespace

void keep_names(Graph& graph, BlockId block, const NamedValues& values) {
  if (values.empty()) return;
  const BlockId keeper = graph.add_block(block);
  graph.describe_block(keeper, "", std::make_shared<KeeperOrigin>());
  for (const auto& [name, id] : values)
    graph.add_output(id, {.name = name, .internal = true}, keeper);
}

bool is_foreign_body(const Graph& graph, BlockId block) {
  const NodeId owner = graph[block].owner;
  return owner != NodeId::none &&
         (!graph[owner].domain.empty() || !find_definition(graph[owner].op));
}

std::optional<Graph> with_kept_names(const Graph& graph) {
  std::vector<BlockId> keepers, bodies;
  for (size_t i = graph.block_slots(); i-- > 0;) {
    const auto block = static_cast<BlockId>(i);
    if (is_keeper(graph, block)) keepers.push_back(block);
    if (is_foreign_body(graph, block) && is_live_block(graph, block)) bodies.push_back(block);
  }
  if (keepers.empty() && bodies.empty()) return std::nullopt;
  std::optional<Graph> result = graph;
  NameRestorer restorer(*result);
  // Both lists go as they must: keepers from the outside in, and bodies from the inside out.
  for (const BlockId keeper : keepers) restorer.restore(keeper);
  if (!bodies.empty()) restorer.bring_constants_home();
  for (const BlockId body : bodies) restorer.clear_way_for_interface(body);
  return result;
}

}  // namespace tenon::onnx_format
