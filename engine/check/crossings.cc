#include "engine/check/crossings.h"

#include <algorithm>

#include "engine/check/closeness.h"
#include "engine/graph/order.h"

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

bool same_call(const Node& a, const Node& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.first == y.first &&
           (std::holds_alternative<BlockId>(x.second) || identical(x.second, y.second));
  };
  return a.op == b.op && a.domain == b.domain && a.outputs.size() == b.outputs.size() &&
         std::ranges::equal(a.attributes, b.attributes, same);
}

const std::string& result_name(const Graph& graph, NodeId id) {
  static const std::string none;
  return graph[id].outputs.empty() ? none : graph[graph[id].outputs.front()].name;
}

/// A node's operands in the order of a crossing's, if they correspond. What bodies capture changes
/// as they are rewritten, so it is paired by name, and left out if it has no namesake.
std::optional<std::vector<Datum>> in_step_with(const Crossing& crossing, const Graph& graph,
                                               NodeId id, const std::vector<Datum>& operands) {
  const Graph& led = *crossing.graph;
  const int64_t count = std::ssize(graph[id].inputs);
  const std::span theirs = std::span(crossing.inputs).first(led[crossing.node].inputs.size());
  std::vector<Datum> paired(operands.begin(), operands.begin() + count);
  while (paired.size() > theirs.size() && graph[id].inputs[paired.size() - 1] == ValueId::none)
    paired.pop_back();
  paired.resize(std::max(paired.size(), theirs.size()));  // trailing omitted inputs may be left off
  if (!std::ranges::equal(theirs, paired, corresponds)) return std::nullopt;
  const std::vector<ValueId> own = computed_captures(graph, id);
  for (const ValueId wanted : computed_captures(led, crossing.node)) {
    const auto namesake =
        std::ranges::find(own, led[wanted].name, [&](ValueId value) { return graph[value].name; });
    const bool is_paired = namesake != own.end() && !led[wanted].name.empty();
    const Datum& datum =
        paired.emplace_back(is_paired ? operands[count + (namesake - own.begin())] : Datum());
    if (is_paired && !corresponds(crossing.inputs[paired.size() - 1], datum)) return std::nullopt;
  }
  return paired;
}

}  // namespace

CrossingPairs::CrossingPairs(const std::vector<Crossing>& crossings)
    : crossings_(crossings), followed_(crossings.size()) {
  for (size_t i = 0; i < crossings.size(); ++i) {
    const Crossing& crossing = crossings[i];
    by_name_[result_name(*crossing.graph, crossing.node)].push_back(i);
    by_op_[(*crossing.graph)[crossing.node].op].push_back(i);
  }
}

const Crossing* CrossingPairs::follow(const Graph& graph, NodeId id,
                                      const std::vector<Datum>& operands) {
  constexpr size_t kMaxCandidates = 256;
  for (std::deque<size_t>* candidates :
       {&by_name_[result_name(graph, id)], &by_op_[graph[id].op]}) {
    while (!candidates->empty() && followed_[candidates->front()]) candidates->pop_front();
    for (size_t k = 0; k < std::min(candidates->size(), kMaxCandidates); ++k) {
      const size_t i = (*candidates)[k];
      const Crossing& crossing = crossings_[i];
      if (followed_[i] || !same_call((*crossing.graph)[crossing.node], graph[id])) continue;
      followed_[i] = in_step_with(crossing, graph, id, operands);
      if (followed_[i]) return &crossing;
    }
  }
  return nullptr;
}

std::vector<Datum> CrossingPairs::inputs_at(size_t crossing) const {
  return followed_[crossing].value_or(std::vector<Datum>(crossings_[crossing].inputs.size()));
}

}  // namespace tenon
