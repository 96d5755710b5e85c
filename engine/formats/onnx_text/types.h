#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

#include "engine/support/scanner.h"

/// Types in ONNX's text syntax: `float[N,3,?]`, `seq(int64)`, `float[]` for an unknown rank.
namespace tenon::onnx_text {

/// Whether a type starts with `word`, so that a name spelled the same needs quotes.
bool is_type_keyword(std::string_view word);
void parse_type(Scanner& in, onnx::TypeProto& type);
std::string print_type(const onnx::TypeProto& type);
std::string_view element_keyword(int element_type);

/// The annotation of an attribute, as in `axes: ints = []`.
std::string attribute_keyword(onnx::AttributeProto::AttributeType type);
onnx::AttributeProto::AttributeType parse_attribute_keyword(Scanner& in);

}  // namespace tenon::onnx_text
