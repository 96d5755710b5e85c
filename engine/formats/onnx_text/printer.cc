#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/formats/onnx_text/tensors.h"
#include "engine/formats/onnx_text/text.h"
#include "engine/formats/onnx_text/types.h"
#include "engine/support/error.h"

namespace tenon::onnx_text {
namespace {

using onnx::AttributeProto;
using Texts = std::vector<std::string>;

template <class Items, class Print>
Texts each(const Items& items, Print print) {
  Texts texts;
  for (const auto& item : items) texts.push_back(print(item));
  return texts;
}

std::string commas(const Texts& texts) { return fmt::to_string(fmt::join(texts, ", ")); }

/// `<`, then one item a line, then `>`.
std::string angle_block(const Texts& items, const std::string& indent) {
  if (items.empty()) return "";
  return fmt::format("{0}<\n{0}  {1}\n{0}>\n", indent, fmt::join(items, ",\n  " + indent));
}

std::string print_name(const std::string& name) {
  return is_identifier(name) && !is_type_keyword(name) ? name : in_quotes(name);
}

std::string print_word(const std::string& word) {
  return is_identifier(word) ? word : in_quotes(word);
}

/// `onnx.parser` takes a quoted name in an attribute for a string, so a subgraph's is respelled.
std::string subgraph_name(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return print_name(name) == name && !names_special_float(name) ? name : "graph_" + name;
}

std::string print_op(const onnx::NodeProto& node) {
  std::string text;
  for (size_t start = 0; start < node.domain().size();) {
    const size_t end = std::min(node.domain().find('.', start), node.domain().size());
    text += print_word(node.domain().substr(start, end - start)) + ".";
    start = end + 1;
  }
  text += print_word(node.op_type());
  for (const std::string& overload : newer_field(node, NewerField::node_overload)) {
    if (!overload.empty()) text += ":" + print_word(overload);
  }
  return text;
}

/// With a point or an exponent, so that it is not read as an integer.
std::string print_float(float value) {
  const std::string text = fmt::to_string(value);
  return is_integer_numeral(text) ? text + ".0" : text;
}

std::string print_value(const onnx::ValueInfoProto& value) {
  const onnx::TypeProto& type = value.type();
  const bool is_untyped = type.value_case() == onnx::TypeProto::VALUE_NOT_SET ||
                          (type.has_tensor_type() && type.tensor_type().elem_type() == 0);
  return (is_untyped ? "" : print_type(type) + " ") + print_name(value.name());
}

std::string print_type_of(const onnx::TensorProto& tensor) {
  std::string element(element_keyword(tensor.data_type()));
  if (tensor.dims().empty()) return element;
  return fmt::format("{}[{}]", element, fmt::join(tensor.dims(), ","));
}

/// The fields that models and functions share.
template <class Message>
void add_common_fields(const Message& message, Texts& fields) {
  const Texts opsets = each(message.opset_import(), [](const auto& opset) {
    return fmt::format("{}: {}", in_quotes(opset.domain()), opset.version());
  });
  fields.push_back("opset_import: [" + commas(opsets) + "]");
  if (!message.domain().empty()) fields.push_back("domain: " + in_quotes(message.domain()));
  if (!message.doc_string().empty()) {
    fields.push_back("doc_string: " + in_quotes(message.doc_string()));
  }
}

std::string print_header(const onnx::ModelProto& model) {
  Texts fields{fmt::format("ir_version: {}", model.ir_version())};
  add_common_fields(model, fields);
  if (!model.producer_name().empty()) {
    fields.push_back("producer_name: " + in_quotes(model.producer_name()));
  }
  if (!model.producer_version().empty()) {
    fields.push_back("producer_version: " + in_quotes(model.producer_version()));
  }
  if (model.model_version() != 0) {
    fields.push_back(fmt::format("model_version: {}", model.model_version()));
  }
  if (!model.metadata_props().empty()) {
    fields.push_back("metadata_props: " + print_pairs(model.metadata_props()));
  }
  return angle_block(fields, "");
}

template <class Field>
std::vector<Field> newer_messages(const onnx::FunctionProto& function, NewerField field) {
  std::vector<Field> messages;
  for (const std::string& bytes : newer_field(function, field)) {
    if (!messages.emplace_back().ParseFromString(bytes)) {
      fail("function '{}' is damaged", function.name());
    }
  }
  return messages;
}

/// Prints at one depth of indentation.
struct Printer {
  size_t max_elements;
  std::string indent;
  bool nodes_first = false;

  Printer deeper() const { return {max_elements, indent + "  "}; }

  std::string graph(const onnx::GraphProto& graph, const std::string& name) const {
    if (!graph.sparse_initializer().empty()) fail("ONNX text cannot express a sparse initializer");
    Texts declarations = each(graph.initializer(), [&](const onnx::TensorProto& tensor) {
      const std::string declared = print_type_of(tensor) + " " + print_name(tensor.name());
      return declared + " = " + print_tensor_data(tensor, max_elements);
    });
    for (const auto& value : graph.value_info()) declarations.push_back(print_value(value));
    std::string after;
    if (nodes_first && !declarations.empty()) {
      after = "\nwhere " + angle_block(std::exchange(declarations, {}), indent);
      after.pop_back();
    }
    return fmt::format("{} ({}) => ({}){}{}", name, commas(each(graph.input(), print_value)),
                       commas(each(graph.output(), print_value)), body(declarations, graph.node()),
                       after);
  }

  std::string function(const onnx::FunctionProto& function) const {
    Texts fields;
    add_common_fields(function, fields);
    for (const std::string& overload : newer_field(function, NewerField::function_overload)) {
      fields.push_back("overload: " + in_quotes(overload));
    }
    Texts attributes = each(function.attribute(), print_word);
    for (const auto& preset :
         newer_messages<AttributeProto>(function, NewerField::function_attribute_defaults)) {
      attributes.push_back(attribute(preset));
    }
    const auto values =
        newer_messages<onnx::ValueInfoProto>(function, NewerField::function_value_info);
    return fmt::format(
        "{}{} {}({}) => ({}){}", angle_block(fields, ""), print_name(function.name()),
        attributes.empty() ? "" : "<" + commas(attributes) + "> ",
        commas(each(function.input(), print_name)), commas(each(function.output(), print_name)),
        body(each(values, print_value), function.node()));
  }

  std::string body(const Texts& declarations,
                   const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) const {
    std::string text =
        declarations.empty() ? " {\n" : "\n" + angle_block(declarations, indent) + indent + "{\n";
    for (const onnx::NodeProto& inner : nodes) text += deeper().node(inner);
    return text + indent + "}";
  }

  std::string node(const onnx::NodeProto& node) const {
    const std::string head = fmt::format(
        "{}{}{} = {}", indent, node.name().empty() ? "" : "[" + print_word(node.name()) + "] ",
        commas(each(node.output(), print_word)), print_op(node));
    const std::string inputs = commas(each(node.input(), print_word));
    if (node.attribute().empty()) return fmt::format("{}({})\n", head, inputs);

    const Texts attributes =
        each(node.attribute(), [&](const auto& item) { return deeper().attribute(item); });
    const bool has_subgraph = std::ranges::any_of(
        node.attribute(), [](const auto& item) { return item.has_g() || !item.graphs().empty(); });
    if (!has_subgraph) return fmt::format("{} <{}> ({})\n", head, commas(attributes), inputs);
    return fmt::format("{}({}) {}", head, inputs,
                       angle_block(attributes, indent).substr(indent.size()));
  }

  std::string attribute(const AttributeProto& attribute) const {
    const bool is_reference = !attribute.ref_attr_name().empty();
    const std::string text =
        is_reference ? "@" + print_word(attribute.ref_attr_name()) : attribute_value(attribute);
    const bool is_annotated =
        (is_reference || text == "[]") && attribute.type() != AttributeProto::UNDEFINED;
    return fmt::format("{}{} = {}", print_word(attribute.name()),
                       is_annotated ? ": " + attribute_keyword(attribute.type()) : "", text);
  }

  std::string attribute_value(const AttributeProto& attribute) const {
    const auto list = [](const auto& items, auto print) {
      return "[" + commas(each(items, print)) + "]";
    };
    const auto tensor = [&](const onnx::TensorProto& item) {
      return print_type_of(item) + " " + print_tensor_data(item, max_elements);
    };
    const auto subgraph = [&](const onnx::GraphProto& item) {
      return graph(item, subgraph_name(item.name()));
    };
    switch (attribute.type()) {
      case AttributeProto::INT: return fmt::to_string(attribute.i());
      case AttributeProto::INTS: return fmt::format("[{}]", fmt::join(attribute.ints(), ", "));
      case AttributeProto::FLOAT: return print_float(attribute.f());
      case AttributeProto::FLOATS: return list(attribute.floats(), print_float);
      case AttributeProto::STRING: return in_quotes(attribute.s());
      case AttributeProto::STRINGS: return list(attribute.strings(), in_quotes);
      case AttributeProto::TENSOR: return tensor(attribute.t());
      case AttributeProto::TENSORS: return list(attribute.tensors(), tensor);
      case AttributeProto::GRAPH: return subgraph(attribute.g());
      case AttributeProto::GRAPHS: return list(attribute.graphs(), subgraph);
      case AttributeProto::TYPE_PROTO: return print_type(attribute.tp());
      case AttributeProto::TYPE_PROTOS: return list(attribute.type_protos(), print_type);
      default:
        fail("ONNX text cannot express attribute '{}', of type {}", attribute.name(),
             attribute_keyword(attribute.type()));
    }
  }
};

}  // namespace
}  // namespace tenon::onnx_text

namespace tenon {

std::string print_onnx_text(const onnx::ModelProto& model, size_t max_elements, bool nodes_first) {
  const onnx_text::Printer printer{max_elements, "", nodes_first};
  std::string text = onnx_text::print_header(model);
  text += printer.graph(model.graph(), onnx_text::print_name(model.graph().name())) + "\n";
  for (const auto& function : model.functions()) text += "\n" + printer.function(function) + "\n";
  return text;
}

}  // namespace tenon
