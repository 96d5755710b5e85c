#include "engine/check/placeholders.h"

#include <bit>

#include "engine/interpreter/inputs.h"
#include "engine/ops/schema.h"
#include "engine/support/hash.h"

namespace tenon {
namespace {

/// `guess`, unless a node that uses the value wants another dtype.
DType dtype_for_users(const Graph& graph, ValueId value, DType guess) {
  for (const Use use : graph[value].uses) {
    const Node& user = graph[use.node];
    const Schema* schema = user.is_sink() ? nullptr : find_schema(user);
    const Parameter* parameter = schema ? schema->input(use.index) : nullptr;
    if (!parameter || parameter->allowed.front() == 0) continue;
    for (size_t i = 0; i < user.inputs.size() && !parameter->type_variable.empty(); ++i) {
      const bool is_peer = user.inputs[i] != ValueId::none && schema->input(i) &&
                           schema->input(i)->type_variable == parameter->type_variable;
      if (is_peer && graph[user.inputs[i]].type.dtype != DType::undefined)
        return graph[user.inputs[i]].type.dtype;
    }
    if (!parameter->allows(guess))
      guess = static_cast<DType>(std::countr_zero(parameter->allowed.front()));
  }
  return guess;
}

}  // namespace

std::vector<Datum> draw_placeholders(const Graph& graph, NodeId id,
                                     const std::vector<Datum>& inputs, Recipe& recipe,
                                     const Features& features, uint64_t seed) {
  const Node& node = graph[id];
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&inputs[i]);
    if (tensor) bind_symbols(graph[node.inputs[i]].type, tensor->shape(), recipe.sizes);
  }
  const Tensor* first = node.inputs.empty() ? nullptr : std::get_if<Tensor>(&inputs.front());
  std::vector<Datum> made;
  for (const ValueId output : node.outputs) {
    Type type = graph[output].type;
    if (type.dtype == DType::undefined) {
      const DType own = first ? graph[node.inputs.front()].type.dtype : DType::undefined;
      type.dtype = dtype_for_users(graph, output, own == DType::undefined ? DType::float32 : own);
    }
    if (first && !type.shape) type.shape = to_dims(first->shape());
    if (const auto& declared = graph[output].declared; declared && declared->shape) {
      Shape guess;
      for (const Dim& dim : *declared->shape) {
        const int64_t own =
            first && first->rank() == declared->rank() ? first->shape()[guess.size()] : 2;
        guess.push_back(dim.substitute(recipe.sizes).as_number().value_or(own));
      }
      bind_symbols(type, guess, recipe.sizes);
    }
    if (first) bind_symbols(type, first->shape(), recipe.sizes);
    made.push_back(draw_value(type, recipe, features, mix(seed, made.size())));
  }
  return made;
}

}  // namespace tenon
