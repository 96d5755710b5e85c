#include "engine/formats/onnx/graph_reader.h"

#include <algorithm>

#include "engine/formats/onnx/attributes.h"
#include "engine/formats/onnx/kept_names.h"
#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx/name_table.h"
#include "engine/formats/onnx/value_types.h"
#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/ops/opset.h"
#include "engine/ops/schema.h"
#include "engine/support/interrupt.h"
#include "engine/support/limits.h"
#include "engine/support/place.h"

namespace tenon::onnx_format {
namespace {

template <class Message>
std::string rest_without_name(Message& message) {
  message.clear_name();
  return message.SerializeAsString();
}

std::string describe_listed(const onnx::NodeProto& node, int position) {
  if (!node.name().empty()) return fmt::format("{} '{}'", node.op_type(), node.name());
  return fmt::format("node {} ({})", position, node.op_type());
}

bool is_body(const onnx::AttributeProto& attribute) {
  return attribute.type() == onnx::AttributeProto::GRAPH && attribute.ref_attr_name().empty();
}

bool is_sparse_constant(const onnx::NodeProto& node) {
  return node.op_type() == "Constant" && is_default_domain(node.domain()) &&
         node.attribute_size() == 1 && node.attribute(0).name() == "sparse_value" &&
         node.attribute(0).has_sparse_tensor();
}

/// Reads one block. All its values are defined before any is looked up, so nodes may come in any
/// order.
class BlockReader {
 public:
  BlockReader(onnx::GraphProto& proto, const GraphReadContext& context, Graph& graph,
              BlockId block = BlockId::main, BlockReader* outer = nullptr)
      : proto_(proto),
        context_(context),
        graph_(graph),
        block_(block),
        outer_(outer),
        depth_(outer ? outer->depth_ + 1 : 0) {}

  void read() {
    if (depth_ > limits::kNesting) {
      fail<LimitExceeded>("subgraphs nest more than {} deep", limits::kNesting);
    }
    values_.reserve(proto_.node_size() + proto_.initializer_size());
    read_inputs_and_initializers();
    std::vector<NodeId> nodes;
    for (int i = 0; i < proto_.node_size(); ++i) {
      poll_interrupt();
      at_place([&] { return describe_listed(proto_.node(i), i); },
               [&] { nodes.push_back(define_node(*proto_.mutable_node(i))); });
    }
    const auto origin = std::make_shared<BlockOrigin>();
    if (!outer_) origin->reserved_names = context_.training.names;
    for (const std::string& name : origin->reserved_names) keep(name);
    for (const std::string& name : annotated_names(proto_)) keep(name);
    for (int i = 0; i < proto_.node_size(); ++i) {
      at_place([&] { return describe(graph_, nodes[i]); },
               [&] { connect_node(*proto_.mutable_node(i), nodes[i]); });
    }
    read_value_info(*origin);
    for (onnx::ValueInfoProto& output : *proto_.mutable_output()) read_output(output);
    if (!context_.is_function) keep_names(graph_, block_, kept_);  // no rewrite enters a function

    proto_.clear_node();
    proto_.clear_initializer();
    proto_.clear_sparse_initializer();
    proto_.clear_input();
    proto_.clear_output();
    proto_.clear_value_info();
    origin->rest = proto_.SerializeAsString();
    graph_.describe_block(block_, proto_.name(), origin);
  }

 private:
  struct Initializer {
    std::string name;
    Tensor tensor;
    std::shared_ptr<ValueOrigin> origin = std::make_shared<ValueOrigin>();
  };

  ValueId find(std::string_view name) const {
    const ValueId own = values_.find(name);
    return own == ValueId::none && outer_ ? outer_->find(name) : own;
  }

  /// As `find`. An outer value that the subgraph of an unknown op uses keeps its name.
  ValueId use(const std::string& name) {
    const ValueId own = values_.find(name);
    if (own != ValueId::none || !outer_) return own;
    if (is_foreign_) keep(name);
    return outer_->use(name);
  }

  /// Does nothing if no value has the name.
  void keep(const std::string& name) {
    if (const ValueId own = values_.find(name); own != ValueId::none) {
      kept_.emplace(name, own);
    } else if (outer_) {
      outer_->keep(name);
    }
  }

  bool is_kept(ValueId id) const {
    if (id == ValueId::none) return false;
    return graph_[id].block == block_ ? kept_.contains(graph_[id].name) : outer_->is_kept(id);
  }

  void define(ValueId id) {
    const std::string& name = graph_[id].name;
    if (name.empty()) fail("an input or initializer has no name");
    if (std::exchange(values_[name], id) != ValueId::none) fail("'{}' is defined twice", name);
  }

  std::vector<Initializer> read_initializers() {
    std::vector<Initializer> all;
    all.reserve(proto_.initializer_size());
    for (onnx::TensorProto& tensor : *proto_.mutable_initializer()) {
      all.push_back({tensor.name(), at_named("initializer", tensor.name(),
                                             [&] { return context_.tensors.read(tensor); })});
      strip_tensor(tensor);
      all.back().origin->initializer = {all.size(), rest_without_name(tensor)};
    }
    for (onnx::SparseTensorProto& sparse : *proto_.mutable_sparse_initializer()) {
      const std::string& name = sparse.values().name();
      all.push_back({name, at_named("sparse initializer", name, [&] {
                       context_.tensors.embed_external_data(sparse);
                       return context_.tensors.densify(sparse);
                     })});
      all.back().origin->initializer = {all.size(), sparse.SerializeAsString()};
      all.back().origin->densified = all.back().tensor;
    }
    return all;
  }

  void read_inputs_and_initializers() {
    std::vector<Initializer> initializers = read_initializers();
    std::unordered_map<std::string_view, Initializer*> of_input;
    for (const onnx::ValueInfoProto& input : proto_.input()) of_input[input.name()] = nullptr;
    for (Initializer& initializer : initializers) {
      if (of_input.contains(initializer.name)) of_input[initializer.name] = &initializer;
    }
    std::vector<Initializer*> defaults;
    for (const onnx::ValueInfoProto& input : proto_.input())
      defaults.push_back(of_input[input.name()]);
    for (int i = 0; i < proto_.input_size(); ++i) {
      onnx::ValueInfoProto& input = *proto_.mutable_input(i);
      Initializer none{input.name()};
      read_input(input, i, defaults[i] ? *defaults[i] : none);
    }
    for (Initializer& initializer : initializers) {
      if (!initializer.tensor) continue;
      const bool is_trained = !outer_ && context_.training.variables.contains(initializer.name);
      const ValueId id =
          is_trained ? graph_.add_input(initializer.name, {initializer.tensor.dtype(),
                                                           to_dims(initializer.tensor.shape())})
                     : graph_.add_constant(initializer.tensor, initializer.name, block_);
      if (is_trained) graph_.edit(id).fallback = initializer.tensor;
      graph_.edit(id).origin = initializer.origin;
      define(id);
    }
  }

  /// Takes the tensor out of `initializer`, unless that makes the input a constant.
  void read_input(onnx::ValueInfoProto& input, size_t position, Initializer& initializer) {
    Type type = at_named("input", initializer.name, [&] { return read_type(input.type()); });
    initializer.origin->input = {position, rest_without_name(input)};
    if (const Tensor& tensor = initializer.tensor) {
      if (context_.ir_version < kIrOverridableInitializers) return;
      const Type given = Type::of(tensor);
      if (contradict(type, given) && !initializer.origin->densified) {
        if (contradict({.dtype = type.dtype, .kind = type.kind}, given)) {
          fail("input '{}' is {}, but its initializer is {}", initializer.name, to_string(type),
               to_string(given));
        }
        type.shape = given.shape;  // the declaration is stale: a tool has changed only the data
      }
    }
    for (size_t i = 0; type.shape && i < type.shape->size(); ++i) {
      // What a body calls N need not be the N outside, nor the same in each iteration.
      Dim& extent = (*type.shape)[i];
      if (!extent.is_known() || (outer_ && !extent.is_number())) extent = graph_.fresh_symbol();
    }
    const ValueId id = graph_.add_input(initializer.name, std::move(type), block_);
    graph_.edit(id).fallback = std::exchange(initializer.tensor, {});
    graph_.edit(id).origin = initializer.origin;
    define(id);
  }

  NodeId define_node(onnx::NodeProto& node) {
    if (node.op_type().empty()) fail("it has no op");
    NodeInfo info{.op = node.op_type(), .name = node.name()};
    if (is_default_domain(node.domain())) {
      require_opset_for(node.op_type());
      info.version = context_.opset;
    } else {
      info.domain = node.domain();
    }
    if (context_.has_overloads) {
      const auto overloads = newer_field(node, onnx_text::NewerField::node_overload);
      if (!overloads.empty() && !overloads.back().empty()) info.op += ":" + overloads.back();
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      at_named("attribute", attribute.name(), [&] {
        if (!info.attributes.emplace(attribute.name(), value_of(attribute)).second) {
          fail("it is given twice");
        }
      });
    }
    if (is_sparse_constant(node)) {
      info.attributes = {{"value", context_.tensors.densify(node.attribute(0).sparse_tensor())}};
    }
    const NodeId id = graph_.add_node(std::move(info), {}, node.output_size(), block_);
    for (int i = 0; i < node.output_size(); ++i) name_result(graph_[id].outputs[i], node.output(i));
    return id;
  }

  /// A body is left empty.
  Attribute value_of(onnx::AttributeProto& attribute) {
    const std::string& reference = attribute.ref_attr_name();
    if (!reference.empty() && !context_.is_function) {
      fail("it refers to '{}', but is in no function", reference);
    }
    if (is_body(attribute)) return graph_.add_block(block_);
    if (!attribute.graphs().empty() || !attribute.tensors().empty() ||
        attribute.has_sparse_tensor() || !attribute.sparse_tensors().empty())
      context_.tensors.embed_external_data(attribute);
    return read_attribute(attribute, context_.tensors);
  }

  /// Many ops of the oldest opsets never changed, and their nodes are as good as any.
  void require_opset_for(const std::string& op) const {
    if (context_.opset == 0) fail("no opset is imported for it; is the file cut short?");
    if (context_.opset < kOldestOpset && !find_schema(op, context_.opset)) {
      fail("opset {} is too old: Tenon reads {} and up. Convert it with onnx.version_converter",
           context_.opset, kOldestOpset);
    }
  }

  void name_result(ValueId id, const std::string& name) {
    if (name.empty()) {
      const auto origin = std::make_shared<ValueOrigin>();
      origin->omitted = true;
      graph_.edit(id).origin = origin;
    } else {
      graph_.edit(id).name = name;
      define(id);
    }
  }

  void connect_node(onnx::NodeProto& node, NodeId id) {
    std::vector<ValueId> inputs;
    for (const std::string& name : node.input()) {
      inputs.push_back(name.empty() ? ValueId::none : use(name));
      if (!name.empty() && inputs.back() == ValueId::none)
        fail("nothing defines its input '{}'", name);
    }
    graph_.set_inputs(id, inputs);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (is_body(attribute)) {
        const BlockId body = std::get<BlockId>(graph_[id].attributes.at(attribute.name()));
        BlockReader(*attribute.mutable_g(), context_, graph_, body, this).read();
      }
      for (const onnx::GraphProto& unread : attribute.graphs()) require_no_captures(unread);
      if (attribute.has_t()) strip_tensor(*attribute.mutable_t());
      attribute.clear_g();
    }
    graph_.edit(id).origin = origin_of(node, graph_[id]);
  }

  /// A list of graphs is only carried along, so nothing would keep what it uses.
  void require_no_captures(const onnx::GraphProto& unread) const {
    for (const onnx::NodeProto& node : unread.node()) {
      for (const std::string& name : node.input()) {
        if (find(name) != ValueId::none) fail("a list of graphs uses '{}'", name);
      }
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        require_no_captures(attribute.g());
        for (const onnx::GraphProto& inner : attribute.graphs()) require_no_captures(inner);
      }
    }
  }

  OriginPtr origin_of(onnx::NodeProto& node, const Node& read) {
    const auto uses_kept_name = [&] {
      return std::ranges::any_of(read.inputs, [&](ValueId id) { return is_kept(id); });
    };
    const bool is_sparse = is_sparse_constant(node);
    node.clear_input();
    node.clear_output();
    node.clear_op_type();
    if (!node.name().empty()) node.clear_name();
    std::string rest = node.SerializeAsString();
    if (const auto found = node_origins_.find(rest);
        found != node_origins_.end() && !uses_kept_name()) {
      return found->second;
    }
    for (const std::string& name : mentions_of(node)) keep(name);
    const auto origin = std::make_shared<NodeOrigin>();
    origin->rest = std::move(rest);
    origin->opset = context_.opset;
    if (is_sparse) origin->densified = std::get<Tensor>(read.attributes.at("value"));
    for (const auto& [name, value] : read.attributes) {
      if (!std::holds_alternative<Tensor>(value) && !std::holds_alternative<BlockId>(value)) {
        origin->attributes.emplace(name, value);
      }
    }
    if (!uses_kept_name()) return node_origins_[origin->rest] = origin;
    for (const ValueId input : read.inputs)
      origin->input_names.push_back(input == ValueId::none ? "" : graph_[input].name);
    return origin;
  }

  void declare(ValueId id, const Type& type) {
    if (graph_[id].producer == NodeId::none || graph_[id].block != block_) return;
    std::shared_ptr<const Type>& declared = graph_.edit(id).declared;
    declared = std::make_shared<Type>(declared ? refine(*declared, type) : type);
  }

  void read_value_info(BlockOrigin& block) {
    size_t position = 0;
    for (onnx::ValueInfoProto& info : *proto_.mutable_value_info()) {
      const Type type = at_named("value_info", info.name(), [&] { return read_type(info.type()); });
      const ValueId id = values_.find(info.name());
      if (id == ValueId::none) {
        block.other_value_info.push_back({position++, info.SerializeAsString()});
        continue;
      }
      declare(id, type);
      OriginPtr& slot = graph_.edit(id).origin;
      const auto* known = origin_as<ValueOrigin>(slot);
      const auto origin = std::make_shared<ValueOrigin>(known ? *known : ValueOrigin());
      origin->value_info = {position++, rest_without_name(info)};
      slot = origin;
    }
  }

  void read_output(onnx::ValueInfoProto& output) {
    Port port{output.name()};
    const ValueId id = use(port.name);
    if (id == ValueId::none) fail("nothing defines the output '{}'", port.name);
    port.declared = at_named("output", port.name, [&] { return read_type(output.type()); });
    declare(id, port.declared);
    const auto origin = std::make_shared<PortOrigin>();
    origin->rest = rest_without_name(output);
    port.origin = origin;
    graph_.add_output(id, std::move(port), block_);
  }

  onnx::GraphProto& proto_;
  const GraphReadContext& context_;
  Graph& graph_;
  const BlockId block_;
  BlockReader* const outer_;
  const int depth_;
  const bool is_foreign_ = is_foreign_body(graph_, block_);
  NameTable<ValueId> values_;
  NamedValues kept_;
  std::unordered_map<std::string_view, OriginPtr> node_origins_;
};

}  // namespace

void read_graph(onnx::GraphProto& proto, const GraphReadContext& context, Graph& graph) {
  BlockReader(proto, context, graph).read();
}

}  // namespace tenon::onnx_format
