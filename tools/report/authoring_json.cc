#include <algorithm>

#include "tools/report/authoring_report.h"
#include "tools/report/json.h"

namespace tenon {
namespace {

std::string place_text(const Location& at) { return at.source->place(at.offset); }

/// A value's name, null for a part that is absent, or a list of these.
Json binding_json(const Graph& graph, const Binding& binding) {
  if (binding.state != Binding::State::list)
    return binding.value == ValueId::none ? Json() : Json(graph[binding.value].name);
  Json names = Json::array();
  for (const Binding& item : binding.items) names.push_back(binding_json(graph, item));
  return names;
}

}  // namespace

std::string to_json(const std::vector<LintFinding>& findings, bool strict,
                    const std::vector<std::string>& errors) {
  Json all = Json::array();
  for (const LintFinding& finding : findings) {
    all.push_back({{"kind", to_string(finding.kind)},
                   {"place", place_text(finding.at)},
                   {"message", finding.message},
                   {"counts", strict || !finding.is_advice()}});
  }
  return json_text({{"findings", all}, {"errors", errors}});
}

std::string to_json(const TestReport& report) {
  Json examples = Json::array(), bare = Json::array();
  for (const TestedExample& each : report.examples) {
    examples.push_back({{"rule", each.rule->name},
                        {"place", place_text(each.example->at)},
                        {"status", each.passed()   ? "passed"
                                   : each.failed() ? "failed"
                                                   : "updated"},
                        {"message", each.result.failure}});
  }
  for (const RuleDefinition* rule : report.without_examples) bare.push_back(rule->name);
  return json_text({{"passed", std::ranges::count_if(report.examples, &TestedExample::passed)},
                    {"failed", std::ranges::count_if(report.examples, &TestedExample::failed)},
                    {"examples", examples},
                    {"without_examples", bare}});
}

std::string to_json(const std::vector<Match>& matches, const Query& query) {
  Json all = Json::array();
  for (const Match& match : matches) {
    Json nodes = Json::array(), values = Json::object();
    for (const NodeId id : match.nodes()) nodes.push_back(describe(match.graph(), id));
    for (const auto& [name, part] : query.parts)
      values[name] = binding_json(match.graph(), match.binding(part));
    all.push_back({{"nodes", nodes}, {"values", values}});
  }
  return json_text({{"matches", all}});
}

std::string to_json(const ExplainedRun& run) {
  Json rules = Json::array();
  for (const RuleExplanation& rule : run.rules) {
    Json places = Json::array();
    for (const Explanation& each : rule.places) {
      places.push_back({{"node", each.place},
                        {"outcome", to_string(each.outcome)},
                        {"reason", each.reason},
                        {"values", each.values},
                        {"changed_by", each.changed_by},
                        {"change", each.change},
                        {"reason_since", each.reason_since}});
    }
    rules.push_back({{"name", rule.name},
                     {"fired", rule.fired()},
                     {"left_out", rule.left_out},
                     {"places", places}});
  }
  return json_text({{"rules", rules}});
}

}  // namespace tenon
