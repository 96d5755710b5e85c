#include "engine/check/switches.h"

#include <set>

#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// Follows `value` through a few ops that only move or convert it.
void collect_thresholds(const Graph& graph, ValueId value, int depth, std::set<int64_t>& found) {
  constexpr int kMaxDepth = 3;
  for (const Use use : graph[value].uses) {
    const Node& user = graph[use.node];
    if (user.outputs.size() != 1 || !has_trait(user, Trait::exact | Trait::jumps)) continue;
    const bool compares = user.inputs.size() == 2 && has_trait(user, Trait::jumps) &&
                          graph[user.outputs[0]].type.dtype == DType::boolean;
    if (!compares) {
      if (use.index == 0 && depth < kMaxDepth)
        collect_thresholds(graph, user.outputs[0], depth + 1, found);
      continue;
    }
    const Tensor& other = graph[user.inputs[1 - use.index]].constant;
    if (other && other.size() == 1 && is_computable(other.dtype()) &&
        std::abs(other.at(0)) < Dim::kMaxSymbol)
      found.insert(other.to_ints().front());
  }
}

}  // namespace

std::vector<Setting> switch_settings(const Region& before, const Region& after) {
  std::vector<Setting> settings;
  for (size_t i = 0; i < before.inputs.size(); ++i) {
    const Type& type = (*before.graph)[before.inputs[i]].type;
    const std::optional<Shape> shape = type.static_shape();
    if (type.kind != Type::Kind::tensor || !shape || element_count(*shape) != 1) continue;
    std::set<int64_t> thresholds, values;
    if (type.dtype == DType::boolean) values = {0, 1};
    for (const Region* region : {&before, &after}) {
      if (is_integer(type.dtype))
        collect_thresholds(*region->graph, region->inputs[i], 0, thresholds);
    }
    for (const int64_t at : thresholds) values.insert({at - 1, at, at + 1});
    for (const int64_t value : values)
      settings.push_back({i, Tensor::from_ints(type.dtype, *shape, {&value, 1})});
  }
  return settings;
}

}  // namespace tenon
