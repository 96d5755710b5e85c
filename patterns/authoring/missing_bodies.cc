#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/registry.h"
#include "engine/support/words.h"
#include "patterns/authoring/lint_checks.h"
#include "patterns/expression/op_call.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// The ops of the nodes that a match takes in, which its check has to run.
void collect_matched_ops(const Pattern& pattern, std::set<const PatternNode*>& seen,
                         std::set<std::string>& ops) {
  if (pattern->kind == PatternNode::Kind::negation || pattern->kind == PatternNode::Kind::derived ||
      !seen.insert(&*pattern).second)
    return;
  ops.insert(pattern->ops.ops.begin(), pattern->ops.ops.end());
  for (const Pattern& child : pattern->children) collect_matched_ops(child, seen, ops);
}

using OpPlaces = std::map<std::string, Location>;

/// Notes where each op is first named.
ExprVisitor op_finder(const Scope& scope, OpPlaces& places) {
  return [&scope, &places, domains = std::set<const Expr*>()](const Expr& expr) mutable {
    if (expr.kind == Expr::Kind::attribute) domains.insert(&expr.children.front());
    const Expr* head = &expr;
    bool reads_attribute = false;
    for (; head->kind == Expr::Kind::attribute; head = &head->children.front())
      reads_attribute |= head->text == "attrs";
    if (domains.contains(&expr) || reads_attribute ||
        (head->kind == Expr::Kind::name && scope.bound.contains(head->text)))
      return;
    if (const auto op = scope.op_named_by(expr)) places.try_emplace(*op, head->at);
  };
}

/// The op that the interpreter would lack, were it to run `op`. Empty if there is none.
std::string lacking_op(const std::string& op, const Scope& scope, std::set<std::string>& seen) {
  if (!seen.insert(op).second) return "";
  const Function* declared = scope.find_op(op);
  if (!declared) {
    const OpDefinition* definition = find_definition(op);
    return definition && definition->evaluate ? "" : op;
  }
  for (const NodeId id : order_with_bodies(declared->body)) {
    std::string lacking = lacking_op(declared->body[id].qualified_op(), scope, seen);
    if (!lacking.empty()) return lacking;
  }
  return "";
}

/// A slip may be in the name or in the domain.
std::string likely_meant(const std::string& op, const Scope& scope) {
  if (find_definition(op)) return "";
  std::vector<std::string> known;
  for (const auto& [name, definition] : all_definitions()) known.emplace_back(name);
  for (const auto& outer : scope.outer) {
    for (const auto& [name, declared] : outer->ops) known.push_back(declared->domain + "." + name);
  }
  std::ranges::sort(known);
  // A long domain that two names share would make any two ops look alike.
  const NodeInfo written = op_named(op);
  std::erase_if(known, [&](const std::string& other) {
    const std::string name = op_named(other).op;
    return name != written.op && suggestion(written.op, {name}).empty();
  });
  return suggestion(op, known);
}

}  // namespace

void find_ops_without_body(const RuleDefinition& rule, Findings& findings) {
  const Scope& scope = *rule.scope;
  OpPlaces named, built;
  for (const Definition& declaration : rule.declarations)
    walk(declaration.body, scope, op_finder(scope, named));
  for (const RuleDefinition::Root& root : rule.roots)
    walk(root.rewrite.expr, scope, op_finder(scope, built));
  std::set<std::string> checked;
  std::set<const PatternNode*> parts;
  for (const RuleDefinition::Root& root : rule.roots)
    collect_matched_ops(root.pattern, parts, checked);
  for (const auto& [op, at] : built) checked.insert(op);
  named.merge(built);

  for (const auto& [op, at] : named) {
    std::set<std::string> seen;
    const std::string lacking = lacking_op(op, scope, seen);
    if (lacking.empty()) continue;
    const std::string hint = likely_meant(lacking, scope);
    std::string message = fmt::format("{}: {} has no body", rule.name, lacking);
    if (lacking != op) message += fmt::format(", and the body of {} uses it", op);
    if (checked.contains(op)) {
      message += ", so opt cannot check the rewrite and skips it";
    } else if (hint.empty()) {
      continue;
    }
    const bool can_be_declared = !op_named(lacking).domain.empty();
    message += !hint.empty()     ? hint
               : can_be_declared ? "; declare the op under 'ops', or pass --allow-unchecked"
                                 : "; --allow-unchecked applies it all the same";
    findings.push_back({LintFinding::Kind::no_body, at, std::move(message)});
  }
}

}  // namespace tenon
