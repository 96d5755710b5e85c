#include "patterns/authoring/trial.h"

#include "engine/rewrite/rule_index.h"

namespace tenon {

Refusal refusal_of(const RuleDefinition& rule, const Attempt& attempt) {
  const std::string& reason = attempt.reason;
  if (attempt.veto == Veto::outside_user) return {"outside user", reason};
  size_t progress = 1;
  for (const auto& [key, clauses] :
       {std::pair("requires: ", &rule.guards), {"worth: ", &rule.worth}}) {
    for (const CompiledExpr& clause : *clauses) {
      std::string text = to_string(clause.expr);
      if (reason == key + text) return {std::move(text), reason, progress, &clause};
      ++progress;
    }
  }
  if (reason.empty()) return {"engine", "the rewrite would change nothing", progress};
  constexpr const char* kNames[] = {"engine", "outside user", "opset", "dtype", "overflow"};
  return {kNames[index_of(attempt.veto)], reason, progress};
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
