#pragma once

#include <cstddef>
#include <vector>

namespace tenon {

/// A directed graph whose edges have capacities, which may be infinite.
class FlowNetwork {
 public:
  using Vertex = size_t;
  static constexpr Vertex kSource = 0, kSink = 1;

  Vertex add_vertex();
  void add_edge(Vertex from, Vertex to, double capacity);

  /// For each vertex, whether it is on the sink's side of the minimum cut that lies nearest to the
  /// sink. Every path from the source to the sink must have a finite edge. Uses up the capacities.
  std::vector<bool> min_cut();

 private:
  /// An edge and its reverse are neighbours, so each is at the other's index ^ 1.
  struct Edge {
    Vertex to;
    double room;
  };

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> edges_from_{2};
};

}  // namespace tenon
