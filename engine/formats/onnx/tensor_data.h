#pragma once

#include "engine/formats/onnx/external_data.h"
#include "engine/graph/tensor.h"

namespace tenon::onnx_format {

/// Reads the tensors of one model, wherever their data is. Throws Error on one that is malformed.
class TensorReader {
 public:
  TensorReader(const Payloads& payloads, DataFiles& files) : payloads_(payloads), files_(files) {}

  Tensor read(const onnx::TensorProto& proto);
  Tensor densify(const onnx::SparseTensorProto& proto);
  /// For a message that is carried along whole, and could not find its data from another folder.
  void embed_external_data(google::protobuf::Message& message);

 private:
  const Payloads& payloads_;
  DataFiles& files_;
  int64_t densified_bytes_ = 0;
};

/// Clears dtype, shape and data. An empty `raw_data` stays, unless the data was in a typed field.
void strip_tensor(onnx::TensorProto& proto);

/// Fills a stripped message, in the way that it was stored. Large data goes to `payloads`, if
/// given.
void write_tensor(const Tensor& tensor, onnx::TensorProto& stripped, Payloads* payloads);

/// Prepares a message that no file had for `write_tensor`.
inline void store_raw(onnx::TensorProto& proto) { proto.set_raw_data(""); }

}  // namespace tenon::onnx_format
