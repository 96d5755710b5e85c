#pragma once

#include <map>

#include "engine/formats/onnx/origins.h"
#include "engine/formats/onnx/wire.h"

namespace tenon::onnx_format {

/// The files beside a model that hold the data of its tensors.
class DataFiles {
 public:
  /// `model` is empty for a model that came from no file, and so can have none.
  explicit DataFiles(std::filesystem::path model) : model_(std::move(model)) {}

  /// The data of an external tensor of `size` bytes. Refuses a file outside the model's folder.
  Payload find(const onnx::TensorProto& tensor, size_t size);
  /// Of the files that were opened, in canonical form.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  std::filesystem::path resolve(const std::filesystem::path& location) const;

  std::filesystem::path model_;
  std::map<std::string, Payload> by_location_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace tenon::onnx_format
