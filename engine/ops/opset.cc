#include "engine/ops/opset.h"

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/builder.h"
#include "engine/ops/conversion.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/error.h"

namespace tenon {
namespace {

void require_fit(Conversion& form, const Schema& schema) {
  std::deque<Type> literals;
  std::vector<const Type*> inputs;
  for (size_t i = 0; i < form.inputs.size(); ++i) {
    if (const Tensor& literal = form.inputs[i].literal) {
      inputs.push_back(&literals.emplace_back(Type{literal.dtype()}));
    } else {
      inputs.push_back(form.has_input(i) ? &form.type(i) : nullptr);
    }
  }
  if (!form.refusal)
    form.refusal = signature_mismatch(schema, form.attributes, inputs, form.results);
}

/// Gives the node the form of `opset`, unless that cannot say the same.
bool try_lift(Graph& graph, NodeId id, const Schema& schema, int opset) {
  const Node& node = graph[id];
  Conversion form(graph, id, node.version);
  static const Type unknown;
  std::ranges::fill(form.results, &unknown);
  require_fit(form, schema);  // a misfit stays as it is, for inference to report
  for (const auto& [name, value] : node.attributes) {
    const auto formal = schema.attributes.find(name);
    const bool may_be_opaque =
        formal != schema.attributes.end() && formal->second.kind == AttributeSchema::Kind::other;
    form.require(may_be_opaque || !std::holds_alternative<OpaqueAttribute>(value),
                 "an attribute is not understood");
  }
  for (const OpVersion& version : versions_of(node.op)) {
    if (!form.refusal && version.lift && node.version < version.since && version.since <= opset)
      version.lift(form);
  }
  if (form.refusal) return false;

  std::vector<ValueId> inputs;
  for (const auto& [value, literal] : form.inputs) {
    inputs.push_back(literal ? graph.add_constant(literal, {}, node.block) : value);
  }
  if (inputs != node.inputs) graph.set_inputs(id, inputs);
  NodeInfo& info = graph.edit(id);
  info.op = std::move(form.op);
  info.attributes = std::move(form.attributes);
  info.version = opset == kOpset ? 0 : opset;
  return true;
}

bool is_outdated(const Node& node, int opset) {
  return node.alive && node.version != 0 && node.version < opset && node.domain.empty() &&
         find_schema(node) &&
         std::ranges::any_of(versions_of(node.op), [&](const OpVersion& version) {
           return !version.keeps_old_nodes && node.version < version.since &&
                  version.since <= opset;
         });
}

/// Whether a node that keeps a version is still one that rules may know.
bool is_partly_lifted(const Node& node) {
  return node.version >= kDefaultOpset && find_definition(node) && !has_references(node);
}

bool is_default_in(const Schema& schema, std::string_view name, const Attribute& value) {
  const auto formal = schema.attributes.find(name);
  return formal != schema.attributes.end() && formal->second.fallback &&
         identical(*formal->second.fallback, value);
}

/// Drops the attributes and omitted inputs that `older` lacks and has no need of, and puts back the
/// defaults that the file spelt out.
void respell(Conversion& form, const Schema& current, const Schema& older) {
  std::erase_if(form.attributes, [&](const auto& entry) {
    return !older.attributes.contains(entry.first) &&
           is_default_in(current, entry.first, entry.second);
  });
  while (!form.inputs.empty() && !older.input(form.inputs.size() - 1) &&
         !form.has_input(form.inputs.size() - 1)) {
    form.inputs.pop_back();
  }
  if (!form.as_read) return;
  for (const auto& [name, value] : *form.as_read) {
    if (is_default_in(older, name, value)) form.attributes.try_emplace(name, value);
  }
}

/// Whether the node is written at `opset` just as it stands.
bool needs_no_conversion(const Graph& graph, const Node& node, int opset) {
  if (!node.domain.empty() || node.version == opset || callee(graph, node)) return true;
  const Schema* schema = find_schema(node);
  return opset <= kOpset && (schema || node.version != 0) && schema == find_schema(node.op, opset);
}

void convert_down(Conversion& form) {
  const Node& node = form.node;
  const Schema* current = find_schema(node);
  if (!form.require(form.opset <= kOpset, "that opset is newer than Tenon") ||
      !form.require(current, "Tenon does not know the op")) {
    return;
  }
  if (node.version != 0) {
    form.require(
        node.version < form.opset ? !is_outdated(node, form.opset) : is_partly_lifted(node),
        fmt::format("it has the meaning of opset {}", node.version));
  }
  const int from = node.version == 0 ? kOpset : node.version;
  const std::vector<OpVersion>& versions = versions_of(node.op);
  for (auto version = versions.rbegin(); version != versions.rend() && !form.refusal; ++version) {
    if (version->downgrade && form.opset < version->since && version->since <= from)
      version->downgrade(form);
  }
  const Schema* target = find_schema(form.op, form.opset);
  if (form.refusal || !form.require(target, "the opset lacks the op")) return;
  respell(form, *current, *target);
  require_fit(form, *target);
}

std::string refusal_message(std::string_view subject, const Conversion& form) {
  return fmt::format("{} cannot be written at opset {}: {}", subject, form.opset, *form.refusal);
}

/// Whether only its decomposition could say the node at `opset`.
bool needs_decomposing(const Node& node, int opset) {
  if (node.version != 0) return is_outdated(node, opset);
  if (!node.alive || !node.domain.empty() || find_schema(node.op, opset)) return false;
  const OpDefinition* definition = find_definition(node);
  return definition && definition->decomposition;
}

/// Leaves the node as it is unless `opset` can say all of its decomposition.
void replace_by_decomposition(Graph& graph, NodeId id, int opset) {
  Graph::Transaction attempt(graph);
  const size_t first_new = graph.node_slots();
  Builder builder(graph, graph[id].block);
  const auto decomposed = refusable([&] { return decompose(builder, id, opset); });
  if (!decomposed) return;
  const std::vector<ValueId>& results = *decomposed;
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueId old = graph[id].outputs[i];
    ValueInfo info = graph[old];
    info.constant = graph[results[i]].constant;
    graph.edit(results[i]) = std::move(info);
    graph.replace_uses(old, results[i]);
  }
  graph.remove_node(id);
  for (size_t i = first_new; i < graph.node_slots(); ++i) {
    const auto part = static_cast<NodeId>(i);
    if (needs_decomposing(graph[part], opset)) replace_by_decomposition(graph, part, opset);
    if (graph[part].alive && inexpressible(graph, part, opset)) return;
  }
  attempt.commit();
}

Result<> lift_nodes(Graph& graph, bool keep_misfits) {
  for (const NodeId root : order(graph)) {
    const auto lifted = try_infer_node(graph, root, [&](NodeId id) { lift_node(graph, id); });
    if (!lifted && !(keep_misfits && lifted.refusal().is_invalid_op())) return lifted.refusal();
  }
  return {};
}

/// A file may give one name to axes that can never be equal. A function's caller never does.
bool lift_with_untied_axes(Graph& graph) {
  const auto is_from_file = [&](ValueId input) { return graph[input].origin != nullptr; };
  if (std::ranges::none_of(graph.inputs(), is_from_file)) return false;
  const UntiedAxes untied(graph);
  if (!untied.any()) return false;
  forget_shapes(graph);
  return bool(lift_nodes(graph, false));
}

}  // namespace

void lift(Graph& graph, bool keep_misfits) {
  const Result<> lifted = lift_nodes(graph, keep_misfits);
  if (!lifted && !(lifted.refusal().is_invalid_op() && lift_with_untied_axes(graph)))
    lifted.refusal().raise();
}

void lift_node(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const Schema* schema = node.version == 0 ? nullptr : find_schema(node);
  if (!schema || has_references(node)) return;
  if (schema == find_schema(node.op)) {
    graph.edit(id).version = 0;
    return;
  }
  // A node that cannot go all the way may still reach an opset in which rules are written.
  for (int opset = kOpset; opset >= kDefaultOpset && opset > node.version; --opset) {
    if (try_lift(graph, id, *schema, opset)) return;
  }
}

int version_for(std::string_view op, int opset) {
  const auto needs_lift = [&](const OpVersion& version) {
    return version.since > opset && version.lift;
  };
  return std::ranges::any_of(versions_of(op), needs_lift) ? opset : 0;
}

bool keeps_meaning_at(const Graph& graph, NodeId id, int opset) {
  const Node& node = graph[id];
  if (!node.domain.empty()) return true;
  if (node.version != 0 && !is_partly_lifted(node)) return false;
  const Schema* schema = find_schema(node);
  if (!schema || (node.version == 0 && schema->since <= opset)) return true;
  Conversion form(graph, id, opset);
  if (node.version != opset) convert_down(form);
  const auto is_unchanged = [&](const auto& attribute) {
    const auto own = node.attributes.find(attribute.first);
    return own != node.attributes.end() && identical(own->second, attribute.second);
  };
  return !form.refusal && form.op == node.op &&
         std::ranges::equal(form.inputs, node.inputs, {}, &Form::Input::value) &&
         std::ranges::none_of(form.inputs,
                              [](const Form::Input& input) { return bool{input.literal}; }) &&
         std::ranges::all_of(form.attributes, is_unchanged);
}

Form downgrade(const Graph& graph, NodeId id, int opset, const Attributes* as_read) {
  Conversion form(graph, id, opset, as_read);
  if (!needs_no_conversion(graph, graph[id], opset)) convert_down(form);
  if (form.refusal) throw Error(refusal_message(describe(graph, id), form));
  return std::move(static_cast<Form&>(form));
}

std::optional<std::string> inexpressible(const Graph& graph, NodeId id, int opset) {
  if (needs_no_conversion(graph, graph[id], opset)) return std::nullopt;
  Conversion form(graph, id, opset);
  convert_down(form);
  return form.refusal ? std::optional(refusal_message(graph[id].op, form)) : std::nullopt;
}

bool can_be_copied(const Type& type, int opset) {
  if (type.kind == Type::Kind::tensor || type.dtype == DType::undefined) return true;
  const Schema* identity = find_schema("Identity", std::clamp(opset, 1, kOpset));
  return identity->inputs[0].allows(type.dtype, type.kind);
}

bool has_outdated_nodes(const Graph& graph, int opset) {
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    if (needs_decomposing(graph[static_cast<NodeId>(i)], opset)) return true;
  }
  return false;
}

void replace_outdated_nodes(Graph& graph, int opset) {
  lift(graph);
  for (size_t i = 0; i < graph.node_slots(); ++i) {
    const auto id = static_cast<NodeId>(i);
    if (needs_decomposing(graph[id], opset)) replace_by_decomposition(graph, id, opset);
  }
}

}  // namespace tenon
