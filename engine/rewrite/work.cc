#include "engine/rewrite/work.h"

#include <algorithm>

#include "engine/ops/cost.h"

namespace tenon {
namespace {

Dim elements_computed(const Graph& graph, NodeId id) {
  Dim work = kElementsPerNode;
  for (const ValueId output : graph[id].outputs) {
    const std::optional<Dims>& shape = graph[output].type.shape;
    work = work + (shape ? product(*shape) : Dim::unknown());
  }
  return work;
}

Dim with_axes_at_one(const Dim& work) {
  std::set<std::string> symbols;
  work.collect_symbols(symbols);
  SymbolSizes sizes;
  for (const std::string& symbol : symbols) sizes[symbol] = 1;
  return work.substitute(sizes);
}

}  // namespace

bool may_add_work(const Graph& graph, const Change& change, const std::set<std::string>& ops) {
  const std::set<NodeId> made(change.added.begin(), change.added.end());
  const std::set<NodeId> gone(change.removed.begin(), change.removed.end());
  const auto counts = [&](NodeId id) { return ops.contains(graph[id].qualified_op()); };
  std::vector<Dim> saved;
  for (const NodeId id : gone) {
    if (counts(id) && !made.contains(id)) saved.push_back(elements_computed(graph, id));
  }
  Dim spent = 0;
  for (const NodeId id : made) {
    if (!counts(id) || gone.contains(id)) continue;
    const Dim work = elements_computed(graph, id);
    if (const auto same = std::ranges::find(saved, work); same != saved.end()) {
      saved.erase(same);
    } else {
      spent = spent + work;
    }
  }
  if (spent == 0) return false;
  Dim total = 0;
  for (const Dim& work : saved) total = total + (work.is_known() ? work : kElementsPerNode);
  return less(spent.is_number() ? with_axes_at_one(total) : total, spent) != false;
}

}  // namespace tenon
