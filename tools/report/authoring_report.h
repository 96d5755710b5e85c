#pragma once

#include "patterns/authoring/examples.h"
#include "patterns/authoring/explain.h"
#include "patterns/authoring/lint.h"
#include "patterns/authoring/listing.h"

// What `lint`, `test`, `match` and `explain` print, and their JSON.
namespace tenon {

/// Advice counts only if `strict`.
size_t count_findings(const std::vector<LintFinding>& findings, bool strict);
std::string to_text(const std::vector<LintFinding>& findings, bool strict);
/// `errors` are those of the packs that could not be read.
std::string to_json(const std::vector<LintFinding>& findings, bool strict,
                    const std::vector<std::string>& errors = {});

std::string to_text(const TestReport& report, bool is_update = false);
std::string to_json(const TestReport& report);

std::string to_json(const std::vector<Match>& matches, const Query& query);

/// At most `top` firings and as many near misses of each rule.
std::string to_text(const ExplainedRun& run, size_t top);
std::string to_json(const ExplainedRun& run);

}  // namespace tenon
