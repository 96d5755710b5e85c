#pragma once

#include "engine/graph/graph.h"

// What Tenon does not understand may refer to values by name. The reader keeps such values alive,
// rewrites may change what stands for them, and the writer gives them their names again.

namespace tenon::onnx_format {

using NamedValues = std::map<std::string, ValueId, std::less<>>;

/// Makes values of `block` the outputs of a block within it that no node owns. Rewrites respect
/// them as they do any output, but they are no part of the model's interface, and nothing runs
/// them.
void keep_names(Graph& graph, BlockId block, const NamedValues& values);

/// Whether a block is the subgraph of an op that Tenon does not know. Such an op may feed and fetch
/// the subgraph's inputs and outputs by name, as onnxruntime's BeamSearch does.
bool is_foreign_body(const Graph& graph, BlockId block);

/// The graph to write instead, if it has kept names or foreign bodies. There each kept name is an
/// internal port, a foreign body holds its own constants, and its inputs and outputs hide no value
/// that it uses.
std::optional<Graph> with_kept_names(const Graph& graph);

}  // namespace tenon::onnx_format
