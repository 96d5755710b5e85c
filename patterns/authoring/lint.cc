#include <fmt/format.h>

#include <algorithm>

#include "engine/support/words.h"
#include "patterns/authoring/lint_checks.h"

namespace tenon {
namespace {

using OpenedDefinitions = std::set<const Definition*>;

void walk_through(const Expr& expr, const Scope& scope, const ExprVisitor& visit,
                  OpenedDefinitions& opened) {
  visit(expr);
  for (const Expr& child : expr.children) walk_through(child, scope, visit, opened);
  if (expr.kind != Expr::Kind::name) return;
  const auto open = [&](const Definition& definition, const Scope& holder) {
    if (opened.insert(&definition).second) walk_through(definition.body, holder, visit, opened);
  };
  if (const Scope* holder = scope.holder(&Scope::definitions, expr.text))
    open(holder->definitions.find(expr.text)->second.definition, *holder);
  if (const Scope* holder = scope.holder(&Scope::patterns, expr.text))
    open(holder->patterns.find(expr.text)->second, *holder);
}

/// How often each name is written.
class NameCounts {
 public:
  ExprVisitor counter() {
    return [this](const Expr& expr) { counts_[expr.text] += expr.kind == Expr::Kind::name; };
  }
  /// A name that starts with '_' is unused on purpose.
  bool is_unused(const std::string& name) { return counts_[name] == 0 && !name.starts_with('_'); }

  void add(const RuleDefinition& rule) {
    walk(rule, counter());
    for (const Definition& declaration : rule.declarations)
      walk(declaration.body, *rule.scope, counter());
  }

 private:
  std::map<std::string, int> counts_;
};

/// `uses` is null if others may use the definitions.
void find_unused_definitions(const Scope& scope, NameCounts* uses, Findings& findings) {
  std::vector<const Definition*> definitions;
  for (const auto& [name, entry] : scope.definitions) definitions.push_back(&entry.definition);
  for (const auto& [name, pattern] : scope.patterns) definitions.push_back(&pattern);
  for (const Definition* definition : definitions) {
    if (uses && uses->is_unused(definition->name))
      findings.push_back({LintFinding::Kind::unused, definition->at,
                          fmt::format("nothing uses '{}'", definition->name)});
    NameCounts inside;
    walk(definition->body, Scope(), inside.counter());
    for (const std::string& parameter :
         definition->parameters.value_or(std::vector<std::string>())) {
      if (inside.is_unused(parameter))
        findings.push_back(
            {LintFinding::Kind::unused, definition->at,
             fmt::format("{} does not use its parameter '{}'", definition->name, parameter)});
    }
  }
}

/// A wildcard that is written once and never read constrains nothing. If it is also one letter off
/// a longer name, that name was meant.
void find_misspelt_wildcards(const RuleDefinition& rule, Findings& findings) {
  std::map<std::string, std::vector<Location>> written;
  const auto note = [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::name && rule.scope->bound.contains(expr.text))
      written[expr.text].push_back(expr.at);
  };
  walk(rule, note);
  for (const Definition& declaration : rule.declarations) {
    written[declaration.name].push_back(declaration.at);
    walk(declaration.body, Scope(), note);
  }
  for (const auto& [name, places] : written) {
    constexpr size_t kShortName = 3;
    if (places.size() > 1 || name.size() <= kShortName || name.starts_with('_') || rule.partition ||
        std::ranges::count(rule.declarations, name, &Definition::name) > 0 ||
        std::isdigit(static_cast<unsigned char>(name.back())))
      continue;
    for (const auto& [other, uses] : written) {
      const bool is_slip =
          other != name &&
          (std::ranges::is_permutation(other, name) ||
           (other.size() == name.size() + 1 && !suggestion(name, {other}).empty()));
      if (is_slip)
        findings.push_back(
            {LintFinding::Kind::unused, places.front(),
             fmt::format("{}: nothing uses '{}'; did you mean '{}'?", rule.name, name, other)});
    }
  }
}

void find_missing_examples(const RuleDefinition& rule, Findings& findings) {
  const RuleDefinition::Root& root = rule.roots.front();
  if (!rule.move.empty() && to_string(root.rewrite.expr) == "tagged(" + root.name + ")") return;
  const auto fires = [](const Example& example) { return example.refused_by.empty(); };
  if (std::ranges::none_of(rule.examples, fires))
    findings.push_back(
        {LintFinding::Kind::no_example, rule.at, rule.name + " has no example on which it fires"});
  if ((!rule.guards.empty() || !rule.worth.empty()) && std::ranges::all_of(rule.examples, fires))
    findings.push_back({LintFinding::Kind::no_example, rule.at,
                        rule.name + " has guards, but no example that is refused"});
}

void lint_each_rule(const Pack& pack, Findings& findings) {
  for (const RuleDefinition* rule : pack.all_rules()) {
    NameCounts uses;
    uses.add(*rule);
    find_unused_definitions(*rule->scope, &uses, findings);
    find_misspelt_wildcards(*rule, findings);
    if (!rule->callback) find_dropped_attributes(*rule, findings);
    find_ops_without_body(*rule, findings);
    find_missing_examples(*rule, findings);
  }
}

/// The plain rules of one phase compete with each other, and so do the steps of one move.
void compare_rules(const std::shared_ptr<const Pack>& top, Findings& findings) {
  const RuleSet set = to_rule_set({top});
  const std::vector<const RuleDefinition*> definitions = rules_named({top}, "");
  const auto compare = [&](const std::vector<Rule>& rules, const std::string& move,
                           const std::string& phase) {
    std::vector<const RuleDefinition*> rivals = definitions;
    std::erase_if(rivals, [&](const RuleDefinition* definition) {
      return definition->move != move || std::ranges::none_of(rules, [&](const Rule& rule) {
               return rule.name == definition->name &&
                      (!move.empty() || rule.phases.contains(phase));
             });
    });
    std::ranges::stable_sort(rivals, std::greater(), &RuleDefinition::priority);
    find_overlaps(rivals, findings);
  };
  for (const std::string& phase : set.phases) compare(set.rules, "", phase);
  for (const Move& move : set.moves) compare(move.steps, move.name, "");
}

}  // namespace

std::string_view to_string(LintFinding::Kind kind) {
  constexpr std::string_view kWords[] = {"unused",         "dropped_attribute", "no_body",
                                         "duplicate",      "shadowed",          "endless",
                                         "broken_example", "no_example"};
  return kWords[index_of(kind)];
}

void walk(const Expr& expr, const Scope& scope, const ExprVisitor& visit) {
  OpenedDefinitions opened;
  walk_through(expr, scope, visit, opened);
}

void walk(const RuleDefinition& rule, const ExprVisitor& visit) {
  for (const auto* clauses : {&rule.guards, &rule.worth}) {
    for (const CompiledExpr& clause : *clauses) walk(clause.expr, *rule.scope, visit);
  }
  for (const RuleDefinition::Root& root : rule.roots) walk(root.rewrite.expr, *rule.scope, visit);
}

std::vector<LintFinding> lint(const Packs& packs) {
  Findings findings;
  NameCounts uses;
  for (const RuleDefinition* rule : rules_named(packs, "")) uses.add(*rule);
  for (const auto& pack : with_includes(packs)) {
    const bool is_library = pack->all_rules().empty() || std::ranges::count(packs, pack) == 0;
    find_unused_definitions(*pack->scope, is_library ? nullptr : &uses, findings);
    lint_each_rule(*pack, findings);
  }
  for (const auto& pack : packs) {
    compare_rules(pack, findings);
    find_endless_rules(pack, findings);
  }
  const auto key = [](const LintFinding& finding) {
    return std::tie(finding.at.source->name(), finding.at.offset, finding.message);
  };
  std::ranges::sort(findings, {}, key);
  findings.erase(
      std::unique(findings.begin(), findings.end(),
                  [&](const LintFinding& a, const LintFinding& b) { return key(a) == key(b); }),
      findings.end());
  return findings;
}

}  // namespace tenon
