#include "engine/ops/function.h"

#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/defs/common/merging.h"
#include "engine/ops/infer.h"
#include "engine/ops/opset.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

void resolve_references(Attributes& attributes, const Attributes& given,
                        const Attributes& defaults) {
  for (auto entry = attributes.begin(); entry != attributes.end();) {
    const auto* reference = std::get_if<AttributeRef>(&entry->second);
    const Attributes& source = reference && given.contains(reference->name) ? given : defaults;
    if (reference && !source.contains(reference->name)) {
      entry = attributes.erase(entry);
      continue;
    }
    if (reference) entry->second = Attribute(source.at(reference->name));
    ++entry;
  }
}

void forget_symbols_of_ports(Graph& graph) {
  for (size_t slot = 0; slot < graph.block_slots(); ++slot) {
    const auto block = static_cast<BlockId>(slot);
    graph.describe_block(block, graph[block].name);
    for (size_t i = 0; i < graph[block].ports.size(); ++i) {
      Port& port = graph.edit_port(i, block);
      port = {port.name, without_symbols(port.declared)};
    }
  }
}

/// Inferring an instance instantiates the calls in it. This bounds both the depth, which stops
/// recursive functions, and the total, which stops those that double at each level.
class CallBudget {
 public:
  explicit CallBudget(const Function& function) {
    constexpr int64_t kNodesPerCall = 10;  // what setting up an instance is worth
    if (depth == 0) nodes = 0;
    nodes += kNodesPerCall + static_cast<int64_t>(function.body.node_slots());
    if (depth >= limits::kNesting || nodes > limits::kCalledNodes) {
      fail<LimitExceeded>(
          "the function {} recurses, or its calls nest more than {} deep or come to more than {} "
          "nodes",
          function.name, limits::kNesting, limits::kCalledNodes);
    }
    ++depth;
  }
  CallBudget(const CallBudget&) = delete;
  CallBudget& operator=(const CallBudget&) = delete;
  ~CallBudget() { --depth; }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local int64_t nodes = 0;
};

}  // namespace

void declare_ops(Graph& graph, const std::vector<std::shared_ptr<const Function>>& ops) {
  const size_t known = graph.functions().size();
  for (const auto& op : ops) {
    if (!graph.find_function(op->domain, op->name)) graph.add_function(op);
  }
  if (graph.functions().size() > known) infer_types(graph);
}

Graph instantiate(const Graph& graph, NodeId call) {
  const Node& node = graph[call];
  const Function& function = *callee(graph, node);
  const std::vector<ValueId>& formals = function.body.inputs();
  if (node.inputs.size() > formals.size() || node.outputs.size() > function.body.outputs().size()) {
    fail<InvalidOp>("the function takes {} inputs and gives {} outputs", formals.size(),
                    function.body.outputs().size());
  }
  if (!node.bodies.empty()) fail<Unsupported>("a subgraph is passed to a function");
  const CallBudget budget(function);

  Graph instance;
  instance.continue_symbols_of(graph);
  instance.share_functions_of(graph);
  Copier copier(function.body, instance);
  copier.adjust_node = [&](NodeInfo& info) {
    resolve_references(info.attributes, node.attributes, function.defaults);
  };
  // Each call has other sizes, so the function's own symbols would be false equations.
  copier.adjust_value = [](ValueInfo& info) {
    info.type = {.dtype = info.type.dtype, .kind = info.type.kind};
    if (info.declared) info.declared = std::make_shared<Type>(without_symbols(*info.declared));
    // Its listing in the file has them too. An omitted result has none, and must stay omitted.
    if (!info.name.empty()) info.origin = {};
  };
  for (size_t i = 0; i < formals.size(); ++i) {
    ValueId input = ValueId::none;
    if (node.input(i) != ValueId::none) {
      input = instance.add_input(function.body[formals[i]].name, graph[node.input(i)].type);
    }
    copier.map(formals[i], input);
  }
  const std::vector<ValueId> outputs = copier.copy_nodes(BlockId::main);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (outputs[i] == ValueId::none) fail<InvalidOp>("the function gives an omitted input");
    instance.add_output(outputs[i], function.body[BlockId::main].ports[i]);
  }
  forget_symbols_of_ports(instance);
  lift(instance);
  return instance;
}

std::vector<ValueId> copy_callee(Graph& graph, NodeId call,
                                 const std::function<void(Copier&)>& prepare) {
  const Graph instance = instantiate(graph, call);
  graph.continue_symbols_of(instance);
  Copier copier(instance, graph);
  if (prepare) prepare(copier);
  const std::vector<ValueId> arguments = operands(graph, call);
  for (size_t i = 0; i < arguments.size(); ++i) copier.map(instance.inputs()[i], arguments[i]);
  return copier.copy_nodes(BlockId::main, graph[call].block);
}

}  // namespace tenon
