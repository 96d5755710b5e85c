#pragma once

#include <onnx/onnx_pb.h>

#include "engine/graph/type.h"

namespace tenon::onnx_format {

/// Extents that the message leaves open are unknown. Throws Error on an impossible shape.
Type read_type(const onnx::TypeProto& proto);

/// Changes only what differs, so a type that was read from `value` leaves it as it was.
void write_type(const Type& type, onnx::ValueInfoProto& value);

/// Corrects the rank and the fixed extents of `value` where `inferred` shows them to be wrong.
void correct_shape(const Type& inferred, onnx::ValueInfoProto& value);

/// Exporters write -1 for an unknown extent, but ONNX's inference computes with it as a number.
void clear_negative_extents(onnx::TypeProto& proto);

}  // namespace tenon::onnx_format
