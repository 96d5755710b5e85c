#include "tools/report/fuzz_report.h"
#include "tools/report/json.h"

namespace tenon {

std::string to_json(const FuzzReport& report, const std::filesystem::path& folder) {
  Json rules = Json::array();
  for (const FuzzResult& result : report.rules) {
    Json rule = {
        {"name", result.name},      {"pack", result.pack},   {"verdict", to_string(result.verdict)},
        {"cases", result.cases},    {"tried", result.tried}, {"imprecise", result.imprecise},
        {"seconds", result.seconds}};
    if (!result.move.empty()) rule["move"] = result.move;
    if (!result.reason.empty()) rule["reason"] = result.reason;
    if (result.tolerance > 0) rule["tolerance"] = result.tolerance;
    if (!result.domain.empty()) rule["domain"] = result.domain;
    if (result.counterexample && !folder.empty())
      rule["counterexample"] = counterexample_folder(report.rules, result, folder).string();
    for (const Counterexample& other : result.other_causes)
      rule["other_causes"].push_back(other.reason);
    for (const Suggestion& suggestion : result.suggestions) {
      rule["suggestions"].push_back({{"guard", suggestion.guard},
                                     {"kept", suggestion.kept},
                                     {"stops_dynamic_axes", suggestion.stops_dynamic_axes}});
    }
    for (const auto& [alternative, cases] : result.alternatives)
      rule["alternatives"].push_back({{"alternative", alternative}, {"cases", cases}});
    for (const GuardResult& guard : result.guards) {
      rule["guards"].push_back(
          {{"guard", guard.guard}, {"needed", guard.needed}, {"reason", guard.reason}});
    }
    rule["coverage"] = result.coverage;
    rule["refusals"] = result.refusals;
    rules.push_back(std::move(rule));
  }
  return json_text({{"seed", report.seed}, {"whole", report.whole}, {"rules", std::move(rules)}});
}

}  // namespace tenon
