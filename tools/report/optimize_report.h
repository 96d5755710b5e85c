#pragma once

#include "engine/optimize/optimize.h"

namespace tenon {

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
std::string summary_text(const OptimizeReport& report, double seconds);
std::string to_json(const OptimizeReport& report, double seconds);

}  // namespace tenon
