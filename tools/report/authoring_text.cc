#include <fmt/format.h>

#include <algorithm>

#include "engine/support/words.h"
#include "tools/report/authoring_report.h"

namespace tenon {

size_t count_findings(const std::vector<LintFinding>& findings, bool strict) {
  return strict ? findings.size() : std::ranges::count(findings, false, &LintFinding::is_advice);
}

std::string to_text(const std::vector<LintFinding>& findings, bool strict) {
  std::string text;
  for (const LintFinding& finding : findings) {
    if (strict || !finding.is_advice()) text += finding.at.cite(finding.message) + "\n";
  }
  return text + counted(count_findings(findings, strict), "finding") + "\n";
}

std::string to_text(const TestReport& report, bool is_update) {
  std::string text;
  for (const TestedExample& example : report.examples) {
    if (example.failed()) text += example.result.failure + "\n";
  }
  const auto count = [&](auto test) { return std::ranges::count_if(report.examples, test); };
  return text + fmt::format("examples: {} passed, {} failed{}\n", count(&TestedExample::passed),
                            count(&TestedExample::failed),
                            is_update
                                ? fmt::format(", {} updated", count(&TestedExample::is_updated))
                                : "");
}

std::string to_text(const ExplainedRun& run, size_t top) {
  std::string text;
  for (const RuleExplanation& rule : run.rules) {
    const std::span<const Explanation> places = rule.places;
    const size_t fired = rule.fired();
    text += fmt::format("{}: fires at {}, with {}\n", rule.name, counted(fired, "node"),
                        counted(places.size() - fired, "near miss"));
    if (!rule.left_out.empty()) text += rule.left_out + "\n";
    if (places.empty()) text += "no node has an op that its pattern ends in\n";
    for (const auto part : {places.first(fired), places.subspan(fired)}) {
      for (const Explanation& place : part.first(std::min(top, part.size())))
        text += to_string(place);
      if (part.size() > top)
        text += fmt::format("and {} more; --top shows them\n", part.size() - top);
    }
  }
  return text;
}

}  // namespace tenon
