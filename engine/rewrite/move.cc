#include "engine/rewrite/move.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/rewrite/net_effect.h"
#include "engine/rewrite/work.h"
#include "engine/support/hash.h"
#include "engine/support/interrupt.h"
#include "engine/support/limits.h"

namespace tenon {

/// One pass through a move, inside a transaction of the caller's.
class MoveRunner::Performance {
 public:
  Performance(const MoveRunner& runner, Graph& graph, const AttemptOptions& options)
      : runner_(runner), graph_(graph), options_(options) {
    options_.deferred = nullptr;  // whether the move commits depends on each verdict
    options_.cost_model = runner.move_.cost ? &runner.move_.cost : nullptr;
  }

  /// Whether `start` matched.
  bool perform(const Rule& start, NodeId at, size_t max_steps) {
    if (!try_rules(runner_.starts_, at, [&](const Rule& rule) { return &rule == &start; }))
      return false;
    while (steps_.size() < max_steps && advance()) poll_interrupt();
    return true;
  }

  /// How many of the steps taken to keep: none if the move fails. A tag may travel on past the
  /// point at which the cost was lowest.
  size_t steps_worth_keeping() const {
    const size_t count = steps_that_commit();
    return adds_work(count) ? 0 : count;
  }

  std::string why_stuck() const {
    if (!faults_.empty())
      return fmt::format("{} failed at {}", faults_.front().rule, faults_.front().attempt.place);
    if (std::ssize(steps_) >= limits::kMoveSteps)
      return fmt::format("it took more than {} steps", limits::kMoveSteps);
    if (adds_work(steps_that_commit()))
      return fmt::format("it may leave more work for {}",
                         fmt::join(runner_.move_.no_more_work, " and "));
    std::string reason = runner_.move_.cost ? "the cost did not fall" : "";
    if (tags_.empty()) return reason;
    const Node& tag = graph_[tags_.front()];
    std::vector<std::string> sources, users;
    for (const ValueId input : tag.inputs) {
      if (input == ValueId::none || graph_[input].constant) continue;
      const Value& value = graph_[input];
      sources.push_back(value.producer == NodeId::none ? fmt::format("the input '{}'", value.name)
                                                       : describe(graph_, value.producer));
    }
    for (const ValueId output : tag.outputs) {
      for (const Use use : graph_[output].uses) users.push_back(describe(graph_, use.node));
    }
    return fmt::format("{}{}the tagged {} stuck between {} and {}{}", reason,
                       reason.empty() ? "" : ": ", tag.op, fmt::join(sources, ", "),
                       fmt::join(users, ", "), refusal_.empty() ? "" : " (" + refusal_ + ")");
  }

  void clear_tags() {
    for (const NodeId id : tags_) graph_.edit(id).tagged = false;
  }

  Cost cost_after(size_t steps) const { return costs_[steps]; }
  const std::vector<const Rule*>& rules_taken() const { return taken_; }
  std::vector<Event>& steps() { return steps_; }
  std::vector<Event>& faults() { return faults_; }

 private:
  size_t steps_that_commit() const {
    if (!runner_.move_.cost) return tags_.empty() ? steps_.size() : 0;
    size_t best = 0;
    for (size_t count = 1; count < costs_.size(); ++count) {
      if (costs_[count].is_gain() && costs_[count].total() < costs_[best].total()) best = count;
    }
    return best;
  }

  bool adds_work(size_t steps) const {
    Change whole;
    for (size_t i = 0; i < steps; ++i) whole.append(steps_[i].attempt.change);
    return may_add_work(graph_, whole, runner_.move_.no_more_work);
  }

  bool advance() {
    refusal_.clear();
    for (const NodeId tag : std::vector(tags_)) {
      // Backward steps are rooted at the tag, and forward ones at what uses it.
      std::vector<NodeId> places = {tag};
      for (size_t begin = 0, distance = 0; begin < places.size(); ++distance) {
        for (const size_t end = places.size(); begin < end; ++begin) {
          if (try_rules(runner_.steps_, places[begin], [](const Rule&) { return true; }))
            return true;
          if (!faults_.empty()) return false;
          if (distance + 1 < static_cast<size_t>(runner_.steps_.reach()))
            add_users(places[begin], places);
        }
      }
    }
    return false;
  }

  void add_users(NodeId id, std::vector<NodeId>& places) const {
    for (const ValueId output : graph_[id].outputs) {
      for (const Use use : graph_[output].uses) {
        const bool is_op_here =
            !graph_[use.node].is_sink() && graph_[use.node].block == graph_[id].block;
        if (is_op_here && std::ranges::find(places, use.node) == places.end())
          places.push_back(use.node);
      }
    }
  }

  bool try_rules(const RuleIndex& rules, NodeId at,
                 const std::function<bool(const Rule&)>& wanted) {
    const size_t before = steps_.size();
    rules.try_at(graph_, at, options_, wanted, [&](const Rule& rule, Attempt attempt) {
      if (attempt.status == Attempt::Status::declined) {
        if (refusal_.empty() && !attempt.reason.empty())
          refusal_ = rule.name + ": " + attempt.reason;
      } else {
        if (attempt.took_effect()) taken_.push_back(&rule);
        (attempt.took_effect() ? steps_ : faults_)
            .push_back({rule.name, runner_.move_.name, std::move(attempt)});
      }
    });
    if (steps_.size() == before) return false;
    account_for(steps_.back().attempt);
    return true;
  }

  void account_for(Attempt& step) {
    Change& change = step.change;
    for (const NodeId id : step.tagged) {
      if (std::ranges::find(tags_, id) == tags_.end()) tags_.push_back(id);
    }
    merge_equal_tags(change);
    options_.spare_bytes -= change.bytes_added;
    costs_.push_back(Cost(costs_.back()) += change.cost_added);
  }

  /// So that the two arms of a diamond, which meet again at one node, do not block each other.
  void merge_equal_tags(Change& change) {
    for (size_t i = 0; i < tags_.size(); ++i) {
      for (size_t k = 0; k < i && graph_[tags_[i]].alive; ++k) {
        if (graph_[tags_[k]].alive && are_twins(graph_, tags_[i], tags_[k]))
          merge_twins(graph_, tags_[i], tags_[k], change);
      }
    }
    std::erase_if(tags_, [&](NodeId id) { return !graph_[id].alive; });
  }

  const MoveRunner& runner_;
  Graph& graph_;
  AttemptOptions options_;
  std::vector<NodeId> tags_;
  std::vector<Event> steps_, faults_;
  std::vector<const Rule*> taken_;
  std::vector<Cost> costs_ = {Cost()};  // after so many steps, relative to the start
  std::string refusal_;                 // by the first rule that matched in the last round
};

MoveRunner::MoveRunner(const Move& move) : move_(move) {
  for (const Rule& rule : move.starts) starts_.add(rule);
  for (const Rule& rule : move.steps) steps_.add(rule);
}

MoveResult MoveRunner::run(Graph& graph, NodeId start, const AttemptOptions& options,
                           int64_t max_steps) const {
  MoveResult result;
  for (const Rule* rule : starts_by_cost(graph, start, options)) {
    if (run_from(*rule, graph, start, options, max_steps, result)) break;
  }
  return result;
}

std::vector<const Rule*> MoveRunner::starts_by_cost(Graph& graph, NodeId start,
                                                    AttemptOptions options) const {
  std::vector<const Rule*> starts;
  for (const Rule& rule : move_.starts) {
    if (rule.may_match_at(graph[start])) starts.push_back(&rule);
  }
  if (!move_.cost || starts.size() < 2) return starts;
  options.checking = AttemptOptions::Checking::off;
  options.snapshots = false;
  std::map<const Rule*, double> costs;
  for (const Rule* rule : starts) {
    const Graph::Transaction undone(graph);
    Performance rehearsal(*this, graph, options);
    if (rehearsal.perform(*rule, start, limits::kMoveSteps))
      costs[rule] = rehearsal.cost_after(rehearsal.steps_worth_keeping()).total();
  }
  std::erase_if(starts, [&](const Rule* rule) { return !costs.contains(rule); });
  std::ranges::stable_sort(starts, {}, [&](const Rule* rule) { return costs.at(rule); });
  return starts;
}

bool MoveRunner::run_from(const Rule& rule, Graph& graph, NodeId start,
                          const AttemptOptions& options, int64_t max_steps,
                          MoveResult& result) const {
  AttemptOptions rehearsal = options, earnest = options;
  rehearsal.checking = AttemptOptions::Checking::off;
  rehearsal.snapshots = false;
  const std::string place = describe(graph, start);
  NetEffect effect(graph);
  size_t steps = limits::kMoveSteps;
  Attempt whole{.status = Attempt::Status::checked, .place = place};
  CheckOptions check{.seed = mix(options.seed, index_of(start)), .verdicts = options.verdicts};
  // It is rehearsed until it ends where it should, and then made with a check of each step.
  for (bool in_earnest = false;;) {
    {
      Graph::Transaction transaction(graph);
      Performance performance(*this, graph, in_earnest ? earnest : rehearsal);
      const bool started = performance.perform(rule, start, steps);
      std::ranges::move(performance.faults(), std::back_inserter(result.events));
      if (!started) return false;
      result.started = true;
      const size_t kept = performance.steps_worth_keeping(), taken = performance.steps().size();
      const auto rewrites = static_cast<int64_t>(kept) -
                            (performance.steps().front().attempt.status == Attempt::Status::tagged);
      const bool is_stuck = kept == 0 || rewrites > max_steps || (in_earnest && kept != steps);
      if (is_stuck || (in_earnest && !whole.took_effect())) {
        result.stuck = {move_.name, place, is_stuck ? performance.why_stuck() : whole.reason,
                        static_cast<int>(taken) - 1};
        if (!is_stuck) result.events.push_back({move_.name, move_.name, std::move(whole)});
        return false;
      }
      result.rules = performance.rules_taken();
      if (in_earnest) {
        performance.clear_tags();
        transaction.commit();
        for (Event& step : performance.steps()) {
          if (earnest.is_step && step.attempt.is_proved) step.attempt.verdict = whole.verdict;
        }
        std::ranges::move(performance.steps(), std::back_inserter(result.events));
        return result.committed = true;
      }
      steps = kept;
      in_earnest = kept == taken;
      if (!in_earnest || rewrites < 2 || options.checking >= AttemptOptions::Checking::off)
        continue;
      effect.record(performance.steps());
      check.is_proved = check.budget.starts_shrunk =
          std::ranges::all_of(performance.steps(), [](const Event& step) {
            return step.attempt.is_proved || step.attempt.status == Attempt::Status::tagged;
          });
    }
    for (const Rule* step : result.rules) {
      check.tolerance += step->tolerance;
      check.steps += step->steps;
      check.domain |= step->domain;
    }
    Verdict verdict = effect.check(check, options);
    // If each step then passes, all that is wrong with the whole is its range or its precision.
    verdict.is_edge_case = true;
    earnest.is_step = verdict.passed();
    settle(whole, std::move(verdict), options.checking);
  }
}

}  // namespace tenon
