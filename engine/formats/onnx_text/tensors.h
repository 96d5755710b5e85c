#pragma once

#include <onnx/onnx_pb.h>
#include <optional>

#include "engine/formats/onnx_text/text.h"
#include "engine/support/scanner.h"

/// A tensor's data in ONNX's text syntax: `{1, 2}`, or `["location": "file"]` if it is external.
/// Floats of under 32 bits are written as their bit patterns, and types of 2 or 4 as packed bytes.
/// A float16 or bfloat16 entry with a point, such as `1.0`, is also read, as that value.
namespace tenon::onnx_text {

using StringPairs = google::protobuf::RepeatedPtrField<onnx::StringStringEntryProto>;

/// `["key": "value", ...]`
void parse_pairs(Scanner& in, StringPairs& pairs);
std::string print_pairs(const StringPairs& pairs);

/// Gives `tensor` the type and the data. Elided data is drawn from `seed` and taken off the bytes
/// of `stand_in_room`, or refused if that is absent.
void parse_tensor_data(Scanner& in, const onnx::TypeProto& type,
                       std::optional<double>& stand_in_room, std::string_view seed,
                       onnx::TensorProto& tensor);
std::string print_tensor_data(const onnx::TensorProto& tensor, size_t max_elements);

}  // namespace tenon::onnx_text
