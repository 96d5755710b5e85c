#pragma once

#include <deque>
#include <unordered_map>

#include "engine/graph/graph.h"

namespace tenon {

/// An op at which two runs are brought back in step: one that is random, that jumps, or that the
/// interpreter cannot run. The second run has its inputs compared, and takes the first's results.
struct SyncPoint {
  const Graph* graph;
  NodeId node;
  std::vector<Datum> inputs;
  std::vector<Datum> results;
  /// The results are placeholders.
  bool is_opaque = false;
};

/// Whether two nodes are the same op with the same attributes, spelt out or not, whatever their
/// bodies hold.
bool same_call(const Node& a, const Node& b);

/// Pairs the nodes of a second run with the points of the first, which may still be adding more.
class SyncPairing {
 public:
  explicit SyncPairing(const std::vector<SyncPoint>& points) : points_(points) {}

  /// The point not yet passed that is the same op on the nearest values, or null. Names are only
  /// a hint, unless `by_name`: then a namesake on other values serves too.
  const SyncPoint* follow(const Graph& graph, NodeId id, const std::vector<Datum>& operands,
                          bool by_name = false);
  /// What this run had for the inputs of a point, if it came there.
  std::optional<std::vector<Datum>> inputs_at(size_t point) const {
    return point < followed_.size() ? followed_[point] : std::nullopt;
  }

 private:
  void list_new_points();

  const std::vector<SyncPoint>& points_;
  std::vector<std::optional<std::vector<Datum>>> followed_;
  std::unordered_map<std::string, std::deque<size_t>> by_name_, by_op_;
};

}  // namespace tenon
