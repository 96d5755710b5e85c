#include "engine/rewrite/constant_folder.h"

#include <algorithm>
#include <unordered_map>

#include "engine/graph/order.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/folding.h"
#include "engine/rewrite/storage.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

/// The most that a value on the way may take, so that a huge fill is not even computed.
double working_room(const Graph& graph, const Chain& chain) {
  constexpr double kLeast = 16 << 20, kWidest = 8;
  double largest = 0;
  for (const NodeId id : chain) {
    for (const ValueId input : operands(graph, id)) {
      if (graph[input].constant) largest = std::max(largest, bytes_if_stored(graph[input].type));
    }
  }
  return kLeast + kWidest * largest;
}

}  // namespace

bool ConstantFolder::fold_node(NodeId id, const AttemptOptions& how, Change& change) {
  const Node& node = graph_[id];
  std::vector<Tensor> tensors = evaluate_if_cheap(id, std::max<int64_t>(how.spare_bytes, 0));
  if (tensors.empty()) {
    chains_.notice(id);
    return false;
  }
  report_.folded += !node.inputs.empty();
  Constants results;
  for (size_t i = 0; i < tensors.size(); ++i) results[node.outputs[i]] = std::move(tensors[i]);
  store(results, change);
  return true;
}

std::vector<Tensor> ConstantFolder::evaluate_if_cheap(NodeId id, int64_t spare_bytes) {
  const Node& node = graph_[id];
  if (node.outputs.size() == 1 && graph_[node.outputs.front()].constant) {
    if (is_sparse(graph_, node.outputs.front())) return {};
    return {graph_[node.outputs.front()].constant};
  }
  const auto is_given = [&](ValueId in) { return in == ValueId::none || graph_[in].constant; };
  if (!std::ranges::all_of(node.inputs, is_given)) return {};
  std::vector<Tensor> inputs(node.inputs.size());
  std::unordered_set<ValueId> counted;
  int64_t freed = 0;
  Packing packing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId input = node.inputs[i];
    if (input == ValueId::none) continue;
    inputs[i] = graph_[input].constant;
    packing.include({graph_, input});
    // An input that others use stays in the file, so it makes no room. A copy merges with it.
    const auto is_own = [&](Use use) { return use.node == id; };
    const bool goes =
        has_trait(node, Trait::copies) || std::ranges::all_of(graph_[input].uses, is_own);
    if (goes && counted.insert(input).second) freed += stored_bytes(graph_, input);
  }
  const bool unpacks = std::ranges::any_of(
      node.outputs, [&](ValueId output) { return packing.is_undone_by(graph_[output].type); });
  const int64_t room = freed + (unpacks ? 0 : std::min(kSmallGrowth, spare_bytes));
  return evaluate_within(id, std::move(inputs), static_cast<double>(room));
}

Change ConstantFolder::fold_waiting_chain(const AttemptOptions& how) {
  const Chain chain = chains_.take();
  const int64_t spare_bytes = std::max<int64_t>(how.spare_bytes, 0);
  // A limit that the user sets is there to be used.
  const int64_t granted = options_.max_growth ? spare_bytes : 0;
  std::vector<Allowance> allowances = {{kSmallGrowth}, {0}};
  if (granted > kSmallGrowth) allowances.insert(allowances.begin(), {granted, true});
  for (const Allowance allowance : allowances) {
    const std::vector<ValueId> wanted = results_worth_storing(graph_, chain, allowance);
    if (wanted.empty()) break;
    std::optional<Constants> results = evaluate_chain(chain, wanted, granted);
    if (!results) break;
    Graph::Transaction transaction(graph_);
    Change change;
    store(*results, change);
    if (change.bytes_added > spare_bytes) continue;
    transaction.commit();
    report_.folded += std::ssize(change.removed);
    return change;
  }
  return {};
}

std::optional<ConstantFolder::Constants> ConstantFolder::evaluate_chain(
    const Chain& chain, const std::vector<ValueId>& wanted, int64_t spare_bytes) {
  const double room = working_room(graph_, chain) + static_cast<double>(spare_bytes);
  const std::vector<NodeId> nodes = order_between(graph_, {}, wanted);
  std::unordered_map<ValueId, int> uses_left;
  for (const ValueId result : wanted) ++uses_left[result];
  for (const NodeId id : nodes) {
    for (const ValueId input : graph_[id].inputs) ++uses_left[input];
  }
  Constants known;
  for (const NodeId id : nodes) {
    poll_interrupt();
    std::vector<Tensor> inputs;
    for (const ValueId input : graph_[id].inputs) {
      const bool is_computed = input != ValueId::none && !graph_[input].constant;
      inputs.push_back(is_computed              ? known.at(input)
                       : input == ValueId::none ? Tensor()
                                                : graph_[input].constant);
      if (--uses_left[input] == 0) known.erase(input);
    }
    std::vector<Tensor> results = evaluate_within(id, std::move(inputs), room);
    if (results.empty()) {
      chains_.exclude(id);
      for (const NodeId other : chain) chains_.notice(other);
      return std::nullopt;
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId output = graph_[id].outputs[i];
      if (uses_left.contains(output)) known[output] = std::move(results[i]);
    }
  }
  return known;
}

std::vector<Tensor> ConstantFolder::evaluate_within(NodeId id, std::vector<Tensor> inputs,
                                                    double room) {
  Result<Fold> done = fold(graph_[id], std::move(inputs), graph_[id].outputs.size(), room);
  if (done.is_refused_for(Refusal::Cause::kernels_disagree)) {
    chains_.exclude(id);
    report_.record({"constant folding",
                    "",
                    {.status = Attempt::Status::rejected,
                     .reason = done.refusal().reason,
                     .place = describe(graph_, id)}},
                   options_);
  }
  // A node that fails here fails when it is run too, but it may be in a branch that is never taken.
  if (!done || (is_float(done->results.front().dtype()) && overflows(*done))) return {};
  return std::move(done->results);
}

void ConstantFolder::store(const Constants& results, Change& change) {
  std::vector<ValueId> replaced, constants;
  for (const auto& [id, tensor] : results) {
    const ValueId constant = graph_.add_constant(tensor);
    change.bytes_added += stored_bytes(graph_, constant);
    inherit(graph_, id, constant);
    redirect(graph_, id, constant, change);
    replaced.push_back(id);
    constants.push_back(constant);
  }
  sweep(graph_, std::move(replaced), change);
  sweep(graph_, std::move(constants), change);
}

}  // namespace tenon
