#include "engine/formats/onnx/attributes.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/overloaded.h"

namespace tenon::onnx_format {
namespace {

using onnx::AttributeProto;

template <class Repeated>
auto to_vector(const Repeated& items) {
  return std::vector(items.begin(), items.end());
}

/// Its bytes could not follow the model to another folder.
bool hides_external_data(const AttributeProto& proto) {
  const auto is_outside = [](const onnx::TensorProto& t) { return !t.external_data().empty(); };
  return std::ranges::any_of(proto.tensors(), is_outside) ||
         is_outside(proto.sparse_tensor().values()) || is_outside(proto.sparse_tensor().indices());
}

/// A field may be absent for its default, so only one of another type tells of a mistake.
void require_value_of_its_type(const AttributeProto& proto) {
  const std::pair<AttributeProto::AttributeType, bool> fields[] = {
      {AttributeProto::INT, proto.i() != 0},
      {AttributeProto::FLOAT, proto.f() != 0},
      {AttributeProto::STRING, !proto.s().empty()},
      {AttributeProto::INTS, !proto.ints().empty()},
      {AttributeProto::FLOATS, !proto.floats().empty()},
      {AttributeProto::STRINGS, !proto.strings().empty()},
      {AttributeProto::TENSOR, proto.has_t()},
      {AttributeProto::GRAPH, proto.has_g()},
  };
  for (const auto& [type, is_set] : fields) {
    if (!is_set || type == proto.type()) continue;
    fail("its type is {}, but its value is {}", AttributeProto::AttributeType_Name(proto.type()),
         AttributeProto::AttributeType_Name(type));
  }
}

}  // namespace

Attribute read_attribute(const AttributeProto& proto, TensorReader& tensors) {
  if (!proto.ref_attr_name().empty()) return AttributeRef{proto.ref_attr_name()};
  require_value_of_its_type(proto);
  switch (proto.type()) {
    case AttributeProto::INT: return int64_t{proto.i()};
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::INTS: return to_vector(proto.ints());
    case AttributeProto::FLOATS: return to_vector(proto.floats());
    case AttributeProto::STRINGS: return to_vector(proto.strings());
    case AttributeProto::TENSOR: return tensors.read(proto.t());
    default: break;
  }
  if (hides_external_data(proto)) fail("it has external data, and is no plain tensor");
  return OpaqueAttribute{proto.SerializeAsString()};
}

void write_attribute(const Attribute& value, AttributeProto& proto, Payloads* payloads) {
  const AttributeProto old = proto;
  proto.Clear();
  std::visit(Overloaded{
                 [&](const int64_t& number) {
                   proto.set_type(AttributeProto::INT);
                   proto.set_i(number);
                 },
                 [&](const float& number) {
                   proto.set_type(AttributeProto::FLOAT);
                   proto.set_f(number);
                 },
                 [&](const std::string& text) {
                   proto.set_type(AttributeProto::STRING);
                   proto.set_s(text);
                 },
                 [&](const std::vector<int64_t>& numbers) {
                   proto.set_type(AttributeProto::INTS);
                   proto.mutable_ints()->Add(numbers.begin(), numbers.end());
                 },
                 [&](const std::vector<float>& numbers) {
                   proto.set_type(AttributeProto::FLOATS);
                   proto.mutable_floats()->Add(numbers.begin(), numbers.end());
                 },
                 [&](const std::vector<std::string>& texts) {
                   proto.set_type(AttributeProto::STRINGS);
                   for (const std::string& text : texts) proto.add_strings(text);
                 },
                 [&](const Tensor& tensor) {
                   proto.set_type(AttributeProto::TENSOR);
                   *proto.mutable_t() = old.t();
                   if (!old.has_t()) store_raw(*proto.mutable_t());
                   write_tensor(tensor, *proto.mutable_t(), payloads);
                 },
                 [&](const BlockId&) { proto.set_type(AttributeProto::GRAPH); },
                 [&](const AttributeRef& reference) {
                   proto.set_type(old.type());
                   proto.set_ref_attr_name(reference.name);
                 },
                 [&](const OpaqueAttribute& opaque) { proto.ParseFromString(opaque.bytes); },
             },
             value);
  proto.set_name(old.name());
  if (old.has_doc_string()) proto.set_doc_string(old.doc_string());
}

}  // namespace tenon::onnx_format
