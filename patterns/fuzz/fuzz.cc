#include "patterns/fuzz/fuzz.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/hash.h"
#include "engine/support/words.h"
#include "patterns/fuzz/jobs.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/shrinking.h"
#include "patterns/fuzz/suggestions.h"
#include "patterns/fuzz/whole.h"

namespace tenon {
namespace fuzzer {
namespace {

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

SearchBudget budget_for(const std::string& name, const FuzzOptions& options) {
  SearchBudget budget{options.cases, mix(options.seed, name)};
  if (options.seconds > 0) {
    const std::chrono::duration<double> allowed(std::min(options.seconds, 1e8));
    budget.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
  }
  return budget;
}

std::string chief_refusal(const std::map<std::string, int64_t>& refusals, int64_t tried) {
  const auto most = std::ranges::max_element(refusals, {}, [](const auto& r) { return r.second; });
  if (most == refusals.end()) return fmt::format("only {} graphs were tried", tried);
  return fmt::format("{} of {} graphs ended at: {}", most->second, tried, most->first);
}

void conclude(FuzzResult& result, const FuzzOptions& options,
              const std::vector<std::string>& unreached = {}) {
  if (result.counterexample) {
    result.verdict = FuzzVerdict::unsound;
    result.reason = result.counterexample->reason;
  } else if (result.cases < std::min(options.cases, kEnoughCases)) {
    result.verdict = FuzzVerdict::untested;
    result.reason = chief_refusal(result.refusals, result.tried);
  } else if (!unreached.empty()) {
    result.verdict = FuzzVerdict::untested;
    result.reason = fmt::format("it never fired {}", fmt::join(unreached, "; nor "));
  } else {
    result.verdict = FuzzVerdict::passed;
  }
}

/// Searches among the cases that only this clause refuses.
GuardResult drop_guard(const RuleDefinition& rule, size_t index, const std::vector<TestCase>& seeds,
                       const FuzzOptions& options) {
  std::vector<Demand> demands = demands_of(rule);
  demands[index].holds = false;
  Oracle oracle(rule, std::move(demands));
  // Only a clause that survives spends this, and to call it redundant is a strong claim.
  SearchBudget budget = budget_for(rule.name, options);
  budget.cases *= 4;
  const SearchResult searched = search(rule, oracle, seeds, budget);
  GuardResult result{to_string(rule.guards[index].expr), !searched.wrong.empty()};
  if (result.needed) {
    result.reason = searched.wrong.front().finding.verdict.reason;
  } else if (searched.cases > 0) {
    result.reason =
        fmt::format("redundant, it seems: {} cases that it refuses are right", searched.cases);
    if (searched.imprecise > 0)
      result.reason += fmt::format(", and {} imprecise", searched.imprecise);
  } else {
    result.reason = "implied by the rest, or beyond the fuzzer: " +
                    chief_refusal(searched.refusals, searched.tried);
  }
  return result;
}

FuzzResult fuzz_rule(const RuleDefinition& rule, const FuzzOptions& options) {
  constexpr size_t kFailures = 40;
  Oracle oracle(rule, demands_of(rule));
  std::vector<TestCase> seeds = example_cases(rule);
  const Clock::time_point start = Clock::now();
  SearchBudget budget = budget_for(rule.name, options);
  budget.failures = kFailures;
  const SearchResult searched = search_all_alternatives(rule, oracle, seeds, budget);
  FuzzResult result{.name = rule.name,
                    .pack = rule.pack,
                    .move = rule.move,
                    .file = rule.at.source->name(),
                    .cases = searched.cases,
                    .tried = searched.tried,
                    .imprecise = searched.imprecise,
                    .seconds = seconds_since(start),
                    .tolerance = rule.tolerance,
                    .domain = to_string(rule.domain),
                    .coverage = searched.coverage,
                    .refusals = searched.refusals};
  for (size_t i = 0; i < searched.taken.size(); ++i)
    result.alternatives.emplace_back(oracle.alternatives()[i].text(), searched.taken[i]);
  if (searched.repeats > 0)
    result.reason = fmt::format("{} cases differ from others only in values", searched.repeats);
  if (searched.tags == searched.cases)
    result.reason = "it only tags a node, which changes no value";
  if (!searched.wrong.empty()) {
    result.other_causes = shrink(searched.wrong, oracle, budget.seed);
    result.counterexample = std::move(result.other_causes.front());
    result.other_causes.erase(result.other_causes.begin());
    result.suggestions = suggest_guards(rule, oracle, searched, budget);
  } else if (options.guards) {
    seeds.insert(seeds.end(), searched.right.begin(), searched.right.end());
    for (size_t i = 0; i < rule.guards.size(); ++i)
      result.guards.push_back(drop_guard(rule, i, seeds, options));
  }
  conclude(result, options, unreached(oracle, searched));
  return result;
}

FuzzResult fuzz_pack(const std::shared_ptr<const Pack>& pack, const FuzzOptions& options) {
  const Clock::time_point start = Clock::now();
  FuzzResult result = fuzz_whole(pack, budget_for(pack->name, options));
  result.name = result.pack = pack->name;
  result.seconds = seconds_since(start);
  conclude(result, options);
  return result;
}

using Job = std::function<FuzzResult()>;

std::vector<Job> rule_jobs(const Packs& packs, const FuzzOptions& options) {
  std::vector<Job> jobs;
  for (const RuleDefinition* rule : chosen_rules(packs, options.rules))
    jobs.emplace_back([rule, &options] { return fuzz_rule(*rule, options); });
  return jobs;
}

std::vector<Job> pack_jobs(const Packs& packs, const FuzzOptions& options) {
  std::vector<Job> jobs;
  std::vector<std::string> known;
  for (const auto& pack : packs) {
    known.push_back(pack->name);
    if (options.rules.empty() || std::ranges::count(options.rules, pack->name) > 0)
      jobs.emplace_back([pack, &options] { return fuzz_pack(pack, options); });
  }
  for (const std::string& name : options.rules) {
    if (std::ranges::count(known, name) == 0)
      fail("no pack is named '{}'{}", name, suggestion(name, known));
  }
  return jobs;
}

}  // namespace
}  // namespace fuzzer

std::string_view to_string(FuzzVerdict verdict) {
  constexpr std::string_view kWords[] = {"passed", "unsound", "untested"};
  return kWords[index_of(verdict)];
}

size_t FuzzReport::count(FuzzVerdict verdict) const {
  return std::ranges::count(rules, verdict, &FuzzResult::verdict);
}

FuzzReport fuzz(const Packs& packs, const FuzzOptions& options) {
  constexpr int64_t kMaxCases = 1'000'000'000;
  if (options.cases < 1 || options.cases > kMaxCases)
    fail("the number of cases must be from 1 to {}", kMaxCases);
  if (options.shard < 1 || options.shard > options.shards)
    fail("there is no shard {} of {}", options.shard, options.shards);
  const std::vector<fuzzer::Job> jobs =
      options.whole ? fuzzer::pack_jobs(packs, options) : fuzzer::rule_jobs(packs, options);
  std::vector<const fuzzer::Job*> own;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (i % options.shards == options.shard - 1) own.push_back(&jobs[i]);
  }
  FuzzReport report{options.seed, options.cases, options.whole,
                    std::vector<FuzzResult>(own.size())};
  fuzzer::run_jobs(own.size(), options.threads, options.progress,
                   [&](size_t i) { return (report.rules[i] = (*own[i])()).name; });
  return report;
}

}  // namespace tenon
