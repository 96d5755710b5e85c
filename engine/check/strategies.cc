#include "engine/check/strategies.h"

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

using enum Feature;
using Floats = Recipe::Floats;
using Integers = Recipe::Integers;
using Trials = std::vector<Recipe>;

constexpr int64_t kCheapWork = 1 << 17;
constexpr int64_t kFewValues = 8;

/// Whether the region has each of the features.
template <Feature... kWanted>
bool with(const Situation& s) {
  return (s.features.has(kWanted) && ...);
}

bool is_dynamic(const Situation& s) { return !s.base.sizes.empty(); }
bool is_cheap(const Situation& s) { return s.work <= kCheapWork; }

/// However large the result, a scalar beside it has one value in each trial.
bool selects_on_few_values(const Situation& s) {
  return with<selects>(s) && s.generator.smallest_input(s.base) < kFewValues;
}

/// A small tensor holds few values, so it takes more trials to straddle every landmark.
int64_t repeats(const Situation& s) {
  constexpr int64_t kMost = 32;
  if (s.options.is_proved && !with<jumps>(s) && s.evidence >= kMost) return 1;
  const int64_t wanted = 48 + (with<sums>(s) ? 4 : 24) * std::ssize(s.features.landmarks);
  const int64_t least = !selects_on_few_values(s)
                            ? 1
                            : (is_cheap(s) ? kMost : 8) / s.generator.smallest_input(s.base);
  return std::clamp((wanted - 1) / std::max<int64_t>(s.evidence, 1) + 1, least, kMost);
}

std::vector<std::string> varied_symbols(const Situation& s) {
  constexpr size_t kMost = 8;
  std::vector<std::string> symbols = s.solver.symbols();
  if (symbols.size() > kMost) symbols.erase(symbols.begin() + kMost / 2, symbols.end() - kMost / 2);
  return symbols;
}

Recipe& add(const Situation& s, Trials& trials) { return trials.emplace_back(s.base); }

/// Mixed magnitudes come for free with other sizes, if the original needs no narrower domain.
bool mixes_with_sizes(const Situation& s) {
  return s.base.floats == Floats::normal && !s.options.whole_model && !with<partial>(s);
}

Recipe& add_sizes(const Situation& s, Trials& trials, SymbolSizes sizes) {
  Recipe& recipe = add(s, trials);
  recipe.sizes = std::move(sizes);
  if (mixes_with_sizes(s)) recipe.floats = Floats::mixed;
  return recipe;
}

SymbolSizes resized(const Situation& s, const std::string& symbol, int64_t size) {
  SymbolSizes sizes = s.base.sizes;
  sizes[symbol] = size;
  return s.solver.balanced(std::move(sizes), symbol);
}

SymbolSizes all_at(const Situation& s, int64_t size) {
  SymbolSizes sizes = s.base.sizes;
  for (auto& entry : sizes) entry.second = size;
  return sizes;
}

void plan_given_sizes(const Situation& s, Trials& trials) {
  for (SymbolSizes sizes : s.options.sizes) {
    sizes.insert(s.base.sizes.begin(), s.base.sizes.end());
    const double work = s.solver.computed_elements(sizes);
    if (sizes != s.base.sizes && work <= static_cast<double>(s.options.budget.enlarged_work))
      add_sizes(s, trials, std::move(sizes));
  }
}

void plan_sizes_of_one(const Situation& s, Trials& trials) {
  add_sizes(s, trials, all_at(s, 1));
  if (s.base.sizes.size() == 1) return;
  for (const std::string& symbol : varied_symbols(s))
    add_sizes(s, trials, resized(s, symbol, 1)).is_fallback = !is_cheap(s);
}

void plan_empty_axes(const Situation& s, Trials& trials) {
  for (const std::string& symbol : varied_symbols(s)) add(s, trials).sizes = resized(s, symbol, 0);
  // A cache is empty in every layer at once.
  if (s.base.sizes.size() > 1) add(s, trials).sizes = all_at(s, 0);
}

/// Where inference shows each extent to be a polynomial, large sizes are unlikely to matter, and
/// get a small budget.
void plan_large_sizes(const Situation& s, Trials& trials) {
  const bool matters = with<piecewise>(s) || with<jumps>(s) || s.options.whole_model;
  const auto budget = static_cast<double>(
      std::min(matters ? INT64_MAX : kCheapWork, s.options.budget.enlarged_work));
  const double base_elements = s.solver.computed_elements(s.base.sizes);
  std::set<int64_t> bounds = s.features.integers;
  if (matters) bounds.insert(s.features.indexed_extents.begin(), s.features.indexed_extents.end());
  for (const std::string& symbol : varied_symbols(s)) {
    const auto add_at = [&](int64_t extent, bool is_fallback) {
      const SymbolSizes sizes =
          resized(s, symbol, s.solver.size_reaching(s.base.sizes, symbol, extent));
      const double growth = s.solver.computed_elements(sizes) - base_elements;
      if (sizes.at(symbol) <= s.base.sizes.at(symbol) ||
          static_cast<double>(s.work) + 2 * growth > budget)
        return false;
      add_sizes(s, trials, sizes).is_fallback = is_fallback;
      return true;
    };
    int left = !matters ? 1 : s.options.whole_model ? 8 : 3;
    for (auto bound = bounds.rbegin(); bound != bounds.rend() && left > 0; ++bound) {
      // A band around the diagonal cuts nothing at one more.
      const bool is_past = add_at(*bound + (*bound > kFewValues ? 3 : 1), false);
      if (is_past) add_at(2 * *bound, true);
      const bool is_limit = with<jumps>(s) || s.features.indexed_extents.contains(*bound);
      left -= is_past | (is_limit && add_at(*bound, false));
    }
  }
}

/// To a proved rule, one such trial shows the rounding, and that with sizes of 1 is one.
bool needs_mixed_trial(const Situation& s) {
  return with<float_input>(s) &&
         !(s.options.is_proved && is_dynamic(s) && !is_cheap(s) && mixes_with_sizes(s));
}

void plan_mixed(const Situation& s, Trials& trials) {
  for (int64_t i = repeats(s); i > 0; --i) add(s, trials).floats = Floats::mixed;
}

/// An epsilon that is folded into weights, as BatchNormalization's is, needs no trial.
bool may_change_epsilon(const Situation& s) {
  return with<float_input, sums, epsilon>(s) &&
         (is_cheap(s) || s.features.replacement_has(epsilon) ||
          s.features.replacement_has(partial));
}

void plan_tiny(const Situation& s, Trials& trials) {
  const auto bound = static_cast<float>(std::sqrt(s.features.smallest_landmark()));
  trials.push_back(s.base.between(-bound, bound));
}

/// Quantisation saturates, and Exp overflows.
bool may_saturate(const Situation& s) {
  return with<float_input>(s) &&
         (with<jumps>(s) || (with<sums>(s) && (s.features.replacement_has(explodes) ||
                                               (s.features.replacement_has(partial) &&
                                                !s.features.original_has(partial)) ||
                                               with<narrows>(s))));
}

/// Of many random values the mean is near zero, the maximum positive, and the norm never zero. The
/// bounds are far enough out that small weights do not bring a result back among the landmarks.
void plan_one_sided(const Situation& s, Trials& trials) {
  const bool has_halves = std::ranges::count(s.generator.types(), DType::float16, &Type::dtype) > 0;
  const double largest =
      largest_useful_landmark(has_halves ? DType::float16 : DType::float32, s.features);
  float bound = 1;
  for (const double landmark : s.features.landmarks) {
    if (std::abs(landmark) <= largest)
      bound = std::max(bound, std::abs(static_cast<float>(landmark)));
  }
  bound *= has_halves ? 4 : 256;
  trials.insert(trials.end(), {s.base.between(bound / 16, bound),
                               s.base.between(-bound, -bound / 16), s.base.between(0, 0)});
}

/// A model that was narrowed on purpose has given up the range of float32.
bool may_leave_float16_range(const Situation& s) {
  const bool is_on_purpose =
      s.options.whole_model && s.options.tolerance > 0 && !s.features.original_has(float16_inside);
  return with<float_input>(s) && s.features.replacement_has(float16_inside) && !is_on_purpose;
}

/// What leaves the range on one side alone may do so only within a factor of two. Near the top any
/// sum overflows, so no working model is given such values, though it may compute them.
void plan_float16_range(const Situation& s, Trials& trials) {
  constexpr int64_t kLongSum = 16;
  Recipe recipe = s.base;
  for (const std::string& symbol : with<sums>(s) ? varied_symbols(s) : std::vector<std::string>()) {
    SymbolSizes longer = recipe.sizes;
    longer[symbol] = std::max(longer[symbol], kLongSum);
    longer = s.solver.balanced(std::move(longer), symbol);
    if (s.solver.computed_elements(longer) < 8 * kCheapWork) recipe.sizes = std::move(longer);
  }
  for (int power = -13; power <= (s.options.surroundings.has_computed_input ? 16 : 14);
       power += power < 4 ? 2 : 1) {
    const float high = std::ldexp(1.0F, power),
                low = power > 4 && (power % 2 == 1 || power == 16) ? high / 2 : -high;
    trials.push_back(recipe.between(low, high));
    if (recipe.sizes != s.base.sizes)
      trials.emplace_back(s.base.between(low, high)).is_fallback = true;
  }
}

bool tests_for_nan(const Situation& s) {
  return with<tests_finiteness>(s) || s.options.surroundings.tests_finiteness;
}

/// A sum over weights turns any such value into NaN on both sides.
bool meets_extremes(const Situation& s) {
  return with<float_input>(s) &&
         (tests_for_nan(s) || (!s.options.surroundings.extremes.empty() && !with<weights>(s)));
}

void plan_extremes(const Situation& s, Trials& trials) {
  std::map<size_t, std::vector<float>> extremes = s.options.surroundings.extremes;
  for (size_t i = 0; tests_for_nan(s) && i < s.generator.types().size(); ++i)
    extremes.try_emplace(i, std::vector{-INFINITY, INFINITY, NAN});
  add(s, trials).extremes = extremes;
  if (!with<selects>(s) && !with<sums>(s)) return;
  // A few of them spoil a whole sum, so each comes alone. A mask hides whole rows.
  for (size_t k = 0; k < 4; ++k) {
    Recipe recipe = s.base;
    for (const auto& [input, values] : extremes) {
      if (k < values.size()) recipe.extremes[input] = {values[k]};
    }
    if (recipe.extremes.empty()) break;
    trials.push_back(recipe);
    recipe.fills_rows = true;
    if (recipe.extremes.begin()->second.front() < 0) trials.push_back(recipe);
  }
  // The original may make NaN of finite values, as 0 / 0 after Exp.
  if (tests_for_nan(s))
    trials.insert(trials.end(),
                  {s.base.between(-2e4, -1e3), s.base.between(1e3, 2e4), s.base.between(0, 0)});
}

bool takes_wide_integers(const Situation& s) {
  return with<integer_input>(s) && !(with<mixes>(s) && with<sized_by_data>(s));
}

void plan_wide_integers(const Situation& s, Trials& trials) {
  Recipe recipe = s.base;
  recipe.integers = Integers::wide;
  if (with<jumps>(s)) recipe.floats = Floats::halves;
  trials.insert(trials.end(), repeats(s), recipe);
  recipe.integers = Integers::extreme;
  if (with<converts_integers>(s)) trials.push_back(recipe);
}

/// Elsewhere the wide integers hold these values already.
bool has_integer_roles(const Situation& s) {
  return with<integer_input>(s) && (with<mixes>(s) || selects_on_few_values(s));
}

/// One at a time, since an index that is out of range spoils its trial.
void plan_integer_constants(const Situation& s, Trials& trials) {
  constexpr int64_t kLargestExtent = 1 << 16;
  const bool is_drawn_often = s.base.integers == Integers::small && !selects_on_few_values(s);
  int left = is_cheap(s) || s.options.whole_model ? 8 : 2;
  for (auto n = s.features.integers.rbegin(); n != s.features.integers.rend(); ++n) {
    if (with<sized_by_data>(s) && *n > kLargestExtent) continue;
    if (*n <= (is_drawn_often ? 8 : 1) || left-- == 0) return;
    for (const int64_t value : {*n, -*n, *n - 1, 1 - *n, *n + 1, -*n - 1})
      add(s, trials).planted = value;
  }
}

void plan_indices(const Situation& s, Trials& trials) {
  constexpr int64_t kMostPasses = 64;
  const std::set<int64_t>& extents = s.features.indexed_extents;
  int left = 4;
  for (auto n = extents.rbegin(); n != extents.rend() && *n > 1 && left-- > 0; ++n) {
    for (const int64_t value : {*n - 1, -*n, int64_t{0}}) add(s, trials).planted = value;
    if (!with<weights>(s)) continue;
    // Each row of a table is read, in one larger trial if the indices have a dynamic axis.
    Recipe recipe = s.base;
    std::tie(recipe.integers, recipe.period) = std::pair(Integers::consecutive, *n);
    const int64_t growth = *n / s.generator.smallest_input(recipe) + 1;
    if (is_dynamic(s)) recipe.sizes[s.solver.symbols().front()] *= growth;
    const int64_t step = s.generator.smallest_input(recipe), passes = (*n - 1) / step + 1;
    if (passes > kMostPasses ||
        s.solver.computed_elements(recipe.sizes) * static_cast<double>(passes) >
            static_cast<double>(s.options.budget.enlarged_work))
      continue;
    for (recipe.planted = 0; recipe.planted < *n; *recipe.planted += step) trials.push_back(recipe);
  }
}

void plan_absent_inputs(const Situation& s, Trials& trials) {
  const std::vector<Type>& types = s.generator.types();
  for (int i = -1; i < std::ssize(types); ++i) {
    if (i < 0 || types[i].kind == Type::Kind::optional_tensor ||
        types[i].kind == Type::Kind::optional_sequence)
      add(s, trials).absent = i;
  }
}

void plan_other_defaults(const Situation& s, Trials& trials) {
  Recipe recipe = s.base;
  recipe.overrides_defaults = true;
  for (const Integers integers : {Integers::small, Integers::zeros, Integers::ones}) {
    recipe.integers = integers;
    trials.push_back(recipe);
    if (!is_cheap(s) && !with<selects>(s)) break;
  }
  if (with<partial>(s)) trials.push_back(recipe.between(0.1F, 2));
}

constexpr Strategy::Kind kAlgebra = Strategy::Kind::algebra;

constexpr Strategy kStrategies[] = {
    {"given sizes", is_dynamic, plan_given_sizes},
    {"mixed magnitudes", needs_mixed_trial, plan_mixed},
    {"sizes of 1", is_dynamic, plan_sizes_of_one},
    {"sizes past the constants", is_dynamic, plan_large_sizes, kAlgebra},
    {"the rule's range", [](const Situation& s) { return s.options.domain.range.has_value(); },
     [](const Situation& s, Trials& trials) {
       const auto [low, high] = s.options.domain.range.value_or(std::array<double, 2>());
       trials.insert(trials.end(), repeats(s),
                     s.base.between(static_cast<float>(low), static_cast<float>(high)));
     }},
    {"tiny values", may_change_epsilon, plan_tiny, kAlgebra},
    {"ties", with<float_input, jumps>,
     [](const Situation& s, Trials& trials) { add(s, trials).floats = Floats::halves; }},
    {"large values", may_saturate,
     [](const Situation& s, Trials& trials) { trials.push_back(s.base.between(-1000, 1000)); }},
    {"all high, all low, all zero", with<float_input, changes_selection, mixes>, plan_one_sided,
     kAlgebra},
    {"all negative", with<float_input, pools, bends>,
     [](const Situation& s, Trials& trials) { trials.push_back(s.base.between(-2, -0.1F)); },
     kAlgebra},
    {"wide integers", takes_wide_integers, plan_wide_integers},
    {"uniform masks", has_integer_roles,
     [](const Situation& s, Trials& trials) {
       for (const Integers kind : {Integers::ones, Integers::zeros}) add(s, trials).integers = kind;
     },
     kAlgebra},
    {"integer constants", has_integer_roles, plan_integer_constants, kAlgebra},
    {"indices", has_integer_roles, plan_indices, kAlgebra},
    {"sequence lengths", with<sequence_input>,
     [](const Situation& s, Trials& trials) {
       for (const int length : {1, 6}) add(s, trials).sequence_length = length;
     },
     kAlgebra},
    {"absent inputs", with<optional_input>, plan_absent_inputs, kAlgebra},
    {"overridden defaults", with<input_with_default>, plan_other_defaults, kAlgebra},
    {"float16 range", may_leave_float16_range, plan_float16_range, Strategy::Kind::range},
    {"far from zero",
     [](const Situation& s) { return with<float_input, sums>(s) && !with<weights>(s); },
     [](const Situation& s, Trials& trials) { trials.push_back(s.base.between(999, 1001)); },
     Strategy::Kind::edge_case},
    {"NaN and infinities", meets_extremes, plan_extremes, Strategy::Kind::edge_case},
    {kEmptyAxes, is_dynamic, plan_empty_axes, Strategy::Kind::edge_case},
};

}  // namespace

std::span<const Strategy> strategies() { return kStrategies; }

}  // namespace tenon
