#include "engine/rewrite/cost_model.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/cost.h"

namespace tenon {
namespace {

double estimate_or(double fallback, const Dim& dim, int64_t extent) {
  const double value = estimate(dim, [&](const std::string&) { return extent; });
  return std::isfinite(value) ? std::max(value, 0.0) : fallback;
}

double elements_written(const Graph& graph, NodeId id, int64_t extent) {
  const auto unknown = static_cast<double>(extent);
  double total = 0;
  for (const ValueId output : graph[id].outputs) {
    double elements = 1;
    for (const Dim& dim : graph[output].type.shape.value_or(Dims(2)))
      elements *= estimate_or(unknown, dim, extent);
    total += elements;
  }
  return total;
}

}  // namespace

double multiply_adds_of(const Graph& graph, NodeId id, int64_t dynamic_extent) {
  return estimate_or(elements_written(graph, id, dynamic_extent), cost_of(graph, id).multiply_adds,
                     dynamic_extent);
}

double work_of(const Graph& graph, NodeId id, int64_t dynamic_extent) {
  const NodeCost cost = cost_of(graph, id);
  const double written = elements_written(graph, id, dynamic_extent);
  return kElementsPerNode + estimate_or(written, cost.multiply_adds, dynamic_extent) +
         std::max(written, estimate_or(0, cost.other_operations, dynamic_extent));
}

Cost default_cost(Graph& graph, NodeId id) {
  return Cost::of([&](int64_t extent) { return work_of(graph, id, extent); });
}

}  // namespace tenon
