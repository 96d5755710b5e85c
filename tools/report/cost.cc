#include "tools/report/cost.h"

#include <cmath>

#include "engine/graph/order.h"
#include "engine/ops/cost.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"

namespace tenon {
namespace {

SymbolSizes assumed_sizes(const Graph& graph) {
  constexpr int64_t kLength = 64;
  SymbolSizes sizes;
  for (const ValueId input : graph.inputs()) {
    const Dims shape = graph[input].type.shape.value_or(Dims());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto symbol = shape[axis].as_symbol();
      if (symbol && (axis == 0 || !sizes.contains(*symbol)))
        sizes[*symbol] = axis == 0 ? 1 : kLength;
    }
  }
  return sizes;
}

void add_costs(const Graph& graph, const SymbolSizes& sizes, ModelCost& cost) {
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    const Tensor& data = value.constant ? value.constant : value.fallback;
    if (value.alive && data) cost.constant_bytes += static_cast<double>(data.bytes().size());
  }
  const auto count = [&](const Dim& dim) {
    return estimate(dim, [&](const std::string& symbol) {
      return sizes.contains(symbol) ? std::optional(sizes.at(symbol)) : std::nullopt;
    });
  };
  for (const NodeId id : order_with_bodies(graph)) {
    if (!graph[id].outputs.empty() && graph[graph[id].outputs.front()].constant) continue;
    if (callee(graph, graph[id]) &&
        refusable([&] { add_costs(instantiate(graph, id), sizes, cost); }))
      continue;
    const NodeCost node = cost_of(graph, id);
    const double products = count(node.multiply_adds), others = count(node.other_operations);
    const double bytes = count(node.result_bytes);
    if (std::isfinite(products + others + bytes)) {
      cost.multiply_adds += products;
      cost.flops += 2 * products + others;
      cost.computed_bytes += bytes;
    } else {
      ++cost.uncounted;
    }
  }
}

}  // namespace

ModelCost estimate_cost(const Graph& graph) {
  const SymbolSizes sizes = assumed_sizes(graph);
  ModelCost cost, again;
  add_costs(graph, sizes, cost);
  if (cost.uncounted == 0) return cost;
  // Rewriting gives axes that only share a name symbols of their own.
  Graph tied = graph;
  forget_shapes(tied);
  if (!refusable([&] { infer_types(tied); })) return cost;
  add_costs(tied, sizes, again);
  return again.uncounted < cost.uncounted ? again : cost;
}

}  // namespace tenon
