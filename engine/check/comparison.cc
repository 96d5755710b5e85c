#include "engine/check/comparison.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/check/rounding.h"
#include "engine/graph/footprint.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;

bool within_tolerance(const Tensor& expected, const Tensor& actual, double tolerance) {
  return tolerance > 0 && is_float(expected.dtype()) &&
         std::ranges::equal(counted_doubles(expected), counted_doubles(actual),
                            [&](double a, double b) {
                              return !std::isfinite(a) ||
                                     std::abs(a - b) <= tolerance * std::max(1.0, std::abs(a));
                            });
}

std::string number_text(const Tensor& tensor, int64_t element) {
  if (tensor.dtype() == DType::float64) return fmt::format("{}", tensor.at(element));
  if (is_float(tensor.dtype())) return fmt::format("{}", static_cast<float>(tensor.at(element)));
  return std::to_string(tensor.to_ints()[element]);
}

/// Beside an original that is all zeros, any difference is an absurdly large error.
std::string error_text(double error) {
  return error > 1e9 ? "" : fmt::format(" (error {:.2g})", error);
}

}  // namespace

/// One trial.
class Comparison::Hearing {
 public:
  Hearing(const Comparison& comparison, const std::vector<Datum>& inputs, uint64_t seed, bool mixed)
      : comparison_(comparison),
        inputs_(inputs),
        options_{.scope = comparison.scope_,
                 .seed = seed,
                 .excuses_refusals = comparison.excuses_refusals_,
                 .landmarks = mixed ? &comparison.profile_ : nullptr} {}

  Trial conduct() {
    try {
      within_memory_limit([&] {
        if (run_both()) compare_all();
      });
    } catch (const LimitExceeded& error) {
      give_up(options_.leader ? Obstacle::limit : Obstacle::shapes_or_indices, error.what());
    } catch (const Unsupported& error) {
      give_up(Obstacle::interpreter, error.what());
    } catch (const Error& error) {
      give_up(Obstacle::shapes_or_indices, error.what());
    }
    if (trial_.verdict.failed()) trial_.verdict.inputs = inputs_;
    return std::move(trial_);
  }

 private:
  bool run_both() {
    expected_ = observe(comparison_.before_, inputs_, options_);
    trial_.work = expected_.work;
    options_.leader = &expected_;
    try {
      actual_ = observe(comparison_.after_, inputs_, options_);
    } catch (const InvalidOp& error) {
      conclude(Outcome::different,
               fmt::format("the result fails where the original runs: {}", error.what()));
    }
    return !trial_.verdict.failed();
  }

  void compare_all() {
    const size_t outputs = comparison_.before_.region().outputs.size();
    for (size_t i = 0; i < expected_.values.size() && !trial_.verdict.failed(); ++i) {
      const bool not_reached =
          i >= outputs && std::holds_alternative<std::monostate>(actual_.values[i]);
      if (!not_reached) compare(i, i < outputs);
    }
    if (!trial_.verdict.failed() && !disputes_.empty()) settle_disputes();
    if (trial_.verdict.failed()) return;
    if (!barren_.empty()) {
      give_up(Obstacle::domain,
              fmt::format("{} is mostly NaN or infinite in the original", barren_));
    } else if (trial_.evidence == 0 && !is_always_empty()) {
      give_up(Obstacle::shapes_or_indices, "the original gives only empty tensors");
    } else {
      conclude(Outcome::equivalent, "");
      trial_.verdict.trials = 1;
    }
  }

  void compare(size_t index, bool is_output) {
    const Datum &a = expected_.values[index], &b = actual_.values[index];
    const auto *x = std::get_if<Sequence>(&a), *y = std::get_if<Sequence>(&b);
    if (a.index() != b.index() || (x && x->size() != y->size())) {
      conclude(
          Outcome::different,
          fmt::format("{} is another kind of value, or a sequence of another length", name(index)));
    } else if (const auto* tensor = std::get_if<Tensor>(&a)) {
      compare_tensors(index, *tensor, std::get<Tensor>(b), is_output);
    } else {
      trial_.evidence += is_output;
      for (size_t i = 0; x && i < x->size(); ++i)
        compare_tensors(index, (*x)[i], (*y)[i], is_output);
    }
  }

  void compare_tensors(size_t index, const Tensor& a, const Tensor& b, bool is_output) {
    if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
      std::tie(trial_.verdict.expected, trial_.verdict.actual) = std::pair(a, b);
      return conclude(Outcome::different,
                      fmt::format("{} is {}, and should be {}", name(index), to_string(type_of(b)),
                                  to_string(type_of(a))));
    }
    const Closeness closeness = measure(a, b, yardstick(), comparison_.infinities_count_);
    trial_.verdict.error = std::max(trial_.verdict.error, closeness.error);
    if (is_output) trial_.evidence += closeness.evidence;
    if (is_output && closeness.evidence * 4 < a.size()) barren_ = name(index);
    if (closeness.close || within_tolerance(a, b, comparison_.tolerance_)) return;
    const bool can_widen =
        is_computable(a.dtype()) && std::holds_alternative<Tensor>(expected_.values[index]);
    if (can_widen) {
      disputes_.push_back({index, a, b});
    } else if (!is_float(a.dtype()) || !measure(a, b, Yardstick::tensor).close) {
      report(Outcome::different, {index, a, b}, closeness.worst);
    }
  }

  Yardstick yardstick() const {
    constexpr size_t kDeep = 32;  // nodes, past which rounding errors have compounded
    if (!comparison_.profile_.accumulates) return Yardstick::element;
    return comparison_.before_.nodes().size() > kDeep ? Yardstick::tensor : Yardstick::channel;
  }

  void settle_disputes() {
    const Ruling ruling = judge_rounding(comparison_.before_, comparison_.after_, inputs_, options_,
                                         disputes_, comparison_.infinities_count_);
    if (ruling.outcome != Outcome::equivalent)
      report(ruling.outcome, disputes_[ruling.dispute], ruling.element);
  }

  void report(Outcome outcome, const Dispute& dispute, int64_t element) {
    Verdict& verdict = trial_.verdict;
    std::tie(verdict.expected, verdict.actual, verdict.element) =
        std::tie(dispute.expected, dispute.actual, element);
    if (!is_computable(dispute.expected.dtype()))
      return conclude(outcome, name(dispute.index) + " differs");
    conclude(
        outcome,
        fmt::format("{} is {} at {}, and should be {}{}{}", name(dispute.index),
                    number_text(dispute.actual, element),
                    position_text(dispute.expected.shape(), element),
                    number_text(dispute.expected, element), error_text(verdict.error),
                    outcome == Outcome::imprecise ? "; rounding or overflow loses too much" : ""));
  }

  bool is_always_empty() const {
    return std::ranges::all_of(comparison_.before_.region().outputs, [&](ValueId output) {
      const Type& type = comparison_.before_.graph()[output].type;
      return type.shape && product(*type.shape) == 0;
    });
  }

  std::string name(size_t index) const {
    return describe_observed(comparison_.before_, expected_, index);
  }

  void conclude(Outcome outcome, std::string reason) {
    trial_.verdict.outcome = outcome;
    trial_.verdict.reason = std::move(reason);
  }
  void give_up(Obstacle obstacle, std::string reason) {
    trial_.obstacle = obstacle;
    conclude(Outcome::unchecked, std::move(reason));
  }

  const Comparison& comparison_;
  const std::vector<Datum>& inputs_;
  ObservationOptions options_;
  Observation expected_, actual_;
  std::vector<Dispute> disputes_;
  std::string barren_;  // an output without enough evidence
  Trial trial_;
};

Comparison::Comparison(Region before, Region after, const CheckOptions& options)
    : before_(std::move(before)),
      after_(std::move(after)),
      profile_(Profile::of(before_, after_)),
      infinities_count_(profile_.has_infinity),
      scope_(options.scope),
      tolerance_(options.tolerance) {}

Comparison::Trial Comparison::on(const std::vector<Datum>& inputs, uint64_t seed,
                                 bool mixed) const {
  if (mixed && scope_ == CheckOptions::Scope::model) {
    // Stand-ins may be indices or have a narrow domain, and then plain ones serve.
    Trial trial = Hearing(*this, inputs, seed, true).conduct();
    if (trial.obstacle != Obstacle::shapes_or_indices && trial.obstacle != Obstacle::domain)
      return trial;
  }
  return Hearing(*this, inputs, seed, false).conduct();
}

}  // namespace tenon
