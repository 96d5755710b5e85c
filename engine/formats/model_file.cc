#include "engine/formats/model_file.h"

#include <array>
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
  void (*write)(const Model&, const std::filesystem::path&, const Notify&);
  Model (*as_written)(const Model&);
};

Model read_relay_file(const std::filesystem::path& path, const ReadOptions& options) {
  return read_relay(read_source(path), options);
}

void write_relay_file(const Model& model, const std::filesystem::path& path,
                      const Notify& /*notify*/) {
  write_file(path, write_relay(model), AtLink::replace);
}

constexpr std::array kModelFormats = {
    ModelFormat{".onnx", onnx_format::read_binary, onnx_format::write_binary,
                onnx_format::through_binary},
    ModelFormat{".onnxtxt", onnx_format::read_text, onnx_format::write_text,
                onnx_format::through_text},
    ModelFormat{".relay", read_relay_file, write_relay_file, through_relay},
};

const ModelFormat& model_format_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::string known;
  for (const ModelFormat& format : kModelFormats) {
    if (format.extension == extension) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.extension);
  }
  fail("{}: the extension names no model format; use one of {}", path.string(), known);
}

}  // namespace

Model read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return model_format_of(path).read(path, options);
}

void write_model(const Model& model, const std::filesystem::path& path, const Notify& notify) {
  model_format_of(path).write(model, path, notify);
}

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
