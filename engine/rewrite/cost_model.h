#pragma once

#include <functional>

#include "engine/graph/graph.h"

namespace tenon {

/// The cost of some nodes, with every dynamic axis small and with every one large. A change pays
/// only if it pays at both sizes, since the model may be run at either.
struct Cost {
  static constexpr int64_t kSmallExtent = 2, kLargeExtent = 256;

  double small = 0, large = 0;

  /// `at` gives the cost for one extent of the dynamic axes.
  static Cost of(const std::function<double(int64_t)>& at) {
    return {at(kSmallExtent), at(kLargeExtent)};
  }

  Cost& operator+=(Cost other) { return *this = {small + other.small, large + other.large}; }
  Cost& operator-=(Cost other) { return *this += {-other.small, -other.large}; }
  /// Of a difference.
  bool is_gain() const { return small <= 0 && large <= 0 && total() < 0; }
  /// For choosing among alternatives.
  double total() const { return small + large; }
};

/// It may add to the graph while it works, but leaves it as it was.
using CostModel = std::function<Cost(Graph&, NodeId)>;

/// The arithmetic of a node or, if that is less, the elements that it writes, plus a little for
/// starting it. Each dynamic axis has the given extent.
double work_of(const Graph& graph, NodeId id, int64_t dynamic_extent);
double multiply_adds_of(const Graph& graph, NodeId id, int64_t dynamic_extent);

/// `work_of` as a cost model.
Cost default_cost(Graph& graph, NodeId id);

}  // namespace tenon
