#include "patterns/fuzz/rule_search.h"

#include <algorithm>
#include <unordered_set>

#include "engine/support/hash.h"
#include "engine/support/interrupt.h"
#include "patterns/fuzz/constraint_solver.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/generator.h"
#include "patterns/fuzz/mutation.h"
#include "patterns/fuzz/reading.h"

namespace tenon::fuzzer {
namespace {

/// Keeps a table small, whatever messages and values come.
void count_in(std::map<std::string, int64_t>& counts, const std::string& key, size_t room) {
  const auto found = counts.find(key);
  ++(found != counts.end() ? found->second : counts[counts.size() < room ? key : "other"]);
}

void note_coverage(const TestCase& test_case, Coverage& coverage) {
  constexpr size_t kRoom = 24;
  const auto note = [&](const std::string& topic, const std::string& value) {
    count_in(coverage[topic], value, kRoom);
  };
  note("opset", std::to_string(test_case.opset));
  auto leaf = std::ranges::find_if(test_case.leaves, &Leaf::is_data_input);
  if (leaf == test_case.leaves.end()) leaf = test_case.leaves.begin();
  if (leaf != test_case.leaves.end()) {
    Shape shape = leaf->data.shape();
    std::ranges::sort(shape);
    note("dtype", std::string(name_of(leaf->data.dtype())));
    note("rank", std::to_string(shape.size()));
    const bool has_symbol = (leaf->symbolic << (limits::kRank - shape.size())).any();
    note("shape", has_symbol ? "symbolic" : "static");
    if (!shape.empty() && shape.front() <= 1)
      note("shape", shape.front() == 0 ? "empty" : "has a 1");
    if (std::ranges::adjacent_find(shape) != shape.end()) note("shape", "equal extents");
  }
  for (const Step& step : test_case.steps) {
    note("op", step.node.op);
    for (const auto& [name, value] : step.node.attributes)
      note(step.node.op + "." + name, to_string(value));
  }
}

class RuleSearch {
 public:
  RuleSearch(const RuleDefinition& rule, Oracle& oracle, const std::vector<TestCase>& seeds,
             const SearchBudget& budget, const Alternative* wanted = nullptr)
      : wanted_(wanted),
        oracle_(oracle),
        seeds_(seeds),
        budget_(budget),
        random_(budget.seed, literals_of(rule)),
        solver_(oracle.demands(), *rule.scope),
        roots_(rule.patterns()),
        dtypes_(rule.domain.dtypes),
        max_tries_(kTriesPerCase * std::max(budget.cases, kFewCases)) {
    result_.taken.resize(oracle.alternatives().size());
  }

  SearchResult run() {
    for (const TestCase& seed : seeds_) try_case(seed);
    while (!is_done()) {
      const bool is_fresh = random_.chance(share_of_fresh());
      const int64_t had = result_.cases, tried = result_.tried;
      try_case(is_fresh ? fresh() : mutant());
      if (!is_fresh) continue;
      fresh_cases_ += result_.cases - had;
      fresh_tries_ += result_.tried - tried;
    }
    return std::move(result_);
  }

 private:
  static constexpr int64_t kTriesPerCase = 20, kFewCases = 500, kTriesAfterFailure = 1500;
  static constexpr size_t kPool = 200;

  bool is_done() const {
    constexpr int64_t kMostPastLimit = 16;
    poll_interrupt();
    return result_.tried >= max_tries_ || past_limit_ > kMostPastLimit + result_.cases ||
           (budget_.failures == 1 && !result_.wrong.empty()) ||
           (result_.cases >= budget_.cases && result_.wrong.empty()) ||
           (budget_.deadline != Clock::time_point::max() && Clock::now() > budget_.deadline);
  }

  /// Fresh cases are the most varied, so they get the more of the tries the more often they fire.
  double share_of_fresh() const {
    if (seeds_.empty() && near_.empty() && result_.right.empty()) return 1;
    const double yield =
        static_cast<double>(fresh_cases_ + 1) / static_cast<double>(fresh_tries_ + 2);
    return std::clamp(yield, 0.15, 0.6);
  }

  TestCase fresh() {
    TestCase test_case = generate_case(roots_, oracle_.functions(), random_, wanted_);
    if (!dtypes_.empty() && std::ranges::count(dtypes_, test_case.dtype) == 0)
      test_case.dtype = dtypes_[random_.index(dtypes_.size())];
    vary_setting(test_case, random_);
    return test_case;
  }

  TestCase mutant() {
    const std::vector<TestCase>* pool = &near_;
    if (!result_.right.empty() && (near_.empty() || random_.chance(0.93))) pool = &result_.right;
    if (!seeds_.empty() && (pool->empty() || random_.chance(pool == &near_ ? 0.4 : 0.05)))
      pool = &seeds_;
    const std::vector<Failure>& wrong = result_.wrong;
    TestCase test_case = !wrong.empty() && (pool->empty() || random_.chance(0.3))
                             ? wrong[random_.index(wrong.size())].test_case
                             : (*pool)[random_.index(pool->size())];
    const bool steers = wanted_ && pool == &seeds_ && !test_case.steps.empty();
    if (!steers || random_.chance(0.3)) mutate(test_case, random_);
    if (steers) mutate_towards(*wanted_, test_case, random_);
    return test_case;
  }

  /// Tries a test case, and then what the constraint solver makes of it.
  void try_case(TestCase test_case) {
    constexpr int kMaxRepairs = 4;
    for (int repairs = 0;; ++repairs) {
      ++result_.tried;
      std::string obstacle;
      std::optional<Instance> instance = fit(test_case, oracle_.functions(), random_, &obstacle);
      if (!instance) return refuse("no well-typed graph was found", obstacle);
      std::optional<TestCase> solved;
      const Finding finding = oracle_.judge(
          test_case, *instance, random_.bits(), 2, [&](Context& context, const auto& unmet) {
            if (repairs < kMaxRepairs)
              solved = solver_.solve(test_case, *instance, context, unmet, random_);
          });
      past_limit_ += finding.is_past_limit;
      record(std::move(test_case), *instance, finding);
      if (!solved || finding.kind != Finding::Kind::refused) return;
      test_case = std::move(*solved);
    }
  }

  void refuse(const std::string& cause, const std::string& example = {}) {
    constexpr size_t kRoom = 40;
    const auto same_cause = result_.refusals.lower_bound(cause);
    if (example.empty()) return count_in(result_.refusals, cause, kRoom);
    if (same_cause != result_.refusals.end() && same_cause->first.starts_with(cause)) {
      ++same_cause->second;
    } else {
      ++result_.refusals[fmt::format("{} (for one, {})", cause, example)];
    }
  }

  void record(TestCase test_case, const Instance& instance, const Finding& finding) {
    const std::string& reason = finding.verdict.reason;
    switch (finding.kind) {
      case Finding::Kind::unmatched: return refuse("the pattern does not match");
      case Finding::Kind::inconclusive: return refuse("there was no evidence", reason);
      case Finding::Kind::imprecise: ++result_.imprecise; return;
      case Finding::Kind::wrong: return record_wrong({std::move(test_case), finding});
      case Finding::Kind::refused:
        if (finding.progress > std::ssize(oracle_.demands()) || finding.progress == 0)
          return refuse("the engine declined", reason);
        refuse(reason);
        return keep_if_near(std::move(test_case), finding.progress);
      default: record_right(std::move(test_case), instance, finding);
    }
  }

  void record_wrong(Failure failure) {
    if (result_.wrong.empty()) max_tries_ = result_.tried + kTriesAfterFailure;
    if (causes_[failure.cause()]++ < budget_.failures) result_.wrong.push_back(std::move(failure));
  }

  void record_right(TestCase test_case, const Instance& instance, const Finding& finding) {
    // A narrow rule may have few different graphs, which in the end count again with new values.
    const bool is_new = seen_.insert(fingerprint(test_case)).second;
    if (!is_new && result_.tried < max_tries_ / 2) return;
    note_coverage(test_case, result_.coverage);
    const Type& result = instance.graph[instance.graph.outputs().front()].type;
    if (result.shape && product(*result.shape) == 0) return refuse("the result is empty");
    ++result_.cases;
    result_.repeats += is_new ? 0 : 1;
    result_.tags += finding.kind == Finding::Kind::tagged ? 1 : 0;
    for (size_t i = 0; i < finding.taken.size(); ++i) result_.taken[i] += finding.taken[i] ? 1 : 0;
    keep(result_.right, std::move(test_case));
  }

  void keep_if_near(TestCase test_case, int progress) {
    if (progress > best_progress_) near_.resize(std::min<size_t>(near_.size(), 2));
    best_progress_ = std::max(best_progress_, progress);
    if (progress == best_progress_ || random_.chance(0.05)) keep(near_, std::move(test_case));
  }

  void keep(std::vector<TestCase>& pool, TestCase test_case) {
    (pool.size() < kPool ? pool.emplace_back() : pool[random_.index(kPool)]) = std::move(test_case);
  }

  const Alternative* wanted_;
  Oracle& oracle_;
  const std::vector<TestCase>& seeds_;
  const SearchBudget& budget_;
  BiasedRandom random_;
  ConstraintSolver solver_;
  std::vector<Pattern> roots_;
  std::vector<DType> dtypes_;
  int64_t max_tries_;
  SearchResult result_;
  /// The refused cases that met the most demands.
  std::vector<TestCase> near_;
  int best_progress_ = 0;
  int64_t fresh_cases_ = 0, fresh_tries_ = 0, past_limit_ = 0;
  std::unordered_set<uint64_t> seen_;
  std::map<std::string, size_t> causes_;
};

}  // namespace

SearchResult search(const RuleDefinition& rule, Oracle& oracle, const std::vector<TestCase>& seeds,
                    const SearchBudget& budget) {
  return RuleSearch(rule, oracle, seeds, budget).run();
}

SearchResult search_all_alternatives(const RuleDefinition& rule, Oracle& oracle,
                                     const std::vector<TestCase>& seeds,
                                     const SearchBudget& budget) {
  constexpr int64_t kCasesOfEach = 20;
  SearchResult result = search(rule, oracle, seeds, budget);
  for (size_t i = 0; i < result.taken.size() && result.wrong.empty() && result.cases > 0; ++i) {
    if (result.taken[i] >= std::min(kCasesOfEach, budget.cases / kCasesOfEach + 1)) continue;
    const Alternative& wanted = oracle.alternatives()[i];
    std::vector<Demand> demands = oracle.demands();
    demands.insert(demands.begin(), Demand{{parse_expression("True", rule.name), [&](Frame& frame) {
                                              return Term(wanted.is_taken_by(frame.context.match));
                                            }}});
    Oracle narrowed(rule, std::move(demands));
    const SearchBudget own{kCasesOfEach, mix(budget.seed, i), budget.deadline, budget.failures};
    std::vector<TestCase> near = seeds;
    near.insert(near.end(), result.right.begin(),
                result.right.begin() + std::min(std::ssize(result.right), kCasesOfEach));
    SearchResult more = RuleSearch(rule, narrowed, near, own, &wanted).run();
    result.tried += more.tried;
    result.cases += more.cases;
    result.tags += more.tags;
    result.wrong = std::move(more.wrong);
    for (size_t k = 0; k < more.taken.size(); ++k) result.taken[k] += more.taken[k];
  }
  return result;
}

std::vector<std::string> unreached(const Oracle& oracle, const SearchResult& searched) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < searched.taken.size(); ++i) {
    if (searched.taken[i] == 0) texts.push_back(oracle.alternatives()[i].text());
  }
  return texts;
}

}  // namespace tenon::fuzzer
