#include "engine/support/file_signatures.h"

namespace tenon {
namespace {

struct FileSignature {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr std::string_view kPickle = "a Python pickle, such as a PyTorch checkpoint";
constexpr std::string_view kWebPage = "a web page, as a failed download leaves";

constexpr FileSignature kFileSignatures[] = {
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "\x89HDF", "HDF5, such as a Keras model"},
    {0, "\x93NUMPY", "one array, as numpy.save writes it; numpy.savez writes named ones"},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "in ONNX Runtime's own format"},
    {4, {"\0\0\0\0{\"", 6}, "in the safetensors format, which holds no graph"},
};

}  // namespace

bool is_lfs_pointer(std::string_view bytes) { return bytes.starts_with("version https://git-lfs"); }

std::optional<std::string_view> foreign_file_kind(std::string_view bytes) {
  if (is_lfs_pointer(bytes)) return "a Git LFS pointer; fetch the file with 'git lfs pull'";
  for (const auto& [offset, signature, kind] : kFileSignatures) {
    if (offset < bytes.size() && bytes.substr(offset).starts_with(signature)) return kind;
  }
  return std::nullopt;
}

}  // namespace tenon
