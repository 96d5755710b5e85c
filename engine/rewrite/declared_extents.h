#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Tenon ignores the extents that a file declares for computed values, but runtimes fold Shape from
/// them. A stale one that did no harm would then give wrong results once a rewrite leads a Shape to
/// it, as by merging an output with a twin. This remembers who used each such declaration.
class DeclaredExtents {
 public:
  explicit DeclaredExtents(const Graph& graph);

  /// Withdraws the numbers that inference does not confirm from each declaration that has gained a
  /// user by which a shape is read.
  void withdraw_where_exposed(Graph& graph) const;

 private:
  using Users = std::set<NodeId>;

  /// A declaration passes from a value to its replacement, so it is its own key.
  std::map<std::shared_ptr<const Type>, Users> users_of_values_;
  std::map<std::pair<BlockId, size_t>, Users> users_of_ports_;
};

}  // namespace tenon
