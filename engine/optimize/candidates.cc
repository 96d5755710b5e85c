#include "engine/optimize/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/graph/order.h"
#include "engine/interpreter/program.h"
#include "engine/rewrite/rule_index.h"

namespace tenon {
namespace {

/// Other inputs than the given ones may be this much larger without overflow.
constexpr double kHeadroom = 4;
constexpr double kLargestFloat16 = 65504;

/// The least and the greatest element of a float tensor that has any.
std::optional<std::array<double, 2>> extremes_of(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  if (!tensor || !is_float(tensor->dtype()) || tensor->size() == 0) return std::nullopt;
  const Tensor flat = tensor->reshaped({tensor->size()}).cast(DType::float32);
  const auto [least, greatest] = std::ranges::minmax(flat.data<float>());
  return std::array<double, 2>{least, greatest};
}

/// Notes the largest magnitude that a run holds in float16.
class HeadroomMeter : public Evaluator {
 public:
  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    std::vector<Datum> results = Evaluator::evaluate(graph, id, inputs, context);
    for (const Datum& result : results) {
      const auto* tensor = std::get_if<Tensor>(&result);
      if (!tensor || tensor->dtype() != DType::float16) continue;
      if (const auto range = extremes_of(result))
        largest = std::max({largest, -range->front(), range->back()});
    }
    return results;
  }

  double largest = 0;
};

/// Gives the candidate its errors, and a reason if it must be left out.
void judge(Candidate& candidate, const Attempt& attempt, const std::vector<Datum>& inputs) {
  const Rule& rule = *candidate.rule;
  for (const Datum& input : inputs) {
    const auto found = rule.domain.range ? extremes_of(input) : std::nullopt;
    if (!found) continue;
    const auto [low, high] = *rule.domain.range;
    if (found->front() >= low && found->back() <= high) continue;
    candidate.reason =
        fmt::format("an input reaches {:.3g}, outside the rule's range of {:g} to {:g}",
                    found->front() < low ? found->front() : found->back(), low, high);
    return;
  }
  HeadroomMeter meter;
  const std::vector<Datum> expected = Program(Region::whole(*attempt.before)).run(inputs),
                           actual = Program(Region::whole(*attempt.after)).run(inputs, meter);
  if (meter.largest * kHeadroom > kLargestFloat16) {
    candidate.reason =
        std::isinf(meter.largest)
            ? "it overflows float16"
            : fmt::format("it reaches {:.3g}, too near the end of float16", meter.largest);
    return;
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    candidate.norm_error = std::max(candidate.norm_error, norm_error(expected[i], actual[i]));
    const auto *a = std::get_if<Tensor>(&expected[i]), *b = std::get_if<Tensor>(&actual[i]);
    if (!std::isfinite(candidate.norm_error) || !a || !b) {
      candidate.reason = "its result has another shape, or is not finite";
      return;
    }
    candidate.gain += static_cast<double>(a->bytes().size()) / 64;
    candidate.error = std::max(
        candidate.error,
        measure(a->cast(DType::float32), b->cast(DType::float32), Yardstick::tensor).error);
    if (candidate.error > rule.tolerance && !is_within(*a, *b, rule.tolerance, rule.steps))
      candidate.reason =
          fmt::format("its error is {:.2g}, past the rule's tolerance", candidate.error);
  }
}

/// Judges each candidate as soon as a run has computed its inputs, and keeps no value longer.
class ActivationJudge : public Evaluator {
 public:
  explicit ActivationJudge(const Graph& graph) : graph_(graph) {}

  void add(Candidate candidate, Attempt attempt) {
    const size_t count = attempt.boundary.size();
    for (size_t i = 0; i < count; ++i)
      readers_.emplace(attempt.boundary[i], std::pair(cases_.size(), i));
    cases_.push_back({std::move(candidate), std::move(attempt), std::vector<Datum>(count), count});
    if (count == 0 && cases_.back().candidate.reason.empty()) settle(cases_.back());
  }

  std::vector<Candidate> run(const std::vector<Datum>& inputs) && {
    Program(Region::whole(graph_)).run(inputs, *this);
    std::vector<Candidate> candidates;
    for (Case& each : cases_) {
      if (each.missing > 0) each.candidate.reason = "the given inputs do not reach it";
      candidates.push_back(std::move(each.candidate));
    }
    return candidates;
  }

  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    for (size_t i = 0; &graph == &graph_ && i < graph[id].inputs.size(); ++i)
      deliver(graph[id].inputs[i], inputs[i]);
    return Evaluator::evaluate(graph, id, inputs, context);
  }

 private:
  struct Case {
    Candidate candidate;
    Attempt attempt;
    std::vector<Datum> inputs;
    size_t missing;
  };

  /// In a loop, the first trip stands for all. The run of the whole result covers the others.
  void deliver(ValueId value, const Datum& datum) {
    const auto [begin, end] = readers_.equal_range(value);
    for (auto reader = begin; reader != end; ++reader) {
      Case& each = cases_[reader->second.first];
      each.inputs[reader->second.second] = datum;
      if (--each.missing == 0) settle(each);
    }
    readers_.erase(begin, end);
  }

  static void settle(Case& each) {
    const Result<> done = refusable([&] { judge(each.candidate, each.attempt, each.inputs); });
    if (!done) each.candidate.reason = "it cannot be run: " + done.refusal().reason;
    each.inputs.clear();
    each.attempt = {};
  }

  const Graph& graph_;
  std::vector<Case> cases_;
  /// The case that waits for a value, and the value's place among its inputs.
  std::multimap<ValueId, std::pair<size_t, size_t>> readers_;
};

bool is_for_range(const Attempt& declined) {
  return declined.veto == Veto::overflow || declined.veto == Veto::range;
}

Attempt rehearse(Graph& graph, const Rule& rule, NodeId root, const RewriteOptions& options,
                 int opset, bool snapshots) {
  RuleIndex index;
  index.add(rule);
  Attempt furthest;
  if (!graph[root].alive) return furthest;
  index.try_at(
      graph, root,
      {.checking = AttemptOptions::Checking::off,
       .opset = opset,
       .spare_bytes = options.max_growth.value_or(int64_t{1} << 20),
       .snapshots = snapshots,
       .legality = options.legality ? &options.legality : nullptr},
      [](const Rule&) { return true; },
      [&](const Rule&, Attempt attempt) {
        if (attempt.took_effect() || !is_for_range(furthest)) furthest = std::move(attempt);
      });
  return furthest;
}

}  // namespace

std::vector<Candidate> judge_candidates(Graph& graph, const std::vector<const Rule*>& rules,
                                        const std::vector<Datum>& inputs,
                                        const RewriteOptions& options, int opset) {
  ActivationJudge judge(graph);
  std::set<std::pair<const Rule*, std::set<NodeId>>> matches;
  for (const NodeId id : order_with_bodies(graph)) {
    for (const Rule* rule : rules) {
      if (!rule->may_match_at(graph[id])) continue;
      const std::string place = describe(graph, id);
      const Graph::Transaction undone(graph);
      Attempt attempt = rehearse(graph, *rule, id, options, opset, true);
      if (is_for_range(attempt) || attempt.status == Attempt::Status::rejected)
        judge.add({.rule = rule, .root = id, .place = place, .reason = attempt.reason}, {});
      if (!attempt.took_effect() || !attempt.before ||
          !matches.emplace(rule, std::set(attempt.matched.begin(), attempt.matched.end())).second)
        continue;
      const auto saved = static_cast<double>(std::max<int64_t>(-attempt.change.bytes_added, 0));
      judge.add({rule, id, place, saved}, std::move(attempt));
    }
  }
  return std::move(judge).run(inputs);
}

Attempt apply_candidate(Graph& graph, const Candidate& candidate, const RewriteOptions& options,
                        int opset) {
  return rehearse(graph, *candidate.rule, candidate.root, options, opset, options.snapshots);
}

double norm_error(const Datum& expected, const Datum& actual) {
  const auto *xs = std::get_if<Sequence>(&expected), *ys = std::get_if<Sequence>(&actual);
  if (expected.index() != actual.index() || (xs && xs->size() != ys->size())) return INFINITY;
  double largest = 0;
  for (size_t i = 0; xs && i < xs->size(); ++i)
    largest = std::max(largest, norm_error((*xs)[i], (*ys)[i]));
  const auto *a = std::get_if<Tensor>(&expected), *b = std::get_if<Tensor>(&actual);
  if (!a || *a == *b) return largest;
  if (a->shape() != b->shape() || !is_computable(a->dtype())) return INFINITY;
  const std::vector<double> x = a->to_doubles(), y = b->to_doubles();
  double gap = 0, norm = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i]) || !std::isfinite(y[i])) {
      if (x[i] == y[i] || (std::isnan(x[i]) && std::isnan(y[i]))) continue;
      return INFINITY;
    }
    gap += (x[i] - y[i]) * (x[i] - y[i]);
    norm += x[i] * x[i];
  }
  return gap == 0 ? 0 : std::sqrt(gap / norm);
}

}  // namespace tenon
