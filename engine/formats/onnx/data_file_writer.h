#pragma once

#include <span>

#include "engine/formats/onnx/wire.h"
#include "engine/support/notify.h"

namespace tenon::onnx_format {

/// Writes the model to `path` and its payloads to a data file beside it, which is no more readable
/// than the model or than `sources`, the data files that the tensors came from.
///
/// Nothing can tell which models name a data file, so one that exists is never changed or removed.
/// The data goes to the first of PATH.data, PATH.1.data and so on that is free or already holds it.
/// Returns the bytes of both files.
int64_t save_with_data_file(Document& document, const std::filesystem::path& path,
                            std::span<const std::filesystem::path> sources, const Notify& notify);
/// What that would return if PATH.data is free.
int64_t size_with_data_file(Document& document, const std::filesystem::path& path);

}  // namespace tenon::onnx_format
