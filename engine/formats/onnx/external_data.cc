#include "engine/formats/onnx/external_data.h"

#include <array>
#include <charconv>

#include "engine/support/error.h"
#include "engine/support/file_signatures.h"

namespace tenon::onnx_format {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> external_entry(const onnx::TensorProto& tensor, std::string_view key) {
  std::optional<std::string> value;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == key) value = entry.value();
  }
  return value;
}

size_t external_number(const onnx::TensorProto& tensor, std::string_view key, size_t fallback) {
  const std::optional<std::string> text = external_entry(tensor, key);
  if (!text) return fallback;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
  if (error != std::errc() || end != text->data() + text->size()) {
    fail("the {} of its external data, '{}', is not a number of bytes", key, *text);
  }
  return number;
}

bool climbs_out(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

/// Where a model is found, and where it really is if that is a link, as in a download cache.
std::array<fs::path, 2> folders_of(const fs::path& model) {
  std::error_code ignored;  // an empty path contains nothing
  return {fs::canonical(fs::absolute(model).parent_path(), ignored),
          fs::canonical(follow_links(model).parent_path(), ignored)};
}

}  // namespace

fs::path DataFiles::resolve(const fs::path& location) const {
  if (model_.empty()) fail("its data is in '{}', but the model has no folder", location.string());
  const std::array<fs::path, 2> folders = folders_of(model_);
  if (!climbs_out(location.lexically_normal())) {
    std::error_code missing;
    fs::path path = fs::canonical(folders[0] / location, missing);
    if (missing) path = fs::canonical(folders[1] / location, missing);
    if (missing)
      fail("its data file '{}' cannot be read: {}", location.string(), missing.message());
    for (const fs::path& folder : folders) {
      if (!climbs_out(path.lexically_relative(folder))) return path;
    }
  }
  fail("its data file '{}' is outside the model's folder", location.string());
}

Payload DataFiles::find(const onnx::TensorProto& tensor, size_t size) {
  const std::string location = external_entry(tensor, "location").value_or("");
  if (location.empty() || location.find('\0') != std::string::npos) {
    fail("its external data has no valid location");
  }
  if (!by_location_.contains(location)) {
    const fs::path& path = paths_.emplace_back(resolve(location));
    by_location_[location] = Payload::of(std::make_shared<MappedFile>(path));
  }
  const Payload& file = by_location_.at(location);
  if (is_lfs_pointer(file.bytes))
    fail("its data file '{}' is {}", location, *foreign_file_kind(file.bytes));
  const size_t offset = external_number(tensor, "offset", 0);
  const size_t length = external_number(tensor, "length", size);
  if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
    fail("it needs {} bytes at offset {} of '{}', which has only {}", length, offset, location,
         file.bytes.size());
  }
  return file.part(file.bytes.substr(offset, length));
}

}  // namespace tenon::onnx_format
