#include "patterns/prove/prove.h"

#include <algorithm>

#include "engine/support/hash.h"
#include "patterns/fuzz/jobs.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/rule_search.h"
#include "patterns/fuzz/shrinking.h"
#include "patterns/prove/rule_proof.h"
#include "patterns/yaml/recorded_proofs.h"

namespace tenon {
namespace {

constexpr int64_t kUsualRank = 4, kLeastRank = 3, kMostRank = 8;
/// A rule that fires only past the usual rank, as a shuffle of pixels does, is followed this far.
constexpr int64_t kFirstFiringRank = 6;
constexpr double kUsualEffort = 2e6;

/// Only what the real matcher and interpreter reproduce counts. A rule that was proved gets a short
/// search too, since it may be wrong past its rank.
std::optional<Counterexample> find_counterexample(const RuleDefinition& rule,
                                                  const prover::RuleProof& proof) {
  constexpr int64_t kCasesIfProved = 500;
  constexpr size_t kFailures = 40;
  std::vector<fuzzer::TestCase> seeds = fuzzer::example_cases(rule);
  if (proof.witness) seeds.insert(seeds.begin(), *proof.witness);
  fuzzer::Oracle oracle(rule, fuzzer::demands_of(rule));
  fuzzer::SearchBudget budget{proof.obstacle.empty() ? kCasesIfProved : FuzzOptions().cases,
                              mix(0, rule.name)};
  budget.failures = kFailures;
  const fuzzer::SearchResult searched =
      fuzzer::search_all_alternatives(rule, oracle, seeds, budget);
  if (searched.wrong.empty()) return std::nullopt;
  return std::move(fuzzer::shrink(searched.wrong, oracle, budget.seed).front());
}

ProofResult judge_rule(const RuleDefinition& rule, const ProveOptions& options) {
  const auto start = fuzzer::Clock::now();
  const prover::RuleProof proof = prover::prove_rule(
      rule, options.rank.value_or(kUsualRank), options.rank.value_or(kFirstFiringRank),
      static_cast<int64_t>(kUsualEffort * options.effort));
  ProofResult result{.name = rule.name,
                     .pack = rule.pack,
                     .move = rule.move,
                     .file = rule.at.source->name(),
                     .fingerprint = fingerprint(rule),
                     .rank = proof.rank,
                     .has_lists = proof.has_lists,
                     .paths = proof.paths,
                     .reason = proof.obstacle,
                     .domain = to_string(rule.domain),
                     .counterexample = find_counterexample(rule, proof)};
  if (result.counterexample) {
    result.verdict = ProofVerdict::unsound;
    result.reason = result.counterexample->reason;
    result.rank.reset();
    result.paths = 0;
  } else if (proof.rank >= options.rank.value_or(kLeastRank)) {
    result.verdict = ProofVerdict::proved;
  } else if (rule.tolerance > 0 || rule.steps > 0) {
    result.reason = "it is approximate, and errors are not bounded by proof";
  }
  result.seconds = std::chrono::duration<double>(fuzzer::Clock::now() - start).count();
  return result;
}

}  // namespace

std::string_view to_string(ProofVerdict verdict) {
  constexpr std::string_view kVerdicts[] = {"proved", "unsound", "open"};
  return kVerdicts[index_of(verdict)];
}

size_t ProofReport::count(ProofVerdict verdict) const {
  return std::ranges::count(rules, verdict, &ProofResult::verdict);
}

ProofReport prove(const Packs& packs, const ProveOptions& options) {
  constexpr double kMostEffort = 1e6;
  if (options.rank && (*options.rank < 1 || *options.rank > kMostRank))
    fail("the rank must be from 1 to {}", kMostRank);
  if (!(options.effort > 0 && options.effort <= kMostEffort))
    fail("the effort must be above 0, and at most {:.0f}", kMostEffort);
  const std::vector<const RuleDefinition*> rules = fuzzer::chosen_rules(packs, options.rules);
  ProofReport report{std::vector<ProofResult>(rules.size())};
  fuzzer::run_jobs(rules.size(), options.threads, options.progress, [&](size_t i) {
    return (report.rules[i] = judge_rule(*rules[i], options)).name;
  });
  return report;
}

}  // namespace tenon
