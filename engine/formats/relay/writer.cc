#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/relay/placement.h"
#include "engine/formats/relay/relay.h"
#include "engine/formats/relay/site.h"
#include "engine/formats/relay/tokens.h"
#include "engine/graph/order.h"
#include "engine/ops/opset.h"

namespace tenon::relay {
namespace {

const Spelling* spelling_of(const Node& node) {
  static const Spellings table = [] {
    Spellings all;
    add_math_spellings(all);
    add_network_spellings(all);
    add_shape_spellings(all);
    return all;
  }();
  const auto found = table.find(node.qualified_op());
  return found != table.end() && node.version == 0 ? &found->second : nullptr;
}

bool has_relay_type(const Type& type) {
  return type.kind == Type::Kind::tensor && type.shape && is_computable(type.dtype);
}

bool is_absent(const Model& model, const Value& input) {
  return std::ranges::count(model.absent_constants, input.name) != 0;
}

class Writer {
 public:
  explicit Writer(const Model& model) : model_(model), graph_(model.graph) {}

  std::string write() {
    for (const ValueId input : graph_.inputs()) listing_.reserve(graph_[input].name);
    for (const ValueId input : graph_.inputs()) values_.define(input, declare(graph_[input]));
    const std::vector<NodeId> nodes = order(graph_);
    std::vector<NodeId> spelled = nodes;
    std::erase_if(spelled, [&](NodeId id) { return spelling_of(graph_[id]) == nullptr; });
    const Placement placement = place_layouts(
        graph_, spelled, [](const Node& node) { return spelling_of(node)->is_elementwise; });
    for (const NodeId id : nodes) {
      const auto found = placement.find(id);
      write_node(id, found != placement.end() ? &found->second : nullptr);
    }
    return print();
  }

 private:
  Ref declare(const Value& input) {
    if (!has_relay_type(input.type)) {
      fail("Relay text cannot express input '{}', which is {}", input.name, to_string(input.type));
    }
    if (input.fallback) {
      fail("Relay text cannot express the default of input '{}'; bind it as a constant",
           input.name);
    }
    if (!is_absent(model_, input)) {
      return listing_.parameter(input.name, input.type);
    }
    return listing_.absent_constant(std::stoll(input.name.substr(input.name.rfind('[') + 1)),
                                    input.type);
  }

  /// A node that cannot be written is an error only if the result turns out to need it.
  void write_node(NodeId id, const Layouts* layouts) {
    const Node& node = graph_[id];
    if (node.qualified_op() == "Constant" && graph_[node.outputs[0]].constant) return;
    const auto refuse = [&](const std::string& reason) {
      const Ref refusal = listing_.inexpressible(describe(graph_, id) + reason);
      for (const ValueId output : node.outputs) values_.define(output, refusal);
    };
    const Spelling* spelling = spelling_of(node);
    if (spelling == nullptr) return refuse("");
    if (!keeps_meaning_at(graph_, id, kDefaultOpset)) return refuse(": it has a newer meaning");
    if (node.outputs.size() > 1) refuse(": only its first result has an equivalent");
    try {
      const Site site(graph_, id, layouts, listing_, values_);
      const std::optional<Ref> restored = values_.restored(node.outputs[0]);
      site.define(restored ? *restored : spelling->write(site));
    } catch (const Error& lack) {
      refuse(fmt::format(": {}", lack.what()));
    }
  }

  std::string print() {
    std::vector<Ref> results;
    std::vector<std::string> types;
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      if (graph_[BlockId::main].ports[i].internal) continue;
      const ValueId output = graph_.outputs()[i];
      results.push_back(values_.get(output));
      if (has_relay_type(graph_[output].type))
        types.push_back(print_annotation(graph_[output].type));
    }
    const bool is_tuple = results.size() != 1 || graph_[BlockId::main].ports[0].name == "output_0";
    std::string type = fmt::to_string(fmt::join(types, ", "));
    if (is_tuple) type = fmt::format("({}{})", type, results.size() == 1 ? "," : "");
    return listing_.print(is_tuple ? listing_.tuple(results) : results[0],
                          types.size() == results.size() ? type : "");
  }

  const Model& model_;
  const Graph& graph_;
  Listing listing_;
  Translation values_{graph_, listing_};
};

}  // namespace
}  // namespace tenon::relay

namespace tenon {

std::string write_relay(const Model& model) { return relay::Writer(model).write(); }

Model through_relay(const Model& model) {
  Model copy = read_relay(Source("the written Relay text", write_relay(model)));
  // Parameters keep their order, and absent constants their names.
  const auto parameters = [](const Model& of) {
    std::vector<ValueId> inputs = of.graph.inputs();
    std::erase_if(inputs, [&](ValueId input) { return relay::is_absent(of, of.graph[input]); });
    return inputs;
  };
  const std::vector<ValueId> originals = parameters(model);
  auto original = originals.begin();
  for (const ValueId input : parameters(copy))
    copy.graph.edit(input).name = model.graph[*original++].name;
  // The text does not mention an absent constant that nothing uses, such as a scale of qnn.conv2d.
  for (const ValueId input : model.graph.inputs()) {
    const Value& value = model.graph[input];
    if (!relay::is_absent(model, value) || relay::is_absent(copy, value)) continue;
    copy.graph.add_input(value.name, value.type);
    copy.absent_constants.push_back(value.name);
  }
  size_t next = 0;
  for (const Port& port : model.graph[BlockId::main].ports) {
    if (!port.internal) copy.graph.edit_port(next++).name = port.name;
  }
  return copy;
}

}  // namespace tenon
