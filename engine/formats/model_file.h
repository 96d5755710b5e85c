#pragma once

#include <filesystem>

#include "engine/graph/model.h"
#include "engine/support/notify.h"
#include "engine/support/source.h"

namespace tenon {

struct ReadOptions {
  /// Fills constants whose data a text leaves out with seeded values.
  bool stand_ins = false;
  /// Keeps an ONNX node whose operands do not fit it, so that it fails only when it is run.
  bool misfits = false;
  /// Of ONNX text that imports none.
  int opset = kDefaultOpset;
};

/// The format follows the extension: .onnx, .onnxtxt or .relay.
Model read_model(const std::filesystem::path& path, const ReadOptions& options = {});
/// `path` is never seen in part, and no other file changes: a symbolic link is replaced itself, and
/// a data file never is. `notify` hears of a data file that had to take another name than the usual
/// one. Returns the bytes of the file and its data file.
int64_t write_model(const Model& model, const std::filesystem::path& path,
                    const Notify& notify = {});
/// What `write_model` would return, with no file made.
int64_t size_as_written(const Model& model, const std::filesystem::path& path = "model.onnx");
/// The bytes of `path`, from which the model was read, and of the data files that it names.
int64_t size_as_read(const Model& model, const std::filesystem::path& path);
/// Whether the extension names a format.
bool is_model_path(const std::filesystem::path& path);
/// Throws Error unless the extension names a format and the folder exists.
void require_writable_model_path(const std::filesystem::path& path);
/// Whether the extension names ONNX, binary or as text.
bool is_onnx_path(const std::filesystem::path& path);

/// ONNX's text syntax. Tensors of more than `max_elements` are printed as `{...}`. `nodes_first`
/// puts the declarations last, which only Tenon can read back.
Model parse_model(const Source& text, const ReadOptions& options = {});
std::string print_model(const Model& model, size_t max_elements = SIZE_MAX,
                        bool nodes_first = false);

/// A serialised ModelProto, which messages call `name`.
Model decode_model(std::string_view bytes, const std::string& name,
                   const ReadOptions& options = {});
std::string encode_model(const Model& model);

/// What reading would give after writing the model in the format of `path`, with no file made.
/// For ONNX, large tensors are shared, not copied.
Model as_written(const Model& model, const std::filesystem::path& path = "model.onnx");

}  // namespace tenon
