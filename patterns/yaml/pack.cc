#include "patterns/yaml/pack.h"

#include <algorithm>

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

/// A rule as its callback needs it.
class RuleBody {
 public:
  explicit RuleBody(const RuleDefinition& rule) : roots_(rule.roots) {
    if (rule.partition) partition_ = partition(rule.patterns(), *rule.partition);
    for (const CompiledExpr& guard : rule.guards)
      clauses_.emplace_back(guard, "requires: " + to_string(guard.expr));
    for (const CompiledExpr& guard : rule.worth)
      clauses_.emplace_back(guard, "worth: " + to_string(guard.expr));
  }

  std::vector<Replacement> operator()(const Match& match, Draft& draft) const {
    Context context(match, draft);
    for (const auto& [clause, text] : clauses_) {
      if (holds(clause, context)) continue;
      draft.refuse(text);
      return {};
    }
    if (partition_) return partition_(match, draft);
    std::vector<Replacement> replacements;
    for (size_t i = 0; i < roots_.size(); ++i) {
      const CompiledExpr& rewrite = roots_[i].rewrite;
      try {
        add_replacements(context, match.roots()[i], evaluate(rewrite.code, context), replacements);
      } catch (const Mistake& mistake) {
        rewrite.expr.at.fail(mistake.message);
      } catch (const LimitExceeded& error) {
        throw LimitExceeded(rewrite.expr.at.cite(error.what()));
      }
    }
    return replacements;
  }

 private:
  std::vector<RuleDefinition::Root> roots_;
  std::vector<std::pair<CompiledExpr, std::string>> clauses_;
  MultiCallback partition_;
};

}  // namespace

std::vector<Pattern> RuleDefinition::patterns() const {
  std::vector<Pattern> all;
  for (const Root& root : roots) all.push_back(root.pattern);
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
  std::vector<Pattern> roots;
  for (const RuleDefinition::Root& root : definition.roots) {
    roots.push_back(definition.shared ? shared(root.pattern) : root.pattern);
  }
  Rule rule = make_rule(definition.name, std::move(roots), RuleBody(definition));
  rule.priority = definition.priority;
  rule.tolerance = definition.tolerance;
  rule.is_shipped = definition.is_shipped;
  return rule;
}

}  // namespace tenon
