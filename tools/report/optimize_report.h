#pragma once

#include "engine/optimize/optimize.h"
#include "tools/report/cost.h"

namespace tenon {

/// What became of one model.
struct ModelRun {
  /// The file that was read, and the one that was written, if any.
  std::string model, output;
  OptimizeReport report;
  /// With data files. For a dry run, what would have been written.
  int64_t bytes_before = 0, bytes_after = 0;
  double seconds = 0;
  /// See `finding_of`.
  std::string finding;
  /// If the model could not be read, prepared or written: why. The report then says nothing.
  std::string error;
  ModelCost cost_before, cost_after;

  /// Optimises `subject` and records how that went. Warnings go to `warn`, and hints to
  /// `options.notify`.
  void optimize(Model& subject, const RuleSet& rules, const OptimizeOptions& options, bool strict,
                const Notify& warn);
  /// "ok", "failed" or "error".
  std::string_view status() const {
    return !error.empty() ? "error" : finding.empty() ? "ok" : "failed";
  }
};

/// "passed", "failed" or "not run".
std::string_view end_to_end_word(const Verdict& verdict);

/// "checked", "rejected" and so on.
std::string_view status_word(Attempt::Status status);

/// The first few problems of each rule, and a final check that could not run.
std::vector<std::string> warnings_of(const OptimizeReport& report);
/// What would have allowed more rewrites.
std::vector<std::string> hints_of(const OptimizeReport& report, const Model& result);
/// Why the optimisation counts as failed.
std::optional<std::string> finding_of(const OptimizeReport& report, bool strict);

/// The table that `tenon opt` ends with.
std::string summary_text(const ModelRun& run);
std::string to_json(const ModelRun& run);

/// The same for several models.
std::string summary_text(std::span<const ModelRun> runs, double seconds);
std::string to_json(std::span<const ModelRun> runs, double seconds);
std::string to_junit(std::span<const ModelRun> runs);
/// The user's rules that fired on none of the models.
std::vector<std::string> never_fired(std::span<const ModelRun> runs);
std::string never_fired_hint(std::span<const std::string> names);

/// "1.5 MB"
std::string size_text(int64_t bytes);

}  // namespace tenon
