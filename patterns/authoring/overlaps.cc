#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/opset.h"
#include "engine/ops/schema.h"
#include "patterns/authoring/examples.h"
#include "patterns/authoring/lint_checks.h"
#include "patterns/authoring/subsumption.h"
#include "patterns/authoring/trial.h"
#include "patterns/yaml/example_reader.h"

namespace tenon {
namespace {

/// Without the numeric check.
bool apply_anywhere(Model& model, const Rule& rule) {
  const AttemptOptions options{AttemptOptions::Checking::off, model.opset()};
  return std::ranges::any_of(order_with_bodies(model.graph), [&](NodeId id) {
    return std::ranges::any_of(attempts_at(model.graph, rule, id, options), &Attempt::took_effect);
  });
}

/// A rule, with what the comparisons need of it.
struct Contender {
  Contender(const RuleDefinition& source, Findings& findings)
      : definition(source), rule(to_rule(source)) {
    const auto note_op = [&](const Expr& expr) {
      if (expr.kind == Expr::Kind::name && find_schema(expr.text)) ops.insert(expr.text);
    };
    walk(definition, note_op);
    for (const Definition& declaration : definition.declarations)
      walk(declaration.body, *definition.scope, note_op);
    for (const Example& example : definition.examples) {
      if (!example.refused_by.empty()) continue;
      try {
        const Model before = read_example(definition, example.graph);
        Model after = before;
        if (apply_anywhere(after, rule)) firings.push_back(before);
      } catch (const Error& error) {
        findings.push_back(
            {LintFinding::Kind::broken_example, example.at,
             fmt::format("{}: this example fails: {}", definition.name, error.what())});
      }
    }
  }

  const Pattern& pattern() const { return definition.roots.front().pattern; }
  const Expr& rewrite() const { return definition.roots.front().rewrite.expr; }
  bool has_one_root() const { return definition.roots.size() == 1; }

  const RuleDefinition& definition;
  Rule rule;
  /// The standard ops that it names.
  std::set<std::string> ops;
  /// The examples on which it fires.
  std::vector<Model> firings;
};

/// A rule that names a newer op leaves older models to the next.
bool needs_newer_opset(const Contender& first, const Contender& second) {
  for (int opset = kOldestOpset; opset < kOpset; ++opset) {
    const auto exists = [&](const std::string& op) { return find_schema(op, opset) != nullptr; };
    if (std::ranges::all_of(second.ops, exists) && !std::ranges::all_of(first.ops, exists))
      return true;
  }
  return false;
}

bool shadows(const Contender& first, const Contender& second) {
  const auto has_no_more_guards = [&](const Renaming& renaming) {
    return clauses_follow(first.definition, second.definition, renaming);
  };
  const auto fires_too = [&](Model model) { return apply_anywhere(model, first.rule); };
  // A callback has guards that its text does not show.
  const Domain& domain = first.definition.domain;
  const bool is_as_wide =
      to_string(domain).empty() || to_string(domain) == to_string(second.definition.domain);
  // Of several lowerings, the cheapest wins and not the first.
  if (first.definition.is_lowering || second.definition.is_lowering) return false;
  return !first.definition.callback && is_as_wide && first.has_one_root() &&
         second.has_one_root() && (first.definition.shared || !second.definition.shared) &&
         subsumes(first.pattern(), second.pattern(), has_no_more_guards) &&
         !needs_newer_opset(first, second) && std::ranges::all_of(second.firings, fires_too);
}

bool rewrite_alike(const Contender& first, const Contender& second) {
  return subsumes(first.pattern(), second.pattern(), [&](const Renaming& renaming) {
    return fingerprint(first.rewrite(), first.definition, renaming) ==
           fingerprint(second.rewrite(), second.definition);
  });
}

}  // namespace

void find_overlaps(const std::vector<const RuleDefinition*>& rules, Findings& findings) {
  std::vector<Contender> earlier;
  for (const RuleDefinition* definition : rules) {
    const Contender& rule = earlier.emplace_back(*definition, findings);
    for (const Contender& other : std::span(earlier).first(earlier.size() - 1)) {
      if (!shadows(other, rule)) continue;
      if (shadows(rule, other) && rewrite_alike(other, rule)) {
        findings.push_back({LintFinding::Kind::duplicate, definition->at,
                            definition->name + " is a duplicate of " + citation(other.definition)});
      } else {
        findings.push_back(
            {LintFinding::Kind::shadowed, definition->at,
             fmt::format("{} is shadowed by {}, which is tried first and fires wherever it would",
                         definition->name, citation(other.definition))});
      }
    }
  }
}

}  // namespace tenon
