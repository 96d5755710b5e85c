#include "engine/ops/jumps.h"

#include <algorithm>

#include "engine/ops/registry.h"

namespace tenon {

bool may_jump(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const OpDefinition* definition = find_definition(node);
  if (!definition || definition->has(Trait::reads_shape | Trait::control_flow)) return false;
  const auto is_float_tensor = [&](ValueId input) {
    return input != ValueId::none && graph[input].type.kind == Type::Kind::tensor &&
           is_float(graph[input].type.dtype);
  };
  const auto is_used_integer = [&](ValueId output) {
    return is_integer(graph[output].type.dtype) && !graph[output].uses.empty();
  };
  const auto widens = [&] {
    const DType from = graph[node.inputs.front()].type.dtype;
    const DType to = graph[node.outputs.front()].type.dtype;
    return is_float(from) && is_float(to) && bit_width(to) > bit_width(from);
  };
  if (definition->has(Trait::elementwise | Trait::takes_template) &&
      !definition->has(Trait::exact) && widens())
    return false;
  return definition->has(Trait::jumps) || (std::ranges::any_of(node.outputs, is_used_integer) &&
                                           std::ranges::any_of(node.inputs, is_float_tensor));
}

}  // namespace tenon
