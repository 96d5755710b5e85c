#include "engine/graph/graph.h"

#include <algorithm>
#include <utility>

#include "engine/graph/model.h"
#include "engine/support/error.h"

namespace tenon {

NodeInfo op_named(std::string_view qualified) {
  const size_t dot = qualified.rfind('.');
  if (dot == std::string_view::npos) return {std::string(qualified)};
  return {.op = std::string(qualified.substr(dot + 1)),
          .domain = std::string(qualified.substr(0, dot))};
}

template <class Undo>
void Graph::log(Undo undo) {
  if (open_transactions_ > 0) undo_log_.emplace_back(std::move(undo));
}

Graph::Transaction::Transaction(Graph& graph)
    : graph_(graph),
      mark_(graph.undo_log_.size()),
      symbols_(graph.symbols_),
      outer_nodes_(std::exchange(graph.old_nodes_, graph.node_slots())),
      outer_values_(std::exchange(graph.old_values_, graph.value_slots())) {
  ++graph.open_transactions_;
}

Graph::Transaction::~Transaction() {
  if (!committed_) {
    for (; graph_.undo_log_.size() > mark_; graph_.undo_log_.pop_back()) {
      graph_.undo_log_.back()(graph_);
    }
    graph_.symbols_ = symbols_;
  }
  graph_.old_nodes_ = outer_nodes_;
  graph_.old_values_ = outer_values_;
  if (--graph_.open_transactions_ == 0) graph_.undo_log_.clear();
}

Graph::Graph() { add_block(BlockId::none); }

bool Graph::encloses(BlockId outer, BlockId inner) const {
  while (inner != outer && inner != BlockId::none) inner = (*this)[inner].parent;
  return inner == outer;
}

struct Graph::FunctionTable {
  std::vector<std::shared_ptr<const Function>> in_order;
  std::map<std::pair<std::string_view, std::string_view>, const Function*> by_name;
};

const std::vector<std::shared_ptr<const Function>>& Graph::functions() const {
  static const FunctionTable none;
  return (functions_ ? *functions_ : none).in_order;
}

const Function* Graph::find_function(std::string_view domain, std::string_view name) const {
  if (!functions_) return nullptr;
  const auto found = functions_->by_name.find({name, domain});
  return found == functions_->by_name.end() ? nullptr : found->second;
}

BlockId Graph::add_block(BlockId parent) {
  const auto id = static_cast<BlockId>(blocks_.size());
  blocks_.push_back({.parent = parent, .sink = static_cast<NodeId>(nodes_.size())});
  nodes_.emplace_back().block = id;
  log([](Graph& g) {
    g.nodes_.pop_back();
    g.blocks_.pop_back();
  });
  return id;
}

void Graph::describe_block(BlockId id, std::string name, OriginPtr origin) {
  Block& block = blocks_[index_of(id)];
  log([id, name = block.name, origin = block.origin](Graph& g) {
    g.blocks_[index_of(id)].name = name;
    g.blocks_[index_of(id)].origin = origin;
  });
  block.name = std::move(name);
  block.origin = std::move(origin);
}

ValueId Graph::add_value(ValueInfo info, NodeId producer, BlockId block) {
  values_.push_back({std::move(info), producer, block});
  log([](Graph& g) { g.values_.pop_back(); });
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Graph::add_input(std::string name, Type type, BlockId block) {
  const ValueId id = add_value({std::move(name), std::move(type)}, NodeId::none, block);
  blocks_[index_of(block)].inputs.push_back(id);
  log([block](Graph& g) { g.blocks_[index_of(block)].inputs.pop_back(); });
  return id;
}

ValueId Graph::add_constant(Tensor tensor, std::string name, BlockId block) {
  Type type = Type::of(tensor);
  return add_value({std::move(name), std::move(type), std::move(tensor)}, NodeId::none, block);
}

NodeId Graph::add_node(NodeInfo info, std::vector<ValueId> inputs, size_t output_count,
                       BlockId block) {
  const auto id = static_cast<NodeId>(nodes_.size());
  Node& node = nodes_.emplace_back();
  static_cast<NodeInfo&>(node) = std::move(info);
  node.block = block;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* body = std::get_if<BlockId>(&attribute)) {
      node.bodies.push_back(*body);
      blocks_[index_of(*body)].owner = id;
    }
  }
  blocks_[index_of(block)].members.push_back(id);
  log([block](Graph& g) {
    for (const BlockId body : g.nodes_.back().bodies)
      g.blocks_[index_of(body)].owner = NodeId::none;
    g.blocks_[index_of(block)].members.pop_back();
    g.nodes_.pop_back();
  });
  for (size_t i = 0; i < output_count; ++i) node.outputs.push_back(add_value({}, id, block));
  node.use_positions_.resize(inputs.size());
  node.inputs = std::move(inputs);
  for (uint32_t i = 0; i < node.inputs.size(); ++i) link({id, i}, node.inputs[i]);
  return id;
}

void Graph::add_output(ValueId value, Port port, BlockId block) {
  Block& owner = blocks_[index_of(block)];
  set_input(owner.sink, owner.ports.size(), value);
  owner.ports.push_back(std::move(port));
  log([block](Graph& g) { g.blocks_[index_of(block)].ports.pop_back(); });
}

void Graph::remove_output(size_t index) {
  Block& main = blocks_.front();
  std::vector<ValueId> rest = outputs();
  rest.erase(rest.begin() + static_cast<ptrdiff_t>(index));
  set_inputs(main.sink, rest);
  log([ports = main.ports](Graph& g) { g.blocks_.front().ports = ports; });
  main.ports.erase(main.ports.begin() + static_cast<ptrdiff_t>(index));
}

Graph::FunctionTable& Graph::own_functions() {
  log([table = functions_](Graph& g) { g.functions_ = table; });
  if (functions_.use_count() != 1)
    functions_ = std::make_shared<FunctionTable>(functions_ ? *functions_ : FunctionTable());
  return *functions_;
}

void Graph::add_function(std::shared_ptr<const Function> function) {
  FunctionTable& table = own_functions();
  table.by_name.try_emplace({function->name, function->domain}, function.get());
  table.in_order.push_back(std::move(function));
}

void Graph::share_functions_of(const Graph& other) {
  log([table = functions_](Graph& g) { g.functions_ = table; });
  functions_ = other.functions_;
}

void Graph::remove_functions(const std::function<bool(const Function&)>& is_unwanted) {
  for (auto& function : std::exchange(own_functions(), {}).in_order) {
    if (!is_unwanted(*function)) add_function(std::move(function));
  }
}

ValueInfo& Graph::edit(ValueId id) {
  ValueInfo& info = values_[index_of(id)];
  if (index_of(id) < old_values_) {
    log([id, info](Graph& g) { static_cast<ValueInfo&>(g.values_[index_of(id)]) = info; });
  }
  return info;
}

NodeInfo& Graph::edit(NodeId id) {
  NodeInfo& info = nodes_[index_of(id)];
  if (index_of(id) < old_nodes_) {
    log([id, info](Graph& g) { static_cast<NodeInfo&>(g.nodes_[index_of(id)]) = info; });
  }
  return info;
}

Port& Graph::edit_port(size_t index, BlockId block) {
  Port& port = blocks_[index_of(block)].ports[index];
  log([index, block, port](Graph& g) { g.blocks_[index_of(block)].ports[index] = port; });
  return port;
}

void Graph::link(Use use, ValueId value) {
  if (value == ValueId::none) return;
  Node& node = nodes_[index_of(use.node)];
  std::vector<Use>& uses = values_[index_of(value)].uses;
  node.inputs[use.index] = value;
  node.use_positions_[use.index] = static_cast<uint32_t>(uses.size());
  uses.push_back(use);
  log([use, value](Graph& g) {
    g.values_[index_of(value)].uses.pop_back();
    g.nodes_[index_of(use.node)].inputs[use.index] = ValueId::none;
  });
}

void Graph::unlink(Use use) {
  Node& node = nodes_[index_of(use.node)];
  const ValueId value = std::exchange(node.inputs[use.index], ValueId::none);
  if (value == ValueId::none) return;
  static constexpr auto swap_with_last = [](Graph& g, std::vector<Use>& uses, uint32_t position) {
    std::swap(uses[position], uses.back());
    for (const auto i : {position, static_cast<uint32_t>(uses.size() - 1)}) {
      g.nodes_[index_of(uses[i].node)].use_positions_[uses[i].index] = i;
    }
  };
  const uint32_t position = node.use_positions_[use.index];
  std::vector<Use>& uses = values_[index_of(value)].uses;
  swap_with_last(*this, uses, position);
  uses.pop_back();
  // The order of uses steers matching, so undoing restores it too.
  log([use, value, position](Graph& g) {
    g.nodes_[index_of(use.node)].inputs[use.index] = value;
    g.values_[index_of(value)].uses.push_back(use);
    swap_with_last(g, g.values_[index_of(value)].uses, position);
  });
}

void Graph::resize_inputs(NodeId id, size_t count) {
  static constexpr auto resize = [](Node& node, size_t size) {
    node.inputs.resize(size, ValueId::none);
    node.use_positions_.resize(size);
  };
  Node& node = nodes_[index_of(id)];
  for (size_t i = count; i < node.inputs.size(); ++i) unlink({id, static_cast<uint32_t>(i)});
  log([id, old = node.inputs.size()](Graph& g) { resize(g.nodes_[index_of(id)], old); });
  resize(node, count);
}

void Graph::set_input(NodeId node, size_t index, ValueId value) {
  if (index >= (*this)[node].inputs.size()) resize_inputs(node, index + 1);
  const Use use{node, static_cast<uint32_t>(index)};
  unlink(use);
  link(use, value);
}

void Graph::set_inputs(NodeId node, const std::vector<ValueId>& values) {
  resize_inputs(node, values.size());
  for (size_t i = 0; i < values.size(); ++i) set_input(node, i, values[i]);
}

void Graph::replace_uses(ValueId from, ValueId to, NodeId before) {
  for (const Use use : std::vector((*this)[from].uses)) {
    if (use.node < before) set_input(use.node, use.index, to);
  }
}

void Graph::bind_input(ValueId input, Tensor tensor) {
  std::vector<ValueId>& inputs = blocks_.front().inputs;
  const auto position = std::ranges::find(inputs, input) - inputs.begin();
  inputs.erase(inputs.begin() + position);
  log([input, position](Graph& g) {
    g.blocks_.front().inputs.insert(g.blocks_.front().inputs.begin() + position, input);
  });
  ValueInfo& info = edit(input);
  info.type = Type::of(tensor);
  info.constant = std::move(tensor);
  info.fallback = {};
}

void Graph::kill(ValueId id) {
  Value& value = values_[index_of(id)];
  log([id, constant = value.constant](Graph& g) {
    g.values_[index_of(id)].alive = true;
    g.values_[index_of(id)].constant = constant;
  });
  value.alive = false;
  value.constant = {};
}

void Graph::remove_node(NodeId id) {
  Node& node = nodes_[index_of(id)];
  for (const BlockId body : node.bodies) {
    remove_node((*this)[body].sink);
    for (const NodeId member : (*this)[body].members) {
      if ((*this)[member].alive) remove_node(member);
    }
    for (const ValueId input : inputs(body)) kill(input);
  }
  resize_inputs(id, 0);
  for (const ValueId output : node.outputs) kill(output);
  node.alive = false;
  log([id](Graph& g) { g.nodes_[index_of(id)].alive = true; });
}

void Graph::remove_constant(ValueId id) { kill(id); }

Dim Graph::fresh_symbol() { return Dim::symbol(fmt::format("?{}", ++symbols_)); }

std::string describe(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.is_sink()) return "an output of the graph";
  if (!node.name.empty()) return node.qualified_op() + " '" + node.name + "'";
  for (const ValueId output : node.outputs) {
    const std::string& name = graph[output].name;
    if (!name.empty()) return "the " + node.qualified_op() + " that gives '" + name + "'";
  }
  return node.qualified_op();
}

}  // namespace tenon
