#include "engine/check/sync_points.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

double distance(const Datum& a, const Datum& b) {
  const auto *x = std::get_if<Tensor>(&a), *y = std::get_if<Tensor>(&b);
  if (!x || !y) return a.index() == b.index() ? 0 : INFINITY;
  if (x->dtype() != y->dtype() || x->shape() != y->shape()) return INFINITY;
  return measure(*x, *y, Yardstick::tensor).error;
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
    if (a && b && !(a == b)) return false;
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

void SyncPairing::list_new_points() {
  for (size_t i = followed_.size(); i < points_.size(); ++i) {
    const SyncPoint& point = points_[i];
    followed_.emplace_back();
    by_name_[result_name(*point.graph, point.node)].push_back(i);
    by_op_[(*point.graph)[point.node].op].push_back(i);
  }
}

const SyncPoint* SyncPairing::follow(const Graph& graph, NodeId id,
                                     const std::vector<Datum>& operands, bool by_name) {
  constexpr size_t kMaxCandidates = 256;
  // Near enough to be the same place in the computation. The comparison proper comes later.
  constexpr double kRoughly = 0.05, kSurely = 1e-6;
  list_new_points();
  const Node& node = graph[id];
  std::optional<size_t> best, namesake;
  double least = INFINITY;
  std::deque<size_t>& namesakes = by_name_[result_name(graph, id)];
  for (std::deque<size_t>* candidates : {&namesakes, &by_op_[node.op]}) {
    while (!candidates->empty() && followed_[candidates->front()]) candidates->pop_front();
    for (size_t k = 0; k < std::min(candidates->size(), kMaxCandidates) && least > kSurely; ++k) {
      const size_t i = (*candidates)[k];
      const SyncPoint& point = points_[i];
      if (followed_[i] || !same_call((*point.graph)[point.node], node) ||
          !same_constants(point, graph, id))
        continue;
      const std::vector<Datum> inputs = inputs_like(point, node, operands);
      if (inputs.size() != point.inputs.size()) continue;
      double error = 0;
      for (size_t n = 0; n < inputs.size() && error <= kRoughly; ++n)
        error = std::max(error, distance(point.inputs[n], inputs[n]));
      if (candidates == &namesakes && !namesake) namesake = i;
      // Without a name to go by, only rounding may lie between them.
      const double limit = candidates == &namesakes || point.is_opaque ? kRoughly : 2e-3;
      if (error <= limit && error < least) std::tie(best, least) = std::pair(i, error);
    }
  }
  if (!best && by_name) best = namesake;
  if (!best) return nullptr;
  followed_[*best] = inputs_like(points_[*best], node, operands);
  return &points_[*best];
}

}  // namespace tenon
