#include "patterns/match/domain.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/describe.h"
#include "engine/ops/cost.h"
#include "engine/ops/schema.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

template <class Test>
std::optional<std::string> find_tensor(const Graph& graph, const std::vector<NodeId>& nodes,
                                       const Test& test) {
  for (const NodeId id : nodes) {
    for (const auto* values : {&graph[id].inputs, &graph[id].outputs}) {
      for (const ValueId value : *values) {
        if (value != ValueId::none && test(value))
          return fmt::format("{} is {}", describe(graph, value), to_string(graph[value].type));
      }
    }
  }
  return std::nullopt;
}

std::vector<ValueId> data_operands(const Graph& graph, NodeId id,
                                   const std::vector<DType>& dtypes) {
  const Schema* schema = find_schema(graph, graph[id]);
  std::vector<ValueId> data;
  for (size_t i = 0; i < graph[id].inputs.size(); ++i) {
    const Parameter* formal = schema ? schema->input(i) : nullptr;
    if (formal ? is_data_operand(*formal, dtypes) : i == 0) data.push_back(graph[id].inputs[i]);
  }
  return data;
}

void collect_wildcard_values(const Match& match, const Pattern& part,
                             std::vector<ValueId>& values) {
  using Kind = PatternNode::Kind;
  if (part->kind == Kind::negation || part->kind == Kind::derived) return;
  for (const Pattern& child : part->children) collect_wildcard_values(match, child, values);
  if (part->kind != Kind::wildcard) return;
  values.push_back(match[part]);
  for (const Binding& item : match.binding(part).items) values.push_back(item.value);
}

}  // namespace

bool is_data_operand(const Parameter& formal, const std::vector<DType>& dtypes) {
  const auto allows = [&](DType dtype) { return formal.allows(dtype); };
  const bool is_index = allows(DType::int64) && !allows(DType::uint64) && !allows(DType::float32);
  return !is_index && std::ranges::any_of(dtypes, allows);
}

std::optional<std::string> outside_of_range(const Domain& domain, const Match& match,
                                            const std::vector<Pattern>& roots) {
  if (!domain.inputs.range) return std::nullopt;
  const auto is_inside = [range = *domain.inputs.range](double x) {
    return x >= range[0] && x <= range[1];
  };
  std::vector<ValueId> values;
  for (const Pattern& root : roots) collect_wildcard_values(match, root, values);
  std::erase(values, ValueId::none);
  for (const ValueId value : values) {
    const Tensor& constant = match.graph()[value].constant;
    if (constant && is_float(constant.dtype()) &&
        !std::ranges::all_of(constant.to_doubles(), is_inside))
      return describe(match.graph(), value) + " is outside the range";
  }
  return std::nullopt;
}

std::optional<std::string> find_empty_tensor(const Graph& graph, const std::vector<NodeId>& nodes) {
  return find_tensor(graph, nodes, [&](ValueId id) {
    const Type& type = graph[id].type;
    const bool is_list = type.rank() == 1 && (graph[id].constant || type.dtype == DType::int64);
    return !is_list && elements_of(type) == 0;
  });
}

std::optional<std::string> outside_of(const Domain& domain, const Match& match) {
  const Graph& graph = match.graph();
  if (!domain.dtypes.empty()) {
    const std::vector<ValueId> data = data_operands(graph, match.nodes().front(), domain.dtypes);
    auto stranger = find_tensor(graph, match.nodes(), [&](ValueId id) {
      const DType dtype = graph[id].type.dtype;
      return (is_float(dtype) || std::ranges::count(data, id) > 0) &&
             std::ranges::count(domain.dtypes, dtype) == 0;
    });
    if (stranger) return stranger;
  }
  return domain.inputs.non_empty ? find_empty_tensor(graph, match.nodes()) : std::nullopt;
}

std::string to_string(const Domain& domain) {
  std::vector<std::string_view> names;
  for (const DType dtype : domain.dtypes) names.push_back(name_of(dtype));
  std::vector<std::string> parts;
  if (!names.empty()) parts.push_back(fmt::to_string(fmt::join(names, " or ")));
  if (domain.inputs.non_empty) parts.emplace_back("not empty");
  if (const auto& range = domain.inputs.range)
    parts.push_back(fmt::format("from {:g} to {:g}", range->front(), range->back()));
  if (domain.inputs.no_broadcast) parts.emplace_back("no dynamic axis broadcast");
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace tenon
