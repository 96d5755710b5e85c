#pragma once

#include "engine/formats/model_file.h"

/// ONNX's two formats, as model_file.cc calls them.
namespace tenon::onnx_format {

Model read_binary(const std::filesystem::path& path, const ReadOptions& options);
int64_t write_binary(const Model& model, const std::filesystem::path& path, const Notify& notify);
int64_t binary_size(const Model& model, const std::filesystem::path& path);
Model through_binary(const Model& model);

Model read_text(const std::filesystem::path& path, const ReadOptions& options);
int64_t write_text(const Model& model, const std::filesystem::path& path, const Notify& notify);
int64_t text_size(const Model& model, const std::filesystem::path& path);
Model through_text(const Model& model);

/// Those from which the model's tensors were read.
std::span<const std::filesystem::path> data_files_of(const Model& model);

}  // namespace tenon::onnx_format
