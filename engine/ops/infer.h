#pragma once

#include "engine/graph/graph.h"
#include "engine/support/result.h"

namespace tenon {

using NodeVisitor = std::function<void(NodeId)>;

/// Adds to the types of a node's results what follows from its operands, and says whether there was
/// anything to add. The nodes of its bodies are inferred first. Throws InvalidOp, naming the node.
/// `prepare` may edit each of these nodes, once its operands have their types.
/// A node in a body may never run, so shapes that do not fit there only leave its results unknown.
bool infer_node(Graph& graph, NodeId id, const NodeVisitor& prepare = {});
Result<bool> try_infer_node(Graph& graph, NodeId id, const NodeVisitor& prepare = {});
/// The same for a node that was just added, which must be well typed wherever it is.
Result<bool> try_infer_new_node(Graph& graph, NodeId id);

/// Infers every node of a block, in order.
void infer_types(Graph& graph, BlockId block = BlockId::main, const NodeVisitor& prepare = {});

/// Keeps only the dtypes of all computed values, for when the types of the inputs have changed.
void forget_shapes(Graph& graph);
/// Forgets the types of all computed values, and infers them from those of the inputs. A node that
/// does not fit is no error: its results keep only their dtypes.
void reinfer_types(Graph& graph);
/// The same for one node and its bodies.
void reinfer_node(Graph& graph, NodeId id);

/// Whether the node takes attributes from the caller of its function.
bool has_references(const NodeInfo& node);

/// Whether the node gives the same results whenever it has the same operands, as far as is known:
/// neither it nor anything in its bodies is random or an unknown op.
bool is_pure(const Graph& graph, NodeId id);

}  // namespace tenon
