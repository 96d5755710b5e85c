#include "engine/check/sync_points.h"

#include <algorithm>

#include "engine/check/closeness.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

/// Close enough to be the same place in the computation. The comparison proper comes later.
bool corresponds(const Datum& a, const Datum& b) {
  constexpr double kRoughly = 0.05;
  const auto *x = std::get_if<Tensor>(&a), *y = std::get_if<Tensor>(&b);
  if (!x || !y) return a.index() == b.index();
  return x->dtype() == y->dtype() && x->shape() == y->shape() &&
         measure(*x, *y, Yardstick::tensor).error <= kRoughly;
}

const std::string& result_name(const Graph& graph, NodeId id) {
  static const std::string none;
  return graph[id].outputs.empty() ? none : graph[graph[id].outputs.front()].name;
}

/// Without the trailing ones that are omitted, or with more of them, so as to match the point's.
std::vector<Datum> inputs_like(const SyncPoint& point, const Node& node,
                               std::vector<Datum> inputs) {
  while (inputs.size() > point.inputs.size() && node.inputs[inputs.size() - 1] == ValueId::none)
    inputs.pop_back();
  inputs.resize(std::max(inputs.size(), point.inputs.size()));
  return inputs;
}

bool same_constants(const SyncPoint& point, const Graph& graph, NodeId id) {
  const std::vector<ValueId>&theirs = (*point.graph)[point.node].inputs, &own = graph[id].inputs;
  for (size_t i = 0; i < std::min(theirs.size(), own.size()); ++i) {
    if (theirs[i] == ValueId::none || own[i] == ValueId::none) continue;
    const Tensor &a = (*point.graph)[theirs[i]].constant, &b = graph[own[i]].constant;
    if (a && b && !same_constant(a, b, Yardstick::element)) return false;
  }
  return true;
}

}  // namespace

bool same_call(const Node& a, const Node& b) {
  const auto has_attributes_of = [](const Node& node, const Node& other) {
    return std::ranges::all_of(other.attributes, [&](const auto& entry) {
      const auto& [name, wanted] = entry;
      if (const auto own = node.attributes.find(name); own != node.attributes.end()) {
        return std::holds_alternative<BlockId>(wanted) ? own->second.index() == wanted.index()
                                                       : identical(own->second, wanted);
      }
      const Schema* schema = find_schema(node);
      if (!schema || !schema->attributes.contains(name)) return false;
      const std::optional<Attribute>& fallback = schema->attributes.at(name).fallback;
      return fallback && identical(*fallback, wanted);
    });
  };
  return a.op == b.op && a.domain == b.domain && a.version == b.version &&
         a.outputs.size() == b.outputs.size() && has_attributes_of(a, b) && has_attributes_of(b, a);
}

SyncPairing::SyncPairing(const std::vector<SyncPoint>& points)
    : points_(points), followed_(points.size()) {
  for (size_t i = 0; i < points.size(); ++i) {
    const SyncPoint& point = points[i];
    by_name_[result_name(*point.graph, point.node)].push_back(i);
    by_op_[(*point.graph)[point.node].op].push_back(i);
  }
}

const SyncPoint* SyncPairing::follow(const Graph& graph, NodeId id,
                                     const std::vector<Datum>& operands, bool by_name) {
  constexpr size_t kMaxCandidates = 256;
  const auto search = [&](std::deque<size_t>& candidates, bool any_values) -> const SyncPoint* {
    while (!candidates.empty() && followed_[candidates.front()]) candidates.pop_front();
    for (size_t k = 0; k < std::min(candidates.size(), kMaxCandidates); ++k) {
      const size_t i = candidates[k];
      const SyncPoint& point = points_[i];
      if (followed_[i] || !same_call((*point.graph)[point.node], graph[id])) continue;
      std::vector<Datum> inputs = inputs_like(point, graph[id], operands);
      if (inputs.size() != point.inputs.size() || !same_constants(point, graph, id) ||
          (!any_values && !std::ranges::equal(point.inputs, inputs, corresponds)))
        continue;
      followed_[i] = std::move(inputs);
      return &point;
    }
    return nullptr;
  };
  std::deque<size_t>& namesakes = by_name_[result_name(graph, id)];
  const SyncPoint* point = search(namesakes, false);
  if (!point) point = search(by_op_[graph[id].op], false);
  return point || !by_name ? point : search(namesakes, true);
}

}  // namespace tenon
