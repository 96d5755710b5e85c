#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <string>
#include <vector>

/// Fields that ONNX gained after 1.12. They are reached through the wire format, which works
/// whether or not the installed classes know them.
namespace tenon::onnx_text {

enum class NewerField {
  node_overload = 8,
  node_device_configurations = 10,
  configuration_sharding_specs = 2,
  sharding_spec_tensor_name = 1,
  function_attribute_defaults = 11,
  function_value_info = 12,
  function_overload = 13,
};

template <class Message>
void add_newer_field(Message& message, NewerField field, const std::string& bytes) {
  google::protobuf::UnknownFieldSet fields;
  fields.AddLengthDelimited(static_cast<int>(field), bytes);
  std::string wire;
  fields.SerializeToString(&wire);
  message.MergeFromString(wire);
}

/// Of a serialised message.
inline std::vector<std::string> newer_field(const std::string& message, NewerField field) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message);
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& found = fields.field(i);
    if (found.number() == static_cast<int>(field) &&
        found.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(found.length_delimited());
    }
  }
  return values;
}

template <class Message>
std::vector<std::string> newer_field(const Message& message, NewerField field) {
  return newer_field(message.SerializeAsString(), field);
}

}  // namespace tenon::onnx_text
