#include "engine/rewrite/functions.h"

#include "engine/graph/order.h"
#include "engine/ops/domains.h"

namespace tenon {
namespace {

void collect_callees(const Graph& table, const Graph& graph, std::set<const Function*>& used) {
  for (const NodeId id : order_with_bodies(graph)) {
    const Function* function = table.find_function(graph[id].domain, graph[id].op);
    if (function && used.insert(function).second) collect_callees(table, function->body, used);
  }
}

}  // namespace

void tidy_functions(Model& model, bool inlined) {
  import_domains(model);
  if (model.graph.functions().empty()) return;
  std::set<const Function*> used;
  collect_callees(model.graph, model.graph, used);
  if (inlined)
    model.graph.remove_functions([&](const Function& own) { return !used.contains(&own); });
  for (const auto& function : model.graph.functions()) {
    const auto version = function->opsets.find(function->domain);
    if (used.contains(function.get()) && function->reference_only &&
        version != function->opsets.end())
      model.opsets.insert(*version);
  }
}

}  // namespace tenon
