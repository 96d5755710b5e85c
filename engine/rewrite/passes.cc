#include "engine/rewrite/passes.h"

#include <algorithm>

#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/ops/opset.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/closed_run.h"
#include "engine/rewrite/storage.h"
#include "engine/rewrite/transposed_weights.h"
#include "engine/support/hash.h"

namespace tenon {
namespace {

size_t structure_hash(const Node& node) {
  uint64_t hash = mix(index_of(node.block), node.op);
  uint64_t inputs = 0;
  for (const ValueId input : node.inputs) {
    if (input != ValueId::none) inputs += mix(0, index_of(input));  // in any order
  }
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* number = std::get_if<int64_t>(&attribute)) hash = mix(hash, *number);
  }
  return mix(hash, inputs);
}

/// Alike for values of one block that are provably equal; empty if an element is unknown.
std::string known_values_key(const Value& value) {
  const Type& type = value.type;
  if (!type.values || !std::ranges::all_of(*type.values, &Dim::is_known)) return "";
  return fmt::format("{} {} {}", index_of(value.block), to_string(type), to_string(*type.values));
}

bool depends_on(const Graph& graph, NodeId id, NodeId other) {
  return std::ranges::count(order_from(graph, {id}, [](NodeId) { return true; }), other) > 0;
}

/// A default that is only carried along may be a graph, whose names would be left dangling.
bool can_be_inlined(const Function& function) {
  return !function.reference_only && std::ranges::none_of(function.defaults, [](const auto& entry) {
    return std::holds_alternative<OpaqueAttribute>(entry.second);
  });
}

void substitute_outputs(Graph& graph, NodeId id, const std::vector<ValueId>& results,
                        ValueId first_new, Change& change) {
  const std::vector<ValueId>& outputs = graph[id].outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (results[i] >= first_new) inherit(graph, outputs[i], results[i]);
    redirect(graph, outputs[i], results[i], change);
  }
  sweep(graph, outputs, change);
  sweep(graph, results, change);
}

}  // namespace

Change Passes::remove_dead_code() {
  std::vector<ValueId> unused;
  for (size_t i = 0; i < graph_.value_slots(); ++i) {
    const auto id = static_cast<ValueId>(i);
    if (graph_[id].alive && graph_[id].uses.empty()) unused.push_back(id);
  }
  Change change;
  sweep(graph_, std::move(unused), change);
  report_.dead += std::ssize(change.removed);
  return change;
}

Change Passes::merge_weights(const AttemptOptions& how) {
  // Folding would store a smaller transpose again.
  const int64_t min_bytes = std::max(kSmallGrowth, options_.max_growth.value_or(0));
  Change change = merge_transposed_weights(graph_, min_bytes, how);
  report_.merged += std::ssize(change.added);
  return change;
}

Change Passes::simplify(NodeId id, const AttemptOptions& how) {
  Change change;
  if (!inline_body(id, how, change)) {
    merge_constants(id, change);
    const bool folded = folder_.fold_node(id, how, change) || fold_known_values(id, how, change) ||
                        fold_closed_program(id, how, change);
    if (!folded && !merge_with_twin(id, how, change)) merge_known_values(id, how, change);
  }
  return change;
}

/// A result that inference worked out, such as the Shape of a static tensor, is checked as a
/// rewrite is.
bool Passes::fold_known_values(NodeId id, const AttemptOptions& how, Change& change) {
  const Node& node = graph_[id];
  const auto is_known = [&](ValueId output) { return bool(graph_[output].type.as_constant()); };
  if (node.outputs.empty() || !std::ranges::all_of(node.outputs, is_known) || !is_pure(graph_, id))
    return false;
  const std::vector<NodeId> nodes = {id};
  const auto build = [&](Draft& draft) {
    std::vector<Replacement> replacements;
    for (const ValueId output : node.outputs) {
      replacements.push_back({output, draft.constant(graph_[output].type.as_constant())});
    }
    return replacements;
  };
  return attempt_pass("constant folding", {nodes, build}, how, change, report_.folded);
}

/// Loops and sequences cannot be folded one op at a time.
bool Passes::fold_closed_program(NodeId id, const AttemptOptions& how, Change& change) {
  const std::optional<ClosedRun> run = run_closed(graph_, id);
  if (!run) return false;
  const auto build = [&](Draft& draft) {
    std::vector<Replacement> replacements;
    for (const auto& [output, tensor] : run->results)
      replacements.push_back({output, draft.constant(tensor)});
    return replacements;
  };
  AttemptOptions frugal = how;
  if (!options_.max_growth)
    frugal.spare_bytes = std::min(how.spare_bytes, kSmallGrowth * std::ssize(run->nodes));
  return attempt_pass("constant folding", {run->nodes, build}, frugal, change, report_.folded);
}

/// Exporters work out the same extent from many tensors. Inference shows it, and the first serves.
bool Passes::merge_known_values(NodeId id, const AttemptOptions& how, Change& change) {
  if (graph_[id].outputs.size() != 1) return false;
  const ValueId own = graph_[id].outputs.front();
  const std::string key = known_values_key(graph_[own]);
  if (key.empty() || !is_pure(graph_, id)) return false;
  ValueId& first = known_values_.try_emplace(key, own).first->second;
  if (first == own || !graph_[first].alive || !identical(graph_[first].type, graph_[own].type) ||
      depends_on(graph_, graph_[first].producer, id)) {
    first = own;
    return false;
  }
  const std::vector<NodeId> nodes = {id};
  const auto build = [&](Draft&) { return std::vector<Replacement>{{own, first}}; };
  return attempt_pass("merging", {nodes, build}, how, change, report_.merged);
}

bool Passes::attempt_pass(std::string name, const Proposal& proposal, const AttemptOptions& how,
                          Change& change, int64_t& count) {
  Attempt result = attempt(graph_, proposal, how);
  const bool took_effect = result.took_effect();
  change.append(result.change);
  count += took_effect;
  if (result.status != Attempt::Status::checked && result.status != Attempt::Status::declined)
    report_.record({std::move(name), "", std::move(result)}, options_);
  return took_effect;
}

bool Passes::inline_body(NodeId id, const AttemptOptions& how, Change& change) {
  const Node& node = graph_[id];
  const OpDefinition* definition = node.bodies.empty() ? nullptr : find_definition(node);
  const std::optional<BlockId> decided = definition && definition->decided_body
                                             ? definition->decided_body({graph_, id})
                                             : std::nullopt;
  const Function* function = options_.inline_functions ? callee(graph_, node) : nullptr;
  if (!decided && (!function || !node.bodies.empty() || !can_be_inlined(*function))) return false;

  Graph::Transaction transaction(graph_);
  const size_t first_node = graph_.node_slots();
  const auto first_new = static_cast<ValueId>(graph_.value_slots());
  const std::vector<ValueId> results =
      decided ? Copier(graph_, graph_).copy_nodes(*decided, node.block) : copy_callee(graph_, id);
  if (results.size() != node.outputs.size()) return false;
  Change inlined;
  for (size_t i = first_node; i < graph_.node_slots(); ++i) {
    const auto copy = static_cast<NodeId>(i);
    if (graph_[copy].is_sink()) continue;
    if (function && inexpressible(graph_, copy, how.opset)) return false;
    inlined.added.push_back(copy);
  }
  substitute_outputs(graph_, id, results, first_new, inlined);
  if (needs_impossible_copy(graph_, results, how.opset)) return false;
  for (const NodeId copy : inlined.added) sweep(graph_, graph_[copy].outputs, inlined);
  transaction.commit();
  change.append(inlined);
  ++report_.inlined;
  return true;
}

void Passes::merge_constants(NodeId id, Change& change) {
  is_listed_constant_.resize(graph_.value_slots());
  for (const ValueId& input : graph_[id].inputs) {
    if (input == ValueId::none || is_listed_constant_[index_of(input)]) continue;
    const ValueId own = input;
    const Tensor& tensor = graph_[own].constant;
    if (!tensor || graph_[own].producer != NodeId::none) continue;
    const size_t hash = tensor.hash();
    const auto [first, last] = constants_.equal_range(hash);
    const auto twin = std::find_if(
        first, last, [&](const auto& entry) { return graph_[entry.second].constant == tensor; });
    if (twin == last) {
      constants_.emplace(hash, own);
      is_listed_constant_[index_of(own)] = true;
    } else {
      // Nothing that a user could tell has changed, so the users need no second look.
      graph_.replace_uses(own, twin->second);
      sweep(graph_, {own}, change);
    }
  }
}

bool Passes::merge_with_twin(NodeId id, const AttemptOptions& how, Change& change) {
  const size_t hash = structure_hash(graph_[id]);
  bool is_listed = false;
  for (auto [entry, last] = nodes_.equal_range(hash); entry != last;) {
    const NodeId other = entry->second;
    entry = graph_[other].alive ? std::next(entry) : nodes_.erase(entry);
    is_listed |= other == id;
    if (other == id || !graph_[other].alive || !are_twins(graph_, id, other)) continue;
    if (!is_pure(graph_, id) || has_trait(graph_[id], Trait::never_folded | Trait::copies))
      return false;
    Graph::Transaction transaction(graph_);
    Change merged;
    merge_twins(graph_, id, other, merged);
    if (needs_impossible_copy(graph_, graph_[other].outputs, how.opset)) return false;
    transaction.commit();
    change.append(merged);
    ++report_.merged;
    return true;
  }
  if (!is_listed) nodes_.emplace(hash, id);
  return false;
}

}  // namespace tenon
