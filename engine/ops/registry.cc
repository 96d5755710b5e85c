#include "engine/ops/registry.h"

#include "engine/graph/footprint.h"
#include "engine/graph/model.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/schema.h"

namespace tenon {

/// Calls `define_NAME` for each defs/NAME.cc; the build writes it.
void define_all_families(Registry& ops);

namespace {

void infer_older_meaning(Inference& call) {
  const Result<> inferred = refusable([&] { infer_by_decomposition(call); });
  if (inferred) return;
  if (!inferred.refusal().is_invalid_op()) inferred.refusal().raise();
  // Runtimes were lax about these forms, so the node passes through.
  fail<Unsupported>("it does not fit opset {}: {}", call.node().version, inferred.refusal().reason);
}

const OpDefinition* older_definition(const NodeInfo& node) {
  static const Registry definitions = [] {
    Registry ops;
    for (const auto& [name, definition] : all_definitions()) {
      if (!definition.older.decomposition) continue;
      ops[name] = {.infer = infer_older_meaning,
                   .evaluate = evaluate_by_decomposition,
                   .traits = definition.traits,
                   .older = definition.older};
    }
    return ops;
  }();
  const auto found = definitions.find(node.op);
  const bool applies = found != definitions.end() && node.version < found->second.older.until;
  return applies && find_schema(node) ? &found->second : nullptr;
}

}  // namespace

void complete_definition(OpDefinition& definition, bool is_standard) {
  if (definition.decomposition && !definition.infer) {
    definition.infer = infer_by_decomposition;
    definition.meaning = meanings::decomposed;
  }
  if (definition.decomposition && !definition.evaluate)
    definition.evaluate = evaluate_by_decomposition;
  if (is_standard) return;
  // Vendors add inputs, attributes and dtypes to an op without giving it a new version.
  definition.infer = [infer = std::move(definition.infer)](Inference& call) {
    if (const auto mismatch = widened_signature_mismatch(call)) {
      for (size_t i = 0; i < call.output_count(); ++i) call.output(i) = {};
      fail<Unsupported>("Tenon lacks this form of {}: {}", call.schema()->op, *mismatch);
    }
    infer(call);
  };
}

const Registry& all_definitions() {
  static const Registry registry = [] {
    Registry ops;
    define_all_families(ops);
    for (auto& [name, definition] : ops)
      complete_definition(definition, definition.signature.empty());
    return ops;
  }();
  return registry;
}

const OpDefinition* find_definition(std::string_view op) {
  const Registry& registry = all_definitions();
  const auto found = registry.find(op);
  return found == registry.end() ? nullptr : &found->second;
}

const OpDefinition* find_definition(const NodeInfo& node) {
  if (node.op.find('.') != std::string::npos) return nullptr;
  if (!node.domain.empty())
    return node.version == 0 ? find_definition(node.qualified_op()) : nullptr;
  const OpDefinition* definition = find_definition(node.op);
  const bool covered =
      definition &&
      (node.version == 0 || (definition->oldest_opset != 0 &&
                             node.version >= definition->oldest_opset && find_schema(node)));
  return covered || !definition ? definition : older_definition(node);
}

const std::vector<OpVersion>& versions_of(std::string_view op) {
  if (const OpDefinition* definition = find_definition(op)) return definition->versions;
  static const auto successors = [] {
    std::map<std::string_view, const OpDefinition*> by_former_name;
    for (const auto& [name, definition] : all_definitions()) {
      for (const OpVersion& version : definition.versions) {
        if (!version.former_name.empty()) by_former_name[version.former_name] = &definition;
      }
    }
    return by_former_name;
  }();
  static const std::vector<OpVersion> none;
  const auto found = successors.find(op);
  return found == successors.end() ? none : found->second->versions;
}

const OpDefinition* find_definition(const Graph& graph, const NodeInfo& node) {
  const Function* own = node.domain.empty() ? nullptr : graph.find_function(node.domain, node.op);
  return own ? own->definition.get() : find_definition(node);
}

bool is_implementation_defined(Inference& call) {
  if (!call.definition()->is_implementation_defined) return false;
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.constant(i) && !is_computable(call.dtype(i))) return false;
  }
  return within_memory_limit([&] { return call.definition()->is_implementation_defined(call); });
}

}  // namespace tenon
