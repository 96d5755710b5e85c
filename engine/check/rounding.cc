#include "engine/check/rounding.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/graph/footprint.h"
#include "engine/support/hash.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;

/// One disturbed run can leave an element almost unmoved by chance; twelve on each side cannot.
constexpr int kMaxRounds = 12;
/// A folded constant has been rounded a few times; a disturbance stands for one rounding at most.
constexpr double kNoiseMultiple = 8;
/// How many times the original's own error the other side may have.
constexpr double kPrecisionLoss = 256;

/// The tensor at `index`, as float64 or int64, if the run has one of that shape.
Tensor comparable(const Observation& run, const Mismatch& mismatch) {
  const bool is_there = mismatch.index < run.values.size() && run.values[mismatch.index];
  const Tensor* tensor = is_there ? std::get_if<Tensor>(&*run.values[mismatch.index]) : nullptr;
  if (!tensor || tensor->shape() != mismatch.expected.shape()) return {};
  return tensor->cast(is_float(mismatch.expected.dtype()) ? DType::float64 : DType::int64);
}

/// The elements of one mismatched tensor that rounding has not explained so far.
class Residue {
 public:
  Residue(const Mismatch& mismatch, Tensor before, Tensor after, bool infinities_count,
          double floor)
      : mismatch_(mismatch), before_(std::move(before)), after_(std::move(after)) {
    if (is_float(mismatch.expected.dtype())) {
      open_floats(infinities_count, floor);
    } else {
      open_integers();
    }
  }

  bool is_settled() const { return suspects_.empty() && loss_ <= kPrecisionLoss * own_error_; }

  void excuse_by(const Observation& disturbed, bool is_original) {
    const Tensor moved = comparable(disturbed, mismatch_);
    const Tensor& still = is_original ? before_ : after_;
    if (!moved) return;
    if (moved.dtype() == DType::int64) {
      std::erase_if(suspects_, [&](int64_t i) {
        return moved.data<int64_t>()[i] != still.data<int64_t>()[i];
      });
      return;
    }
    const std::span<const double> from = still.data<double>(), to = moved.data<double>();
    std::erase_if(suspects_, [&](int64_t i) {
      // An original at the edge of its domain, which a nudge turns into NaN, is no evidence.
      if (!std::isfinite(to[i])) return is_original && std::isfinite(from[i]);
      return std::isfinite(from[i]) && gap(i) <= kNoiseMultiple * std::abs(to[i] - from[i]);
    });
    for (size_t i = 0; is_original && i < to.size(); ++i) {
      if (std::isfinite(to[i] - from[i]))
        own_error_ = std::max(own_error_, std::abs(to[i] - from[i]));
    }
  }

  Judgement judge(size_t mismatch) const {
    if (suspects_.empty())
      return {is_settled() ? Outcome::equivalent : Outcome::imprecise, mismatch, lossiest_};
    const bool floats = before_.dtype() == DType::float64;
    return {Outcome::different, mismatch,
            floats ? std::ranges::max(suspects_, {}, [&](int64_t i) { return gap(i); })
                   : suspects_.front()};
  }

 private:
  static double distance(double a, double b) {
    return a == b ? 0 : std::isnan(a - b) ? INFINITY : std::abs(a - b);
  }
  double gap(int64_t i) const {
    return distance(before_.data<double>()[i], after_.data<double>()[i]);
  }

  void open_floats(bool infinities_count, double floor) {
    const double unit = rounding_unit(mismatch_.expected.dtype());
    const CountedVector<double> expected = counted_doubles(mismatch_.expected),
                                actual = counted_doubles(mismatch_.actual);
    const std::span<const double> exact = before_.data<double>();
    for (int64_t i = 0; i < std::ssize(exact); ++i) {
      if (infinities_count && std::isinf(exact[i]) && gap(i) > 0) suspects_.push_back(i);
      if (!std::isfinite(expected[i]) || !std::isfinite(exact[i])) continue;
      const double rounding = unit * std::abs(exact[i]) + floor;
      own_error_ = std::max(own_error_, std::abs(expected[i] - exact[i]) + rounding);
      if (expected[i] == actual[i]) continue;
      if (gap(i) > 4 * rounding) suspects_.push_back(i);
      const double loss = distance(exact[i], actual[i]);
      if (loss > loss_) std::tie(loss_, lossiest_) = std::pair(loss, i);
    }
  }

  /// Integers must be equal. All that is left to decide is whether rounding upstream is to blame.
  void open_integers() {
    const CountedVector<int64_t> expected = counted_ints(mismatch_.expected),
                                 actual = counted_ints(mismatch_.actual);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      if (expected[i] == actual[i]) continue;
      std::tie(loss_, lossiest_) = std::pair(INFINITY, i);
      if (before_.data<int64_t>()[i] != after_.data<int64_t>()[i]) suspects_.push_back(i);
    }
  }

  const Mismatch& mismatch_;
  Tensor before_, after_;
  CountedVector<int64_t> suspects_;
  double own_error_ = 0;  // the largest of the original
  double loss_ = 0;       // the largest of the other side
  int64_t lossiest_ = -1;
};

/// For large computations, whose float64 runs would take minutes: a tensor may be off by a few
/// times what disturbing the original in its own precision does to it.
Judgement judge_by_sensitivity(const Program& before, const std::vector<Datum>& inputs,
                               ObservationOptions options,
                               const std::vector<Mismatch>& mismatches) {
  constexpr int kRounds = 2;
  std::vector<double> movement(mismatches.size());
  for (int round = 0; round < kRounds; ++round) {
    options.noise = mix(options.seed, round) | 1;
    const Observation disturbed = observe(before, inputs, options);
    for (size_t i = 0; i < mismatches.size(); ++i) {
      const Tensor &expected = mismatches[i].expected, moved = comparable(disturbed, mismatches[i]);
      const double error =
          moved ? measure(expected, moved.cast(expected.dtype()), Yardstick::tensor).error
                : INFINITY;
      movement[i] = std::max(movement[i], error);
    }
  }
  for (size_t i = 0; i < mismatches.size(); ++i) {
    const Closeness found =
        measure(mismatches[i].expected, mismatches[i].actual, Yardstick::tensor, true);
    if (!found.close && found.error > kNoiseMultiple * movement[i])
      return {Outcome::different, i, found.worst};
  }
  return {Outcome::equivalent};
}

}  // namespace

Judgement judge_rounding(const Program& before, const Program& after,
                         const std::vector<Datum>& inputs, ObservationOptions options,
                         const std::vector<Mismatch>& mismatches, bool infinities_count) {
  constexpr int64_t kLargeWork = 1 << 23;
  if (is_deep(before) && options.leader->work > kLargeWork)
    return judge_by_sensitivity(before, inputs, options, mismatches);
  options.wide = true;
  options.leader = nullptr;
  const Observation exact = observe(before, inputs, options);
  options.leader = &exact;
  const Observation other = observe(after, inputs, options);

  std::vector<Residue> residues;
  for (const Mismatch& mismatch : mismatches) {
    Tensor a = comparable(exact, mismatch), b = comparable(other, mismatch);
    if (!a || !b) fail<Unsupported>("the graph takes another course in float64");
    // Underflow that just passed the check of its rewrite must not fail on the whole model's draws.
    const double floor =
        underflow_floor(mismatch.expected.dtype()) * (options.synchronises ? 8 : 1);
    residues.emplace_back(mismatch, std::move(a), std::move(b), infinities_count, floor);
  }
  for (int round = 0;
       round < 2 * kMaxRounds && !std::ranges::all_of(residues, &Residue::is_settled); ++round) {
    const bool is_original = round % 2 == 0;
    options.noise = mix(options.seed, round) | 1;
    const Observation disturbed = observe(is_original ? before : after, inputs, options);
    for (Residue& open : residues) open.excuse_by(disturbed, is_original);
  }

  Judgement worst{Outcome::equivalent};
  for (size_t i = 0; i < residues.size() && worst.outcome != Outcome::different; ++i) {
    const Judgement judgement = residues[i].judge(i);
    if (judgement.outcome != Outcome::equivalent) worst = judgement;
  }
  return worst;
}

}  // namespace tenon
