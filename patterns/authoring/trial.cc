#include "patterns/authoring/trial.h"

#include "engine/rewrite/rule_index.h"

namespace tenon {

RefusedMatch refusal_of(const RuleDefinition& rule, const Attempt& attempt) {
  const std::string& reason = attempt.reason;
  const size_t guards = rule.guards.size(), past_clauses = 1 + guards + rule.worth.size();
  switch (attempt.veto) {
    case Veto::outside_user: return {"outside user", reason};
    case Veto::domain: return {"domain", reason};
    case Veto::clause: {
      const size_t index = attempt.clause;
      const CompiledExpr& clause =
          index < guards ? rule.guards[index] : rule.worth.at(index - guards);
      return {to_string(clause.expr), reason, 1 + index, &clause};
    }
    case Veto::range: return {"domain", reason, past_clauses};
    case Veto::callback: return {"callback", reason, past_clauses};
    case Veto::opset: return {"opset", reason, past_clauses + 1};
    case Veto::dtype: return {"dtype", reason, past_clauses + 1};
    case Veto::overflow: return {"overflow", reason, past_clauses + 1};
    case Veto::other: break;
  }
  return {"engine", reason.empty() ? "the rewrite would change nothing" : reason, past_clauses + 1};
}

std::string fault_text(const Attempt& attempt) {
  return fmt::format("the rewrite {}: {}",
                     attempt.status == Attempt::Status::skipped  ? "cannot be checked"
                     : attempt.status == Attempt::Status::unsafe ? "is unsafe here"
                                                                 : "is rejected",
                     attempt.reason);
}

std::vector<Attempt> attempts_at(Graph& graph, const Rule& rule, NodeId id,
                                 const AttemptOptions& options) {
  RuleIndex index;
  index.add(rule);
  std::vector<Attempt> attempts;
  index.try_at(
      graph, id, options, [](const Rule&) { return true; },
      [&](const Rule&, Attempt attempt) { attempts.push_back(std::move(attempt)); });
  return attempts;
}

}  // namespace tenon
