#include "patterns/match/partition.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/copy.h"
#include "engine/graph/equality.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "engine/support/error.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// The parts of a pattern, each once, in the order in which they are written.
void list_parts(const Pattern& pattern, std::vector<Pattern>& parts) {
  const auto is_same = [&](const Pattern& other) { return &*other == &*pattern; };
  if (pattern->kind == PatternNode::Kind::negation || std::ranges::any_of(parts, is_same)) return;
  parts.push_back(pattern);
  for (const Pattern& child : pattern->children) list_parts(child, parts);
}

void list_values(const Binding& binding, std::vector<ValueId>& values) {
  if (binding.value != ValueId::none) values.push_back(binding.value);
  for (const Binding& item : binding.items) list_values(item, values);
}

/// One match as the body of a function, and the arguments of its call.
class LiftedMatch {
  using Kind = PatternNode::Kind;

 public:
  /// Unless `typed`, the body says nothing of types, so that calls of any shape can share it.
  LiftedMatch(const Match& match, const std::vector<Pattern>& parts, int opset, bool typed)
      : match_(match), graph_(match.graph()), typed_(typed), copier_(graph_, body) {
    const auto is_matched = [&](NodeId id) { return std::ranges::count(match.nodes(), id) > 0; };
    nodes_ = order_from(graph_, match.nodes(), is_matched);
    for (const NodeId id : nodes_) {
      for (const ValueId operand : operands(graph_, id)) {
        if (!is_matched(graph_[operand].producer)) outer_.push_back(operand);
      }
      find_attribute_inputs(id, opset);
    }
    for (const Pattern& part : parts) add_leaf(part);
    for (const ValueId value : outer_) {
      if (!kept_inside_.contains(value) && std::ranges::count(arguments, value) == 0)
        add_input(value, "");
    }
    copy_nodes(parts);
  }

  std::string ops() const {
    constexpr size_t kMaxOps = 6;
    std::vector<std::string> names;
    for (const NodeId id : std::span(nodes_).first(std::min(nodes_.size(), kMaxOps)))
      names.push_back(graph_[id].op);
    return fmt::to_string(fmt::join(names, "_"));
  }

  Graph body;
  std::vector<ValueId> arguments, results;

 private:
  /// What an older opset spells as an attribute cannot be passed in.
  void find_attribute_inputs(NodeId id, int opset) {
    if (auto reason = inexpressible(graph_, id, opset))
      throw Declined{std::move(*reason), Veto::opset};
    const Form form = downgrade(graph_, id, opset);
    for (const ValueId input : graph_[id].inputs) {
      if (input == ValueId::none || !graph_[input].constant) continue;
      if (std::ranges::count(form.inputs, input, &Form::Input::value) > 0) continue;
      kept_inside_.insert(input);
      attribute_inputs_.insert(input);
    }
  }

  void add_leaf(const Pattern& part) {
    if (!part->children.empty() && part->kind != Kind::derived) return;
    const Binding& binding = match_.binding(part);
    std::vector<ValueId> values;
    list_values(binding, values);
    for (const ValueId value : values) {
      if (std::ranges::count(outer_, value) == 0 || attribute_inputs_.contains(value)) continue;
      if (part->value) {
        kept_inside_.insert(value);
        leaves_[&*part] = body.add_constant(graph_[value].constant);
      } else if (binding.state == Binding::State::single) {
        leaves_[&*part] = add_input(value, part->name);
      } else if (std::ranges::count(arguments, value) == 0) {
        add_input(value, part->name);
      }
    }
  }

  Type type_inside(const Type& type) const {
    if (!typed_) return {};
    return {.dtype = type.dtype,
            .shape = type.shape ? std::optional(Dims(type.shape->size())) : std::nullopt,
            .kind = type.kind};
  }

  ValueId add_input(ValueId value, const std::string& name) {
    const ValueId formal =
        body.add_input(name.empty() ? fmt::format("in{}", arguments.size()) : name,
                       type_inside(graph_[value].type));
    if (std::ranges::count(arguments, value) == 0) copier_.map(value, formal);
    arguments.push_back(value);
    return formal;
  }

  void copy_nodes(const std::vector<Pattern>& parts) {
    copier_.adjust_node = [](NodeInfo& info) {
      info = {info.op, info.attributes, info.domain, info.version};
    };
    copier_.adjust_value = [&](ValueInfo& info) {
      info = {.type = type_inside(info.type), .constant = info.constant};
    };
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : nodes_) copies[id] = copier_.copy_node(id);
    for (const Pattern& part : parts) {
      const NodeId id = part->kind == Kind::op ? match_.binding(part).node : NodeId::none;
      if (copies.contains(id)) wire_as_written(part, copies[id]);
    }
    for (const ValueId root : match_.roots()) {
      for (const ValueId output : graph_[graph_[root].producer].outputs) {
        if (std::ranges::count(results, output) > 0) continue;
        body.add_output(copier_(output), {fmt::format("out{}", results.size())});
        results.push_back(output);
      }
    }
    for (size_t i = 0; i < body.value_slots(); ++i) {
      const Value& value = body[static_cast<ValueId>(i)];
      if (value.constant && value.producer == NodeId::none && value.uses.empty())
        body.remove_constant(static_cast<ValueId>(i));
    }
  }

  /// So that neither the order of commutative operands, nor two leaves that happen to be one value,
  /// make for another body.
  void wire_as_written(const Pattern& op, NodeId copy) {
    const std::vector<Pattern>& inputs = op->children;
    if (std::ranges::any_of(
            inputs, [](const Pattern& input) { return input->kind == Kind::repeated_input; }))
      return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueId value = match_[inputs[i]];
      if (value == ValueId::none) continue;
      const PatternNode* leaf = &*inputs[i];
      while (leaf->kind == Kind::optional_input || leaf->kind == Kind::constraint)
        leaf = &*leaf->children.front();
      body.set_input(copy, i, leaves_.contains(leaf) ? leaves_[leaf] : copier_(value));
    }
  }

  const Match& match_;
  const Graph& graph_;
  bool typed_;
  Copier copier_;
  std::vector<NodeId> nodes_;
  std::vector<ValueId> outer_;
  std::set<ValueId> kept_inside_, attribute_inputs_;
  std::map<const PatternNode*, ValueId> leaves_;
};

std::optional<std::string> inexpressible_body(const Graph& body, int opset) {
  for (const NodeId id : order_with_bodies(body)) {
    if (auto reason = inexpressible(body, id, opset)) return reason;
  }
  return std::nullopt;
}

bool uses_op(const Graph& graph, const NodeInfo& op) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const Node& node = graph[static_cast<NodeId>(i)];
    if (node.alive && node.op == op.op && node.domain == op.domain) return true;
  }
  return false;
}

/// The op of a function with this body, which is added unless the graph has it.
NodeInfo function_for(Graph& graph, Graph body, const std::string& domain,
                      const std::string& stem) {
  for (int number = 1;; ++number) {
    NodeInfo op{.op = number == 1 ? stem : fmt::format("{}_{}", stem, number), .domain = domain};
    if (const Function* taken = callee(graph, op)) {
      if (structurally_equal(taken->body, body)) return op;
    } else if (!uses_op(graph, op)) {
      graph.add_function(std::make_shared<Function>(Function{domain, op.op, std::move(body)}));
      return op;
    }
  }
}

/// Lifting these again and again would never end.
bool holds_a_partition(const Match& match, const std::string& domain) {
  return std::ranges::any_of(match.nodes(), [&](NodeId id) {
    const Function* function = callee(match.graph(), match.graph()[id]);
    return function && (function->domain == domain || match.nodes().size() == 1);
  });
}

}  // namespace

MultiCallback partition(const std::vector<Pattern>& roots, Partition naming) {
  if (naming.domain.empty() || naming.domain == "ai.onnx")
    fail("a partition needs a domain other than ONNX's own");
  std::vector<Pattern> parts;
  for (const Pattern& root : roots) list_parts(root, parts);
  return [parts = std::move(parts), naming = std::move(naming)](const Match& match, Draft& draft) {
    if (holds_a_partition(match, naming.domain)) throw Declined{"it is partitioned already"};
    std::optional<LiftedMatch> lifted(std::in_place, match, parts, draft.opset(), false);
    if (inexpressible_body(lifted->body, draft.opset())) {
      lifted.emplace(match, parts, draft.opset(), true);
      if (auto reason = inexpressible_body(lifted->body, draft.opset()))
        throw Declined{std::move(*reason), Veto::opset};
    }
    NodeInfo op = function_for(draft.graph(), std::move(lifted->body), naming.domain,
                               naming.name.empty() ? lifted->ops() : naming.name);
    const std::vector<ValueId> outputs =
        draft.node(std::move(op), lifted->arguments, lifted->results.size());
    std::vector<Replacement> replacements;
    for (size_t i = 0; i < outputs.size(); ++i)
      replacements.push_back({lifted->results[i], outputs[i]});
    return replacements;
  };
}

}  // namespace tenon
