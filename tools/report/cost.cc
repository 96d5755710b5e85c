#include "tools/report/cost.h"

#include <cmath>

#include "engine/graph/order.h"
#include "engine/ops/cost.h"

namespace tenon {
Cost estimate_cost(const Graph& graph) {
  Cost cost;
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    const Tensor& data = value.constant ? value.constant : value.fallback;
    if (value.alive && data) cost.constant_bytes += static_cast<double>(data.bytes().size());
  }
  std::set<std::string> symbols;
  for (const ValueId input : graph.inputs()) graph[input].type.collect_symbols(symbols);
  SymbolSizes ones;
  for (const std::string& symbol : symbols) ones[symbol] = 1;
  const auto count = [&](const Dim& dim) {
    const std::optional<int64_t> number = dim.substitute(ones).as_number();
    return number && *number >= 0 ? static_cast<double>(*number) : NAN;
  };
  for (const NodeId id : order_with_bodies(graph)) {
    if (!graph[id].outputs.empty() && graph[graph[id].outputs.front()].constant) continue;
    const NodeCost node = cost_of(graph, id);
    const double flops = 2 * count(node.multiply_adds) + count(node.other_operations);
    const double bytes = count(node.result_bytes);
    if (std::isfinite(flops + bytes)) {
      cost.flops += flops;
      cost.computed_bytes += bytes;
    } else {
      ++cost.uncounted;
    }
  }
  return cost;
}

}  // namespace tenon
