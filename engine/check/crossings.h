#pragma once

#include <deque>
#include <unordered_map>

#include "engine/graph/graph.h"

namespace tenon {

/// An op at which two runs are brought back in step: one that is random, that jumps, or that the
/// interpreter cannot run. The second run has its inputs compared, and takes the first's results.
struct Crossing {
  const Graph* graph;
  NodeId node;
  std::vector<Datum> inputs;
  std::vector<Datum> results;
};

/// Pairs the nodes of a second run with the crossings of the first.
class CrossingPairs {
 public:
  explicit CrossingPairs(const std::vector<Crossing>& crossings);

  /// The first crossing not yet passed that is the same op on the same values, or null. Names are
  /// only a hint.
  const Crossing* follow(const Graph& graph, NodeId id, const std::vector<Datum>& operands);
  /// What this run had for the inputs of a crossing: std::monostate where it had nothing.
  std::vector<Datum> inputs_at(size_t crossing) const;

 private:
  const std::vector<Crossing>& crossings_;
  std::vector<std::optional<std::vector<Datum>>> followed_;
  std::unordered_map<std::string, std::deque<size_t>> by_name_, by_op_;
};

}  // namespace tenon
