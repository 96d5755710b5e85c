#pragma once

#include "engine/check/equivalence.h"
#include "engine/graph/equality.h"
#include "engine/rewrite/driver.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"
#include "tests/catch.h"

namespace tenon {

inline const RuleSet& fold_scale() {
  static const RuleSet rules = to_rule_set({Library().load("fold-scale")});
  return rules;
}

/// With constants folded and common subexpressions merged, as any run leaves them.
inline Model tidied(Model model) {
  rewrite(model, RuleSet(), {});
  return model;
}

/// Rewrites `original`, and checks that this gives the graph `expected` and changes no result.
inline Model check_becomes(const Model& original, const Model& expected,
                           const RuleSet& rules = fold_scale()) {
  Model result = original;
  const RewriteReport report = rewrite(result, rules, {});
  INFO(print_model(result, 8));
  CHECK(report.problems.size() == 0);
  CHECK(report.unsettled == "");
  CHECK(structural_difference(result.graph, tidied(expected).graph, 1e-5).value_or("") == "");
  CHECK(check_equivalence(Region::whole(original.graph), Region::whole(result.graph),
                          {.synchronises = true})
            .passed());
  return result;
}

/// Checks that each move is given up, one of them for `reason`, and that no byte shows the attempt.
inline void check_stays(const Model& original, const std::string& reason) {
  const Model before = tidied(original);
  Model result = before;
  const RewriteReport report = rewrite(result, fold_scale(), {});
  INFO(print_model(result, 8));
  CHECK(report.problems.size() == 0);
  CHECK((encode_model(result) == encode_model(before)));
  std::string reasons;
  for (const StuckMove& move : report.stuck) reasons += move.reason + "\n";
  CHECK_THAT(reasons.empty() ? "no move starts" : reasons, contains(reason));
}

}  // namespace tenon
