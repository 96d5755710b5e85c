#include "engine/check/miter.h"

#include <algorithm>

#include "engine/check/features.h"
#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// Values and nodes inside a call are named after it, so that they pair with those of its twin.
std::vector<ValueId> copy_call(Graph& graph, NodeId id) {
  const Node& call = graph[id];
  const std::string& result = graph[call.outputs.front()].name;
  return copy_callee(graph, id, [&](Copier& copier) {
    copier.adjust_value = [&](ValueInfo& value) { value.name = result + "/" + value.name; };
    copier.adjust_node = [&](NodeInfo& node) {
      node.name = fmt::format("{}/{}", call.name.empty() ? result : call.name,
                              node.name.empty() ? node.op : node.name);
    };
  });
}

void expand_calls_and_decided_branches(Graph& graph) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const auto id = static_cast<NodeId>(i);
    const Node& node = graph[id];
    if (!node.alive || node.outputs.empty()) continue;
    const OpDefinition* definition = node.bodies.empty() ? nullptr : find_definition(node);
    const std::optional<BlockId> body = definition && definition->decided_body
                                            ? definition->decided_body({graph, id})
                                            : std::nullopt;
    if (!body && !(callee(graph, node) && node.bodies.empty())) continue;
    const size_t first_new = graph.value_slots();
    const std::vector<ValueId> results =
        body ? Copier(graph, graph).copy_nodes(*body, node.block) : copy_call(graph, id);
    if (results.size() < node.outputs.size()) continue;
    for (size_t k = 0; k < node.outputs.size(); ++k) {
      if (index_of(results[k]) >= first_new)
        graph.edit(results[k]).name = graph[node.outputs[k]].name;
      graph.replace_uses(node.outputs[k], results[k]);
    }
    graph.remove_node(id);
  }
}

std::vector<ValueId> copy_outputs(const Graph& from, const std::vector<size_t>& ports,
                                  Copier& copier, Graph& to) {
  std::vector<ValueId> outputs;
  outputs.reserve(ports.size());
  for (const size_t port : ports) outputs.push_back(from.outputs()[port]);
  for (const NodeId id : order_between(from, from.inputs(), outputs)) copier.copy_node(id);
  for (size_t i = 0; i < ports.size(); ++i)
    to.add_output(outputs[i] = copier(outputs[i]), from[BlockId::main].ports[ports[i]]);
  return outputs;
}

std::vector<size_t> ports_of(const Graph& graph, const std::vector<ValueId>& outputs) {
  std::unordered_map<ValueId, size_t> by_value;
  for (size_t i = 0; i < graph.outputs().size(); ++i) by_value.emplace(graph.outputs()[i], i);
  std::vector<size_t> ports;
  ports.reserve(outputs.size());
  for (const ValueId output : outputs) ports.push_back(by_value.at(output));
  return ports;
}

}  // namespace

std::vector<ValueId> Cut::inputs() const {
  std::vector<ValueId> values;
  for (const auto& [value, sides] : boundary) values.push_back(value);
  return values;
}

Miter::Miter(const Graph& first, Graph second_graph, const Region& second) {
  std::optional<Graph> prepared;
  if (has_shared_axis_names(first) || !first.functions().empty() || first.block_slots() > 1) {
    untie_axes(prepared.emplace(first));
    expand_calls_and_decided_branches(*prepared);
  }
  const Graph& source = prepared ? *prepared : first;
  std::vector<size_t> first_ports;
  for (size_t i = 0; i < source.outputs().size(); ++i) {
    if (!source[BlockId::main].ports[i].internal) first_ports.push_back(i);
  }
  const std::vector<size_t> second_ports = ports_of(second_graph, second.outputs);
  expand_calls_and_decided_branches(second_graph);
  graph_.continue_symbols_of(source);
  Copier from_first(source, graph_), from_second(second_graph, graph_);
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    const ValueId input = graph_.add_input({}, {});
    graph_.edit(input) = source[source.inputs()[i]];
    graph_.edit(input).declared = std::make_shared<Type>(first[first.inputs()[i]].type);
    from_first.map(source.inputs()[i], input);
    from_second.map(second.inputs[i], input);
  }
  outputs_[0] = copy_outputs(source, first_ports, from_first, graph_);
  second_nodes_ = static_cast<NodeId>(graph_.node_slots());
  outputs_[1] = copy_outputs(second_graph, second_ports, from_second, graph_);

  // The second model's types speak of its own symbols.
  for (const NodeId id : graph_[BlockId::main].members) {
    if (!is_in_first(id)) reinfer_node(graph_, id);
  }
  parents_.resize(graph_.value_slots(), ValueId::none);
  members_.resize(graph_.value_slots());
}

ValueId Miter::find(ValueId value) const {
  while (value != ValueId::none && parents_[index_of(value)] != ValueId::none)
    value = parents_[index_of(value)];
  return value;
}

void Miter::merge(ValueId a, ValueId b) {
  const ValueId kept = std::min(find(a), find(b)), other = std::max(find(a), find(b));
  if (kept == other) return;
  parents_[index_of(other)] = kept;
  ++members_[index_of(kept)];
  merged_.push_back(other);
  // What is known of either holds for both.
  if (graph_[kept].producer == NodeId::none || contradict(graph_[kept].type, graph_[other].type))
    return;
  ValueInfo& info = graph_.edit(kept);
  info.type = refine(graph_[other].type, info.type);
  if (!info.constant) info.constant = graph_[other].constant;
}

bool Miter::tentatively(const std::function<bool()>& attempt) {
  Graph::Transaction transaction(graph_);
  const size_t mark = merged_.size();
  if (attempt()) return transaction.commit(), true;
  for (; merged_.size() > mark; merged_.pop_back())
    --members_[index_of(std::exchange(parents_[index_of(merged_.back())], ValueId::none))];
  return false;
}

std::optional<Cut> Miter::walk(ValueId a, ValueId b, size_t max_nodes,
                               std::set<ValueId> opened) const {
  Cut cut{.results = {find(a), find(b)}, .opened = std::move(opened)};
  for (size_t side = 0; side < 2; ++side) {
    std::set<NodeId> nodes;
    std::vector<std::pair<ValueId, bool>> pending = {{cut.results[side], true}};
    while (!pending.empty()) {
      const auto [id, is_read] = pending.back();
      pending.pop_back();
      const Value& value = graph_[id];
      if (value.constant) continue;
      if (value.producer == NodeId::none ||
          (members_[index_of(id)] > 0 && !cut.opened.contains(id))) {
        cut.boundary[id] |= is_read ? 1 << side : 0;
      } else if (nodes.insert(value.producer).second) {
        // Each operand of a very wide node is worth a node, or each of its users would walk them
        // all.
        constexpr size_t kWide = 256;
        const size_t width = graph_[value.producer].inputs.size();
        if (cut.size() + nodes.size() + (width > kWide ? width : 0) > max_nodes)
          return std::nullopt;
        const bool reads = !has_trait(graph_[value.producer], Trait::reads_shape);
        for (const ValueId operand : operands(graph_, value.producer))
          pending.emplace_back(find(operand), reads);
      }
    }
    cut.nodes[side].assign(nodes.begin(), nodes.end());
  }
  for (auto& [value, sides] : cut.boundary) sides = sides == 0 ? Cut::kBothSides : sides;
  return cut;
}

bool Miter::can_open(ValueId value) const {
  const NodeId producer = graph_[value].producer;
  return producer != NodeId::none && graph_[producer].bodies.empty() && is_pure(graph_, producer);
}

std::optional<Cut> Miter::cut(ValueId a, ValueId b, size_t max_nodes,
                              std::set<ValueId> opened) const {
  constexpr int kMaxOpenings = 24;
  std::optional<Cut> plain = walk(a, b, max_nodes, opened);
  std::optional<Cut> closed = plain;
  for (int i = 0; closed && i < kMaxOpenings; ++i) {
    const auto is_one_sided = [&](const auto& entry) {
      return entry.second != Cut::kBothSides && !is_known_in_full(graph_[entry.first].type);
    };
    const auto latest =
        std::find_if(closed->boundary.rbegin(), closed->boundary.rend(), is_one_sided);
    if (latest == closed->boundary.rend()) return closed;
    if (!can_open(latest->first)) break;
    opened.insert(latest->first);
    closed = walk(a, b, max_nodes, opened);
  }
  return plain;
}

/// Trials reach the ends of what a Sigmoid or a mean can give. They do not reach those of a sum
/// over weights, nor each index that ArgMax can give, nor each count.
bool Miter::has_testable_range(ValueId value) const {
  const Node& node = graph_[graph_[value].producer];
  if (has_trait(node, Trait::elementwise | Trait::any_dtype | Trait::reads_shape)) return true;
  return std::ranges::all_of(operands(graph_, graph_[value].producer), [&](ValueId id) {
    const Value& operand = graph_[find(id)];
    return is_float(graph_[value].type.dtype) ? !holds_weights(operand.constant)
                                              : is_known_in_full(operand.type);
  });
}

std::optional<Cut> Miter::widened(const Cut& narrow, int levels) const {
  const size_t max_nodes = narrow.size() + 128;
  std::optional<Cut> widest;
  for (const Cut* from = &narrow; levels-- > 0; from = &*widest) {
    std::set<ValueId> opened = from->opened;
    for (const auto& [value, sides] : from->boundary) {
      if (!can_open(value)) continue;
      if (sides != Cut::kBothSides || has_testable_range(value)) opened.insert(value);
    }
    if (opened == from->opened) break;
    std::optional<Cut> wider =
        cut(narrow.results[0], narrow.results[1], max_nodes, std::move(opened));
    if (!wider) break;
    widest = std::move(wider);
  }
  return widest;
}

Graph Miter::extract(const Cut& cut) const {
  Graph part;
  part.continue_symbols_of(graph_);
  Copier copier(graph_, part);
  for (const ValueId value : cut.inputs()) {
    copier.map(value, part.add_input({}, {}));
    part.edit(copier(value)) = graph_[value];
  }
  std::set<NodeId> nodes(cut.nodes[0].begin(), cut.nodes[0].end());
  nodes.insert(cut.nodes[1].begin(), cut.nodes[1].end());
  for (const NodeId id : nodes) {
    for (const ValueId operand : operands(graph_, id)) copier.map(operand, copier(find(operand)));
    copier.copy_node(id);
  }
  for (const ValueId result : cut.results) part.add_output(copier(result), {graph_[result].name});
  return part;
}

}  // namespace tenon
