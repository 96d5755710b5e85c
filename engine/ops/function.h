#pragma once

#include "engine/graph/model.h"

namespace tenon {

class Copier;

/// The function whose body a node calls, or null.
inline const Function* callee(const Graph& graph, const NodeInfo& node) {
  const Function* function = graph.find_function(node.domain, node.op);
  return function && !function->definition ? function : nullptr;
}

/// Makes ops that rules declare known to inference and the interpreter.
void declare_ops(Graph& graph, const std::vector<std::shared_ptr<const Function>>& ops);

/// The body of the function that `call` calls as a graph of its own, with the call's attributes
/// filled in and its types inferred. It has one input for each that the call does not omit.
Graph instantiate(const Graph& graph, NodeId call);

/// Copies that instance to beside the call, and gives what stands for the call's outputs. `prepare`
/// may tell the copier how to change what it copies.
std::vector<ValueId> copy_callee(Graph& graph, NodeId call,
                                 const std::function<void(Copier&)>& prepare = {});

}  // namespace tenon
