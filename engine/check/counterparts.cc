#include "engine/check/counterparts.h"

#include <algorithm>

#include "engine/graph/order.h"

namespace tenon {

Counterparts::Counterparts(const Miter& miter, const Signatures& signatures)
    : miter_(miter),
      graph_(miter.graph()),
      signatures_(signatures),
      has_drifted_(graph_.value_slots()) {
  const auto add = [&](ValueId value) {
    if (!graph_[value].name.empty()) values_by_name_.emplace(graph_[value].name, value);
  };
  values_by_name_.reserve(graph_.node_slots());
  std::ranges::for_each(graph_.inputs(), add);
  for (size_t i = 0; i < graph_.node_slots() && miter.is_in_first(static_cast<NodeId>(i)); ++i)
    std::ranges::for_each(graph_[static_cast<NodeId>(i)].outputs, add);
}

const Counterparts::Index& Counterparts::index() const {
  if (index_) return *index_;
  Index& index = index_.emplace();
  const auto add = [&](ValueId value) {
    if (signatures_.contains(value)) index.by_signature.add(value, signatures_.at(value));
  };
  std::ranges::for_each(graph_.inputs(), add);
  for (size_t i = 0; i < graph_.node_slots() && miter_.is_in_first(static_cast<NodeId>(i)); ++i) {
    const Node& node = graph_[static_cast<NodeId>(i)];
    std::ranges::for_each(node.outputs, add);
    // A constant with one user identifies that node as well as a name does.
    for (const ValueId input : node.inputs) {
      if (input != ValueId::none && graph_[input].constant && graph_[input].uses.size() == 1)
        index.nodes_by_name.emplace(graph_[input].name, static_cast<NodeId>(i));
    }
    index.nodes_by_name.emplace(node.name, static_cast<NodeId>(i));
  }
  index.nodes_by_name.erase("");
  return index;
}

const Signature* Counterparts::signature(ValueId value) const {
  const auto found = signatures_.find(value);
  if (graph_[value].constant && found != signatures_.end()) return &found->second;
  if (graph_[value].constant)
    return &of_constants_.try_emplace(value, graph_[value].constant).first->second;
  return found == signatures_.end() || has_drifted_[index_of(value)] ? nullptr : &found->second;
}

Truth Counterparts::agree(ValueId a, ValueId b) const {
  const Signature *x = signature(a), *y = signature(b);
  return x && y ? Truth(x->agrees_with(*y)) : std::nullopt;
}

bool Counterparts::are_namesakes(ValueId a, ValueId b) const {
  return !graph_[a].name.empty() && graph_[a].name == graph_[b].name;
}

void Counterparts::note_equal(ValueId a, ValueId b) {
  has_drifted_[index_of(std::max(a, b))] =
      has_drifted_[index_of(std::max(a, b))] || agree(a, b) == false;
}

void Counterparts::propagate_drift(NodeId id) {
  const auto has_drifted = [&](ValueId value) { return has_drifted_[index_of(value)]; };
  if (std::ranges::none_of(operands(graph_, id), has_drifted)) return;
  for (const ValueId output : graph_[id].outputs) has_drifted_[index_of(output)] = true;
}

std::vector<ValueId> Counterparts::by_place(ValueId value) const {
  constexpr size_t kMost = 16;
  const Node& node = graph_[graph_[value].producer];
  const size_t index = std::ranges::find(node.outputs, value) - node.outputs.begin();
  std::vector<ValueId> found;
  const auto consider = [&](NodeId id) {
    if (miter_.is_in_first(id) && graph_[id].op == node.op && index < graph_[id].outputs.size())
      found.push_back(graph_[id].outputs[index]);
  };
  const auto consider_named = [&](const std::string& name) {
    const auto& nodes = this->index().nodes_by_name;
    if (const auto twin = nodes.find(name); twin != nodes.end()) consider(twin->second);
  };
  consider_named(node.name);
  for (const ValueId operand : node.inputs) {
    if (operand == ValueId::none) continue;
    if (graph_[operand].constant) consider_named(graph_[operand].name);
    const std::vector<Use>& uses = graph_[miter_.find(operand)].uses;
    for (size_t i = 0; i < std::min(uses.size(), kMost * kMost) && found.size() < kMost; ++i)
      consider(uses[i].node);
  }
  return found;
}

std::vector<ValueId> Counterparts::namesakes(ValueId value) const {
  constexpr size_t kMost = 4;
  std::vector<ValueId> found;
  auto [namesake, end] = values_by_name_.equal_range(graph_[value].name);
  for (; namesake != end && found.size() < kMost; ++namesake) found.push_back(namesake->second);
  return found;
}

std::vector<ValueId> Counterparts::of(ValueId value) const {
  std::vector<ValueId> found = namesakes(value);
  const auto add = [&](ValueId other) {
    if (std::ranges::count(found, other) == 0) found.push_back(other);
  };
  if (const Signature* own = signature(value))
    std::ranges::for_each(index().by_signature.find(*own), add);
  std::ranges::for_each(by_place(value), add);
  return found;
}

std::optional<std::pair<ValueId, ValueId>> Counterparts::first_disagreement(
    const std::vector<NodeId>& nodes) const {
  for (const NodeId id : nodes) {
    for (const ValueId value : graph_[id].outputs) {
      const std::vector<ValueId> others = of(value);
      if (miter_.is_in_first(id) || others.empty() ||
          std::ranges::any_of(others, [&](ValueId other) { return agree(other, value) == true; }))
        continue;
      // A node that failed has no signature.
      const auto differs = [&](ValueId other) { return signature(other) != nullptr; };
      const auto other = std::ranges::find_if(others, differs);
      if (other != others.end()) return std::pair(*other, value);
    }
  }
  return std::nullopt;
}

}  // namespace tenon
