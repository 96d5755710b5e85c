#include "engine/rewrite/min_cut.h"

#include <algorithm>
#include <cmath>

#include "engine/support/interrupt.h"

namespace tenon {

FlowNetwork::Vertex FlowNetwork::add_vertex() {
  edges_from_.emplace_back();
  return edges_from_.size() - 1;
}

void FlowNetwork::add_edge(Vertex from, Vertex to, double capacity) {
  edges_from_[from].push_back(edges_.size());
  edges_.push_back({to, capacity});
  edges_from_[to].push_back(edges_.size());
  edges_.push_back({from, 0});
}

/// Edmonds and Karp's method, searching from the sink so that the last search gives its side.
std::vector<bool> FlowNetwork::min_cut() {
  std::vector<size_t> onward(edges_from_.size());
  for (;; poll_interrupt()) {
    std::vector<bool> reaches_sink(edges_from_.size());
    reaches_sink[kSink] = true;
    std::vector<Vertex> found = {kSink};
    for (size_t next = 0; next < found.size() && !reaches_sink[kSource]; ++next) {
      for (const size_t back : edges_from_[found[next]]) {
        const Vertex from = edges_[back].to;
        if (reaches_sink[from] || edges_[back ^ 1].room <= 0) continue;
        reaches_sink[from] = true;
        onward[from] = back ^ 1;
        found.push_back(from);
      }
    }
    if (!reaches_sink[kSource]) return reaches_sink;
    double flow = INFINITY;
    for (Vertex at = kSource; at != kSink; at = edges_[onward[at]].to)
      flow = std::min(flow, edges_[onward[at]].room);
    for (Vertex at = kSource; at != kSink; at = edges_[onward[at]].to) {
      edges_[onward[at]].room -= flow;
      edges_[onward[at] ^ 1].room += flow;
    }
  }
}

}  // namespace tenon
