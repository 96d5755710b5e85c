#pragma once

#include "engine/formats/onnx/wire.h"
#include "engine/graph/model.h"

namespace tenon::onnx_format {

/// The first IR version in which an initializer need not be an input, and one that is may be fed.
inline constexpr int64_t kIrOverridableInitializers = 4;

inline bool is_default_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Uses up `document`. External data is looked for beside `file`, if there is one.
Model from_proto(Document& document, const std::filesystem::path& file = {},
                 bool keep_misfits = false);

/// For text, all tensors are dense.
enum class Encoding : uint8_t { binary, text };

/// Fills an empty document.
void to_proto(const Model& model, Document& document, Encoding encoding = Encoding::binary);

}  // namespace tenon::onnx_format
