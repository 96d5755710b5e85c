#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "engine/support/files.h"

// Protobuf copies every byte that it parses or serialises. Large tensors go around it.

namespace tenon::onnx_format {

/// Tensors of fewer bytes stay in their messages, and never go to an external file.
inline constexpr size_t kLargeTensorBytes = 1024;

/// Bytes, and what keeps them alive if anything does.
struct Payload {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  /// The owner, if it is a file.
  const MappedFile* file = nullptr;

  static Payload of(const std::shared_ptr<const MappedFile>& file) {
    return {file->bytes(), file, file.get()};
  }
  Payload part(std::string_view inner) const { return {inner, owner, file}; }
};

/// The data of tensors that hold only a placeholder: an empty `raw_data`, or one `float_data`.
using Payloads = std::unordered_map<const onnx::TensorProto*, Payload>;

/// A model, with the data of its large tensors on the side.
struct Document {
  google::protobuf::Arena arena;
  onnx::ModelProto& proto = *make<onnx::ModelProto>();
  Payloads payloads;

  template <class Message>
  Message* make() {
    return static_cast<Message*>(Message::default_instance().New(&arena));
  }
};

/// Throws Error, with the place of the damage where it is known.
void parse(const Payload& whole, Document& document);

/// Gives `sink` the bytes of the whole model, in pieces, and returns their number.
int64_t serialize(const Document& document, const std::function<void(std::string_view)>& sink);

/// Whether the model, payloads included, is within protobuf's 2 GB.
bool fits_one_file(const Document& document);

}  // namespace tenon::onnx_format
