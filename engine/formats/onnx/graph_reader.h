#pragma once

#include "engine/formats/onnx/mentions.h"
#include "engine/formats/onnx/tensor_data.h"

namespace tenon::onnx_format {

struct GraphReadContext {
  TensorReader& tensors;
  int64_t ir_version;
  /// Of the default domain; 0 if it is not imported.
  int opset;
  bool has_overloads;
  bool is_function;
  TrainingMentions training;
};

/// Fills an empty graph with nodes that are neither lifted nor inferred. `proto` is used up.
void read_graph(onnx::GraphProto& proto, const GraphReadContext& context, Graph& graph);

}  // namespace tenon::onnx_format
