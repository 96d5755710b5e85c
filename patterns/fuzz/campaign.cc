#include "patterns/fuzz/campaign.h"

#include <algorithm>
#include <unordered_set>

#include "engine/support/interrupt.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/mutation.h"
#include "patterns/fuzz/planting.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/steering.h"

namespace tenon::fuzzer {
namespace {

/// Keeps a table small, whatever messages and values come.
void count_in(std::map<std::string, int64_t>& counts, const std::string& key, size_t room) {
  const auto found = counts.find(key);
  ++(found != counts.end() ? found->second : counts[counts.size() < room ? key : "other"]);
}

void note_coverage(const Sketch& sketch, Coverage& coverage) {
  constexpr size_t kRoom = 24;
  const auto note = [&](const std::string& topic, const std::string& value) {
    count_in(coverage[topic], value, kRoom);
  };
  note("opset", std::to_string(sketch.opset));
  auto leaf = std::ranges::find_if(sketch.leaves, &Leaf::is_data_input);
  if (leaf == sketch.leaves.end()) leaf = sketch.leaves.begin();
  if (leaf != sketch.leaves.end()) {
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
  for (const Step& step : sketch.steps) {
    note("op", step.node.op);
    for (const auto& [name, value] : step.node.attributes)
      note(step.node.op + "." + name, to_string(value));
  }
}

class RuleSearch {
 public:
  RuleSearch(const RuleDefinition& rule, Examiner& examiner, const std::vector<Sketch>& seeds,
             const Budget& budget)
      : examiner_(examiner),
        seeds_(seeds),
        budget_(budget),
        dice_(budget.seed, literals_of(rule)),
        steering_(examiner.demands(), *rule.scope),
        roots_(rule.patterns()),
        max_tries_(kTriesPerCase * std::max(budget.cases, kFewCases)) {}

  Harvest run() {
    for (const Sketch& seed : seeds_) pursue(seed);
    while (!is_done()) {
      const bool is_fresh = dice_.chance(share_of_fresh());
      const int64_t had = harvest_.cases, tried = harvest_.tried;
      pursue(is_fresh ? fresh() : mutant());
      if (!is_fresh) continue;
      fresh_cases_ += harvest_.cases - had;
      fresh_tries_ += harvest_.tried - tried;
    }
    return std::move(harvest_);
  }

 private:
  static constexpr int64_t kTriesPerCase = 20, kFewCases = 500, kTriesAfterFailure = 1500;
  static constexpr size_t kPool = 200;

  bool is_done() const {
    poll_interrupt();
    return harvest_.tried >= max_tries_ || harvest_.wrong.size() >= budget_.failures ||
           (harvest_.cases >= budget_.cases && harvest_.wrong.empty()) ||
           (budget_.deadline != Clock::time_point::max() && Clock::now() > budget_.deadline);
  }

  /// Fresh cases are the most varied, so they get the more of the tries the more often they fire.
  double share_of_fresh() const {
    if (seeds_.empty() && near_.empty() && harvest_.right.empty()) return 1;
    const double yield =
        static_cast<double>(fresh_cases_ + 1) / static_cast<double>(fresh_tries_ + 2);
    return std::clamp(yield, 0.15, 0.6);
  }

  Sketch fresh() {
    Sketch sketch = plant(roots_, examiner_.functions(), dice_);
    vary_setting(sketch, dice_);
    return sketch;
  }

  Sketch mutant() {
    const std::vector<Sketch>* pool = &near_;
    if (!harvest_.right.empty() && (near_.empty() || dice_.chance(0.93))) pool = &harvest_.right;
    if (!seeds_.empty() && (pool->empty() || dice_.chance(pool == &near_ ? 0.4 : 0.05)))
      pool = &seeds_;
    const std::vector<Failure>& wrong = harvest_.wrong;
    Sketch sketch = !wrong.empty() && (pool->empty() || dice_.chance(0.3))
                        ? wrong[dice_.index(wrong.size())].sketch
                        : (*pool)[dice_.index(pool->size())];
    mutate(sketch, dice_);
    return sketch;
  }

  /// Tries a sketch, and then what steering makes of it.
  void pursue(Sketch sketch) {
    constexpr int kMaxPulls = 4;
    for (int pulls = 0;; ++pulls) {
      ++harvest_.tried;
      std::string obstacle;
      std::optional<Instance> instance = fit(sketch, examiner_.functions(), dice_, &obstacle);
      if (!instance) return refuse("no well-typed graph was found", obstacle);
      std::optional<Sketch> steered;
      const Finding finding = examiner_.examine(
          sketch, *instance, dice_.bits(), 2, [&](Context& context, const auto& unmet) {
            if (pulls < kMaxPulls)
              steered = steering_.steer(sketch, *instance, context, unmet, dice_);
          });
      record(std::move(sketch), *instance, finding);
      if (!steered || finding.kind != Finding::Kind::refused) return;
      sketch = std::move(*steered);
    }
  }

  void refuse(const std::string& cause, const std::string& example = {}) {
    constexpr size_t kRoom = 40;
    const auto same_cause = harvest_.refusals.lower_bound(cause);
    if (example.empty()) return count_in(harvest_.refusals, cause, kRoom);
    if (same_cause != harvest_.refusals.end() && same_cause->first.starts_with(cause)) {
      ++same_cause->second;
    } else {
      ++harvest_.refusals[fmt::format("{} (for one, {})", cause, example)];
    }
  }

  void record(Sketch sketch, const Instance& instance, const Finding& finding) {
    const std::string& reason = finding.verdict.reason;
    switch (finding.kind) {
      case Finding::Kind::unmatched: return refuse("the pattern does not match");
      case Finding::Kind::barren: return refuse("there was no evidence", reason);
      case Finding::Kind::imprecise: ++harvest_.imprecise; return;
      case Finding::Kind::wrong:
        if (harvest_.wrong.empty()) max_tries_ = harvest_.tried + kTriesAfterFailure;
        return harvest_.wrong.push_back({std::move(sketch), finding});
      case Finding::Kind::refused:
        if (finding.progress > std::ssize(examiner_.demands()) || finding.progress == 0)
          return refuse("the engine declined", reason);
        refuse(reason);
        return keep_if_near(std::move(sketch), finding.progress);
      default: record_right(std::move(sketch), instance, finding.kind == Finding::Kind::tagged);
    }
  }

  void record_right(Sketch sketch, const Instance& instance, bool only_tags) {
    // A narrow rule may have few different graphs, which in the end count again with new values.
    const bool is_new = seen_.insert(fingerprint(sketch)).second;
    if (!is_new && harvest_.tried < max_tries_ / 2) return;
    note_coverage(sketch, harvest_.coverage);
    const Type& result = instance.graph[instance.graph.outputs().front()].type;
    if (result.shape && product(*result.shape) == 0) return refuse("the result is empty");
    ++harvest_.cases;
    harvest_.repeats += is_new ? 0 : 1;
    harvest_.tags += only_tags ? 1 : 0;
    keep(harvest_.right, std::move(sketch));
  }

  void keep_if_near(Sketch sketch, int progress) {
    if (progress > best_progress_) near_.resize(std::min<size_t>(near_.size(), 2));
    best_progress_ = std::max(best_progress_, progress);
    if (progress == best_progress_ || dice_.chance(0.05)) keep(near_, std::move(sketch));
  }

  void keep(std::vector<Sketch>& pool, Sketch sketch) {
    (pool.size() < kPool ? pool.emplace_back() : pool[dice_.index(kPool)]) = std::move(sketch);
  }

  Examiner& examiner_;
  const std::vector<Sketch>& seeds_;
  const Budget& budget_;
  Dice dice_;
  Steering steering_;
  std::vector<Pattern> roots_;
  int64_t max_tries_;
  Harvest harvest_;
  /// The refused cases that met the most demands.
  std::vector<Sketch> near_;
  int best_progress_ = 0;
  int64_t fresh_cases_ = 0, fresh_tries_ = 0;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace

Harvest search(const RuleDefinition& rule, Examiner& examiner, const std::vector<Sketch>& seeds,
               const Budget& budget) {
  return RuleSearch(rule, examiner, seeds, budget).run();
}

}  // namespace tenon::fuzzer
