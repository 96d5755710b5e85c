#pragma once

#include "engine/graph/model.h"

namespace tenon {

inline constexpr int kOldestOpset = 7;

/// Gives each node that has an older `version` the form of `kOpset`, unless that cannot say exactly
/// the same, and infers all types. With `keep_misfits`, a node that inference refuses stays
/// untyped.
void lift(Graph& graph, bool keep_misfits = false);
/// The same for one node whose inputs have their types. It infers nothing.
void lift_node(Graph& graph, NodeId id);

/// The `version` to give a new node of a standard op, so that it means what it does at `opset`.
int version_for(std::string_view op, int opset);
/// Whether `opset`, which is `kDefaultOpset` or newer, says the same with the node's op, its inputs
/// and those of its attributes that the opset has. Rules of that opset may match no other node.
bool keeps_meaning_at(const Graph& graph, NodeId id, int opset);

/// A node as some opset spells it.
struct Form {
  /// A value of the graph, a constant that the graph lacks, or neither for an omitted input.
  struct Input {
    ValueId value = ValueId::none;
    Tensor literal;
  };

  std::string op;
  Attributes attributes;
  std::vector<Input> inputs;
};

/// The converse of `lift`. Throws Error if `opset` cannot say the same.
///
/// `as_read` are the attributes of a node that came from a file of no newer opset. It keeps the
/// file's spelling, and what the file took for granted need not be proved.
Form downgrade(const Graph& graph, NodeId id, int opset, const Attributes* as_read = nullptr);

/// Why a node cannot be written at `opset`, or nothing if it can.
std::optional<std::string> inexpressible(const Graph& graph, NodeId id, int opset);

/// False for a sequence or an optional that the opset's Identity does not take.
bool can_be_copied(const Type& type, int opset);

/// Whether some node keeps a meaning that its op has lost by `opset`, or has an op that `opset`
/// lacks and that has a decomposition.
bool has_outdated_nodes(const Graph& graph, int opset);
/// Lifts such nodes, and decomposes those that no one op of `opset` can replace.
void replace_outdated_nodes(Graph& graph, int opset);

}  // namespace tenon
