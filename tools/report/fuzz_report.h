#pragma once

#include "tools/report/counterexample.h"

// The results of fuzzing, for people and for programs. Where a function takes `folder`, that is
// where `save_counterexamples` has put them, or empty if they were not saved.
namespace tenon {

/// Writes each counterexample to its folder, and those of other causes to `cause-2` and so on in
/// it.
void save_counterexamples(const FuzzReport& report, const std::filesystem::path& folder);

/// With `verbose`, also the coverage of the rules that passed.
std::string to_text(const FuzzReport& report, const std::filesystem::path& folder = {},
                    bool verbose = false);
std::string to_json(const FuzzReport& report, const std::filesystem::path& folder = {});
std::string to_html(const FuzzReport& report, const std::filesystem::path& folder = {});
std::string to_junit(const FuzzReport& report);

}  // namespace tenon
