#include "engine/formats/onnx/data_file_writer.h"

#include <algorithm>
#include <utility>

#include "engine/support/error.h"

namespace tenon::onnx_format {
namespace {

namespace fs = std::filesystem;

/// Where each payload lies in the data file. They come in the model's own order, so that equal
/// models give equal files.
class DataLayout {
 public:
  explicit DataLayout(Document& document) : payloads_(std::exchange(document.payloads, {})) {
    add(*document.proto.mutable_graph());
    for (auto& function : *document.proto.mutable_functions()) add(*function.mutable_node());
  }

  int64_t size() const { return static_cast<int64_t>(size_); }

  void write(OutputFile& file) const {
    for (const Piece& piece : pieces_) {
      file.write(std::string(piece.padding, '\0'));
      file.write(piece.bytes);
    }
  }

  bool is_held_by(const fs::path& path) const {
    const MappedFile file(path);
    return file.bytes().size() == size_ && std::ranges::all_of(pieces_, [&](const Piece& piece) {
             const std::string_view found = file.bytes().substr(piece.offset, piece.bytes.size());
             const bool is_equal = found == piece.bytes;
             file.release(found);
             return is_equal;
           });
  }

  void point_tensors_at(const fs::path& location) const {
    for (const Piece& piece : pieces_) {
      piece.tensor->clear_raw_data();
      piece.tensor->clear_float_data();
      piece.tensor->clear_external_data();
      piece.tensor->set_data_location(onnx::TensorProto::EXTERNAL);
      const auto set = [&](const char* key, const std::string& value) {
        onnx::StringStringEntryProto& entry = *piece.tensor->add_external_data();
        entry.set_key(key);
        entry.set_value(value);
      };
      set("location", location.string());
      set("offset", std::to_string(piece.offset));
      set("length", std::to_string(piece.bytes.size()));
    }
  }

 private:
  struct Piece {
    onnx::TensorProto* tensor;
    std::string_view bytes;
    size_t padding, offset;
  };

  void add(onnx::TensorProto& tensor) {
    // Runtimes map a tensor only if it starts a page.
    constexpr size_t kPage = 4096, kCacheLine = 64;
    if (!payloads_.contains(&tensor)) return;
    const std::string_view bytes = payloads_.at(&tensor).bytes;
    const size_t padding = -size_ % (bytes.size() < 16 * kPage ? kCacheLine : kPage);
    pieces_.push_back({&tensor, bytes, padding, size_ + padding});
    size_ += padding + bytes.size();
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

  const Payloads payloads_;
  std::vector<Piece> pieces_;
  size_t size_ = 0;
};

fs::path data_path(const fs::path& model, int number) {
  return number == 0 ? model.string() + ".data" : fmt::format("{}.{}.data", model.string(), number);
}

bool name_is_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

}  // namespace

int64_t size_with_data_file(Document& document, const fs::path& path) {
  const DataLayout layout(document);
  layout.point_tensors_at(data_path(path, 0).filename());
  return layout.size() + serialize(document, [](std::string_view) {});
}

int64_t save_with_data_file(Document& document, const fs::path& path,
                            std::span<const fs::path> sources, const Notify& notify) {
  std::error_code ignored;
  if (fs::is_other(fs::status(path, ignored)))
    fail("{}: cannot write: a model with a data file needs a regular file", path.string());
  const DataLayout layout(document);
  std::optional<SignalDelay> delay;  // outlives the files, whose names it protects
  OutputFile model(path, AtLink::replace);
  OutputFile data(path, AtLink::replace);  // so that it gets the model's mode and group
  for (const fs::path& source : sources) data.restrict_like(source);

  int number = 0;
  bool is_new = true;
  for (; name_is_taken(data_path(path, number)); ++number) {
    const fs::path earlier = data_path(path, number);
    is_new = !data.has_access_of(earlier) || !layout.is_held_by(earlier);
    if (!is_new) break;
  }
  if (is_new) {
    layout.write(data);
    data.sync();
    delay.emplace();
    while (!data.commit_as_new(data_path(path, number))) ++number;
  }
  int64_t bytes = layout.size();
  try {
    layout.point_tensors_at(data_path(path, number).filename());
    bytes += serialize(document, [&](std::string_view piece) { model.write(piece); });
    model.commit();
  } catch (...) {
    if (is_new && !model.is_committed()) fs::remove(data_path(path, number), ignored);
    throw;
  }
  if (number > 0 && notify) {
    notify(fmt::format("the weights are in {}; {} is left as it was, since other models may use it",
                       data_path(path, number).string(), data_path(path, 0).string()));
  }
  return bytes;
}

}  // namespace tenon::onnx_format
