#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// An estimate of what one run costs, with each body run once. A dynamic axis that comes first in
/// some input counts as 1, and any other as 64. docs/reports.md gives the method.
struct ModelCost {
  double multiply_adds = 0;
  double flops = 0;
  double constant_bytes = 0;
  /// The results of all nodes together.
  double computed_bytes = 0;
  /// The nodes that are left out, since their shapes are unknown.
  int64_t uncounted = 0;
};

ModelCost estimate_cost(const Graph& graph);

}  // namespace tenon
