#pragma once

#include "engine/check/features.h"

namespace tenon {

/// How the inputs of one trial are drawn.
struct Recipe {
  enum class Floats : uint8_t {
    normal,
    /// From `low` to `high`.
    uniform,
    /// Rows of very different magnitudes, with zeros and values around each landmark.
    mixed,
    /// Small multiples of a half, which tie with each other and sit on the steps of Round.
    halves,
  };
  /// Nothing says which integers are indices, divisors or shapes, so the first six ranges are tried
  /// in turn.
  enum class Integers : uint8_t {
    small,
    positive,
    bits,
    zeros,
    ones,
    minus_one_first,
    wide,
    /// The highest of each dtype of under 64 bits, and in one element the lowest.
    extreme,
    /// Counting up from `planted`, and from 0 again at `period`.
    consecutive,
  };

  SymbolSizes sizes;
  /// Static extents, and the smaller ones that take their place.
  std::map<int64_t, int64_t> shrunk;
  Floats floats = Floats::normal;
  float low = 0, high = 0;
  /// By input: a few of its floats are these instead or, with `fills_rows`, its first row is.
  std::map<size_t, std::vector<float>> extremes;
  bool fills_rows = false;
  Integers integers = Integers::small;
  /// Some elements of each free integer input are this instead.
  std::optional<int64_t> planted;
  int64_t period = 1;
  int sequence_length = 3;
  /// Whether inputs that have a default are drawn like the others.
  bool overrides_defaults = false;
  /// By position: an optional input that is left absent, or all of them if negative.
  std::optional<int> absent;
  /// A fallback is only tried if the original refused the recipe before it.
  bool is_fallback = false;

  Recipe between(float lowest, float highest) const;
};

/// Seeded inputs for a region.
class Generator {
 public:
  Generator(const Region& region, const Features& features);

  /// Of the inputs. One whose rank is unknown has the rank last assumed, and symbols for extents.
  const std::vector<Type>& types() const { return types_; }
  bool has_unknown_ranks() const { return !unranked_.empty(); }
  void assume_rank(int rank);

  /// Nothing if the sizes make no sense for the types.
  std::optional<std::vector<Shape>> shapes(const Recipe& recipe) const;
  /// The elements of the smallest input whose values are drawn.
  int64_t smallest_input(const Recipe& recipe) const;
  /// Fills in the entries of `given` that are std::monostate.
  std::vector<Datum> draw(const Recipe& recipe, uint64_t seed, std::vector<Datum> given = {}) const;

 private:
  const Region& region_;
  const Features& features_;
  std::vector<Type> types_;
  std::vector<size_t> unranked_;
};

/// The sizes that the tensors among `inputs` give to symbols.
SymbolSizes sizes_of(const Region& region, const std::vector<Datum>& inputs);

/// A value of `type`, whose symbols `recipe` sizes.
Datum draw_value(const Type& type, const Recipe& recipe, const Features& features, uint64_t seed);

/// `given`, with seeded values in place of std::monostate. A dynamic axis that no given tensor
/// sizes has the extent 1, and drawn integers are 0 or 1, which suits most indices and masks.
std::vector<Datum> complete_inputs(const Graph& graph, std::vector<Datum> given, uint64_t seed = 0);

/// The largest magnitude of a landmark that values of `dtype` can usefully be drawn around.
double largest_useful_landmark(DType dtype, const Features& features);

}  // namespace tenon
