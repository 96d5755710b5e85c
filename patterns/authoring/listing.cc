#include "patterns/authoring/listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/schema.h"
#include "engine/support/words.h"
#include "patterns/match/matcher.h"
#include "patterns/yaml/pattern_compiler.h"

namespace tenon {
namespace {

std::string binding_text(const Graph& graph, const Binding& binding) {
  if (binding.state == Binding::State::list) {
    std::vector<std::string> items;
    for (const Binding& item : binding.items) items.push_back(binding_text(graph, item));
    return fmt::format("[{}]", fmt::join(items, "; "));
  }
  if (binding.value == ValueId::none) return "None";
  const Value& value = graph[binding.value];
  const std::string label = value.name.empty() ? "" : value.name + ": ";
  if (value.constant) return label + to_string(value.constant, 4);
  return label + to_string(value.type) +
         (value.producer == NodeId::none ? "" : " from " + graph[value.producer].qualified_op());
}

}  // namespace

Query compile_query(const std::string& text, const Packs& packs) {
  Scope scope{.opset = kOpset};
  for (const auto& pack : with_includes(packs))
    scope.outer.insert(scope.outer.begin(), pack->scope);
  const std::vector<const RuleDefinition*> rules = rules_named(packs, "");
  auto rule = std::ranges::find(rules, text, &RuleDefinition::name);
  if (rule == rules.end() && !text.empty())
    rule = std::ranges::find(rules, text, &RuleDefinition::move);
  if (rule != rules.end()) return {(*rule)->patterns(), (*rule)->scope->bound};
  const Expr expr = parse_expression(text, "pattern");
  // A lone unknown name would be a wildcard, but is more likely a misspelt op or rule.
  if (expr.kind == Expr::Kind::name && std::isupper(static_cast<unsigned char>(text.front())) &&
      !scope.op_named_by(expr) && !scope.holder(&Scope::patterns, expr.text)) {
    std::vector<std::string> known(rules.size());
    std::ranges::transform(rules, known.begin(), &RuleDefinition::name);
    known.insert(known.end(), standard_ops().begin(), standard_ops().end());
    fail("no op, rule or move is named '{}'{}", text, suggestion(text, known));
  }
  CompiledMatch compiled = compile_match(expr, scope);
  return {{compiled.roots.at("root")}, std::move(compiled.parts)};
}

std::vector<Match> find_matches(const Graph& graph, const Query& query) {
  const Matcher matcher(query.roots);
  std::vector<Match> matches;
  std::set<std::set<ValueId>> seen;
  for (const NodeId id : order_with_bodies(graph)) {
    matcher.search(graph, id, [&](const Match& found) {
      if (seen.emplace(found.roots().begin(), found.roots().end()).second) matches.push_back(found);
      return true;
    });
  }
  return matches;
}

std::string describe(const Match& match, const Query& query) {
  size_t width = 0;
  for (const auto& [name, part] : query.parts) width = std::max(width, name.size());
  std::string text = describe(match.graph(), match.nodes().front()) + "\n";
  for (const auto& [name, part] : query.parts)
    text += fmt::format("  {:<{}} = {}\n", name, width,
                        binding_text(match.graph(), match.binding(part)));
  return text;
}

}  // namespace tenon
