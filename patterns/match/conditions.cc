#include "patterns/match/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/ops/call.h"
#include "engine/ops/opset.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

bool names_op(const OpSet& set, const Node& node) {
  if (set.ops.empty()) return true;
  const auto has = [&](const std::string& op) { return std::ranges::count(set.ops, op) > 0; };
  return node.domain.empty() ? has(node.op) : has(node.qualified_op());
}

}  // namespace

bool has_op(const OpSet& set, const Graph& graph, NodeId id) {
  if (!names_op(set, graph[id])) return false;
  if (keeps_meaning_at(graph, id, set.opset)) return true;
  // An op that is asked for by name, and is newer than the set's opset, has its first meaning.
  int first = set.opset;
  while (!set.ops.empty() && first < kOpset && !find_schema(graph[id].op, first)) ++first;
  return first != set.opset && keeps_meaning_at(graph, id, first);
}

bool has_value(const PatternNode& pattern, const Tensor& constant) {
  const Tensor& wanted = pattern.value;
  if (!wanted) return true;
  if (wanted.shape() != constant.shape() || !is_computable(constant.dtype())) return false;
  // As integers, for the digits that a double lacks; as doubles, since -1 has the bits of 2^64 - 1.
  if (!is_float(wanted.dtype()) && !is_float(constant.dtype()))
    return wanted.to_ints() == constant.to_ints() && wanted.to_doubles() == constant.to_doubles();
  // No integer is what 0.5 rounds to.
  const Tensor rounded = is_float(constant.dtype()) ? wanted.cast(constant.dtype()) : wanted;
  return std::ranges::equal(rounded.to_doubles(), constant.to_doubles(), [&](double a, double b) {
    return a == b || (std::isfinite(a) && std::abs(a - b) <= pattern.tolerance * std::abs(a));
  });
}

bool meets_constraint(const PatternNode& pattern, const Graph& graph, ValueId value) {
  const Type& type = graph[value].type;
  const auto fits = [](const std::optional<int64_t>& wanted, const Dim& dim) {
    return !wanted || dim == *wanted;
  };
  return (pattern.dtypes.empty() ||
          std::ranges::find(pattern.dtypes, type.dtype) != pattern.dtypes.end()) &&
         (!pattern.extents ||
          (type.shape && std::ranges::equal(*pattern.extents, *type.shape, fits))) &&
         (!pattern.test || pattern.test(graph, value));
}

const Attributes::value_type* unmet_attribute(const PatternNode& pattern, const Graph& graph,
                                              NodeId id) {
  if (pattern.attributes.empty()) return nullptr;
  const Call call(graph, id);
  for (const auto& wanted : pattern.attributes) {
    if (call.find_attribute(wanted.first) != wanted.second) return &wanted;
  }
  return nullptr;
}

std::string version_mismatch(const OpSet& set, const Graph& graph, NodeId id) {
  if (!names_op(set, graph[id]) || has_op(set, graph, id)) return "";
  if (graph[id].version != 0)
    return fmt::format(", which keeps the meaning of opset {}", graph[id].version);
  return fmt::format(", whose meaning the rule's opset {} cannot express", set.opset);
}

std::string constraint_text(const PatternNode& pattern) {
  std::vector<std::string> parts;
  for (const DType dtype : pattern.dtypes) parts.emplace_back(name_of(dtype));
  if (!parts.empty()) return fmt::format("{}", fmt::join(parts, " or "));
  if (!pattern.extents) return "what its test accepts";
  for (const auto& extent : *pattern.extents)
    parts.push_back(extent ? std::to_string(*extent) : "_");
  return fmt::format("the shape [{}]", fmt::join(parts, ","));
}

}  // namespace tenon
