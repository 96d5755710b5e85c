#include "engine/check/campaign.h"

#include <algorithm>
#include <utility>

#include "engine/check/sampler.h"
#include "engine/check/switches.h"
#include "engine/graph/footprint.h"
#include "engine/support/random.h"

namespace tenon {
namespace {

using Floats = Recipe::Floats;
using Integers = Recipe::Integers;
using Obstacle = Comparison::Obstacle;
using Outcome = Verdict::Outcome;

/// Budgets, in elements read and written by one run of the original.
constexpr int64_t kCheapWork = 1 << 17;
constexpr int64_t kStraddleWork = 1 << 26;
constexpr int64_t kMaxInputElements = 1 << 26;
constexpr int64_t kFewValues = 8;

/// Chooses the trials of one check.
class Campaign {
 public:
  Campaign(const Comparison& comparison, const CheckOptions& options, const Conductor& conduct)
      : comparison_(comparison),
        conduct_(conduct),
        options_(options),
        profile_(comparison.profile()),
        sampler_(comparison.before().region(), profile_),
        random_(options.seed) {}

  Verdict run() {
    try_given_inputs();
    if (find_footing()) {
      vary_sizes();
      vary_values();
      if (is_model()) vary_switches();
    }
    if (!verdict_.failed() && !has_doubt_ && verdict_.trials > 0) {
      verdict_.outcome = Outcome::equivalent;
      verdict_.reason.clear();
    }
    return std::move(verdict_);
  }

 private:
  bool is_model() const { return options_.scope == CheckOptions::Scope::model; }
  bool is_cheap() const { return options_.thorough || base_work_ <= kCheapWork; }

  /// Whether the trial gave evidence.
  bool attempt(const Recipe& recipe, std::vector<Datum> given = {}) {
    if (verdict_.failed() || has_doubt_) return false;
    last_ = {.obstacle = Obstacle::shapes_or_indices};
    const std::optional<int64_t> total = sampler_.element_total(recipe);
    if (!total || (*total > kMaxInputElements && !sampler_.symbols().empty())) return false;
    const uint64_t seed = random_.bits();
    try {
      last_ = within_memory_limit([&] {
        return conduct_(sampler_.draw(recipe, seed, std::move(given)), seed,
                        recipe.floats == Floats::mixed);
      });
    } catch (const Error& error) {
      last_ = {{.reason = error.what()}, Obstacle::interpreter};
    }
    if (last_.verdict.failed()) {
      last_.verdict.trials = verdict_.trials + 1;
      verdict_ = std::move(last_.verdict);
      return false;
    }
    if (verdict_.reason.empty() || last_.obstacle == Obstacle::limit)
      verdict_.reason = last_.verdict.reason;
    has_doubt_ |= last_.obstacle == Obstacle::limit;
    if (!last_.verdict.passed()) return false;
    ++verdict_.trials;
    verdict_.error = std::max(verdict_.error, last_.verdict.error);
    if (recipe.floats == Floats::mixed) mixed_evidence_ += last_.evidence;
    return true;
  }

  void try_given_inputs() {
    if (options_.inputs.empty()) return;
    SymbolSizes sizes = sizes_of(comparison_.before().region(), options_.inputs);
    sizes.merge(sizes_at_level(0));
    attempt({.sizes = sizes, .fakes_opaque_values = is_model()}, options_.inputs);
  }

  /// Ever larger and rounder sizes, then extents that the region itself holds, since a symbol may
  /// have to equal one of them.
  SymbolSizes sizes_at_level(int level) {
    constexpr int64_t kDistinct[] = {2, 3, 5, 7, 4, 6, 9, 8};
    SymbolSizes sizes;
    for (const std::string& symbol : sampler_.symbols()) {
      const int64_t distinct = kDistinct[sizes.size() % std::size(kDistinct)];
      const bool leading = sampler_.is_leading(symbol);
      const int64_t ladder[] = {distinct,
                                leading ? 2 : distinct + 8,
                                2,
                                leading ? 2 : 32 * distinct,
                                leading ? 1 : 256,
                                1,
                                leading ? 1 : 224,
                                leading ? 1 : 4096};
      if (level < std::ssize(ladder)) {
        sizes[symbol] = ladder[level];
      } else {
        const bool copies_extent = !profile_.extents.empty() && random_.chance(0.6);
        sizes[symbol] =
            copies_extent ? random_.pick(profile_.extents) : random_.integer(1, 2) * 4 - 3;
      }
    }
    return sizes;
  }

  /// Each rank in turn; then again with one of the region's own extents last, or as the channels.
  Shape unranked_at_level(int level) const {
    constexpr int kRanks = 4;
    if (!sampler_.has_unknown_ranks()) return {};
    const int rank = 1 + (level + 1) % kRanks, round = level / kRanks;
    const bool has_channels = round > 0 && round % 2 == 0 && rank > 2;
    constexpr int64_t kImage[] = {2, 1, 9, 8}, kPlain[] = {5, 4, 3, 2};
    Shape shape = has_channels ? Shape(kImage, kImage + rank)
                               : Shape(std::end(kPlain) - rank, std::end(kPlain));
    if (round > 0 && !profile_.extents.empty()) {
      const auto nth = (round - 1) / 2 % std::ssize(profile_.extents);
      shape[has_channels ? 1 : rank - 1] = *std::next(profile_.extents.rbegin(), nth);
    }
    return shape;
  }

  /// Searches for a recipe on which the original runs and gives evidence; the others derive from
  /// it.
  bool find_footing() {
    const bool resizable = !sampler_.symbols().empty() || sampler_.has_unknown_ranks();
    const int levels = !resizable ? 1 : is_model() ? 12 : sampler_.has_unknown_ranks() ? 60 : 40;
    const int ranges = sampler_.has_free_integers() ? static_cast<int>(Integers::wide) : 1;
    for (int step = 0; step < levels * ranges; ++step) {
      base_ = {.sizes = sizes_at_level(step / ranges),
               .integers = static_cast<Integers>(step % ranges),
               .unranked = unranked_at_level(step / ranges),
               .fakes_opaque_values = is_model()};
      for (const Floats floats :
           {Floats::normal, Floats::positive, Floats::fraction, Floats::above_one}) {
        base_.floats = floats;
        if (attempt(base_)) {
          base_work_ = last_.work;
          return true;
        }
        if (verdict_.failed() || has_doubt_ || last_.obstacle == Obstacle::interpreter)
          return false;
        if (last_.obstacle != Obstacle::domain) break;
      }
      if (last_.obstacle == Obstacle::domain && step + 1 >= 2 * ranges) return false;
    }
    return false;
  }

  bool attempt_sizes(SymbolSizes sizes) {
    Recipe recipe = base_;
    recipe.sizes = std::move(sizes);
    if (!is_model()) {
      recipe.floats = Floats::mixed;
      if (attempt(recipe) || last_.obstacle != Obstacle::domain) return last_.verdict.passed();
      recipe.floats = base_.floats;
    }
    return attempt(recipe);
  }

  void vary_sizes() {
    constexpr size_t kMaxVaried = 8;
    const std::span symbols =
        std::span(sampler_.symbols()).first(std::min(sampler_.symbols().size(), kMaxVaried));
    if (symbols.empty()) return;
    SymbolSizes ones = base_.sizes;
    for (auto& [symbol, size] : ones) size = 1;
    const bool ones_run = attempt_sizes(ones);
    for (const std::string& symbol : symbols) {
      SymbolSizes sizes = base_.sizes;
      sizes[symbol] = 1;
      if (symbols.size() > 1 && (!ones_run || is_cheap())) attempt_sizes(sizes);
      straddle(symbol, ones_run ? ones : base_.sizes);
    }
  }

  /// Sizes past the region's integer constants. Where inference shows each extent to be a
  /// polynomial, they are unlikely to matter and get a small budget.
  void straddle(const std::string& symbol, SymbolSizes sizes) {
    const bool may_matter = profile_.piecewise && (!is_model() || options_.thorough);
    const auto budget = static_cast<double>(may_matter ? kStraddleWork : kCheapWork);
    const auto base_total = static_cast<double>(sampler_.element_total(base_).value_or(0) + 1);
    int tried = 0;
    for (auto bound = profile_.integers.rbegin(); bound != profile_.integers.rend(); ++bound) {
      if (*bound < base_.sizes[symbol] || tried == (may_matter ? 3 : 1)) break;
      // A band around the diagonal cuts nothing at one more. Three more is as odd or even.
      sizes[symbol] = *bound + (*bound > kFewValues ? 3 : 1);
      const auto total = static_cast<double>(sampler_.element_total({sizes}).value_or(INT64_MAX));
      if (static_cast<double>(base_work_) * std::max(total / base_total, 1.0) > budget) continue;
      if (!attempt_sizes(sizes) && std::exchange(sizes[symbol], *bound + 1) != *bound + 1)
        attempt_sizes(sizes);
      ++tried;
    }
  }

  void vary_values() {
    if (is_model() && base_work_ > kCheapWork) return;
    const Region& region = comparison_.before().region();
    if (!profile_.random && profile_.unread_inputs.size() == region.inputs.size()) return;
    // A small tensor holds few values, so it takes more trials to straddle every landmark.
    const auto wanted =
        static_cast<int64_t>(48 + (profile_.accumulates ? 4 : 24) * profile_.landmarks.size());
    vary_floats(wanted);
    if (sampler_.has_free_integers()) vary_integers(wanted);
    Recipe recipe = base_;
    for (const int length : {1, 6}) {
      recipe.sequence_length = length;
      if (sampler_.has_sequences() && !is_model()) attempt(recipe);
    }
    if (std::ranges::any_of(region.inputs,
                            [&](ValueId id) { return bool((*region.graph)[id].fallback); })) {
      recipe = base_;
      recipe.override_defaults = true;
      attempt(recipe);
    }
  }

  /// However large the model, since each setting may run another part of it.
  void vary_switches() {
    constexpr size_t kMaxSettings = 24;
    std::vector<Setting> settings =
        switch_settings(comparison_.before().region(), comparison_.after().region());
    settings.resize(std::min(settings.size(), kMaxSettings));
    for (Setting& setting : settings) {
      std::vector<Datum> given(setting.input + 1);
      given.back() = std::move(setting.value);
      attempt(base_, std::move(given));
    }
  }

  bool attempt_floats(Floats floats) {
    Recipe recipe = base_;
    recipe.floats = floats;
    return attempt(recipe);
  }

  /// However large the result, a scalar beside it has one value in each trial.
  bool selects_on_few_values() const {
    return profile_.selects && !is_model() && sampler_.smallest_input(base_) < kFewValues;
  }

  void vary_floats(int64_t wanted) {
    constexpr int kMaxRepeats = 32;
    const int64_t least = !selects_on_few_values()
                              ? 0
                              : (is_cheap() ? kMaxRepeats : 8) / sampler_.smallest_input(base_);
    for (int repeat = 0, misses = 0;
         repeat < kMaxRepeats && misses < 3 && (mixed_evidence_ < wanted || repeat < least);
         ++repeat) {
      misses += !attempt_floats(Floats::mixed);
    }
    if (profile_.accumulates && profile_.smallest_landmark() < Profile::kSmall &&
        (is_cheap() || may_have_wrong_epsilon()))
      attempt_floats(Floats::tiny);
    if (profile_.jumps) attempt_floats(Floats::round);
    if (is_model()) return;
    if (profile_.explodes && profile_.accumulates) attempt_floats(Floats::large);
    // Of many random values the mean is near zero, the maximum positive, and the norm never zero.
    if (profile_.changes_selection && !profile_.elementwise) {
      for (const Floats floats : {Floats::high, Floats::low, Floats::zeros}) attempt_floats(floats);
    }
    if (profile_.pools && profile_.bends) attempt_floats(Floats::negative);
  }

  /// An epsilon that is folded away, as BatchNormalization's is, needs no trial of its own.
  bool may_have_wrong_epsilon() const {
    return profile_.changes_epsilon &&
           (profile_.replacement_has_epsilon || has_pole(comparison_.after()));
  }

  void vary_integers(int64_t wanted) {
    Recipe recipe = base_;
    if (profile_.jumps) recipe.floats = Floats::round;
    if (profile_.elementwise || (!profile_.sized_by_data && !is_model())) {
      recipe.integers = Integers::wide;
      for (int64_t seen = 0; seen < wanted && attempt(recipe);) seen += last_.evidence + 1;
      recipe.integers = Integers::extreme;
      if (profile_.converts_integers) attempt(recipe);
    }
    if (profile_.elementwise && !selects_on_few_values()) return;
    // Coin flips never give a mask that is all true, or all false.
    recipe = base_;
    recipe.integers = Integers::ones;
    attempt(recipe);
    recipe.integers = Integers::zeros;
    if (!is_model()) attempt(recipe);
    plant_integer_landmarks();
    if (!is_model()) plant_outermost_indices();
  }

  /// One at a time, since an index that is out of range spoils its trial.
  void plant(std::initializer_list<int64_t> values) {
    Recipe recipe = base_;
    for (const int64_t value : values) {
      recipe.planted = value;
      attempt(recipe);
    }
  }

  bool may_plant(int64_t value) const {
    constexpr int64_t kLargestExtent = 1024;
    return !profile_.sized_by_data || value <= kLargestExtent;
  }

  void plant_integer_landmarks() {
    const int64_t drawn_anyway =
        base_.integers == Integers::small && !selects_on_few_values() ? 8 : 1;
    int remaining = is_cheap() ? 8 : 2;
    for (auto bound = profile_.integers.rbegin(); bound != profile_.integers.rend(); ++bound) {
      if (!may_plant(*bound)) continue;
      if (*bound <= drawn_anyway || remaining-- == 0) return;
      plant({*bound - 1, 1 - *bound, *bound, -*bound, *bound + 1, -*bound - 1});
    }
  }

  void plant_outermost_indices() {
    int remaining = is_cheap() ? 4 : 2;
    const std::set<int64_t>& extents = profile_.indexed_extents;
    for (auto extent = extents.rbegin(); extent != extents.rend() && remaining > 0; ++extent) {
      if (*extent < 2 || !may_plant(*extent)) continue;
      plant({*extent - 1, -*extent, 0});
      --remaining;
    }
  }

  const Comparison& comparison_;
  const Conductor& conduct_;
  const CheckOptions& options_;
  const Profile& profile_;
  Sampler sampler_;
  Random random_;
  Recipe base_;
  int64_t base_work_ = 0;
  int64_t mixed_evidence_ = 0;
  Comparison::Trial last_;
  bool has_doubt_ = false;
  Verdict verdict_;
};

/// What no run shows: an optional from its content, or the dtype of an empty sequence.
std::optional<std::string> difference_of_types(const Region& before, const Region& after) {
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const Type &a = (*before.graph)[before.outputs[i]].type,
               &b = (*after.graph)[after.outputs[i]].type;
    if (contradict({.dtype = a.dtype, .kind = a.kind}, {.dtype = b.dtype, .kind = b.kind}))
      return fmt::format("output {} is {}, and should be {}", i, to_string(b), to_string(a));
  }
  return std::nullopt;
}

}  // namespace

Verdict run_trials(const Comparison& comparison, const CheckOptions& options,
                   const Conductor& conduct) {
  Verdict verdict = Campaign(comparison, options, conduct).run();
  if (verdict.failed()) return verdict;
  if (auto difference =
          difference_of_types(comparison.before().region(), comparison.after().region()))
    return {Outcome::different, std::move(*difference)};
  return verdict;
}

}  // namespace tenon
