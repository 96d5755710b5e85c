#pragma once

#include "engine/graph/graph.h"

// What onnxruntime's CPU provider loads, by the table that tools/scripts/generate_kernels.py
// writes.
namespace tenon {

struct OnnxruntimeRelease {
  std::string version;
  int newest_opset = 0;
};
/// The one that the table was made from.
const OnnxruntimeRelease& onnxruntime_release();

/// Why it cannot load a node as `opset` writes it, or nothing if it can. An opset past its newest
/// is judged as its newest. Unknown dtypes, calls of local functions, and the ops of domains that
/// are not onnxruntime's own get the benefit of the doubt.
std::optional<std::string> missing_kernel(const Graph& graph, NodeId id, int opset);

}  // namespace tenon
