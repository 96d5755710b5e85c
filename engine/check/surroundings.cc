#include "engine/check/surroundings.h"

#include <algorithm>
#include <cmath>

#include "engine/check/features.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"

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

/// Whether a value is finite, provided that the operands of its node are.
bool keeps_finite(const Graph& graph, const Value& value) {
  if (value.constant) return std::isfinite(extreme_element(value.constant));
  if (value.producer == NodeId::none) return value.block == BlockId::main;
  return !may_leave_finite_range(graph, value.producer);
}

/// Moves data, or does arithmetic that keeps a value's magnitude in sight.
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

/// Whether a size of its result is not told by the sizes of its operands, as that of Range.
bool is_sized_by_data(const Graph& graph, const Node& node) {
  std::set<std::string> told, used;
  for (const ValueId input : node.inputs) {
    if (input != ValueId::none && !graph[input].type.shape) return false;
    if (input != ValueId::none) graph[input].type.collect_symbols(told);
  }
  graph[node.outputs.front()].type.collect_symbols(used);
  return !std::ranges::includes(told, used);
}

/// ArgMax and quantisation jump too, but no model relies on a value landing on one of their steps.
bool sees_last_bit(const Graph& graph, Use use) {
  const Node& node = graph[use.node];
  if (node.outputs.empty() || !node.bodies.empty() || !find_definition(node) ||
      is_finiteness_test(node))
    return false;
  if (!has_trait(node, Trait::elementwise | Trait::takes_template)) {
    const Schema* schema = find_schema(node);
    const bool is_data = use.index == 0 || (schema && schema->input(use.index) == schema->input(0));
    return (!is_data || may_jump(graph, use.node)) && is_sized_by_data(graph, node);
  }
  const bool only_converts = !has_trait(node, Trait::exact | Trait::partial);
  return has_trait(node, Trait::jumps) &&
         (!only_converts || !is_float(graph[node.outputs.front()].type.dtype));
}

/// A relative error cannot take a value across zero.
bool compares_with_zero(const Graph& graph, const Node& node) {
  return node.inputs.size() == 2 && std::ranges::any_of(node.inputs, [&](ValueId id) {
           return graph[id].constant && graph[id].constant.size() == 1 &&
                  graph[id].constant.at(0) == 0;
         });
}

/// Searches the users of some values, into bodies and functions and out of them again.
class UserSearch {
 public:
  using Wanted = std::function<bool(const Graph&, Use, bool is_past_reduction)>;
  using Passable = std::function<bool(const Node&)>;

  UserSearch(Wanted wanted, Passable passable)
      : wanted_(std::move(wanted)), passable_(std::move(passable)) {}

  /// Describes the nearest that is wanted, within `depth` nodes that are passable.
  std::string from_each(const Graph& graph, const std::vector<ValueId>& starts, int depth) {
    for (const ValueId start : starts) {
      std::tie(is_past_reduction_, calls_) = std::pair(false, 0);
      if (std::string found = from(graph, {start}, depth); !found.empty()) return found;
    }
    return "";
  }

 private:
  std::string from(const Graph& graph, std::vector<ValueId> values, int depth) {
    for (size_t next = 0; depth >= 0; --depth) {
      for (const size_t end = values.size(); next < end; ++next) {
        const Value& value = graph[values[next]];
        if (!may_hold_floats(value)) continue;
        for (const Use use : std::span(value.uses).first(std::min(value.uses.size(), kReach))) {
          if (std::string found = visit(graph, use, depth, values); !found.empty()) return found;
        }
      }
    }
    return "";
  }

  std::string visit(const Graph& graph, Use use, int depth, std::vector<ValueId>& values) {
    const Node& user = graph[use.node];
    const OpDefinition* definition = find_definition(user);
    if (definition && !definition->reads_elements_of(use.index)) return "";
    if (!user.is_sink() && wanted_(graph, use, is_past_reduction_))
      return describe(graph, use.node);
    const NodeId id = user.is_sink() ? graph[user.block].owner : use.node;
    const Function* function = callee(graph, user);
    if (function && use.index < function->body.inputs().size() && ++calls_ < kReach) {
      const Graph instance = instantiate(graph, id);
      if (std::string found = from(instance, instance.inputs(), depth); !found.empty())
        return found;
    }
    if (id == NodeId::none || (graph[id].bodies.empty() && !function && !passable_(user)))
      return "";
    is_past_reduction_ |= has_trait(user, Trait::exact) && !is_transparent(user);
    for (const BlockId body : graph[id].bodies) {
      for (const ValueId input : graph.inputs(body)) visit_once(values, input);
    }
    for (const ValueId output : graph[id].outputs) visit_once(values, output);
    return "";
  }

  Wanted wanted_;
  Passable passable_;
  bool is_past_reduction_ = false;
  size_t calls_ = 0;
};

}  // namespace

Survey::Survey(const Graph& graph)
    : is_finite_(graph.value_slots()), tests_finiteness_(!graph.functions().empty()) {
  for (size_t slot = 0; slot < graph.value_slots(); ++slot) {
    const Value& value = graph[static_cast<ValueId>(slot)];
    is_finite_[slot] = value.alive && value.producer == NodeId::none && keeps_finite(graph, value);
  }
  const auto is_harmless = [&](ValueId id) {
    return id == ValueId::none || is_finite_[index_of(id)] || !may_hold_floats(graph[id]);
  };
  for (const NodeId id : order_with_bodies(graph)) {
    const Node& node = graph[id];
    tests_finiteness_ |= is_finiteness_test(node);
    if (!std::ranges::all_of(node.inputs, is_harmless)) continue;
    for (const ValueId output : node.outputs)
      is_finite_[index_of(output)] = keeps_finite(graph, graph[output]);
  }
}

/// Where the walk through newer values is too long, it assumes the worst.
bool Survey::may_be_non_finite(const Graph& graph, ValueId start) const {
  std::vector<ValueId> values = {start};
  for (size_t next = 0; next < values.size() && values.size() <= kReach; ++next) {
    const size_t slot = index_of(values[next]);
    if (slot < is_finite_.size() && is_finite_[slot]) continue;
    // What made an old value doubtful may have been folded since.
    const Value& value = graph[values[next]];
    if (!keeps_finite(graph, value)) return true;
    if (value.constant || value.producer == NodeId::none) continue;
    for (const ValueId operand : operands(graph, value.producer)) {
      if (may_hold_floats(graph[operand])) visit_once(values, operand);
    }
  }
  return values.size() > kReach;
}

Surroundings Survey::surroundings(const Region& region) const {
  constexpr int kClose = 8;
  const Graph& graph = *region.graph;
  Surroundings found;
  for (size_t i = 0; i < region.inputs.size(); ++i) {
    if (!is_float(graph[region.inputs[i]].type.dtype)) continue;
    found.has_computed_input |= graph[region.inputs[i]].producer != NodeId::none;
    if (may_be_non_finite(graph, region.inputs[i])) found.extremes[i] = {-INFINITY, INFINITY, NAN};
    if (const auto huge = huge_constant_behind(graph, region.inputs[i]))
      found.extremes[i].push_back(*huge);
  }
  const auto tests = [](const Graph& in, Use use, bool) {
    return is_finiteness_test(in[use.node]);
  };
  found.tests_finiteness = tests_finiteness_ && !UserSearch(tests, [](const Node&) { return true; })
                                                     .from_each(graph, region.outputs, kReach)
                                                     .empty();

  const auto steps = [](const Graph& in, Use use, bool is_past_reduction) {
    return sees_last_bit(in, use) && !(is_past_reduction && compares_with_zero(in, in[use.node]));
  };
  const auto keeps_bits = [](const Node& node) {
    return has_trait(node, Trait::elementwise | Trait::exact | Trait::takes_template);
  };
  found.last_bit_user = UserSearch(steps, keeps_bits).from_each(graph, region.outputs, kClose);

  const auto has_pole = [](const Graph& in, Use use, bool) {
    return has_trait(in[use.node], Trait::partial) && use.index + 1 == in[use.node].inputs.size();
  };
  found.has_pole =
      !UserSearch(has_pole, keeps_bits).from_each(graph, region.outputs, kClose).empty();
  return found;
}

}  // namespace tenon
