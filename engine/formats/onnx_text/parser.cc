#include <fmt/core.h>

#include <set>

#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/formats/onnx_text/tensors.h"
#include "engine/formats/onnx_text/text.h"
#include "engine/formats/onnx_text/types.h"
#include "engine/support/limits.h"
#include "kernels/budget.h"

namespace tenon::onnx_text {
namespace {

using google::protobuf::RepeatedPtrField;
using onnx::AttributeProto;

constexpr int kImpliedIrVersion = 10;

/// Each attribute type that holds one value, and the type that holds a list of them.
constexpr std::pair<AttributeProto::AttributeType, AttributeProto::AttributeType> kListTypes[] = {
    {AttributeProto::INT, AttributeProto::INTS},
    {AttributeProto::FLOAT, AttributeProto::FLOATS},
    {AttributeProto::STRING, AttributeProto::STRINGS},
    {AttributeProto::TENSOR, AttributeProto::TENSORS},
    {AttributeProto::GRAPH, AttributeProto::GRAPHS},
    {AttributeProto::TYPE_PROTO, AttributeProto::TYPE_PROTOS},
};

class Parser {
 public:
  Parser(const Source& source, ElidedData elided) : in_(source, Scanner::Comments::hash) {
    if (elided == ElidedData::seeded)
      stand_in_room_ = std::min(limits::kStandInBytes, kernels::MemoryBudget::room());
  }

  void parse_model(onnx::ModelProto& model, int implied_opset) {
    model.set_ir_version(kImpliedIrVersion);
    if (in_.accept("<")) in_.list_until(">", [&] { parse_model_field(model); });
    parse_graph(*model.mutable_graph());
    if (Scanner ahead = in_; ahead.accept_word("where") && ahead.at("<")) {
      in_.accept_word("where");
      parse_declarations(*model.mutable_graph());
    }
    while (!in_.at_end()) {
      header_fields_.clear();
      parse_function(*model.add_functions());
    }

    if (model.opset_import().empty()) {
      for (const std::string& domain : domains_) {
        onnx::OperatorSetIdProto& opset = *model.add_opset_import();
        opset.set_domain(domain);
        opset.set_version(domain.empty() || domain == "ai.onnx" ? implied_opset : 1);
      }
    }
    for (onnx::FunctionProto& function : *model.mutable_functions()) {
      if (function.opset_import().empty()) *function.mutable_opset_import() = model.opset_import();
    }
  }

 private:
  bool accept_field(std::string_view key) {
    const size_t start = in_.offset();
    if (!in_.accept_word(key)) return false;
    if (!header_fields_.insert(key).second)
      in_.fail_at(start, fmt::format("'{}' is given twice", key));
    in_.expect(":");
    return true;
  }

  void parse_model_field(onnx::ModelProto& model) {
    if (accept_field("ir_version")) return model.set_ir_version(in_.number<int64_t>());
    if (accept_field("opset_import")) return parse_opsets(*model.mutable_opset_import());
    if (accept_field("producer_name")) return model.set_producer_name(in_.quoted());
    if (accept_field("producer_version")) return model.set_producer_version(in_.quoted());
    if (accept_field("domain")) return model.set_domain(in_.quoted());
    if (accept_field("model_version")) return model.set_model_version(in_.number<int64_t>());
    if (accept_field("doc_string")) return model.set_doc_string(in_.quoted());
    if (accept_field("metadata_props")) return parse_pairs(in_, *model.mutable_metadata_props());
    in_.expected("a field of the model, such as 'ir_version' or 'opset_import'");
  }

  void parse_function_field(onnx::FunctionProto& function) {
    if (accept_field("opset_import")) return parse_opsets(*function.mutable_opset_import());
    if (accept_field("domain")) return function.set_domain(in_.quoted());
    if (accept_field("doc_string")) return function.set_doc_string(in_.quoted());
    if (accept_field("overload")) {
      return add_newer_field(function, NewerField::function_overload, in_.quoted());
    }
    in_.expected("a field of the function, such as 'domain' or 'opset_import'");
  }

  void parse_opsets(RepeatedPtrField<onnx::OperatorSetIdProto>& opsets) {
    in_.expect("[");
    in_.list_until("]", [&] {
      onnx::OperatorSetIdProto& opset = *opsets.Add();
      opset.set_domain(in_.quoted());
      in_.expect(":");
      opset.set_version(in_.number<int64_t>());
    });
  }

  bool at_name() const { return in_.at("\"") || !in_.next_word().empty(); }

  std::string parse_name(std::string_view what = "a name") {
    return in_.at("\"") ? in_.quoted() : in_.word(what);
  }

  /// A name that is left out, or is "", stands for an omitted input or output.
  void parse_names(RepeatedPtrField<std::string>& names, std::string_view close) {
    in_.list_until(close, [&] { names.Add(in_.at(",") ? std::string() : parse_name()); });
  }

  onnx::ValueInfoProto parse_value() {
    onnx::ValueInfoProto value;
    Scanner ahead = in_;
    ahead.take(in_.next_word().size());
    const bool is_bare_name = ahead.at(",") || ahead.at(")") || ahead.at(">");
    if (!is_bare_name && !in_.at("\"")) parse_type(in_, *value.mutable_type());
    value.set_name(parse_name());
    return value;
  }

  bool accept_initializer(const onnx::ValueInfoProto& value, onnx::GraphProto& graph) {
    if (!in_.accept("=")) return false;
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(value.name());
    parse_tensor_data(in_, value.type(), stand_in_room_, value.name(), tensor);
    return true;
  }

  void parse_graph(onnx::GraphProto& graph) {
    const Scanner::Nested nested(in_);
    graph.set_name(parse_name("the name of a graph"));
    if (in_.accept("(")) {
      in_.list_until(")", [&] { accept_initializer(*graph.add_input() = parse_value(), graph); });
    }
    in_.expect("=>");
    in_.expect("(");
    in_.list_until(")", [&] { *graph.add_output() = parse_value(); });
    parse_declarations(graph);
    parse_nodes(*graph.mutable_node());
  }

  void parse_declarations(onnx::GraphProto& graph) {
    if (!in_.accept("<")) return;
    in_.list_until(">", [&] {
      const onnx::ValueInfoProto value = parse_value();
      if (!accept_initializer(value, graph)) *graph.add_value_info() = value;
    });
  }

  void parse_function(onnx::FunctionProto& function) {
    if (in_.accept("<")) in_.list_until(">", [&] { parse_function_field(function); });
    function.set_name(parse_name("a function or the end of the text"));
    if (in_.accept("<")) in_.list_until(">", [&] { parse_function_attribute(function); });
    const auto parse_typed_name = [&] {
      const onnx::ValueInfoProto value = parse_value();
      if (value.has_type()) {
        add_newer_field(function, NewerField::function_value_info, value.SerializeAsString());
      }
      return value.name();
    };
    in_.expect("(");
    in_.list_until(")", [&] { function.add_input(parse_typed_name()); });
    in_.expect("=>");
    in_.expect("(");
    in_.list_until(")", [&] { function.add_output(parse_typed_name()); });
    if (in_.accept("<")) in_.list_until(">", parse_typed_name);
    parse_nodes(*function.mutable_node());
  }

  void parse_function_attribute(onnx::FunctionProto& function) {
    AttributeProto attribute;
    attribute.set_name(parse_name("the name of an attribute"));
    if (!in_.at(":") && !in_.at("=")) return function.add_attribute(attribute.name());
    parse_attribute(attribute, function.name());
    add_newer_field(function, NewerField::function_attribute_defaults,
                    attribute.SerializeAsString());
  }

  void parse_nodes(RepeatedPtrField<onnx::NodeProto>& nodes) {
    in_.expect("{");
    while (!in_.accept("}")) parse_node(*nodes.Add());
  }

  void parse_node(onnx::NodeProto& node) {
    if (in_.accept("[")) {
      if (at_name()) node.set_name(parse_name());
      in_.expect("]");
    }
    if (!at_name() && !in_.at(",") && !in_.at("=")) in_.expected("a node or '}'");
    parse_names(*node.mutable_output(), "=");
    node.set_op_type(parse_name("an op"));
    while (in_.accept(".")) {
      node.set_domain(node.domain() + (node.domain().empty() ? "" : ".") + node.op_type());
      node.set_op_type(parse_name("an op"));
    }
    domains_.insert(node.domain());
    if (in_.accept(":")) add_newer_field(node, NewerField::node_overload, parse_name());
    parse_attributes(node);
    in_.expect("(");
    parse_names(*node.mutable_input(), ")");
    parse_attributes(node);
  }

  void parse_attributes(onnx::NodeProto& node) {
    if (!in_.accept("<")) return;
    in_.list_until(">", [&] {
      AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(parse_name("the name of an attribute"));
      parse_attribute(attribute, node.output().empty() ? "" : node.output(0));
    });
  }

  /// What follows the attribute's name. Elided data is drawn from `seed`.
  void parse_attribute(AttributeProto& attribute, std::string_view seed) {
    if (in_.accept(":")) attribute.set_type(parse_attribute_keyword(in_));
    in_.expect("=");
    if (in_.accept("@")) return attribute.set_ref_attr_name(parse_name());
    const bool is_list = in_.at("[");
    if (attribute.type() == AttributeProto::UNDEFINED) attribute.set_type(type_ahead());
    for (const auto& [one, many] : kListTypes) {
      if (attribute.type() != (is_list ? many : one)) continue;
      if (!in_.accept("[")) return parse_item(attribute, seed);
      return in_.list_until("]", [&] { parse_item(attribute, seed); });
    }
    in_.expected("a value of type " + attribute_keyword(attribute.type()));
  }

  /// The type of an attribute that has no annotation. One float makes a list of numbers floats.
  AttributeProto::AttributeType type_ahead() const {
    Scanner ahead = in_;
    if (!ahead.accept("[")) return item_type(ahead);
    if (ahead.at("]")) in_.fail("an empty list needs a type, as in 'axes: ints = []'");
    const AttributeProto::AttributeType type = item_type(ahead);
    return std::ranges::find_if(kListTypes, [&](auto pair) { return pair.first == type; })->second;
  }

  static AttributeProto::AttributeType item_type(Scanner ahead) {
    if (is_type_keyword(ahead.next_word())) {
      onnx::TypeProto type;
      parse_type(ahead, type);
      const bool ends = ahead.at(",") || ahead.at(">") || ahead.at("]");
      return ends ? AttributeProto::TYPE_PROTO : AttributeProto::TENSOR;
    }
    if (ahead.at("\"")) {
      ahead.quoted();
      return ahead.at("(") || ahead.at("=>") ? AttributeProto::GRAPH : AttributeProto::STRING;
    }
    if (ahead.next_numeral().empty()) {
      ahead.word("an attribute's value");
      if (ahead.at("(") || ahead.at("=>")) return AttributeProto::GRAPH;
      ahead.expected("a graph's inputs; a string needs double quotes");
    }
    while (is_integer_numeral(ahead.next_numeral())) {
      ahead.take(ahead.next_numeral().size());
      if (!ahead.accept(",")) return AttributeProto::INT;
    }
    return ahead.next_numeral().empty() ? AttributeProto::INT : AttributeProto::FLOAT;
  }

  void parse_item(AttributeProto& attribute, std::string_view seed) {
    switch (attribute.type()) {
      case AttributeProto::INT: return attribute.set_i(in_.number<int64_t>());
      case AttributeProto::INTS: return attribute.add_ints(in_.number<int64_t>());
      case AttributeProto::FLOAT: return attribute.set_f(in_.number<float>());
      case AttributeProto::FLOATS: return attribute.add_floats(in_.number<float>());
      case AttributeProto::STRING: return attribute.set_s(in_.quoted());
      case AttributeProto::STRINGS: return attribute.add_strings(in_.quoted());
      case AttributeProto::TENSOR: return parse_tensor(*attribute.mutable_t(), seed);
      case AttributeProto::TENSORS: return parse_tensor(*attribute.add_tensors(), seed);
      case AttributeProto::GRAPH: return parse_graph(*attribute.mutable_g());
      case AttributeProto::GRAPHS: return parse_graph(*attribute.add_graphs());
      case AttributeProto::TYPE_PROTO: return parse_type(in_, *attribute.mutable_tp());
      default: return parse_type(in_, *attribute.add_type_protos());
    }
  }

  void parse_tensor(onnx::TensorProto& tensor, std::string_view seed) {
    onnx::TypeProto type;
    parse_type(in_, type);
    if (at_name()) tensor.set_name(parse_name());
    in_.accept("=");
    parse_tensor_data(in_, type, stand_in_room_, seed, tensor);
  }

  Scanner in_;
  std::optional<double> stand_in_room_;
  std::set<std::string_view> header_fields_;
  std::set<std::string> domains_{""};
};

}  // namespace
}  // namespace tenon::onnx_text

namespace tenon {

void parse_onnx_text(const Source& source, onnx::ModelProto& model, ElidedData elided, int opset) {
  model.Clear();
  onnx_text::Parser(source, elided).parse_model(model, opset);
}

}  // namespace tenon
