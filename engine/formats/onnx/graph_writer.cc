#include "engine/formats/onnx/graph_writer.h"

#include <algorithm>

#include "engine/formats/onnx/attributes.h"
#include "engine/formats/onnx/kept_names.h"
#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx/names.h"
#include "engine/formats/onnx/value_types.h"
#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "engine/ops/schema.h"
#include "engine/support/error.h"
#include "engine/support/interrupt.h"

namespace tenon::onnx_format {
namespace {

using google::protobuf::RepeatedPtrField;

const ValueOrigin& origin_of_value(const Value& value) {
  static const ValueOrigin none;
  const auto* origin = origin_as<ValueOrigin>(value.origin);
  return origin ? *origin : none;
}

/// One of a graph's lists, in which what the file listed keeps its order and the rest follows.
template <class Message>
class OrderedList {
 public:
  explicit OrderedList(RepeatedPtrField<Message>& messages) : messages_(messages) {}

  /// Starts as the file had it, if it did.
  Message& add(const std::optional<Listing>& listing) {
    Message& message = *messages_.Add();
    if (listing) message.ParseFromString(listing->rest);
    positions_.emplace_back(listing ? listing->position : SIZE_MAX, &message);
    return message;
  }

  void sort() {
    std::ranges::stable_sort(positions_, {}, &std::pair<size_t, Message*>::first);
    auto slot = messages_.pointer_begin();
    for (const auto& [position, message] : positions_) *slot++ = message;
  }

 private:
  RepeatedPtrField<Message>& messages_;
  std::vector<std::pair<size_t, Message*>> positions_;
};

/// An output is declared by its port.
bool is_listed_output(const Graph& graph, const Value& value) {
  const Block& block = graph[value.block];
  return std::ranges::any_of(value.uses, [&](Use use) {
    return use.node == block.sink && !block.ports[use.index].internal;
  });
}

/// Whether the value has a declaration that its file did not list.
bool is_declared_anew(const Graph& graph, const Value& value) {
  if (!value.alive || !value.declared || is_listed_output(graph, value)) return false;
  const std::optional<Listing>& listing = origin_of_value(value).value_info;
  if (!listing) return true;
  onnx::ValueInfoProto info;
  info.ParseFromString(listing->rest);
  return !identical(read_type(info.type()), *value.declared);
}

/// If not, ONNX's inference may see more than it did in the file, and so find fault with declared
/// shapes that it could not check there.
bool infers_as_read(const Graph& graph, const GraphWriteContext& context) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const Node& node = graph[static_cast<NodeId>(i)];
    const auto* origin = origin_as<NodeOrigin>(node.origin);
    if (node.is_sink()) continue;
    if (!node.alive || !origin || (node.domain.empty() && origin->opset != context.opset))
      return false;
  }
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    if (is_declared_anew(graph, value)) return false;
    if (value.producer != NodeId::none || value.block != BlockId::main) continue;
    const std::optional<Listing>& listing = origin_of_value(value).input;
    if (!listing) continue;
    if (value.constant) {
      if (context.ir_version >= kIrOverridableInitializers) return false;
      continue;
    }
    onnx::ValueInfoProto input;
    input.ParseFromString(listing->rest);
    write_type(value.type, input);
    if (input.SerializeAsString() != listing->rest) return false;
  }
  return true;
}

/// What the writers of a graph's blocks share.
struct GraphWriting {
  const Graph& graph;
  const GraphWriteContext& context;
  const bool corrects_shapes = !infers_as_read(graph, context);
  ValueNames names{graph};
  /// The values that a written node or output names.
  std::vector<bool> needed = std::vector<bool>(graph.value_slots());
  std::vector<std::vector<ValueId>> initializers{graph.block_slots()};
  std::set<std::string> domains;
};

/// Where an initializer was stored, if that is still in sight of all its uses.
BlockId home_of(const Graph& graph, const Value& initializer) {
  const bool stays = std::ranges::all_of(initializer.uses, [&](const Use& use) {
    return graph.encloses(initializer.block, graph[use.node].block);
  });
  return stays ? initializer.block : BlockId::main;
}

onnx::AttributeProto::AttributeType attribute_type_in(const Schema* schema, std::string_view name) {
  using Proto = onnx::AttributeProto;
  constexpr std::array kTypes = {Proto::INT,    Proto::FLOAT,  Proto::STRING,
                                 Proto::INTS,   Proto::FLOATS, Proto::STRINGS,
                                 Proto::TENSOR, Proto::GRAPH,  Proto::UNDEFINED};
  if (!schema || !schema->attributes.contains(name)) return Proto::UNDEFINED;
  return kTypes[index_of(schema->attributes.find(name)->second.kind)];
}

/// Writes one block. Nodes go last to first, so that it is known by the time of a constant whether
/// anything still uses it, or whether it has become an attribute of an older op.
class BlockWriter {
 public:
  BlockWriter(GraphWriting& writing, BlockId block, onnx::GraphProto& proto)
      : writing_(writing),
        graph_(writing.graph),
        context_(writing.context),
        block_(block),
        proto_(proto),
        nodes_(order(graph_, block)),
        scope_(writing.names, block, nodes_, writing.initializers[index_of(block)]) {}

  void write() {
    const auto* origin = origin_as<BlockOrigin>(graph_[block_].origin);
    if (origin) proto_.ParseFromString(origin->rest);
    const std::string& name = graph_[block_].name;
    proto_.set_name(!name.empty() ? name : is_main() ? "main" : "body");

    for (const ValueId input : graph_.inputs(block_)) write_input(input);
    for (size_t i = 0; i < scope_.ports.size(); ++i) list_port(i);
    for (size_t i = scope_.ports.size(); i-- > 0;) feed_port(i);
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (!graph_[*node].name.empty()) first_named_[graph_[*node].name] = *node;
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      poll_interrupt();
      if (!is_absorbed_constant(graph_[*node])) write_node(*node);
    }
    for (const ValueId id : writing_.initializers[index_of(block_)]) {
      const Value& value = graph_[id];
      if (!writing_.needed[index_of(id)] && (!value.uses.empty() || value.name.empty())) continue;
      write_constant(name_of_value(id), value.constant, origin_of_value(value));
      write_value_info(id);
    }
    if (origin) write_other_value_info(*origin);
    if (writing_.corrects_shapes) {
      for (auto* list :
           {proto_.mutable_input(), proto_.mutable_output(), proto_.mutable_value_info()}) {
        for (onnx::ValueInfoProto& value : *list) {
          if (value.has_type()) clear_negative_extents(*value.mutable_type());
        }
      }
    }

    std::reverse(proto_.mutable_node()->pointer_begin(), proto_.mutable_node()->pointer_end());
    if (lists_constants_as_inputs()) inputs_.sort();
    initializers_.sort();
    value_info_.sort();
  }

 private:
  bool is_main() const { return block_ == BlockId::main; }
  bool lists_constants_as_inputs() const {
    return is_main() && context_.ir_version < kIrOverridableInitializers;
  }
  std::string name_of_value(ValueId id) { return std::string(writing_.names.of(id)); }
  std::string use(ValueId id) {
    writing_.needed[index_of(id)] = true;
    return name_of_value(id);
  }

  bool is_absorbed_constant(const Node& node) const {
    if (node.outputs.size() != 1 || !node.inputs.empty()) return false;
    const Value& result = graph_[node.outputs[0]];
    return result.constant && !result.uses.empty() && !writing_.needed[index_of(node.outputs[0])];
  }

  void write_input(ValueId id) {
    const Value& value = graph_[id];
    const ValueOrigin& origin = origin_of_value(value);
    if (value.fallback) write_initializer(name_of_value(id), value.fallback, origin);
    write_value_info(id);
    // What training assigns to is listed only in text, which has no other way to say that it
    // varies.
    if (origin.initializer && !origin.input && !context_.is_text) return;
    onnx::ValueInfoProto& input = inputs_.add(origin.input);
    input.set_name(name_of_value(id));
    // Inference adds to the types of a body's inputs, and that is no change to the model.
    if (is_main() || !origin.input || contradict(read_type(input.type()), value.type)) {
      write_type(value.type, input);
    }
  }

  void feed_port(size_t index) {
    const ValueId id = graph_.outputs(block_)[index];
    const std::string name(scope_.ports[index]);
    switch (scope_.feeds[index]) {
      case PortFeed::direct: use(id); break;
      case PortFeed::identity: write_identity(id, name); break;
      case PortFeed::constant: feed_constant(id, name);
    }
  }

  void feed_constant(ValueId id, const std::string& name) {
    const Tensor& tensor = graph_[id].constant;
    if (is_main()) return write_constant(name, tensor);
    const Schema* literal = find_schema("Constant", std::max(context_.opset, 1));
    if (literal && !literal->outputs[0].allows(tensor.dtype())) return write_identity(id, name);
    write_constant_node(name, tensor);
  }

  void list_port(size_t index) {
    const Port& port = graph_[block_].ports[index];
    if (port.internal) return;
    onnx::ValueInfoProto& output = *proto_.add_output();
    const auto* origin = origin_as<PortOrigin>(port.origin);
    if (origin) output.ParseFromString(origin->rest);
    output.set_name(std::string(scope_.ports[index]));
    const Type& inferred = graph_[graph_.outputs(block_)[index]].type;
    const bool as_declared = origin && (!is_main() || output.has_type());
    write_type(as_declared ? port.declared : refine(inferred, port.declared), output);
    if (writing_.corrects_shapes) correct_shape(inferred, output);
  }

  onnx::NodeProto& add_standard_node(const char* op, const std::string& result) {
    writing_.domains.insert("");
    onnx::NodeProto& node = *proto_.add_node();
    node.set_op_type(op);
    node.add_output(result);
    return node;
  }

  void write_identity(ValueId id, const std::string& name) {
    const Type& type = graph_[id].type;
    if (!can_be_copied(type, context_.opset)) {
      fail("the output '{}' needs an Identity, which takes no {} at opset {}", name,
           to_string(type), context_.opset);
    }
    add_standard_node("Identity", name).add_input(use(id));
  }

  void write_constant_node(const std::string& name, const Tensor& tensor) {
    onnx::AttributeProto& value = *add_standard_node("Constant", name).add_attribute();
    value.set_name("value");
    write_attribute(tensor, value, context_.payloads);
  }

  void write_constant(const std::string& name, const Tensor& tensor,
                      const ValueOrigin& origin = {}) {
    if (context_.is_function || (!is_main() && context_.ir_version < kIrOverridableInitializers)) {
      return write_constant_node(name, tensor);
    }
    write_initializer(name, tensor, origin);
    if (!lists_constants_as_inputs()) return;
    onnx::ValueInfoProto& input = inputs_.add(origin.input);
    input.set_name(name);
    const Type type = Type::of(tensor);
    if (!origin.input || contradict(read_type(input.type()), type)) write_type(type, input);
  }

  void write_initializer(const std::string& name, const Tensor& tensor, const ValueOrigin& origin) {
    if (context_.keeps_sparse(origin.densified, tensor)) {
      onnx::SparseTensorProto& sparse = *proto_.add_sparse_initializer();
      sparse.ParseFromString(origin.initializer->rest);
      sparse.mutable_values()->set_name(name);
      return;
    }
    const bool was_dense = origin.initializer && !origin.densified;
    onnx::TensorProto& proto = initializers_.add(was_dense ? origin.initializer : std::nullopt);
    if (!was_dense) store_raw(proto);
    proto.set_name(name);
    write_tensor(tensor, proto, context_.payloads);
  }

  void write_value_info(ValueId id) {
    const Value& value = graph_[id];
    const std::optional<Listing>& listing = origin_of_value(value).value_info;
    onnx::ValueInfoProto info;
    if (listing) info.ParseFromString(listing->rest);
    if (is_declared_anew(graph_, value)) write_type(*value.declared, info);
    const bool is_repeat = value.producer == NodeId::none || is_listed_output(graph_, value);
    if ((!listing && !info.has_type()) || is_outdated(info, value, is_repeat)) return;
    info.set_name(name_of_value(id));
    value_info_.add(listing) = info;
  }

  /// Nothing keeps a value's second declaration up to date, so in a changed graph it must be exact.
  bool is_outdated(const onnx::ValueInfoProto& info, const Value& value, bool is_repeat) const {
    const Type listed = read_type(info.type());
    return contradict(listed, value.type) ||
           (is_repeat && writing_.corrects_shapes && listed.shape != value.type.shape);
  }

  void write_other_value_info(const BlockOrigin& origin) {
    for (const Listing& listing : origin.other_value_info) {
      onnx::ValueInfoProto info;
      info.ParseFromString(listing.rest);
      const ValueId named = writing_.names.find(info.name());
      if (named == ValueId::none || !is_outdated(info, graph_[named], true)) {
        value_info_.add(listing);
      }
    }
  }

  void write_node(NodeId id) {
    const Node& node = graph_[id];
    const auto* origin = origin_as<NodeOrigin>(node.origin);
    const bool was_valid = origin && origin->opset <= context_.opset;
    const Form form =
        downgrade(graph_, id, context_.opset, was_valid ? &origin->attributes : nullptr);

    onnx::NodeProto& proto = *proto_.add_node();
    if (origin && !origin->rest.empty()) proto.ParseFromString(origin->rest);
    write_op(node, form.op, proto);
    if (!node.name.empty()) {  // runtimes refuse two nodes of one name
      proto.set_name(first_named_.find(node.name) == id
                         ? node.name
                         : std::string(writing_.names.fresh(node.name)));
    }
    for (const ValueId result : node.outputs) {
      const bool omitted = origin_of_value(graph_[result]).omitted && graph_[result].uses.empty();
      proto.add_output(omitted ? "" : name_of_value(result));
      write_value_info(result);
    }
    for (const auto& [value, literal] : form.inputs) {
      proto.add_input(literal                  ? std::string(writing_.names.fresh("constant"))
                      : value == ValueId::none ? ""
                                               : use(value));
      if (literal) write_constant(*proto.input().rbegin(), literal);
    }
    const bool stays_sparse =
        origin && form.op == "Constant" &&
        context_.keeps_sparse(origin->densified, graph_[node.outputs[0]].constant);
    if (!stays_sparse) write_attributes(form, origin, proto);
  }

  void write_op(const Node& node, const std::string& op, onnx::NodeProto& proto) {
    const size_t colon = op.find(':');
    const bool overloaded = colon != std::string::npos && callee(graph_, node);
    constexpr auto kOverload = onnx_text::NewerField::node_overload;
    if (overloaded && newer_field(proto, kOverload).empty()) {
      add_newer_field(proto, kOverload, op.substr(colon + 1));
    }
    const bool has_overload = colon != std::string::npos && !newer_field(proto, kOverload).empty();
    proto.set_op_type(has_overload ? op.substr(0, colon) : op);
    if (!node.domain.empty() || !is_default_domain(proto.domain())) proto.set_domain(node.domain);
    writing_.domains.insert(node.domain);
  }

  /// `proto` starts with the attributes that the file gave the node.
  void write_attributes(const Form& form, const NodeOrigin* origin, onnx::NodeProto& proto) {
    auto& attributes = *proto.mutable_attribute();
    std::set<std::string_view> listed;
    for (auto at = attributes.begin(); at != attributes.end();) {
      const auto kept = form.attributes.find(at->name());
      if (kept != form.attributes.end()) listed.insert(kept->first);
      at = kept == form.attributes.end() ? attributes.erase(at) : at + 1;
    }
    for (const auto& [name, value] : form.attributes) {
      if (listed.contains(name)) continue;
      attributes.Add()->set_name(name);
      attributes.rbegin()->set_type(attribute_type_in(find_schema(form.op), name));
    }
    for (onnx::AttributeProto& attribute : attributes) {
      const Attribute& value = form.attributes.at(attribute.name());
      const bool unchanged = origin && origin->attributes.contains(attribute.name()) &&
                             identical(origin->attributes.at(attribute.name()), value);
      if (!unchanged) write_attribute(value, attribute, context_.payloads);
      if (const auto* body = std::get_if<BlockId>(&value)) {
        BlockWriter(writing_, *body, *attribute.mutable_g()).write();
      }
    }
  }

  GraphWriting& writing_;
  const Graph& graph_;
  const GraphWriteContext& context_;
  const BlockId block_;
  onnx::GraphProto& proto_;
  const std::vector<NodeId> nodes_;
  const ValueNames::Scope scope_;
  OrderedList<onnx::ValueInfoProto> inputs_{*proto_.mutable_input()};
  OrderedList<onnx::ValueInfoProto> value_info_{*proto_.mutable_value_info()};
  OrderedList<onnx::TensorProto> initializers_{*proto_.mutable_initializer()};
  NameTable<NodeId> first_named_;
};

}  // namespace

std::set<std::string> write_graph(const Graph& original, const GraphWriteContext& context,
                                  onnx::GraphProto& proto) {
  std::optional<Graph> updated;
  if (has_outdated_nodes(original, context.opset)) {
    replace_outdated_nodes(updated.emplace(original), context.opset);
  }
  if (auto restored = with_kept_names(updated ? *updated : original)) updated = std::move(restored);
  const Graph& graph = updated ? *updated : original;
  GraphWriting writing{graph, context};
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    if (value.alive && value.constant && value.producer == NodeId::none) {
      writing.initializers[index_of(home_of(graph, value))].push_back(static_cast<ValueId>(i));
    }
  }
  BlockWriter(writing, BlockId::main, proto).write();
  return std::move(writing.domains);
}

}  // namespace tenon::onnx_format
