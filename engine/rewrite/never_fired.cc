#include "engine/rewrite/never_fired.h"

namespace tenon {

std::vector<std::string> never_fired(const RuleSet& rules, const std::set<const Rule*>& fired,
                                     const RewriteReport& report) {
  std::vector<std::string> names;
  for (const Rule& rule : rules.rules) {
    if (!rule.is_shipped && !fired.contains(&rule)) names.push_back(rule.name);
  }
  const auto was_applied = [&](const Rule& rule) { return report.rules.contains(rule.name); };
  for (const Move& move : rules.moves) {
    if (!move.starts.empty() && std::ranges::none_of(move.starts, &Rule::is_shipped) &&
        std::ranges::none_of(move.starts, was_applied) &&
        std::ranges::none_of(move.steps, was_applied)) {
      names.push_back(move.name);
      continue;
    }
    for (const Rule& step : move.steps) {
      if (!step.is_shipped && !was_applied(step)) names.push_back(step.name);
    }
  }
  return names;
}

}  // namespace tenon
