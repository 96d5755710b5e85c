#include "engine/check/surroundings.h"

#include <algorithm>
#include <cmath>

#include "engine/check/features.h"
#include "engine/graph/order.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// How many values a walk looks at.
constexpr size_t kReach = 32;

void visit_once(std::vector<ValueId>& values, ValueId value) {
  if (values.size() <= kReach && std::ranges::count(values, value) == 0) values.push_back(value);
}

bool may_hold_floats(const Value& value) {
  return is_float(value.type.dtype) || value.type.dtype == DType::undefined;
}

/// Where the walk ends before the graph's inputs, it assumes the worst.
bool may_be_non_finite(const Graph& graph, ValueId start) {
  std::vector<ValueId> values = {start};
  for (size_t next = 0; next < values.size() && values.size() <= kReach; ++next) {
    const Value& value = graph[values[next]];
    if (value.constant) {
      if (!std::isfinite(extreme_element(value.constant))) return true;
    } else if (value.producer != NodeId::none) {
      if (may_leave_finite_range(graph, value.producer)) return true;
      for (const ValueId operand : operands(graph, value.producer)) {
        if (may_hold_floats(graph[operand])) visit_once(values, operand);
      }
    } else if (value.block != BlockId::main) {
      return true;
    }
  }
  return values.size() > kReach;
}

/// Moves data, or does arithmetic that keeps a value's magnitude or its last bit in sight.
bool is_transparent(const Node& node) {
  if (node.outputs.size() != 1 || has_trait(node, Trait::reads_shape)) return false;
  if (has_trait(node, Trait::exact)) return has_trait(node, Trait::elementwise | Trait::any_dtype);
  return has_trait(node, Trait::elementwise | Trait::takes_template) &&
         (node.inputs.size() == 2 || has_trait(node, Trait::jumps));
}

/// Masks are built from the lowest number of their dtype.
std::optional<float> huge_constant_behind(const Graph& graph, ValueId start) {
  std::vector<ValueId> values = {start};
  for (size_t next = 0; next < values.size(); ++next) {
    const Value& value = graph[values[next]];
    if (value.constant) {
      const double extreme = extreme_element(value.constant);
      if (std::isfinite(extreme) && std::abs(extreme) > 1e30) return static_cast<float>(extreme);
    } else if (value.producer != NodeId::none && is_transparent(graph[value.producer])) {
      for (const ValueId operand : operands(graph, value.producer)) {
        if (may_hold_floats(graph[operand])) visit_once(values, operand);
      }
    }
  }
  return std::nullopt;
}

/// ArgMax and quantisation jump too, but no model relies on a value landing on one of their steps.
bool sees_last_bit(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!may_jump(graph, id) || !has_trait(node, Trait::elementwise | Trait::takes_template))
    return false;
  const bool only_converts = !has_trait(node, Trait::exact | Trait::partial);
  return !only_converts || !is_float(graph[node.outputs.front()].type.dtype);
}

/// The first user, through at most `depth` nodes that are `passable`, that is `wanted`.
template <class Wanted, class Passable>
NodeId find_user(const Graph& graph, std::vector<ValueId> values, int depth, Wanted wanted,
                 Passable passable) {
  for (size_t next = 0; depth >= 0; --depth) {
    for (const size_t end = values.size(); next < end; ++next) {
      const Value& value = graph[values[next]];
      if (!may_hold_floats(value)) continue;
      for (const Use use : std::span(value.uses).first(std::min(value.uses.size(), kReach))) {
        const Node& user = graph[use.node];
        const NodeId id = user.is_sink() ? graph[user.block].owner : use.node;
        const OpDefinition* definition = find_definition(user);
        if (id == NodeId::none || (definition && !definition->reads_elements_of(use.index)))
          continue;
        if (wanted(id)) return id;
        if (!user.is_sink() && !passable(user)) continue;
        for (const ValueId output : graph[id].outputs) visit_once(values, output);
      }
    }
  }
  return NodeId::none;
}

}  // namespace

Surroundings Surroundings::of(const Region& region) {
  constexpr int kClose = 4;
  const Graph& graph = *region.graph;
  Surroundings found;
  for (size_t i = 0; i < region.inputs.size(); ++i) {
    if (!is_float(graph[region.inputs[i]].type.dtype)) continue;
    if (may_be_non_finite(graph, region.inputs[i])) found.extremes[i] = {-INFINITY, INFINITY, NAN};
    if (const auto huge = huge_constant_behind(graph, region.inputs[i]))
      found.extremes[i].push_back(*huge);
  }
  const auto tests = [&](NodeId id) { return is_finiteness_test(graph[id]); };
  found.tests_finiteness = find_user(graph, region.outputs, kReach, tests,
                                     [](const Node&) { return true; }) != NodeId::none;
  const NodeId user = find_user(
      graph, region.outputs, kClose,
      [&](NodeId id) { return sees_last_bit(graph, id) && !tests(id); }, is_transparent);
  if (user != NodeId::none) found.last_bit_user = describe(graph, user);
  return found;
}

}  // namespace tenon
