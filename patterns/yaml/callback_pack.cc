#include "patterns/yaml/callback_pack.h"

#include "engine/support/scanner.h"
#include "patterns/match/pattern_node.h"
#include "patterns/yaml/pack.h"

namespace tenon {
namespace {

void bind_named_parts(const Pattern& pattern, std::set<const PatternNode*>& seen, Scope& scope) {
  if (!seen.insert(&*pattern).second) return;
  if (is_identifier(pattern->name)) scope.bound.emplace(pattern->name, pattern);
  for (const Pattern& child : pattern->children) bind_named_parts(child, seen, scope);
}

RuleDefinition definition_from(const Rule& rule, const Pack& pack) {
  if (!rule.source)
    fail("the rule '{}' has no pattern, since make_rule did not make it", rule.name);
  const Location at{std::make_shared<const Source>("<" + pack.name + ">", rule.name)};
  Scope scope{.outer = {pack.scope}};
  RuleDefinition definition{.name = rule.name, .pack = pack.name, .at = at};
  std::set<const PatternNode*> seen;
  for (const Pattern& root : rule.source->roots) {
    bind_named_parts(root, seen, scope);
    definition.roots.push_back({root->name, root, {{Expr::Kind::name, root->name, {}, at}}});
  }
  definition.scope = std::make_shared<const Scope>(std::move(scope));
  definition.priority = rule.priority;
  definition.tolerance = rule.tolerance;
  definition.steps = rule.steps;
  definition.domain.inputs = rule.domain;
  definition.callback = rule.source->callback;
  return definition;
}

}  // namespace

std::shared_ptr<const Pack> make_pack(const std::string& name, const std::vector<Rule>& rules) {
  Pack pack{.name = name, .scope = std::make_shared<const Scope>()};
  for (const Rule& rule : rules) pack.rules.push_back(definition_from(rule, pack));
  return std::make_shared<const Pack>(std::move(pack));
}

}  // namespace tenon
