#include "engine/check/causes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/check/closeness.h"
#include "engine/check/equivalence.h"
#include "engine/check/judge.h"
#include "engine/graph/describe.h"
#include "engine/ops/call.h"

namespace tenon {
namespace {

/// A node of the second model beside the node of the first whose place it takes.
struct NodePair {
  const Miter& miter;
  const Graph& graph;
  NodeId original, changed;
};

const Tensor& constant_at(const Graph& graph, ValueId value) {
  static const Tensor none;
  return value == ValueId::none ? none : graph[value].constant;
}

std::string operand_text(const Graph& graph, ValueId value) {
  const bool has_name = value != ValueId::none && !graph[value].name.empty();
  return has_name ? fmt::format("'{}'", graph[value].name) : describe(graph, value);
}

std::string attribute_text(const std::optional<Attribute>& attribute) {
  return attribute ? to_string(*attribute) : "not set";
}

void list_attribute_differences(const NodePair& nodes, std::vector<std::string>& differences) {
  const Call original(nodes.graph, nodes.original), changed(nodes.graph, nodes.changed);
  std::set<std::string> names;
  for (const Call* call : {&original, &changed}) {
    for (const auto& [name, attribute] : call->node().attributes) {
      if (!std::holds_alternative<BlockId>(attribute)) names.insert(name);
    }
  }
  for (const std::string& name : names) {
    const std::optional<Attribute> was = original.find_attribute(name),
                                   now = changed.find_attribute(name);
    if (was && now && identical(*was, *now)) continue;
    differences.push_back(fmt::format("the attribute '{}' is {}, and was {}", name,
                                      attribute_text(now), attribute_text(was)));
  }
}

/// How many elements differ by more than rounding, and the worst of them.
std::pair<int64_t, int64_t> compare_constants(const Tensor& expected, const Tensor& actual) {
  constexpr double kRoundings = 16;
  const bool rounds = is_float(expected.dtype());
  const double unit = rounds ? kRoundings * rounding_unit(expected.dtype()) : 0;
  int64_t count = 0, worst = -1;
  double widest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double a = expected.at(i), b = actual.at(i);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double gap = std::isfinite(a - b) ? std::abs(a - b) : INFINITY;
    if (gap < unit * std::abs(a) + underflow_floor(expected.dtype())) continue;
    ++count;
    if (gap > widest) std::tie(widest, worst) = std::pair(gap, i);
  }
  return {count, worst};
}

std::optional<std::string> constant_difference(const Tensor& was, const Tensor& now) {
  if (was == now) return std::nullopt;
  if (was.dtype() != now.dtype() || was.shape() != now.shape() || !is_computable(was.dtype()) ||
      was.size() == 1)
    return fmt::format("is {}, and was {}", to_string(now), to_string(was));
  const auto [count, worst] = compare_constants(was, now);
  if (count == 0) return std::nullopt;
  return fmt::format("differs in {} of {} elements: {} is {}, and was {}", count, was.size(),
                     position_text(was.shape(), worst), element_text(now, worst),
                     element_text(was, worst));
}

bool has_counterpart(const NodePair& nodes, ValueId value) {
  const NodeId producer = nodes.graph[nodes.miter.find(value)].producer;
  return producer == NodeId::none || nodes.miter.is_in_first(producer);
}

/// Where a chain of values without counterparts begins.
ValueId first_unpaired(const NodePair& nodes, ValueId value) {
  const auto is_unpaired = [&](ValueId id) {
    return id != ValueId::none && !nodes.graph[id].constant && !has_counterpart(nodes, id);
  };
  while (nodes.graph[value].producer != NodeId::none) {
    const std::vector<ValueId>& inputs = nodes.graph[nodes.graph[value].producer].inputs;
    const auto earlier = std::ranges::find_if(inputs, is_unpaired);
    if (earlier == inputs.end()) break;
    value = *earlier;
  }
  return value;
}

std::optional<std::string> operand_difference(const NodePair& nodes, size_t index) {
  const ValueId was = nodes.graph[nodes.original].input(index),
                now = nodes.graph[nodes.changed].input(index);
  const Tensor &old_constant = constant_at(nodes.graph, was),
               &new_constant = constant_at(nodes.graph, now);
  if (old_constant && new_constant) {
    const std::optional<std::string> difference = constant_difference(old_constant, new_constant);
    if (!difference) return std::nullopt;
    const std::string& name = nodes.graph[now].name;
    return fmt::format("input {}, the constant{}, {}", index, name.empty() ? "" : " '" + name + "'",
                       *difference);
  }
  if (nodes.miter.find(was) == nodes.miter.find(now)) return std::nullopt;
  if (now != ValueId::none && was != ValueId::none) {
    if (new_constant) return std::nullopt;  // it was folded
    if (!has_counterpart(nodes, now)) {
      return fmt::format("input {} goes back to {}, which has no counterpart", index,
                         describe(nodes.graph, first_unpaired(nodes, now)));
    }
  }
  return fmt::format("input {} is {}, and was {}", index, operand_text(nodes.graph, now),
                     operand_text(nodes.graph, was));
}

std::optional<NodeId> other_user(const Graph& graph, ValueId value, NodeId node) {
  for (const Use use : graph[value].uses) {
    if (use.node != node) return use.node;
  }
  return std::nullopt;
}

std::string constant_text(const Graph& graph, NodeId node, size_t index) {
  const ValueId value = graph[node].inputs[index];
  const std::optional<NodeId> other = other_user(graph, value, node);
  return fmt::format("input {}, the constant '{}' ({}){}", index, graph[value].name,
                     to_string(graph[value].type),
                     other ? fmt::format(", which {} also uses", describe(graph, *other)) : "");
}

/// Whether `actual - expected` depends on nothing but the index along `axis`.
bool is_offset_along(const std::vector<double>& gaps, const Shape& shape, size_t axis) {
  constexpr double kEvenness = 0.01;
  const int64_t inner = element_count(std::span(shape).subspan(axis + 1));
  double largest = 0, spread = 0;
  for (int64_t i = 0; i < std::ssize(gaps); ++i) {
    largest = std::max(largest, std::abs(gaps[i]));
    spread = std::max(spread, std::abs(gaps[i] - gaps[i / inner % shape[axis] * inner]));
  }
  return std::ssize(gaps) > shape[axis] && spread < kEvenness * largest;
}

std::vector<std::string> list_differences(const NodePair& nodes) {
  std::vector<std::string> differences;
  list_attribute_differences(nodes, differences);
  const size_t count =
      std::max(nodes.graph[nodes.original].inputs.size(), nodes.graph[nodes.changed].inputs.size());
  for (size_t i = 0; i < count; ++i) {
    if (auto difference = operand_difference(nodes, i)) differences.push_back(*difference);
  }
  return differences;
}

/// Two constants that were given one name end up as one.
std::vector<std::string> list_shared_constants(const Graph& graph, NodeId node) {
  std::vector<std::string> shared;
  for (size_t i = 0; i < graph[node].inputs.size(); ++i) {
    const ValueId input = graph[node].inputs[i];
    if (constant_at(graph, input) && other_user(graph, input, node))
      shared.push_back("it reads " + constant_text(graph, node, i));
  }
  return shared;
}

/// Finds a wrong bias, also in a node that was fused from several.
std::optional<std::string> blame_offsets(const Graph& graph, NodeId node, const Tensor& expected,
                                         const Tensor& actual) {
  if (!is_float(expected.dtype())) return std::nullopt;
  std::vector<double> gaps = actual.to_doubles();
  for (int64_t i = 0; i < expected.size(); ++i) gaps[i] -= expected.at(i);
  const Shape& shape = expected.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto fits = [&](ValueId input) {
      return constant_at(graph, input) && graph[input].constant.size() == shape[axis];
    };
    const std::vector<ValueId>& inputs = graph[node].inputs;
    if (std::ranges::count_if(inputs, fits) != 1 || !is_offset_along(gaps, shape, axis)) continue;
    const auto bias = std::ranges::find_if(inputs, fits);

    return fmt::format("it is off by one number for each index of axis {}, which points at {}",
                       axis, constant_text(graph, node, bias - inputs.begin()));
  }
  return std::nullopt;
}

}  // namespace

Divergence describe_divergence(const Miter& miter, ValueId original, ValueId changed,
                               const std::vector<Datum>& inputs, uint64_t seed) {
  const Graph& graph = miter.graph();
  const NodeId was = graph[original].producer, now = graph[changed].producer;
  Divergence place{graph[changed].name, describe(graph, changed), graph[original].name,
                   was == NodeId::none ? "" : describe(graph, was)};
  CheckResult run;
  if (!inputs.empty()) {
    run =
        check_equivalence({&graph, graph.inputs(), {original}}, {&graph, graph.inputs(), {changed}},
                          {.seed = seed,
                           .budget = {.work = 0, .trials = 0},
                           .samples = {inputs},
                           .synchronises = true,
                           .whole_model = true});
  }
  std::tie(place.expected, place.actual, place.element) =
      std::tie(run.expected, run.actual, run.element);
  if (now == NodeId::none) return place;
  if (was != NodeId::none && graph[was].qualified_op() == graph[now].qualified_op())
    place.causes = list_differences({miter, graph, was, now});
  if (place.causes.empty() && run.failed() && !run.actual)
    place.causes = list_shared_constants(graph, now);
  if (place.causes.size() != 1 && place.element >= 0) {
    if (auto cause = blame_offsets(graph, now, place.expected, place.actual))
      place.causes.insert(place.causes.begin(), *cause);
  }
  return place;
}

}  // namespace tenon
