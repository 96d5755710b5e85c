#include "engine/formats/onnx/onnx_file.h"

#include <algorithm>
#include <utility>

#include "engine/formats/onnx/data_file_writer.h"
#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx/origins.h"
#include "engine/formats/onnx_text/text.h"
#include "engine/support/file_signatures.h"
#include "engine/support/place.h"

namespace tenon::onnx_format {
namespace {

void refuse_other_files(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  if (const auto kind = foreign_file_kind(bytes)) fail("not an ONNX model: the file is {}", *kind);
  if (bytes.starts_with('<')) fail("the file is text, not binary; ONNX text goes in .onnxtxt");
}

Model decode_payload(const Payload& whole, const std::string& name,
                     const std::filesystem::path& file, const ReadOptions& options) {
  return in_file(name, [&] {
    refuse_other_files(whole.bytes);
    Document document;
    parse(whole, document);
    if (whole.file) whole.file->release(whole.bytes);
    return from_proto(document, file, options.misfits);
  });
}

Model parse_source(const Source& text, const ReadOptions& options,
                   const std::filesystem::path& file) {
  Document document;
  parse_onnx_text(text, document.proto,
                  options.stand_ins ? ElidedData::seeded : ElidedData::refused, options.opset);
  return in_file(text.name(), [&] { return from_proto(document, file, options.misfits); });
}

bool needs_data_file(const Model& model, const Document& document) {
  return !document.payloads.empty() && (!data_files_of(model).empty() || !fits_one_file(document));
}

void require_no_data_file(const Model& model, const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::ranges::count(data_files_of(model), std::filesystem::weakly_canonical(path, ignored)) >
      0) {
    fail("{}: cannot write: it holds the data of {}", path.string(),
         origin_as<ModelOrigin>(model.origin)->file.string());
  }
}

}  // namespace

std::span<const std::filesystem::path> data_files_of(const Model& model) {
  const auto* origin = origin_as<ModelOrigin>(model.origin);
  return origin ? std::span(origin->data_files) : std::span<const std::filesystem::path>();
}

Model read_binary(const std::filesystem::path& path, const ReadOptions& options) {
  return decode_payload(Payload::of(std::make_shared<MappedFile>(path)), path.string(), path,
                        options);
}

int64_t write_binary(const Model& model, const std::filesystem::path& path, const Notify& notify) {
  require_no_data_file(model, path);
  Document document;
  to_proto(model, document);
  if (needs_data_file(model, document))
    return save_with_data_file(document, path, data_files_of(model), notify);
  OutputFile file(path, AtLink::replace);
  const int64_t bytes = serialize(document, [&](std::string_view piece) { file.write(piece); });
  file.commit();
  return bytes;
}

int64_t binary_size(const Model& model, const std::filesystem::path& path) {
  Document document;
  to_proto(model, document);
  return needs_data_file(model, document) ? size_with_data_file(document, path)
                                          : serialize(document, [](std::string_view) {});
}

Model through_binary(const Model& model) {
  Document document;
  to_proto(model, document);
  return in_file("the model as written", [&] { return from_proto(document); });
}

Model read_text(const std::filesystem::path& path, const ReadOptions& options) {
  return parse_source(read_source(path), options, path);
}

int64_t write_text(const Model& model, const std::filesystem::path& path,
                   const Notify& /*notify*/) {
  require_no_data_file(model, path);
  const std::string text = print_model(model);
  write_file(path, text, AtLink::replace);
  return std::ssize(text);
}

int64_t text_size(const Model& model, const std::filesystem::path& /*path*/) {
  return std::ssize(print_model(model));
}

Model through_text(const Model& model) {
  return parse_model({"the model as written", print_model(model)});
}

}  // namespace tenon::onnx_format

namespace tenon {

Model parse_model(const Source& text, const ReadOptions& options) {
  return onnx_format::parse_source(text, options, {});
}

std::string print_model(const Model& model, size_t max_elements, bool nodes_first) {
  onnx_format::Document document;
  to_proto(model, document, onnx_format::Encoding::text);
  for (const auto& [tensor, payload] : document.payloads) {  // only what is printed is copied
    const Shape shape(tensor->dims().begin(), tensor->dims().end());
    if (std::cmp_less_equal(element_count(shape), max_elements))
      const_cast<onnx::TensorProto*>(tensor)->set_raw_data(std::string(payload.bytes));
  }
  return print_onnx_text(document.proto, max_elements, nodes_first);
}

Model decode_model(std::string_view bytes, const std::string& name, const ReadOptions& options) {
  return onnx_format::decode_payload({bytes}, name, {}, options);
}

std::string encode_model(const Model& model) {
  onnx_format::Document document;
  to_proto(model, document);
  std::string bytes;
  serialize(document, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace tenon
