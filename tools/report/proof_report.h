#pragma once

#include "patterns/prove/prove.h"
#include "tools/report/counterexample.h"

// The results of proving, for people and for programs. Where a function takes `folder`, that is
// where `save_counterexamples` has put them, or empty if they were not saved.
namespace tenon {

void save_counterexamples(const ProofReport& report, const std::filesystem::path& folder);

std::string to_text(const ProofReport& report, const std::filesystem::path& folder = {});
std::string to_json(const ProofReport& report, const std::filesystem::path& folder = {});
std::string to_junit(const ProofReport& report);
/// A line for each rule with its name, verdict, rank, paths and fingerprint, but no time.
std::string to_tsv(const ProofReport& report);

}  // namespace tenon
