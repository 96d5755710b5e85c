#include <fmt/format.h>

#include <algorithm>

#include "engine/support/words.h"
#include "patterns/authoring/text.h"
#include "tools/report/fuzz_report.h"

namespace tenon {
namespace {

std::string coverage_text(const Coverage& coverage) {
  std::string text;
  for (const auto& [topic, counts] : coverage) {
    std::vector<std::string> entries;
    for (const auto& [value, count] : counts)
      entries.push_back(fmt::format("{} ({})", value, count));
    text += fmt::format("{}: {}\n", topic, fmt::join(entries, ", "));
  }
  return text;
}

/// "7 dtypes, 5 ranks, 6 attributes"
std::string coverage_summary(const Coverage& coverage) {
  std::string text;
  const auto add = [&](size_t count, std::string_view noun) {
    if (count > 0) text += ", " + counted(count, noun);
  };
  for (const char* topic : {"rule", "dtype", "rank"})
    add(coverage.contains(topic) ? coverage.at(topic).size() : 0, topic);
  add(std::ranges::count_if(coverage,
                            [](const auto& c) { return c.first.find('.') != std::string::npos; }),
      "attribute");
  return text;
}

std::string failure_text(const FuzzReport& report, const FuzzResult& result,
                         const std::filesystem::path& folder) {
  std::string text = to_text(*result.counterexample);
  for (const Suggestion& suggestion : result.suggestions) {
    text += fmt::format("it passes if it requires: {}  (keeps {:.0f}% of the right cases{})\n",
                        suggestion.guard, 100 * suggestion.kept,
                        suggestion.stops_dynamic_axes ? ", but stops it on dynamic axes" : "");
  }
  if (!report.whole) {
    const std::string guard =
        result.suggestions.empty() ? "THE NEW GUARD" : result.suggestions[0].guard;
    text += "for its examples:\n" + indented(to_example(*result.counterexample, guard), "  ");
  }
  if (!folder.empty())
    text += replay_text(*result.counterexample, counterexample_folder(report.rules, result, folder),
                        result.file);
  for (const Counterexample& other : result.other_causes)
    text += "another cause: " + other.reason + "\n" + indented(to_text(other), "  ");
  return text;
}

std::string result_text(const FuzzReport& report, const FuzzResult& result,
                        const std::filesystem::path& folder, bool verbose) {
  std::string text = fmt::format("{:<8} {}: ", to_string(result.verdict), result.name);
  if (result.counterexample)
    return text + result.reason + "\n" + indented(failure_text(report, result, folder), "  ");
  text += counted(result.cases, "case") + coverage_summary(result.coverage);
  if (result.tolerance > 0) text += fmt::format(", within {:g}", result.tolerance);
  if (!result.domain.empty()) text += fmt::format(", in its domain ({})", result.domain);
  if (result.imprecise > 0) text += fmt::format(", {} more lost to rounding", result.imprecise);
  text += result.reason.empty() ? "\n" : "; " + result.reason + "\n";
  for (const GuardResult& guard : result.guards) {
    if (verbose || !guard.needed) {
      text += fmt::format("  {} without {}: {}\n", guard.needed ? "unsound" : "no counterexample",
                          guard.guard, guard.reason);
    }
  }
  if (!verbose) return text;
  for (const auto& [alternative, cases] : result.alternatives)
    text += fmt::format("  {} {}\n", counted(cases, "case"), alternative);
  return text + indented(coverage_text(result.coverage), "  ") +
         indented(coverage_text(
                      {{fmt::format("of {} tried, turned down", result.tried), result.refusals}}),
                  "  ");
}

}  // namespace

std::string to_text(const FuzzReport& report, const std::filesystem::path& folder, bool verbose) {
  std::string text;
  size_t guards = 0, needed = 0;
  for (const FuzzResult& result : report.rules) {
    text += result_text(report, result, folder, verbose);
    guards += result.guards.size();
    needed += std::ranges::count(result.guards, true, &GuardResult::needed);
  }
  text += fmt::format("{} passed, {} unsound, {} untested (seed {})\n",
                      report.count(FuzzVerdict::passed), report.count(FuzzVerdict::unsound),
                      report.count(FuzzVerdict::untested), report.seed);
  if (guards > 0) text += fmt::format("{} of {} guards have a counterexample\n", needed, guards);
  return text;
}

}  // namespace tenon
