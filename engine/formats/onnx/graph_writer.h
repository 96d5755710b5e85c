#pragma once

#include <set>

#include "engine/formats/onnx/wire.h"
#include "engine/graph/graph.h"

namespace tenon::onnx_format {

struct GraphWriteContext {
  int64_t ir_version;
  int opset;
  Payloads* payloads;
  /// Text has no syntax for sparse tensors.
  bool is_text;
  /// The body of a function, which has no initializers.
  bool is_function = false;

  /// Whether a tensor that was `densified` on reading is written as it was stored.
  bool keeps_sparse(const Tensor& densified, const Tensor& now) const {
    return !is_text && densified && densified == now;
  }
};

/// Fills an empty message, and returns the domains of the nodes that it wrote.
std::set<std::string> write_graph(const Graph& graph, const GraphWriteContext& context,
                                  onnx::GraphProto& proto);

}  // namespace tenon::onnx_format
