#include "engine/audit/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/functions.h"

namespace tenon {
namespace {

using ValuesByName = std::map<std::string, ValueId>;

ValuesByName inputs_by_name(const Graph& graph) {
  ValuesByName inputs;
  for (const ValueId input : graph.inputs()) inputs.emplace(graph[input].name, input);
  return inputs;
}

ValuesByName outputs_by_name(const Graph& graph) {
  ValuesByName outputs;
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    outputs.emplace(graph[BlockId::main].ports[i].name, graph.outputs()[i]);
  return outputs;
}

/// Each model keeps its own initializers, or a changed weight would be handed to both.
void bind_defaults(Graph& graph, const Graph& other, const NamedTensors& given,
                   const Notify& notify) {
  const ValuesByName theirs = inputs_by_name(other);
  for (const auto& [name, input] : inputs_by_name(graph)) {
    const auto twin = theirs.find(name);
    const bool other_needs_it = twin != theirs.end() && !other[twin->second].fallback;
    if (graph[input].fallback && other_needs_it && notify)
      notify(fmt::format("only one of the models has a default for '{}'", name));
    if (graph[input].fallback && !other_needs_it && !given.contains(name))
      graph.bind_input(input, graph[input].fallback);
  }
}

void list_strays(const ValuesByName& own, const ValuesByName& other, std::string_view model,
                 std::string_view kind, std::vector<std::string>& differences) {
  constexpr size_t kListed = 5;
  std::vector<std::string> strays;
  for (const auto& [name, value] : own) {
    if (!other.contains(name)) strays.push_back(fmt::format("'{}'", name));
  }
  const size_t count = strays.size();
  if (count == 0) return;
  strays.resize(std::min(count, kListed));
  differences.push_back(fmt::format(
      "only the {} has the {}{} {}{}", model, kind, count > 1 ? "s" : "", fmt::join(strays, ", "),
      count > kListed ? fmt::format(" and {} more", count - kListed) : ""));
}

void require_same_interface(const Graph& first, const Graph& second) {
  std::vector<std::string> differences;
  const ValuesByName ours = inputs_by_name(first), theirs = inputs_by_name(second);
  list_strays(ours, theirs, "first", "input", differences);
  list_strays(theirs, ours, "second", "input", differences);
  list_strays(outputs_by_name(first), outputs_by_name(second), "first", "output", differences);
  list_strays(outputs_by_name(second), outputs_by_name(first), "second", "output", differences);
  for (const auto& [name, input] : ours) {
    const auto twin = theirs.find(name);
    if (twin == theirs.end() || !contradict(first[input].type, second[twin->second].type)) continue;
    differences.push_back(fmt::format("the input '{}' is {} in the first and {} in the second",
                                      name, to_string(first[input].type),
                                      to_string(second[twin->second].type)));
  }
  if (!differences.empty())
    fail("the models have different interfaces: {}", fmt::join(differences, "; "));
}

void note_tied_axes(const Graph& first, const Graph& second, const Notify& notify) {
  const ValuesByName theirs = inputs_by_name(second);
  std::map<std::string, Dim> ours_by_symbol;
  for (const ValueId input : first.inputs()) {
    const Dims ours = first[input].type.shape.value_or(Dims());
    const Dims other = second[theirs.at(first[input].name)].type.shape.value_or(Dims());
    for (size_t axis = 0; axis < std::min(ours.size(), other.size()); ++axis) {
      const std::optional<std::string> symbol = other[axis].as_symbol();
      if (symbol && ours_by_symbol.try_emplace(*symbol, ours[axis]).first->second != ours[axis])
        return notify(fmt::format(
            "the second model gives the size {} to axes that may differ in the first", *symbol));
    }
  }
}

void adopt_fixed_shapes(Graph& first, const Graph& second, const Notify& notify) {
  const ValuesByName theirs = inputs_by_name(second);
  SymbolSizes sizes;
  for (const ValueId input : first.inputs()) {
    const Type &ours = first[input].type, &other = second[theirs.at(first[input].name)].type;
    if (!other.shape) continue;
    Dims shape = ours.shape.value_or(*other.shape);
    bool narrowed = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& extent = (*other.shape)[axis];
      if (shape[axis].is_number() || !extent.is_number()) continue;
      if (const auto symbol = shape[axis].as_symbol()) sizes.emplace(*symbol, extent.number());
      shape[axis] = extent;
      narrowed = true;
    }
    first.edit(input).type.shape = std::move(shape);
    if (narrowed && notify) {
      notify(fmt::format("the second model takes '{}' only as {}, so no other size is tried",
                         first[input].name, to_string(other)));
    }
  }
  if (notify) note_tied_axes(first, second, notify);
  for (const ValueId input : first.inputs())
    first.edit(input).type = first[input].type.substitute(sizes);
}

/// Values and nodes inside a call are named after it, so that they pair with those of its twin.
void expand_call(Graph& graph, NodeId id) {
  const Node& call = graph[id];
  const std::string& result = graph[call.outputs.front()].name;
  const size_t first_new = graph.value_slots();
  const std::vector<ValueId> results = copy_callee(graph, id, [&](Copier& copier) {
    copier.adjust_value = [&](ValueInfo& value) { value.name = result + "/" + value.name; };
    copier.adjust_node = [&](NodeInfo& node) {
      node.name = fmt::format("{}/{}", call.name.empty() ? result : call.name,
                              node.name.empty() ? node.op : node.name);
    };
  });
  for (size_t i = 0; i < std::min(results.size(), call.outputs.size()); ++i) {
    if (index_of(results[i]) >= first_new)
      graph.edit(results[i]).name = graph[call.outputs[i]].name;
    graph.replace_uses(call.outputs[i], results[i]);
  }
}

void expand_calls(Graph& graph) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const auto id = static_cast<NodeId>(i);
    const Node& node = graph[id];
    if (node.alive && callee(graph, node) && node.bodies.empty() && !node.outputs.empty())
      expand_call(graph, id);
  }
}

/// An op that cannot be run is taken for the same in both models, which these leave in doubt.
void note_unseen_meanings(const Model& first, const Model& second, const Notify& notify) {
  std::set<std::string> notes;
  for (const NodeId id : order_with_bodies(first.graph)) {
    const Node& node = first.graph[id];
    if (find_definition(node)) continue;
    if (!node.bodies.empty())
      notes.insert(
          fmt::format("{} cannot be run, so what it does with its subgraphs is not compared",
                      node.qualified_op()));
    const auto ours = first.opsets.find(node.domain), theirs = second.opsets.find(node.domain);
    if (ours != first.opsets.end() && theirs != second.opsets.end() && *ours != *theirs) {
      notes.insert(
          fmt::format("{} cannot be run, and is taken to mean the same at opsets {} and {}",
                      node.qualified_op(), ours->second, theirs->second));
    }
  }
  std::ranges::for_each(notes, notify);
}

}  // namespace

Region align_interfaces(Model& first, Model& second, const AuditOptions& options) {
  bind_defaults(first.graph, second.graph, options.inputs, options.notify);
  bind_defaults(second.graph, first.graph, options.inputs, options.notify);
  require_same_interface(first.graph, second.graph);
  adopt_fixed_shapes(first.graph, second.graph, options.notify);
  for (Graph* graph : {&first.graph, &second.graph}) {
    declare_ops(*graph, options.ops);
    expand_calls(*graph);
  }
  if (options.notify) note_unseen_meanings(first, second, options.notify);
  const ValuesByName inputs = inputs_by_name(second.graph), outputs = outputs_by_name(second.graph);
  Region region{&second.graph};
  for (const ValueId input : first.graph.inputs())
    region.inputs.push_back(inputs.at(first.graph[input].name));
  for (const Port& port : first.graph[BlockId::main].ports)
    region.outputs.push_back(outputs.at(port.name));
  return region;
}

}  // namespace tenon
