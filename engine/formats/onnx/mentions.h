#pragma once

#include <onnx/onnx_pb.h>

#include <set>
#include <string>

// The names of values that occur in the parts of a model which Tenon only carries along.

namespace tenon::onnx_format {

using Mentions = std::set<std::string>;

/// In a node's sharding specifications, and in the string attributes of an op of another domain:
/// ai.onnx.preview.training.Gradient names the values that it differentiates that way.
Mentions mentions_of(const onnx::NodeProto& node);

/// In a graph's quantisation annotations.
Mentions annotated_names(const onnx::GraphProto& graph);

struct TrainingMentions {
  /// All that the training graphs use or define. They share one namespace with the main graph.
  Mentions names;
  /// The initializers that training assigns to, which are therefore no constants.
  Mentions variables;
};

TrainingMentions training_mentions(const onnx::ModelProto& model);

}  // namespace tenon::onnx_format
