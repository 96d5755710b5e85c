#pragma once

#include "engine/formats/model_file.h"

/// ONNX's two formats, as model_file.cc calls them.
namespace tenon::onnx_format {

Model read_binary(const std::filesystem::path& path, const ReadOptions& options);
void write_binary(const Model& model, const std::filesystem::path& path, const Notify& notify);
Model through_binary(const Model& model);

Model read_text(const std::filesystem::path& path, const ReadOptions& options);
void write_text(const Model& model, const std::filesystem::path& path, const Notify& notify);
Model through_text(const Model& model);

}  // namespace tenon::onnx_format
