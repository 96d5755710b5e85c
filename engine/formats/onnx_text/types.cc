#include "engine/formats/onnx_text/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>

#include "engine/support/error.h"
#include "kernels/dtype.h"

namespace tenon::onnx_text {
namespace {

std::optional<int> element_named(std::string_view word) {
  for (int type = 0; type < kDTypeCount; ++type) {
    if (element_keyword(type) == word) return type;
  }
  return std::nullopt;
}

int parse_element(Scanner& in) {
  const std::string_view word = in.next_word();
  const std::optional<int> type = element_named(word);
  if (!type) in.expected("a type such as 'float' or 'int64'");
  in.take(word.size());
  return *type;
}

/// `onnx.printer` does not quote a dimension such as `2*N`, so it runs to the next comma.
std::string_view unquoted_dimension(std::string_view text) {
  size_t end = 0;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (c == ']' || c == '\n' || c == '#' || (c == ',' && depth == 0)) break;
    depth += (c == '(') - (c == ')');
    if (depth < 0) break;
  }
  return text.substr(0, text.substr(0, end).find_last_not_of(" \t") + 1);
}

void parse_dimension(Scanner& in, onnx::TensorShapeProto::Dimension& dim) {
  if (in.accept("?")) return;
  if (in.at("\"")) return dim.set_dim_param(in.quoted());
  const std::string_view text = unquoted_dimension(in.rest());
  if (text.empty()) in.expected("a dimension");
  if (text.find_first_not_of("-0123456789. \t") == std::string_view::npos) {
    return dim.set_dim_value(in.number<int64_t>());
  }
  dim.set_dim_param(std::string(in.take(text.size())));
}

template <class TensorType>
void parse_tensor_type(Scanner& in, TensorType& type) {
  type.set_elem_type(parse_element(in));
  if (in.accept("[")) {
    in.list_until("]", [&] { parse_dimension(in, *type.mutable_shape()->add_dim()); });
  } else {
    type.mutable_shape();
  }
}

std::string parse_dotted_name(Scanner& in) {
  if (in.at("\"")) return in.quoted();
  std::string name = in.word("a name");
  while (in.accept(".")) name += "." + in.word("a name");
  return name;
}

/// Between the brackets stand a domain and a name, or a name, or nothing.
void parse_opaque_type(Scanner& in, onnx::TypeProto::Opaque& type) {
  if (in.at(")")) return;
  const std::string first = parse_dotted_name(in);
  if (!in.accept(",")) return type.set_name(first);
  type.set_domain(first);
  if (!in.at(")")) type.set_name(parse_dotted_name(in));
}

std::string print_opaque_type(const onnx::TypeProto::Opaque& type) {
  const auto spelt = [](const std::string& name) {
    return name.empty() || is_identifier(name) ? name : in_quotes(name);
  };
  return fmt::format("opaque({}{}{})", spelt(type.domain()), type.domain().empty() ? "" : ",",
                     spelt(type.name()));
}

std::string print_dimension(const onnx::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value()) return std::to_string(dim.dim_value());
  if (dim.dim_param().empty()) return "?";
  return is_identifier(dim.dim_param()) ? dim.dim_param() : in_quotes(dim.dim_param());
}

template <class TensorType>
std::string print_tensor_type(const TensorType& type) {
  const std::string_view element = element_keyword(type.elem_type());
  if (type.has_shape() && type.shape().dim().empty()) return std::string(element);
  std::vector<std::string> dims;
  for (const auto& dim : type.shape().dim()) dims.push_back(print_dimension(dim));
  return fmt::format("{}[{}]", element, fmt::join(dims, ","));
}

}  // namespace

std::string_view element_keyword(int element_type) {
  if (element_type < 0 || element_type >= kDTypeCount) {
    fail("element type {} has no name in ONNX text", element_type);
  }
  const auto dtype = static_cast<DType>(element_type);
  return dtype == DType::float32 ? "float" : dtype == DType::float64 ? "double" : name_of(dtype);
}

bool is_type_keyword(std::string_view word) {
  return word == "seq" || word == "optional" || word == "map" || word == "sparse_tensor" ||
         word == "opaque" || element_named(word);
}

void parse_type(Scanner& in, onnx::TypeProto& type) {
  const Scanner::Nested nested(in);
  const auto opens = [&](std::string_view keyword) {
    if (!in.accept_word(keyword)) return false;
    in.expect("(");
    return true;
  };
  if (opens("seq")) {
    parse_type(in, *type.mutable_sequence_type()->mutable_elem_type());
  } else if (opens("optional")) {
    parse_type(in, *type.mutable_optional_type()->mutable_elem_type());
  } else if (opens("map")) {
    type.mutable_map_type()->set_key_type(parse_element(in));
    in.expect(",");
    parse_type(in, *type.mutable_map_type()->mutable_value_type());
  } else if (opens("sparse_tensor")) {
    parse_tensor_type(in, *type.mutable_sparse_tensor_type());
  } else if (opens("opaque")) {
    parse_opaque_type(in, *type.mutable_opaque_type());
  } else {
    return parse_tensor_type(in, *type.mutable_tensor_type());
  }
  in.expect(")");
}

std::string print_type(const onnx::TypeProto& type) {
  switch (type.value_case()) {
    case onnx::TypeProto::kSequenceType:
      return fmt::format("seq({})", print_type(type.sequence_type().elem_type()));
    case onnx::TypeProto::kOptionalType:
      return fmt::format("optional({})", print_type(type.optional_type().elem_type()));
    case onnx::TypeProto::kMapType:
      return fmt::format("map({}, {})", element_keyword(type.map_type().key_type()),
                         print_type(type.map_type().value_type()));
    case onnx::TypeProto::kSparseTensorType:
      return fmt::format("sparse_tensor({})", print_tensor_type(type.sparse_tensor_type()));
    case onnx::TypeProto::kOpaqueType: return print_opaque_type(type.opaque_type());
    default: return print_tensor_type(type.tensor_type());
  }
}

std::string attribute_keyword(onnx::AttributeProto::AttributeType type) {
  return boost::to_lower_copy(onnx::AttributeProto::AttributeType_Name(type));
}

onnx::AttributeProto::AttributeType parse_attribute_keyword(Scanner& in) {
  for (int number = 0; number < onnx::AttributeProto::AttributeType_ARRAYSIZE; ++number) {
    const auto type = static_cast<onnx::AttributeProto::AttributeType>(number);
    if (in.accept_word(attribute_keyword(type))) return type;
  }
  in.expected("an attribute type such as 'int' or 'floats'");
}

}  // namespace tenon::onnx_text
