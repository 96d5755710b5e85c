#include "engine/rewrite/change.h"

#include <algorithm>
#include <utility>

#include "engine/graph/order.h"
#include "engine/ops/opset.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/storage.h"

namespace tenon {

void Change::append(const Change& other) {
  added.insert(added.end(), other.added.begin(), other.added.end());
  removed.insert(removed.end(), other.removed.begin(), other.removed.end());
  rewired.insert(rewired.end(), other.rewired.begin(), other.rewired.end());
  relieved.insert(relieved.end(), other.relieved.begin(), other.relieved.end());
  bytes_added += other.bytes_added;
  cost_added += other.cost_added;
}

void redirect(Graph& graph, ValueId from, ValueId to, Change& change, NodeId before) {
  for (const Use use : graph[from].uses) {
    if (use.node < before) change.rewired.push_back(use.node);
  }
  graph.replace_uses(from, to, before);
}

void sweep(Graph& graph, std::vector<ValueId> values, Change& change) {
  const auto is_unused = [&](ValueId id) { return graph[id].uses.empty(); };
  while (!values.empty()) {
    const ValueId id = values.back();
    values.pop_back();
    const Value& value = graph[id];
    if (!value.alive) continue;
    const NodeId producer = value.producer;
    if (producer == NodeId::none ? !is_unused(id)
                                 : !std::ranges::all_of(graph[producer].outputs, is_unused)) {
      change.relieved.push_back(id);
      continue;
    }
    if (value.constant) {
      change.bytes_added -= stored_bytes(graph, id);
      value.constant.page_out();  // the original model still holds it
    }
    if (producer != NodeId::none) {
      if (change.cost_model) change.cost_added -= (*change.cost_model)(graph, producer);
      for (const ValueId operand : operands(graph, producer)) values.push_back(operand);
      graph.remove_node(producer);
      change.removed.push_back(producer);
    } else if (value.constant) {
      graph.remove_constant(id);
    }
  }
}

void inherit(Graph& graph, ValueId from, ValueId to) {
  const Value& old = graph[from];
  ValueInfo& info = graph.edit(to);
  info.name = old.name;
  if (info.constant) return;
  if (!contradict(info.type, old.type)) info.type = refine(info.type, old.type);
  info.declared = old.declared;
  info.origin = old.origin;
}

bool needs_impossible_copy(const Graph& graph, const std::vector<ValueId>& values, int opset) {
  return std::ranges::any_of(values, [&](ValueId id) {
    const Value& value = graph[id];
    if (value.type.kind != Type::Kind::other && can_be_copied(value.type, opset)) return false;
    bool is_name_free = value.producer != NodeId::none;
    return std::ranges::any_of(value.uses, [&](Use use) {
      const Node& user = graph[use.node];
      return user.is_sink() && (user.block != value.block || !std::exchange(is_name_free, false));
    });
  });
}

bool are_twins(const Graph& graph, NodeId a, NodeId b) {
  const Node &x = graph[a], &y = graph[b];
  if (x.op != y.op || x.domain != y.domain || x.version != y.version || x.block != y.block ||
      x.outputs.size() != y.outputs.size() || !identical(x.attributes, y.attributes)) {
    return false;
  }
  const auto same = [&](ValueId p, ValueId q) {
    if (p == q || p == ValueId::none || q == ValueId::none) return p == q;
    return graph[p].constant && graph[p].constant == graph[q].constant;
  };
  // An omitted input at the end may be listed or left off.
  const size_t count = std::max(x.inputs.size(), y.inputs.size());
  size_t agreeing = 0;
  while (agreeing < count && same(x.input(agreeing), y.input(agreeing))) ++agreeing;
  if (agreeing == count) return true;
  return x.inputs.size() == 2 && y.inputs.size() == 2 && has_trait(x, Trait::commutative) &&
         same(x.inputs[0], y.inputs[1]) && same(x.inputs[1], y.inputs[0]);
}

void merge_twins(Graph& graph, NodeId duplicate, NodeId survivor, Change& change) {
  const std::vector<ValueId>& outputs = graph[duplicate].outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    redirect(graph, outputs[i], graph[survivor].outputs[i], change);
  }
  sweep(graph, outputs, change);
}

}  // namespace tenon
