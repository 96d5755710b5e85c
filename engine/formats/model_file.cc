#include "engine/formats/model_file.h"

#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>

#include "engine/formats/onnx/onnx_file.h"
#include "engine/formats/relay/relay.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace tenon {
namespace {

struct ModelFormat {
  std::string_view extension;
  Model (*read)(const std::filesystem::path&, const ReadOptions&);
  int64_t (*write)(const Model&, const std::filesystem::path&, const Notify&);
  int64_t (*size)(const Model&, const std::filesystem::path&);
  Model (*as_written)(const Model&);
};

Model read_relay_file(const std::filesystem::path& path, const ReadOptions& options) {
  return read_relay(read_source(path), options);
}

int64_t write_relay_file(const Model& model, const std::filesystem::path& path,
                         const Notify& /*notify*/) {
  const std::string text = write_relay(model);
  write_file(path, text, AtLink::replace);
  return std::ssize(text);
}

int64_t relay_size(const Model& model, const std::filesystem::path& /*path*/) {
  return std::ssize(write_relay(model));
}

constexpr std::array kModelFormats = {
    ModelFormat{".onnx", onnx_format::read_binary, onnx_format::write_binary,
                onnx_format::binary_size, onnx_format::through_binary},
    ModelFormat{".onnxtxt", onnx_format::read_text, onnx_format::write_text, onnx_format::text_size,
                onnx_format::through_text},
    ModelFormat{".relay", read_relay_file, write_relay_file, relay_size, through_relay},
};

const ModelFormat* find_model_format(const std::filesystem::path& path) {
  const std::string extension = boost::to_lower_copy(path.extension().string());
  for (const ModelFormat& format : kModelFormats) {
    if (format.extension == extension) return &format;
  }
  return nullptr;
}

const ModelFormat& model_format_of(const std::filesystem::path& path) {
  if (const ModelFormat* format = find_model_format(path)) return *format;
  std::string known;
  for (const ModelFormat& format : kModelFormats)
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.extension);
  fail("{}: the extension names no model format; use one of {}", path.string(), known);
}

}  // namespace

Model read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return model_format_of(path).read(path, options);
}

int64_t write_model(const Model& model, const std::filesystem::path& path, const Notify& notify) {
  return model_format_of(path).write(model, path, notify);
}

int64_t size_as_written(const Model& model, const std::filesystem::path& path) {
  return model_format_of(path).size(model, path);
}

int64_t size_as_read(const Model& model, const std::filesystem::path& path) {
  const std::span<const std::filesystem::path> data = onnx_format::data_files_of(model);
  std::set<std::filesystem::path> files(data.begin(), data.end());
  files.insert(path);
  int64_t bytes = 0;
  for (const std::filesystem::path& file : files) {
    std::error_code has_no_size;  // as a pipe
    const uintmax_t size = std::filesystem::file_size(file, has_no_size);
    if (!has_no_size) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

bool is_model_path(const std::filesystem::path& path) { return find_model_format(path) != nullptr; }

void require_writable_model_path(const std::filesystem::path& path) {
  model_format_of(path);
  const OutputFile trial(path, AtLink::replace);
}

bool is_onnx_path(const std::filesystem::path& path) {
  return model_format_of(path).extension.starts_with(".onnx");
}

Model as_written(const Model& model, const std::filesystem::path& path) {
  return model_format_of(path).as_written(model);
}

}  // namespace tenon
