#pragma once

#include <cstdint>
#include <string>

#include "engine/graph/model.h"
#include "engine/support/source.h"

namespace onnx {
class ModelProto;
}

namespace tenon {

/// What `{...}` in place of a tensor's data means: an error, or values drawn from its name.
enum class ElidedData { refused, seeded };

/// Reads the syntax of `onnx.parser`. The header may be left out: the model then has IR version
/// 10, `opset` of the default domain, and version 1 of each other domain that it uses.
void parse_onnx_text(const Source& source, onnx::ModelProto& model,
                     ElidedData elided = ElidedData::refused, int opset = kDefaultOpset);

/// The data of a tensor with more than `max_elements` is printed as `{...}`.
/// With `nodes_first`, the main graph's declarations follow its nodes, after the word `where`.
std::string print_onnx_text(const onnx::ModelProto& model, size_t max_elements = SIZE_MAX,
                            bool nodes_first = false);

}  // namespace tenon
