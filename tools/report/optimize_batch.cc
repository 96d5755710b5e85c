#include <fmt/format.h>

#include <algorithm>

#include "engine/support/words.h"
#include "tools/report/junit.h"
#include "tools/report/optimize_report.h"

namespace tenon {
namespace {

std::string outcome_text(const ModelRun& run) {
  if (run.status() != "ok") return fmt::format("{}: {}{}", run.status(), run.error, run.finding);
  const Verdict& whole = run.report.end_to_end;
  const int64_t rejected = run.report.rewrites.rejected;
  return fmt::format("ok, whole model {}{}{}", end_to_end_word(whole),
                     whole.passed() && !whole.reason.empty() ? " in part" : "",
                     rejected > 0 ? ", " + counted(rejected, "rewrite") + " rejected" : "");
}

}  // namespace

std::vector<std::string> never_fired(std::span<const ModelRun> runs) {
  std::optional<std::vector<std::string>> names;
  for (const ModelRun& run : runs) {
    if (!run.error.empty()) continue;
    const std::vector<std::string>& own = run.report.rewrites.never_fired;
    if (!names) names = own;
    std::erase_if(*names,
                  [&](const std::string& name) { return std::ranges::count(own, name) == 0; });
  }
  return names.value_or(std::vector<std::string>());
}

std::string summary_text(std::span<const ModelRun> runs, double seconds) {
  size_t width = std::string_view("model").size();
  for (const ModelRun& run : runs) width = std::max(width, run.model.size());
  std::string text;
  const auto add_row = [&](const auto&... cells) {
    text += fmt::format("{1:<{0}}  {2:>7} {3:>7}  {4:>9} {5:>9}  {6:>8}  {7}\n", width, cells...);
  };
  add_row("model", "nodes", "after", "size", "after", "rewrites", "result");
  for (const ModelRun& run : runs) {
    const OptimizeReport& report = run.report;
    if (run.error.empty() && report.is_sound()) {
      add_row(run.model, node_total(report.all_ops_before), node_total(report.all_ops_after),
              size_text(run.bytes_before), size_text(run.bytes_after), report.rewrites.applied(),
              outcome_text(run));
    } else {
      add_row(run.model, "-", "-", "-", "-", "-", outcome_text(run));
    }
  }
  const auto count = [&](std::string_view status) {
    return std::ranges::count(runs, status, &ModelRun::status);
  };
  return text + fmt::format("\n{}: {} ok, {} failed, {} in {:.2f} s\n",
                            counted(runs.size(), "model"), count("ok"), count("failed"),
                            counted(count("error"), "error"), seconds);
}

std::string to_junit(std::span<const ModelRun> runs) {
  std::vector<JunitCase> cases;
  for (const ModelRun& run : runs) {
    const char* fault = !run.error.empty() ? "error" : run.finding.empty() ? "" : "failure";
    cases.push_back({"opt", run.model, run.seconds, fault, std::string(run.status()),
                     run.error + run.finding, run.error.empty() ? summary_text(run) : ""});
  }
  return junit_text("tenon opt", cases);
}

}  // namespace tenon
