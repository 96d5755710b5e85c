#pragma once

#include "patterns/authoring/lint.h"

namespace tenon {

using Findings = std::vector<LintFinding>;
using ExprVisitor = std::function<void(const Expr&)>;

/// Shows `visit` each part of an expression, and of the definitions that it uses, those once.
void walk(const Expr& expr, const Scope& scope, const ExprVisitor& visit);
/// The same for a rule's guards and rewrites.
void walk(const RuleDefinition& rule, const ExprVisitor& visit);

/// "Name (file:line:column)"
inline std::string citation(const RuleDefinition& rule) {
  return rule.name + " (" + rule.at.source->place(rule.at.offset) + ")";
}

void find_dropped_attributes(const RuleDefinition& rule, Findings& findings);
void find_ops_without_body(const RuleDefinition& rule, Findings& findings);
/// Rules of the pack and its includes that undo each other, or grow a graph without end.
void find_endless_rules(const std::shared_ptr<const Pack>& pack, Findings& findings);
/// Duplicates and shadows among rules that compete, given in the order of their trial.
void find_overlaps(const std::vector<const RuleDefinition*>& rules, Findings& findings);

}  // namespace tenon
