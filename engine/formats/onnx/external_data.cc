#include "engine/formats/onnx/external_data.h"

#include <unistd.h>

#include <algorithm>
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

/// The tensors with payloads, in the model's own order so that equal models give equal files.
struct LargeTensors {
  const Payloads& payloads;
  std::vector<onnx::TensorProto*> found;

  void add(onnx::TensorProto& tensor) {
    if (payloads.contains(&tensor)) found.push_back(&tensor);
  }
  void add(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) {
    for (onnx::NodeProto& node : nodes) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) add(*attribute.mutable_t());
        if (attribute.has_g()) add(*attribute.mutable_g());
      }
    }
  }
  void add(onnx::GraphProto& graph) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) add(tensor);
    add(*graph.mutable_node());
  }
};

/// A model file and its data file, written but not yet visible.
class StagedPair {
 public:
  StagedPair(Document& document, const LargeTensors& tensors, const fs::path& model,
             const fs::path& data)
      : data_(data), model_(model) {
    // Runtimes map a tensor only if it starts a page.
    constexpr size_t kPage = 4096, kCacheLine = 64;
    size_t offset = 0;
    for (onnx::TensorProto* tensor : tensors.found) {
      const std::string_view bytes = tensors.payloads.at(tensor).bytes;
      const size_t padding = -offset % (bytes.size() < 16 * kPage ? kCacheLine : kPage);
      data_.write(std::string(padding, '\0'));
      data_.write(bytes);
      point_at(*tensor, data.filename(), offset + padding, bytes.size());
      offset += padding + bytes.size();
    }
    serialize(document, [&](std::string_view piece) { model_.write(piece); });
  }

  void commit() {
    data_.commit();
    model_.commit();
  }

 private:
  static void point_at(onnx::TensorProto& tensor, const fs::path& location, size_t offset,
                       size_t length) {
    tensor.clear_raw_data();
    tensor.clear_float_data();
    tensor.clear_external_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    const auto add = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    add("location", location.string());
    add("offset", std::to_string(offset));
    add("length", std::to_string(length));
  }

  OutputFile data_;
  OutputFile model_;
};

fs::file_type entry_type(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent).type();
}

bool is_present(const fs::path& path) {
  return entry_type(path) != fs::file_type::not_found && entry_type(path) != fs::file_type::none;
}

/// A data file that the model does not name may be that of an earlier one, since renamed.
bool mentions(const fs::path& model, const std::string& name) {
  std::error_code absent;
  return fs::is_regular_file(model, absent) &&
         MappedFile(model).bytes().find(name) != std::string_view::npos;
}

/// As a copy of the model would. Its tensors are elsewhere, so large files need not be read.
bool is_named_by_another(const fs::path& data, const fs::path& model) {
  constexpr uintmax_t kLargestGraph = uintmax_t{64} << 20;
  std::error_code ignored;
  return std::ranges::any_of(
      fs::directory_iterator(data.parent_path(), ignored), [&](const fs::path& other) {
        const bool may_be_model = other.filename().string().find(".onnx") != std::string::npos &&
                                  other.extension() != ".data";
        return may_be_model && fs::file_size(other, ignored) <= kLargestGraph &&
               access(other.c_str(), R_OK) == 0 && !fs::equivalent(other, model, ignored) &&
               mentions(other, data.filename().string());
      });
}

/// The first of MODEL.data, MODEL.1.data and so on that is `usable`.
fs::path data_path_for(const fs::path& model, const std::function<bool(const fs::path&)>& usable) {
  const fs::path stem = folders_of(model)[1] / follow_links(model).filename();
  fs::path path = stem.string() + ".data";
  for (int i = 1; !usable(path); ++i) path = fmt::format("{}.{}.data", stem.string(), i);
  return path;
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

void save_with_data_file(Document& document, const fs::path& path, const ModelOrigin* source) {
  const Payloads payloads = std::exchange(document.payloads, {});
  LargeTensors tensors{payloads};
  tensors.add(*document.proto.mutable_graph());
  for (auto& function : *document.proto.mutable_functions()) tensors.add(*function.mutable_node());

  std::error_code ignored;
  const bool source_stays = source && source->file != fs::weakly_canonical(path, ignored);
  const auto is_free = [&](const fs::path& data) {
    return !is_present(data) && !is_present(path.parent_path() / data.filename());
  };
  const fs::path data = data_path_for(path, [&](const fs::path& candidate) {
    const fs::path as_found = path.parent_path() / candidate.filename();
    const bool is_ours = entry_type(candidate) == fs::file_type::regular &&
                         mentions(path, candidate.filename().string()) &&
                         !is_named_by_another(candidate, path) &&
                         (!is_present(as_found) || fs::equivalent(candidate, as_found, ignored)) &&
                         !(source_stays && std::ranges::count(source->data_files, candidate));
    return is_ours || is_free(candidate);
  });

  StagedPair result(document, tensors, path, data);
  if (!is_present(data)) return result.commit();
  // Two files cannot be replaced at once, so a model with other data stands in meanwhile.
  const fs::path spare = data_path_for(path, is_free);
  StagedPair(document, tensors, path, spare).commit();
  result.commit();
  fs::remove(spare, ignored);
}

}  // namespace tenon::onnx_format
