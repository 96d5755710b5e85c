#include "engine/ops/registry.h"

#include "engine/graph/footprint.h"
#include "engine/graph/model.h"
#include "engine/ops/history/expansions.h"
#include "engine/ops/schema.h"

namespace tenon {

/// Calls `define_NAME` for each defs/NAME.cc; the build writes it.
void define_all_families(Registry& ops);

const Registry& all_definitions() {
  static const Registry registry = [] {
    Registry ops;
    define_all_families(ops);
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
  return covered ? definition : definition_by_expansion(node);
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

bool is_implementation_defined(Inference& call) {
  if (!call.definition()->is_implementation_defined) return false;
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.constant(i) && !is_computable(call.dtype(i))) return false;
  }
  return within_memory_limit([&] { return call.definition()->is_implementation_defined(call); });
}

}  // namespace tenon
