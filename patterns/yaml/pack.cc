#include "patterns/yaml/pack.h"

#include <algorithm>

#include "engine/support/words.h"
#include "patterns/expression/compiler.h"
#include "patterns/expression/op_call.h"
#include "patterns/match/pattern_rule.h"

namespace tenon {
namespace {

void add_with_includes(const std::shared_ptr<const Pack>& pack, Packs& all) {
  if (std::ranges::find(all, pack) != all.end()) return;
  for (const auto& included : pack->includes) add_with_includes(included, all);
  all.push_back(pack);
}

/// A list of values stands for all outputs of the root's node; a list of numbers is a constant.
void add_replacements(Context& context, ValueId root, const Term& result,
                      std::vector<Replacement>& replacements) {
  const Graph& graph = context.graph;
  const auto replace = [&](ValueId from, const Term& to) {
    replacements.push_back({from, to_value(context, to, graph[from].type.dtype)});
  };
  const List* list = result.as<List>();
  const std::vector<ValueId>& outputs = graph[graph[root].producer].outputs;
  if (!list || list->empty() || !std::ranges::all_of(*list, is_tensor_like))
    return replace(root, result);
  if (list->size() != outputs.size()) {
    fail<InvalidOp>("it gives {} values for a node with {} outputs", list->size(), outputs.size());
  }
  for (size_t i = 0; i < outputs.size(); ++i) replace(outputs[i], (*list)[i]);
}

/// A part that is bound to a list takes a list of as many replacements.
void replace_part(Context& context, const Binding& part, bool is_inner, const Term& result,
                  std::vector<Replacement>& replacements) {
  if (part.state != Binding::State::list) {
    if (!is_inner || std::ranges::count(context.match.replaced_inside(), part.value) > 0)
      add_replacements(context, part.value, result, replacements);
    return;
  }
  if (result.is<Unknown>()) throw Declined{"the replacement depends on what is not known"};
  const List* list = result.as<List>();
  if (!list) mistake("this replaces a list of values, so it must be a list too");
  if (list->size() != part.items.size())
    fail<InvalidOp>("it gives {} values in place of {}", list->size(), part.items.size());
  for (size_t i = 0; i < list->size(); ++i)
    replace_part(context, part.items[i], is_inner, (*list)[i], replacements);
}

/// Two names may stand for one value, and then the first decides.
void keep_first_of_each(std::vector<Replacement>& replacements) {
  if (replacements.size() < 2) return;
  std::set<ValueId> seen;
  std::erase_if(replacements, [&](Replacement one) { return !seen.insert(one.from).second; });
}

/// A rule as its callback needs it.
class RuleBody {
 public:
  explicit RuleBody(const RuleDefinition& rule)
      : roots_(rule.roots),
        patterns_(rule.patterns()),
        domain_(rule.domain),
        callback_(rule.callback) {
    if (rule.partition) callback_ = partition(rule.patterns(), *rule.partition);
    for (const CompiledExpr& guard : rule.guards)
      clauses_.emplace_back(guard, "requires: " + to_string(guard.expr));
    for (const CompiledExpr& guard : rule.worth)
      clauses_.emplace_back(guard, "worth: " + to_string(guard.expr));
  }

  std::vector<Replacement> operator()(const Match& match, Draft& draft) const {
    if (const auto reason = outside_of(domain_, match)) {
      draft.refuse(fmt::format("domain ({}): {}", to_string(domain_), *reason), Veto::domain);
      return {};
    }
    Context context(match, draft);
    for (size_t i = 0; i < clauses_.size(); ++i) {
      if (holds(clauses_[i].first, context)) continue;
      draft.refuse(clauses_[i].second, Veto::clause, i);
      return {};
    }
    if (const auto reason = outside_of_range(domain_, match, patterns_)) {
      draft.refuse(fmt::format("domain ({}): {}", to_string(domain_), *reason), Veto::range);
      return {};
    }
    if (callback_) return callback_(match, draft);
    std::vector<Replacement> replacements;
    for (const auto& [name, pattern, rewrite, is_inner] : roots_) {
      const Binding& part = match.binding(pattern);
      // An inner part that was left out has nothing to replace, and its rewrite may have no value.
      if (is_inner && part.state != Binding::State::list &&
          std::ranges::count(match.replaced_inside(), part.value) == 0)
        continue;
      try {
        replace_part(context, part, is_inner, evaluate(rewrite.code, context), replacements);
      } catch (const Mistake& mistake) {
        rewrite.expr.at.fail(mistake.message);
      } catch (const LimitExceeded& error) {
        throw LimitExceeded(rewrite.expr.at.cite(error.what()));
      }
    }
    keep_first_of_each(replacements);
    return replacements;
  }

 private:
  std::vector<RuleDefinition::Root> roots_;
  std::vector<Pattern> patterns_;
  std::vector<std::pair<CompiledExpr, std::string>> clauses_;
  Domain domain_;
  MultiCallback callback_;
};

}  // namespace

std::vector<Pattern> RuleDefinition::patterns() const {
  std::vector<Pattern> all;
  for (const Root& root : roots) {
    if (!root.is_inner) all.push_back(root.pattern);
  }
  return all;
}

std::vector<const RuleDefinition*> Pack::all_rules() const {
  std::vector<const RuleDefinition*> all;
  for (const RuleDefinition& rule : rules) all.push_back(&rule);
  for (const MoveDefinition& move : moves) {
    for (const RuleDefinition& rule : move.starts) all.push_back(&rule);
    for (const RuleDefinition& rule : move.steps) all.push_back(&rule);
  }
  return all;
}

Packs with_includes(const Packs& packs) {
  Packs all;
  for (const auto& pack : packs) add_with_includes(pack, all);
  return all;
}

std::vector<std::shared_ptr<const Function>> ops_in_sight(const RuleDefinition& rule) {
  std::vector<std::shared_ptr<const Function>> ops;
  for (const auto& scope : rule.scope->outer) {
    for (const auto& [name, op] : scope->ops) ops.push_back(op);
  }
  return ops;
}

std::vector<const RuleDefinition*> rules_named(const Packs& packs, const std::string& name) {
  std::vector<const RuleDefinition*> rules;
  std::vector<std::string> known;
  for (const auto& pack : with_includes(packs)) {
    for (const RuleDefinition* rule : pack->all_rules()) {
      if (name.empty() || rule->name == name || rule->move == name) rules.push_back(rule);
      known.push_back(rule->name);
      if (!rule->move.empty()) known.push_back(rule->move);
    }
  }
  if (rules.empty() && !name.empty())
    fail("no rule or move is named '{}'{}", name, suggestion(name, known));
  return rules;
}

bool holds(const CompiledExpr& clause, Context& context) {
  try {
    return context.truth(evaluate(clause.code, context)) == true;
  } catch (const Mistake& mistake) {
    clause.expr.at.fail(mistake.message);
  } catch (const LimitExceeded& error) {
    throw LimitExceeded(clause.expr.at.cite(error.what()));
  } catch (const InvalidOp&) {
    return false;
  } catch (const Declined&) {
    return false;
  }
}

Rule to_rule(const RuleDefinition& definition) {
  std::vector<Pattern> roots = definition.patterns();
  if (definition.shared) std::ranges::transform(roots, roots.begin(), shared);
  Rule rule = make_rule(definition.name, std::move(roots), RuleBody(definition));
  rule.priority = definition.priority;
  rule.tolerance = definition.tolerance;
  rule.steps = definition.steps;
  rule.domain = definition.domain.inputs;
  rule.phases = {definition.phase};
  rule.is_lowering = definition.is_lowering;
  rule.is_shipped = definition.is_shipped;
  return rule;
}

}  // namespace tenon
