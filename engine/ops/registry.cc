#include "engine/ops/registry.h"

#include "engine/graph/footprint.h"
#include "engine/graph/model.h"
#include "engine/ops/history/expansions.h"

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
  if (node.version > kOpset || node.op.find('.') != std::string::npos) return nullptr;
  if (!node.domain.empty())
    return node.version == 0 ? find_definition(node.qualified_op()) : nullptr;
  const OpDefinition* definition = find_definition(node.op);
  const bool covered = definition && (node.version == 0 || definition->has(Trait::older_versions));
  return covered ? definition : definition_by_expansion(node);
}

bool is_implementation_defined(Inference& call) {
  if (!call.definition()->is_implementation_defined) return false;
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.constant(i) && !is_computable(call.dtype(i))) return false;
  }
  return within_memory_limit([&] { return call.definition()->is_implementation_defined(call); });
}

}  // namespace tenon
