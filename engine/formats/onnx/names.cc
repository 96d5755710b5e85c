#include "engine/formats/onnx/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "engine/formats/onnx/kept_names.h"
#include "engine/formats/onnx/origins.h"

namespace tenon::onnx_format {
namespace {

/// Sorted.
std::vector<uint64_t> numbers_ending_names(const Graph& graph) {
  std::vector<uint64_t> numbers;
  const auto note = [&](std::string_view name) {
    const size_t mark = name.rfind('_');
    uint64_t number = 0;
    if (mark != std::string_view::npos &&
        std::from_chars(&name[mark] + 1, name.data() + name.size(), number).ec == std::errc()) {
      numbers.push_back(number);
    }
  };
  for (size_t i = 0; i < graph.value_slots(); ++i) note(graph[static_cast<ValueId>(i)].name);
  for (size_t i = 0; i < graph.node_slots(); ++i) note(graph[static_cast<NodeId>(i)].name);
  for (size_t i = 0; i < graph.block_slots(); ++i) {
    for (const Port& port : graph[static_cast<BlockId>(i)].ports) note(port.name);
  }
  if (const auto* origin = origin_as<BlockOrigin>(graph[BlockId::main].origin))
    std::ranges::for_each(origin->reserved_names, note);
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace

ValueNames::Scope::Scope(ValueNames& names, BlockId block, const std::vector<NodeId>& nodes,
                         const std::vector<ValueId>& initializers)
    : feeds(port_feeds(names.graph_, block)), names_(names), owner_(names.graph_[block].owner) {
  const Graph& graph = names.graph_;
  if (block == BlockId::main) names.visible_.reserve(nodes.size() + initializers.size());
  const bool is_foreign = is_foreign_body(graph, block);
  // In order of their right to a name.
  for (const ValueId input : graph.inputs(block)) name(input, is_foreign);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const ValueId id = graph.outputs(block)[i];
    const std::string& own = graph[block].ports[i].name;
    std::string_view& value_name = names.names_[index_of(id)];
    if (feeds[i] != PortFeed::direct) {
      ports.push_back(claim(own.empty() ? "output" : std::string_view(own), id, is_foreign));
      continue;
    }
    if (value_name.empty()) value_name = claim(own.empty() ? graph[id].name : own, id, is_foreign);
    ports.push_back(names.of(id));
  }
  for (const ValueId initializer : initializers) name(initializer);
  for (const NodeId node : nodes) {
    for (const ValueId result : graph[node].outputs) {
      name(result);
      names.of(result);  // so that invented names count upwards
    }
  }
}

ValueNames::Scope::~Scope() {
  for (const auto& [name, outer] : replaced_) names_.visible_[name] = outer;
}

std::string_view ValueNames::Scope::claim(std::string_view wanted, ValueId id, bool may_hide) {
  if (wanted.empty()) return {};
  ValueId& holder = names_.visible_[wanted];
  if (holder != ValueId::none) {
    // The results of a node are not yet defined inside its bodies.
    const Value& other = names_.graph_[holder];
    const bool is_owners = owner_ != NodeId::none && other.producer == owner_;
    const bool hides = may_hide && std::ranges::none_of(replaced_, [&](const auto& own) {
                         return own.first == wanted;
                       });
    if (!is_owners && !hides) return names_.fresh(wanted);
  }
  if (owner_ != NodeId::none) replaced_.emplace_back(wanted, holder);
  holder = id;
  return wanted;
}

void ValueNames::Scope::name(ValueId id, bool may_hide) {
  std::string_view& name = names_.names_[index_of(id)];
  if (name.empty()) name = claim(names_.graph_[id].name, id, may_hide);
}

std::string_view ValueNames::of(ValueId id) {
  std::string_view& name = names_[index_of(id)];
  if (!name.empty()) return name;
  const Value& value = graph_[id];
  if (value.producer != NodeId::none) return name = fresh(graph_[value.producer].op);
  return name = fresh(value.constant ? "constant" : "input");
}

std::string_view ValueNames::fresh(std::string_view stem) {
  if (!taken_numbers_) taken_numbers_ = numbers_ending_names(graph_);
  while (std::ranges::binary_search(*taken_numbers_, next_number_)) ++next_number_;
  return invented_.emplace_back(fmt::format("{}_{}", stem, next_number_++));
}

}  // namespace tenon::onnx_format
