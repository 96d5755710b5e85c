#include "engine/check/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"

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
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Port& port = graph[BlockId::main].ports[i];
    if (!port.internal) outputs.emplace(port.name, graph.outputs()[i]);
  }
  return outputs;
}

/// An input with the same default in both models stays one, and gets other values too. Any other
/// default is a constant of its own model, or a changed weight would be handed to both. So is each
/// before IR 4, where all initializers had to be listed. Gives an input whose defaults differ.
std::string bind_defaults(Model& first, Model& second, const AuditOptions& options) {
  const std::array graphs = {&first.graph, &second.graph};
  const std::array inputs = {inputs_by_name(first.graph), inputs_by_name(second.graph)};
  const bool can_be_overridden = std::min(first.ir_version, second.ir_version) >= 4;
  std::string changed;
  std::vector<std::pair<Graph*, ValueId>> constants;
  for (size_t side = 0; side < 2; ++side) {
    for (const auto& [name, input] : inputs[side]) {
      const Tensor& own = (*graphs[side])[input].fallback;
      const auto is_given = [&key = name](const NamedTensors& sample) {
        return sample.contains(key);
      };
      if (!own || is_given(options.inputs) || std::ranges::any_of(options.more_inputs, is_given))
        continue;
      if (const auto twin = inputs[1 - side].find(name); twin != inputs[1 - side].end()) {
        const Tensor& other = (*graphs[1 - side])[twin->second].fallback;
        if (!other && options.notify)
          options.notify(fmt::format("only one of the models has a default for '{}'", name));
        if (!other || (can_be_overridden && own == other)) continue;
        if (can_be_overridden) changed = name;
      }
      constants.emplace_back(graphs[side], input);
    }
  }
  for (const auto& [graph, input] : constants) graph->bind_input(input, (*graph)[input].fallback);
  if (!constants.empty()) reinfer_types(first.graph), reinfer_types(second.graph);
  return changed;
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
  for (size_t i = 0; i < second.outputs().size(); ++i) {
    const Port& port = second[BlockId::main].ports[i];
    const Type& given = second[second.outputs()[i]].type;
    const auto twin = std::ranges::find(first[BlockId::main].ports, port.name, &Port::name);
    if (contradict({port.declared.dtype}, {given.dtype}) &&
        twin != first[BlockId::main].ports.end() && twin->declared.dtype == given.dtype) {
      differences.push_back(fmt::format("the second declares its output '{}' as {}, and gives {}",
                                        port.name, name_of(port.declared.dtype),
                                        name_of(given.dtype)));
    }
  }
  if (!differences.empty())
    fail("the models have different interfaces: {}", fmt::join(differences, "; "));
}

void adopt_fixed_shapes(Graph& first, const Graph& second, const Notify& notify) {
  const ValuesByName theirs = inputs_by_name(second);
  SymbolSizes sizes;
  bool is_narrowed = false;
  for (const ValueId input : first.inputs()) {
    const Type &ours = first[input].type, &other = second[theirs.at(first[input].name)].type;
    if (!other.shape) continue;
    Dims shape = ours.shape.value_or(Dims());
    while (shape.size() < other.shape->size()) shape.push_back(first.fresh_symbol());
    bool narrowed = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& extent = (*other.shape)[axis];
      if (shape[axis].is_number() || !extent.is_number()) continue;
      if (const auto symbol = shape[axis].as_symbol()) sizes.emplace(*symbol, extent.number());
      shape[axis] = extent;
      narrowed = true;
    }
    is_narrowed |= narrowed || !ours.shape;
    first.edit(input).type.shape = std::move(shape);
    if (narrowed && notify) {
      notify(fmt::format("the second model takes '{}' only as {}, so no other size is tried",
                         first[input].name, to_string(other)));
    }
  }
  for (const ValueId input : first.inputs())
    first.edit(input).type = first[input].type.substitute(sizes);
  if (is_narrowed) reinfer_types(first);
}

/// An op that cannot be run is taken for the same in both models, which another opset puts in
/// doubt.
void note_other_opsets(const Model& first, const Model& second, const Notify& notify) {
  std::set<std::string> notes;
  for (const NodeId id : order_with_bodies(first.graph)) {
    const Node& node = first.graph[id];
    if (find_definition(node) || callee(first.graph, node)) continue;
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

Pairing pair_interfaces(Model& first, Model& second, const AuditOptions& options) {
  Pairing pairing{.changed_default = bind_defaults(first, second, options)};
  require_same_interface(first.graph, second.graph);
  adopt_fixed_shapes(first.graph, second.graph, options.notify);
  for (Graph* graph : {&first.graph, &second.graph}) declare_ops(*graph, options.ops);
  if (options.notify) note_other_opsets(first, second, options.notify);
  const ValuesByName inputs = inputs_by_name(second.graph), outputs = outputs_by_name(second.graph);
  for (const ValueId input : first.graph.inputs())
    pairing.second.inputs.push_back(inputs.at(first.graph[input].name));
  for (const Port& port : first.graph[BlockId::main].ports) {
    if (!port.internal) pairing.second.outputs.push_back(outputs.at(port.name));
  }
  return pairing;
}

}  // namespace tenon
