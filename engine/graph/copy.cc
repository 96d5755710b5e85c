#include "engine/graph/copy.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/graph/order.h"

namespace tenon {

ValueId Copier::operator()(ValueId original) {
  if (original == ValueId::none) return original;
  if (const auto found = copies_.find(original); found != copies_.end()) return found->second;
  if (&from_ == &to_) return original;
  const Value& value = from_[original];
  if (!value.constant) throw std::logic_error("a copied node uses a value that was not copied");
  return copies_[original] = to_.add_constant(value.constant, value.name);
}

void Copier::describe_like(ValueId original, ValueId copy) {
  ValueInfo& info = to_.edit(copy) = from_[original];
  if (adjust_value) adjust_value(info);
  copies_.emplace(original, copy);
}

NodeId Copier::copy_node(NodeId id, BlockId into) {
  const Node& node = from_[id];
  NodeInfo info = node;
  for (auto& [name, attribute] : info.attributes) {
    if (auto* body = std::get_if<BlockId>(&attribute)) {
      const BlockId original = std::exchange(*body, to_.add_block(into));
      copy_block(original, *body);
    }
  }
  if (adjust_node) adjust_node(info);
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& input : inputs) input = (*this)(input);
  const NodeId copy = to_.add_node(std::move(info), std::move(inputs), node.outputs.size(), into);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    describe_like(node.outputs[i], to_[copy].outputs[i]);
  }
  return copy;
}

std::vector<ValueId> Copier::copy_nodes(BlockId block, BlockId into) {
  for (const NodeId id : order(from_, block)) copy_node(id, into);
  std::vector<ValueId> outputs = from_.outputs(block);
  for (ValueId& output : outputs) output = (*this)(output);
  return outputs;
}

void Copier::copy_block(BlockId block, BlockId into) {
  to_.describe_block(into, from_[block].name, from_[block].origin);
  for (const ValueId input : from_.inputs(block)) describe_like(input, to_.add_input({}, {}, into));
  const std::vector<ValueId> outputs = copy_nodes(block, into);
  for (size_t i = 0; i < outputs.size(); ++i)
    to_.add_output(outputs[i], from_[block].ports[i], into);
}

Graph extract(const Graph& graph, std::vector<ValueId> inputs,
              const std::vector<ValueId>& outputs) {
  const std::vector<NodeId> nodes = order_between(graph, inputs, outputs);
  std::unordered_set<ValueId> known(inputs.begin(), inputs.end());
  const auto need = [&](ValueId value) {
    const bool is_source = graph[value].producer == NodeId::none && !graph[value].constant;
    if (is_source && known.insert(value).second) inputs.push_back(value);
  };
  for (const NodeId id : nodes) std::ranges::for_each(operands(graph, id), need);
  std::ranges::for_each(outputs, need);

  Graph part;
  part.continue_symbols_of(graph);
  part.share_functions_of(graph);
  part.describe_block(BlockId::main, graph[BlockId::main].name);
  Copier copier(graph, part);
  for (const ValueId input : inputs) {
    copier.map(input, part.add_input(graph[input].name, graph[input].type));
    part.edit(copier(input)).fallback = graph[input].fallback;
  }
  for (const NodeId id : nodes) copier.copy_node(id);
  for (const ValueId output : outputs) {
    part.add_output(copier(output), {graph[output].name, graph[output].type});
  }
  return part;
}

}  // namespace tenon
