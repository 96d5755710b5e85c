#include "engine/formats/onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon::onnx_format {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
constexpr size_t kMaxHeaderBytes = 15;  // a tag and a 64-bit varint
/// Each level of subgraphs is a graph, a node and an attribute; types nest a little further.
constexpr int kMaxMessageDepth = 3 * limits::kNesting + 20;

struct WireField {
  int number;
  std::string_view whole;
  /// Empty unless the field is delimited.
  std::string_view content;
};

CodedInputStream stream_over(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

/// Takes the first field off `rest`, unless it is malformed or cut short.
std::optional<WireField> take_field(std::string_view& rest) {
  CodedInputStream header = stream_over(rest.substr(0, kMaxHeaderBytes));
  const uint32_t tag = header.ReadTag();
  const uint32_t type = tag & 7;
  uint64_t varint = 0;
  const bool is_fixed = type == kFixed32 || type == kFixed64;
  const bool has_varint = (type == kVarint || type == kDelimited) && header.ReadVarint64(&varint);
  if (tag == 0 || !(is_fixed || has_varint)) return std::nullopt;
  const auto start = static_cast<size_t>(header.CurrentPosition());
  const uint64_t length = is_fixed ? (type == kFixed32 ? 4 : 8) : type == kDelimited ? varint : 0;
  if (length > rest.size() - start) return std::nullopt;
  const WireField field{static_cast<int>(tag >> 3), rest.substr(0, start + length),
                        rest.substr(start, type == kDelimited ? length : 0)};
  rest.remove_prefix(field.whole.size());
  return field;
}

std::string delimited_header(int number, size_t length) {
  std::array<uint8_t, kMaxHeaderBytes> bytes;
  uint8_t* end = CodedOutputStream::WriteTagToArray(number << 3 | kDelimited, bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(length, end)};
}

/// The field of that number, if it lies on a path to the tensors that a Graph holds.
const FieldDescriptor* field_towards_tensors(const Message& message, int number) {
  constexpr std::array<std::string_view, 7> kPath = {"node", "initializer", "attribute", "t",
                                                     "g",    "graph",       "functions"};
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByNumber(number);
  const bool leads_on = field && field->message_type() && std::ranges::count(kPath, field->name());
  return leads_on ? field : nullptr;
}

/// Both fields hold the elements' little-endian bytes.
bool holds_plain_data(const WireField& field) {
  return field.number == onnx::TensorProto::kRawDataFieldNumber ||
         field.number == onnx::TensorProto::kFloatDataFieldNumber;
}

class WireReader {
 public:
  WireReader(const Payload& whole, Payloads& payloads) : whole_(whole), payloads_(payloads) {}

  void read(Message& message, std::string_view bytes, int depth) {
    auto* tensor = dynamic_cast<onnx::TensorProto*>(&message);
    const bool lifts_data = tensor && has_one_data_field(bytes);
    const char* unparsed = bytes.data();
    for (std::string_view rest = bytes; !rest.empty();) {
      const WireField field = next(rest);
      if (field.content.size() < kLargeTensorBytes || depth == kMaxMessageDepth) continue;
      const FieldDescriptor* inner = field_towards_tensors(message, field.number);
      if (!inner && !(lifts_data && holds_plain_data(field))) continue;
      merge(message, {unparsed, field.whole.data()}, depth);
      unparsed = rest.data();
      if (inner) {
        const auto* reflection = message.GetReflection();
        read(inner->is_repeated() ? *reflection->AddMessage(&message, inner)
                                  : *reflection->MutableMessage(&message, inner),
             field.content, depth + 1);
      } else {
        const bool is_raw = field.number == onnx::TensorProto::kRawDataFieldNumber;
        is_raw ? tensor->set_raw_data("") : tensor->add_float_data(0);
        payloads_[tensor] = whole_.part(field.content);
      }
    }
    merge(message, {unparsed, bytes.data() + bytes.size()}, depth);
  }

 private:
  size_t offset_of(std::string_view part) const { return part.data() - whole_.bytes.data(); }

  WireField next(std::string_view& rest) const {
    if (const auto field = take_field(rest)) return *field;
    fail("cut short, or not an ONNX model: the field at byte {} of {} is malformed or incomplete",
         offset_of(rest), whole_.bytes.size());
  }

  bool has_one_data_field(std::string_view tensor) const {
    size_t count = 0;
    while (!tensor.empty()) count += holds_plain_data(next(tensor));
    return count == 1;
  }

  void merge(Message& message, std::string_view fields, int depth) const {
    if (fields.empty()) return;
    if (fields.size() > INT_MAX) fail<LimitExceeded>("it is past protobuf's limit of 2 GB");
    CodedInputStream stream = stream_over(fields);
    stream.SetRecursionLimit(kMaxMessageDepth - depth);
    if (!message.MergeFromCodedStream(&stream) || !stream.ConsumedEntireMessage()) {
      fail("bytes {} to {} are damaged, or nest subgraphs more than {} deep", offset_of(fields),
           offset_of(fields) + fields.size(), limits::kNesting);
    }
  }

  const Payload& whole_;
  Payloads& payloads_;
};

/// What takes the place of some bytes of a model that was serialised with placeholders.
struct Splice {
  std::string_view replaced;
  std::string header;
  Payload data;
};

/// Finds the splices within the `bytes` of `message`, and returns their size once those are made.
size_t plan_splices(const Message& message, std::string_view bytes, const Payloads& payloads,
                    std::vector<Splice>& splices) {
  const auto payload = payloads.find(dynamic_cast<const onnx::TensorProto*>(&message));
  size_t size = 0;
  for (int index = 0, previous = 0; !bytes.empty();) {
    const WireField field = take_field(bytes).value();
    index = std::exchange(previous, field.number) == field.number ? index + 1 : 0;
    const size_t slot = splices.size();
    size_t length = field.content.size();
    const std::string_view header = field.whole.substr(0, field.whole.size() - length);
    if (payload != payloads.end() && holds_plain_data(field)) {
      splices.push_back({field.whole, {}, payload->second});
      length = payload->second.bytes.size();
    } else if (const auto* inner =
                   length ? field_towards_tensors(message, field.number) : nullptr) {
      const auto* reflection = message.GetReflection();
      splices.push_back({header});
      length =
          plan_splices(inner->is_repeated() ? reflection->GetRepeatedMessage(message, inner, index)
                                            : reflection->GetMessage(message, inner),
                       field.content, payloads, splices);
      if (splices.size() == slot + 1) splices.pop_back();
    }
    if (splices.size() > slot) splices[slot].header = delimited_header(field.number, length);
    size += length + (splices.size() > slot ? splices[slot].header.size() : header.size());
  }
  return size;
}

}  // namespace

void parse(const Payload& whole, Document& document) {
  WireReader(whole, document.payloads).read(document.proto, whole.bytes, 0);
}

int64_t serialize(const Document& document, const std::function<void(std::string_view)>& sink) {
  if (!fits_one_file(document)) fail<LimitExceeded>("the model is past protobuf's limit of 2 GB");
  const std::string outline = document.proto.SerializeAsString();
  std::vector<Splice> splices;
  if (!document.payloads.empty()) plan_splices(document.proto, outline, document.payloads, splices);
  const char* unwritten = outline.data();
  int64_t bytes = 0;
  const auto give = [&](std::string_view piece) {
    sink(piece);
    bytes += std::ssize(piece);
  };
  for (const Splice& splice : splices) {
    give(std::string(unwritten, splice.replaced.data()) + splice.header);
    give(splice.data.bytes);
    unwritten = splice.replaced.data() + splice.replaced.size();
  }
  give({unwritten, outline.data() + outline.size()});
  return bytes;
}

bool fits_one_file(const Document& document) {
  size_t size = document.proto.ByteSizeLong();
  // The lengths of the messages around each payload grow too.
  for (const auto& [tensor, payload] : document.payloads) size += payload.bytes.size() + 64;
  return size < INT_MAX;
}

}  // namespace tenon::onnx_format
