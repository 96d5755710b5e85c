#pragma once

#include <onnx/onnx_pb.h>

#include "engine/formats/model_file.h"
#include "engine/formats/onnx_text/text.h"

namespace tenon {

inline onnx::ModelProto proto_of(const std::string& text, ElidedData elided = ElidedData::seeded) {
  onnx::ModelProto proto;
  parse_onnx_text({"m.onnxtxt", text}, proto, elided);
  return proto;
}

inline Model model_of(const onnx::ModelProto& proto) {
  return decode_model(proto.SerializeAsString(), "case.onnx");
}

inline onnx::ModelProto written_proto(const Model& model) {
  onnx::ModelProto proto;
  proto.ParseFromString(encode_model(model));
  return proto;
}

/// A model that gives its one initializer, `w`, whose dtype, shape and data are to be filled in.
inline onnx::ModelProto bare_weight_proto() {
  onnx::ModelProto proto = proto_of("g () => (float[] y) { y = Identity(w) }");
  proto.mutable_graph()->add_initializer()->set_name("w");
  return proto;
}

inline Tensor weight_of(const Model& model) {
  const Graph& graph = model.graph;
  return graph[graph[graph[graph.outputs()[0]].producer].inputs[0]].constant;
}

}  // namespace tenon
