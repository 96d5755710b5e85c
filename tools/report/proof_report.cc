#include "tools/report/proof_report.h"

#include <fmt/format.h>

#include "engine/support/words.h"
#include "patterns/authoring/text.h"
#include "tools/report/json.h"
#include "tools/report/junit.h"

namespace tenon {
namespace {

/// "to rank 4, on 120 paths"
std::string extent_of_proof(const ProofResult& result) {
  return fmt::format(
      "to rank {}{}{}, on {}", *result.rank,
      result.has_lists ? fmt::format(" and lists of {}", counted(*result.rank, "operand")) : "",
      result.domain.empty() ? "" : fmt::format(", in its domain ({})", result.domain),
      counted(result.paths, "path"));
}

std::string proof_text(const ProofReport& report, const ProofResult& result,
                       const std::filesystem::path& folder) {
  const std::string head = fmt::format("{:<8} {}: ", to_string(result.verdict), result.name);
  if (result.counterexample) {
    const std::string replay =
        folder.empty()
            ? ""
            : replay_text(*result.counterexample,
                          counterexample_folder(report.rules, result, folder), result.file);
    return head + result.reason + "\n" + indented(to_text(*result.counterexample) + replay, "  ");
  }
  if (!result.rank) return head + result.reason + "\n";
  return fmt::format("{}{}{}{}\n", head, result.verdict == ProofVerdict::open ? "it holds " : "",
                     extent_of_proof(result), result.reason.empty() ? "" : "; " + result.reason);
}

}  // namespace

void save_counterexamples(const ProofReport& report, const std::filesystem::path& folder) {
  for (const ProofResult& result : report.rules) {
    if (result.counterexample)
      save(*result.counterexample, counterexample_folder(report.rules, result, folder));
  }
}

std::string to_text(const ProofReport& report, const std::filesystem::path& folder) {
  std::string text;
  for (const ProofResult& result : report.rules) text += proof_text(report, result, folder);
  return text + fmt::format("{} proved, {} unsound, {} open\n", report.count(ProofVerdict::proved),
                            report.count(ProofVerdict::unsound), report.count(ProofVerdict::open));
}

std::string to_json(const ProofReport& report, const std::filesystem::path& folder) {
  Json rules = Json::array();
  for (const ProofResult& result : report.rules) {
    Json rule = {{"name", result.name},
                 {"pack", result.pack},
                 {"verdict", to_string(result.verdict)},
                 {"rank", result.rank ? Json(*result.rank) : Json()},
                 {"has_lists", result.has_lists},
                 {"paths", result.paths},
                 {"seconds", result.seconds}};
    if (!result.move.empty()) rule["move"] = result.move;
    if (!result.reason.empty()) rule["reason"] = result.reason;
    if (!result.domain.empty()) rule["domain"] = result.domain;
    if (result.counterexample && !folder.empty())
      rule["counterexample"] = counterexample_folder(report.rules, result, folder).string();
    rules.push_back(std::move(rule));
  }
  return json_text({{"rules", std::move(rules)}});
}

std::string to_junit(const ProofReport& report) {
  std::vector<JunitCase> cases;
  for (const ProofResult& result : report.rules) {
    const char* outcome = result.counterexample                  ? "failure"
                          : result.verdict == ProofVerdict::open ? "skipped"
                                                                 : "";
    cases.push_back({result.pack, result.name, result.seconds, outcome,
                     std::string(to_string(result.verdict)), result.reason,
                     result.counterexample ? to_text(*result.counterexample) : ""});
  }
  return junit_text("tenon prove", cases);
}

std::string to_tsv(const ProofReport& report) {
  std::string text = "rule\tverdict\trank\tpaths\tfingerprint\n";
  for (const ProofResult& result : report.rules) {
    text += fmt::format("{}\t{}\t{}\t{}\t{}\n", result.name, to_string(result.verdict),
                        result.rank ? std::to_string(*result.rank) : "-", result.paths,
                        result.fingerprint);
  }
  return text;
}

}  // namespace tenon
