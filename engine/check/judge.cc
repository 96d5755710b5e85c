#include "engine/check/judge.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/check/rounding.h"
#include "engine/graph/footprint.h"
#include "engine/support/random.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;
using Cause = Refusal::Cause;

/// The first element at which `holds` does not, or -1.
template <class Holds>
int64_t first_exception(const Tensor& expected, const Tensor& actual, Holds holds) {
  const CountedVector<double> a = counted_doubles(expected), b = counted_doubles(actual);
  const auto found = std::ranges::mismatch(a, b, holds).in1;
  return found == a.end() ? -1 : found - a.begin();
}

/// Beside an original that is all zeros, any difference is an absurdly large error.
std::string error_text(double error) {
  return error > 1e9 || error == 0 ? "" : fmt::format(" (error {:.2g})", error);
}

double mean_magnitude(const Tensor& tensor) {
  double mean = 0;
  for (const double x : counted_doubles(tensor))
    mean += std::isfinite(x) ? std::abs(x) / static_cast<double>(tensor.size()) : 0;
  return mean;
}

class Judge {
 public:
  Judge(const Program& before, const Program& after, const std::vector<Datum>& inputs,
        const ObservationOptions& options, const Criterion& criterion)
      : before_(before), after_(after), inputs_(inputs), options_(options), criterion_(criterion) {}

  Trial run() && {
    if (options_.whole_model) {
      auto [first, second] = observe_together(before_, after_, inputs_, options_);
      std::tie(expected_, actual_) = std::pair(std::move(first), std::move(second));
    } else {
      expected_ = observe(before_, inputs_, options_);
    }
    trial_ = {{.reason = expected_.opaque, .nodes_not_run = std::ssize(expected_.not_run)},
              expected_.refusal,
              false,
              expected_.refused,
              expected_.work,
              0,
              expected_.entered};
    if (!expected_.refusal || options_.whole_model) {
      options_.leader = &expected_;
      if (!options_.whole_model) actual_ = observe(after_, inputs_, options_);
      options_.signatures = nullptr;
      trial_.entered.merge(actual_.entered);
      const Result<> compared = refusable([&] { within_memory_limit([&] { compare_all(); }); });
      if (!compared) doubt(compared.refusal());
    }
    if (verdict().failed() || options_.whole_model) verdict().inputs = inputs_;
    if (!verdict().failed() && trial_.refusal) verdict().reason = trial_.refusal->reason;
    return std::move(trial_);
  }

 private:
  Verdict& verdict() { return trial_.verdict; }

  void doubt(Refusal refusal) {
    std::tie(trial_.refusal, trial_.is_in_doubt) = std::pair(std::move(refusal), true);
  }

  void compare_all() {
    const size_t outputs = before_.region().outputs.size();
    for (size_t i = 0; i < expected_.values.size() && !verdict().failed(); ++i) {
      if (!expected_.values[i]) continue;
      if (actual_.values[i]) {
        compare(i, *expected_.values[i], *actual_.values[i], i < outputs);
      } else if (i < outputs && actual_.refusal->is_invalid_op()) {
        conclude(Outcome::different,
                 "the result fails where the original runs: " + actual_.refusal->reason);
      } else if (i < outputs) {
        doubt(*actual_.refusal);
      }
      verdict().is_at_output = i < outputs;
    }
    if (!verdict().failed() && !mismatches_.empty()) {
      const Judgement found = judge_rounding(before_, after_, inputs_, options_, mismatches_,
                                             criterion_.infinities_count);
      if (found.outcome != Outcome::equivalent)
        report(found.outcome, mismatches_[found.mismatch], found.element);
    }
    if (verdict().failed() && !actual_.unpaired.empty()) {
      // The original went on from made-up values, so it shows nothing.
      verdict().outcome = Outcome::unchecked;
      doubt({Cause::unsupported,
             fmt::format("{} cannot be run, and has no counterpart", actual_.unpaired)});
    } else if (!verdict().failed()) {
      conclude_without_difference();
    }
  }

  void conclude_without_difference() {
    const bool is_always_empty = std::ranges::all_of(before_.region().outputs, [&](ValueId output) {
      const Type& type = before_.graph()[output].type;
      return type.shape && product(*type.shape) == 0;
    });
    const bool has_evidence = trial_.evidence > 0 || (is_always_empty && !trial_.refusal);
    if (!has_evidence && !trial_.refusal)
      trial_.refusal = {Cause::operands, "the original gives only empty tensors"};
    if (!has_evidence || (trial_.refusal && !options_.whole_model)) return;
    verdict().outcome = Outcome::equivalent;
    verdict().trials = 1;
  }

  void compare(size_t index, const Datum& a, const Datum& b, bool is_output) {
    const auto *x = std::get_if<Sequence>(&a), *y = std::get_if<Sequence>(&b);
    if (a.index() != b.index() || (x && x->size() != y->size())) {
      conclude(Outcome::different,
               name(index) + " is another kind of value, or a sequence of another length");
    } else if (const auto* tensor = std::get_if<Tensor>(&a)) {
      compare_tensors({index, *tensor, std::get<Tensor>(b)}, is_output);
    } else {
      trial_.evidence += is_output;
      for (size_t i = 0; x && i < x->size(); ++i)
        compare_tensors({index, (*x)[i], (*y)[i]}, is_output);
    }
  }

  void compare_tensors(const Mismatch& pair, bool is_output) {
    const Tensor &a = pair.expected, &b = pair.actual;
    if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
      std::tie(verdict().expected, verdict().actual) = std::pair(a, b);
      return conclude(Outcome::different,
                      fmt::format("{} is {}, and should be {}", name(pair.index),
                                  to_string(type_of(b)), to_string(type_of(a))));
    }
    if (is_float(a.dtype()) && !compare_special_values(pair)) return;
    const Closeness closeness = measure(a, b, yardstick(), criterion_.infinities_count);
    if (is_output || options_.whole_model) trial_.evidence += closeness.evidence;
    if (criterion_.range_only) {
      if (has_underflowed(a, closeness)) report(Outcome::imprecise, pair, closeness.worst);
      return;
    }
    const bool is_approximate =
        is_float(a.dtype()) ? criterion_.tolerance > 0 : criterion_.steps > 0;
    if (is_approximate) return compare_approximately(pair, closeness);
    verdict().error = std::max(verdict().error, closeness.error);
    if (is_output && closeness.evidence * 4 < a.size() && !trial_.refusal)
      trial_.refusal = {Cause::not_finite,
                        name(pair.index) + " is mostly NaN or infinite in the original"};
    if (closeness.close) return;
    if (is_computable(a.dtype()) && std::holds_alternative<Tensor>(*expected_.values[pair.index])) {
      mismatches_.push_back(pair);
    } else if (!is_float(a.dtype()) || !measure(a, b, Yardstick::tensor).close) {
      report(Outcome::different, pair, closeness.worst);
    }
  }

  /// Of large values, a gross error would be cancellation, which the original suffers too.
  static bool has_underflowed(const Tensor& expected, const Closeness& closeness) {
    if (!is_float(expected.dtype()) || closeness.error < 0.1 || closeness.worst < 0) return false;
    const double element = std::abs(expected.at(closeness.worst));
    return element >= 0x1p-17 && element < 0x1p-4;
  }

  bool compare_special_values(const Mismatch& pair) {
    // At the very end of float16, one rounding decides whether a result overflows.
    constexpr double kSafelyFinite = 6e4;
    int64_t element = -1;
    if (criterion_.range_only && !kernels::all_finite(pair.actual.in())) {
      element = first_exception(pair.expected, pair.actual, [](double a, double b) {
        return std::isfinite(b) || !(std::abs(a) < kSafelyFinite);
      });
    } else if (criterion_.nan_counts && !kernels::all_finite(pair.expected.in())) {
      element = first_exception(pair.expected, pair.actual, [](double a, double b) {
        return std::isfinite(a) || a == b || (std::isnan(a) && std::isnan(b));
      });
      // An original that overflows float16 on the way says nothing against the rule.
      if (element >= 0 && pair.expected.dtype() == DType::float16)
        verdict().is_edge_case =
            std::isinf(pair.expected.at(element)) && std::isfinite(pair.actual.at(element));
    }
    if (element < 0 && criterion_.zeros_count) {
      element = first_exception(pair.expected, pair.actual,
                                [](double a, double b) { return b != 0 || !(std::abs(a) > 0); });
      // Only where it is small enough to pass for rounding: the rest is judged as ever.
      if (element >= 0 && std::abs(pair.expected.at(element)) > 1e-3) element = -1;
      verdict().is_edge_case = element >= 0;
    }
    const bool is_loss = criterion_.range_only || verdict().is_edge_case;
    if (element >= 0) report(is_loss ? Outcome::imprecise : Outcome::different, pair, element);
    return element < 0;
  }

  void compare_approximately(const Mismatch& pair, const Closeness& closeness) {
    const Tensor &a = pair.expected, &b = pair.actual;
    const double error = approximation_error(a, b, closeness);
    const bool holds =
        closeness.close || (is_float(a.dtype()) ? error <= criterion_.tolerance
                                                : is_within(a, b, 0, criterion_.steps));
    if (!holds && is_ill_conditioned(pair, error)) return;
    verdict().error = std::max(verdict().error, error);
    if (holds) return;
    // Values that float16 cannot hold are a matter of range, as they are for an exact rule.
    const CountedVector<double> elements = counted_doubles(a);
    const bool is_tiny =
        std::ranges::all_of(elements, [](double x) { return std::abs(x) < 0x1p-10; });
    verdict().is_edge_case = criterion_.narrows && (is_tiny || !kernels::all_finite(b.in()));
    report(verdict().is_edge_case ? Outcome::imprecise : Outcome::different, pair, closeness.worst);
  }

  /// A few elements say little of how large a result typically is, so the inputs have a say too.
  /// Nor do many tiny ones, as in the tail of an activation, make the others outliers.
  double approximation_error(const Tensor& a, const Tensor& b, const Closeness& closeness) const {
    constexpr int64_t kFew = 32;
    if (is_integer(a.dtype()))
      return measure(a.cast(DType::float32), b.cast(DType::float32), Yardstick::tensor).error;
    if (!std::isfinite(closeness.error) || closeness.error == 0) return closeness.error;
    double typical = inputs_.empty() && a.size() < kFew ? 1 : mean_magnitude(a), error = 0;
    for (size_t i = 0; a.size() < kFew && i < inputs_.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&inputs_[i]);
      if (tensor && is_float(tensor->dtype())) typical = std::max(typical, mean_magnitude(*tensor));
    }
    const CountedVector<double> x = counted_doubles(a), y = counted_doubles(b);
    for (size_t i = 0; i < x.size(); ++i) {
      if (std::isfinite(x[i]) && x[i] != y[i])
        error = std::max(error, std::abs(x[i] - y[i]) / (std::abs(x[i]) + std::min(typical, 1.0)));
    }
    return std::min(error, closeness.error);
  }

  /// Where terms cancel, the original itself turns a change of its inputs by the tolerance into a
  /// far larger one. No approximation can be held to its tolerance there.
  bool is_ill_conditioned(const Mismatch& pair, double error) const {
    constexpr int kRounds = 4;
    if (!is_float(pair.expected.dtype()) || !std::isfinite(error)) return false;
    Random random(options_.seed);
    ObservationOptions alone = options_;
    alone.leader = nullptr;
    alone.signatures = nullptr;
    for (int round = 0; round < kRounds; ++round) {
      std::vector<Datum> inputs = inputs_;
      for (Datum& input : inputs) {
        auto* tensor = std::get_if<Tensor>(&input);
        if (!tensor || !is_float(tensor->dtype())) continue;
        CountedVector<double> elements = counted_doubles(*tensor);
        for (double& x : elements)
          x *= 1 + (random.bits() % 2 == 0 ? 1 : -1) * criterion_.tolerance;
        *tensor = Tensor::from_doubles(tensor->dtype(), tensor->shape(), elements);
      }
      const Observation run = observe(before_, inputs, alone);
      const auto* moved =
          run.values[pair.index] ? std::get_if<Tensor>(&*run.values[pair.index]) : nullptr;
      if (moved && moved->shape() == pair.expected.shape() &&
          measure(pair.expected, *moved, Yardstick::tensor).error >
              std::max(4 * criterion_.tolerance, 4 * error))
        return true;
    }
    return false;
  }

  Yardstick yardstick() const {
    if (!options_.features->has(Feature::sums)) return Yardstick::element;
    return is_deep(before_) || criterion_.is_coarse ? Yardstick::tensor : Yardstick::channel;
  }

  void report(Outcome outcome, const Mismatch& mismatch, int64_t element) {
    std::tie(verdict().expected, verdict().actual, verdict().element) =
        std::tie(mismatch.expected, mismatch.actual, element);
    verdict().is_at_output = mismatch.index < before_.region().outputs.size();
    if (!is_computable(mismatch.expected.dtype()))
      return conclude(outcome, name(mismatch.index) + " differs");
    conclude(
        outcome,
        fmt::format("{} is {} at {}, and should be {}{}{}", name(mismatch.index),
                    element_text(mismatch.actual, element),
                    position_text(mismatch.expected.shape(), element),
                    element_text(mismatch.expected, element), error_text(verdict().error),
                    outcome == Outcome::imprecise ? "; rounding or overflow loses too much" : ""));
  }

  std::string name(size_t index) const { return describe_observed(before_, expected_, index); }

  void conclude(Outcome outcome, std::string reason) {
    verdict().outcome = outcome;
    verdict().reason = std::move(reason);
  }

  const Program &before_, &after_;
  const std::vector<Datum>& inputs_;
  ObservationOptions options_;
  const Criterion& criterion_;
  Observation expected_, actual_;
  std::vector<Mismatch> mismatches_;
  Trial trial_;
};

}  // namespace

Trial run_trial(const Program& before, const Program& after, const std::vector<Datum>& inputs,
                const ObservationOptions& options, const Criterion& criterion) {
  return Judge(before, after, inputs, options, criterion).run();
}

std::string element_text(const Tensor& tensor, int64_t element) {
  if (!is_computable(tensor.dtype())) return "another value";
  if (!is_float(tensor.dtype())) return std::to_string(tensor.to_ints()[element]);
  if (tensor.dtype() == DType::float64) return fmt::format("{}", tensor.at(element));
  return fmt::format("{}", static_cast<float>(tensor.at(element)));
}

}  // namespace tenon
