#include "engine/rewrite/worklist.h"

#include <algorithm>
#include <bit>

#include "engine/graph/scratch_table.h"

namespace tenon {
namespace {

constexpr size_t kNarrow = 64;

size_t width_of(const Graph& graph, NodeId id) {
  size_t width = graph[id].inputs.size();
  for (const ValueId input : graph[id].inputs) {
    const NodeId producer = input == ValueId::none ? NodeId::none : graph[input].producer;
    if (producer != NodeId::none) width = std::max(width, graph[producer].inputs.size());
  }
  return width;
}

}  // namespace

void Vicinity::explore(const Graph& graph, const std::vector<NodeId>& nodes, int reach) {
  ScratchTable<NodeId> seen(graph.node_slots());
  const auto add = [&](NodeId id) {
    if (seen[id] != 0 || graph[id].is_sink()) return;
    seen.set(id, 1);
    nodes_.push_back(id);
  };
  nodes_.clear();
  std::ranges::for_each(nodes, add);
  ends_.assign({0, nodes_.size()});
  for (size_t next = 0; std::ssize(ends_) <= reach && next < nodes_.size();) {
    for (; next < ends_.back(); ++next) {
      for (const ValueId output : graph[nodes_[next]].outputs) {
        for (const Use use : graph[output].uses) add(use.node);
      }
    }
    std::sort(nodes_.begin() + static_cast<std::ptrdiff_t>(next), nodes_.end());
    ends_.push_back(nodes_.size());
  }
}

std::span<const NodeId> Vicinity::within(int reach) const {
  return std::span(nodes_).first(ends_[std::min<size_t>(reach, ends_.size() - 1)]);
}

void Worklist::add(NodeId id) {
  if (id == NodeId::none) return;
  if (index_of(id) >= is_queued_.size()) is_queued_.resize(index_of(id) * 2 + 1);
  if (is_queued_[index_of(id)]) return;
  is_queued_[index_of(id)] = true;
  stack_.push_back({id, kNarrow});
}

void Worklist::add(std::span<const NodeId> nodes) {
  std::for_each(nodes.rbegin(), nodes.rend(), [&](NodeId id) { add(id); });
}

std::optional<NodeId> Worklist::take(const Graph& graph) {
  while (!stack_.empty()) {
    const auto [id, allowed_width] = stack_.back();
    stack_.pop_back();
    if (const size_t width = width_of(graph, id); width > allowed_width) {
      waiting_[std::bit_ceil(width)].push_back(id);
      continue;
    }
    is_queued_[index_of(id)] = false;
    if (graph[id].alive) return id;
  }
  return std::nullopt;
}

void Worklist::admit(size_t width) {
  const auto admitted = waiting_.extract(width);
  if (!admitted) return;
  std::for_each(admitted.mapped().rbegin(), admitted.mapped().rend(), [&](NodeId id) {
    stack_.push_back({id, width});
  });
}

}  // namespace tenon
