#include "engine/ops/conversion.h"

#include <fmt/core.h>

namespace tenon {

Conversion::Conversion(const Graph& graph, NodeId id, int opset, const Attributes* as_read)
    : Form{graph[id].op, graph[id].attributes},
      graph(graph),
      node(graph[id]),
      opset(opset),
      as_read(as_read) {
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back({input});
  for (const ValueId output : node.outputs) results.push_back(&graph[output].type);
}

bool Conversion::require(bool holds, std::string_view otherwise) {
  if (!holds && !refusal) refusal = otherwise;
  return holds;
}

bool Conversion::has_input(size_t i) const {
  return i < inputs.size() && (inputs[i].literal || inputs[i].value != ValueId::none);
}

const Type& Conversion::type(size_t i) const {
  static const Type unknown;
  return has_input(i) && !inputs[i].literal ? graph[inputs[i].value].type : unknown;
}

Tensor Conversion::constant(size_t i) const {
  if (!has_input(i)) return {};
  return inputs[i].literal ? inputs[i].literal : graph[inputs[i].value].constant;
}

void Conversion::set_input(size_t i, Tensor literal) {
  if (i >= inputs.size()) inputs.resize(i + 1);
  inputs[i] = {.literal = std::move(literal)};
}

Tensor Conversion::take_input(size_t i, std::string_view name) {
  if (!has_input(i)) return {};
  Tensor tensor = constant(i);
  if (!tensor) require(false, fmt::format("'{}' is not a constant", name));
  inputs[i] = {};
  while (!inputs.empty() && !has_input(inputs.size() - 1)) inputs.pop_back();
  return tensor;
}

Tensor Conversion::take_one_number(size_t i, std::string_view name) {
  const Tensor given = take_input(i, name);
  const bool fits = given && require(given.size() == 1 && is_computable(given.dtype()),
                                     fmt::format("its '{}' is not one number", name));
  return fits ? given : Tensor();
}

}  // namespace tenon
