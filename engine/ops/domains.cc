#include "engine/ops/domains.h"

#include <algorithm>

#include "engine/ops/schema.h"
#include "engine/support/error.h"

namespace tenon {
namespace {

template <class Visit>
void for_each_known_vendor_node(const Graph& graph, Visit visit) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const auto id = static_cast<NodeId>(i);
    const Node& node = graph[id];
    if (!node.alive || node.domain.empty() || graph.find_function(node.domain, node.op)) continue;
    if (const Schema* schema = find_schema(node)) visit(id, *schema);
  }
}

bool covers(const Schema& schema, int version) {
  return version >= schema.since && version <= schema.until;
}

}  // namespace

void mark_unknown_versions(Graph& graph, const Opsets& imports) {
  for_each_known_vendor_node(graph, [&](NodeId id, const Schema& schema) {
    const auto imported = imports.find(graph[id].domain);
    if (imported != imports.end() && !covers(schema, imported->second))
      graph.edit(id).version = imported->second;
  });
}

void import_domains(Model& model) {
  const Graph& graph = model.graph;
  Opsets needed;
  for_each_known_vendor_node(graph, [&](NodeId id, const Schema& schema) {
    int& version = needed[graph[id].domain];
    version = std::max(version, schema.since);
  });
  model.opsets.merge(needed);
  for_each_known_vendor_node(graph, [&](NodeId id, const Schema& schema) {
    const int version = model.opsets.at(graph[id].domain);
    if (!graph[id].origin && !covers(schema, version)) {
      fail("a rule made {}, which version {} of its domain lacks", schema.op, version);
    }
  });
}

}  // namespace tenon
