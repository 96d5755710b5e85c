#pragma once

#include "engine/check/profile.h"

namespace tenon {

/// How the inputs of one trial are drawn.
struct Recipe {
  enum class Floats : uint8_t {
    normal,
    /// Rows of very different magnitudes, with zeros and values around each landmark.
    mixed,
    /// Small multiples of a half, which tie with each other and sit on the steps of Round.
    round,
    /// All so small that their squares are as large as the smallest landmark, an epsilon perhaps.
    tiny,
    /// In the hundreds, where Exp overflows.
    large,
    /// All of one sign and past the landmarks, so that means and maxima are too.
    high,
    low,
    negative,
    zeros,
    // Ever narrower domains, for Log, Asin and Acosh.
    positive,
    fraction,
    above_one,
  };
  /// Nothing says which integers are indices, divisors or shapes, so ranges are tried in turn.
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
  };

  SymbolSizes sizes;
  Floats floats = Floats::normal;
  Integers integers = Integers::small;
  /// Some elements of each free integer input are this instead.
  std::optional<int64_t> planted;
  /// The shape of inputs whose rank is unknown, unless this is empty.
  Shape unranked;
  /// Whether a tensor is drawn in place of a map or the like, which only unknown ops can read.
  bool fakes_opaque_values = false;
  int sequence_length = 3;
  /// Whether inputs that have a default are drawn like the others.
  bool override_defaults = false;
};

/// Seeded inputs for a region.
class Sampler {
 public:
  Sampler(const Region& region, const Profile& profile);

  /// In order of appearance.
  const std::vector<std::string>& symbols() const { return symbols_; }
  /// Whether a symbol is the first extent of some input, as a batch size is.
  bool is_leading(const std::string& symbol) const { return leading_.contains(symbol); }
  bool has_free_integers() const { return has_free_integers_; }
  bool has_unknown_ranks() const { return has_unknown_ranks_; }
  bool has_sequences() const { return has_sequences_; }

  /// How many elements a draw would have. Nothing if the sizes make no sense for the types.
  std::optional<int64_t> element_total(const Recipe& recipe) const;
  /// The elements of the smallest input whose values are drawn.
  int64_t smallest_input(const Recipe& recipe) const;
  /// Fills in the entries of `given` that are std::monostate.
  std::vector<Datum> draw(const Recipe& recipe, uint64_t seed, std::vector<Datum> given = {}) const;

 private:
  const Region& region_;
  const Profile& profile_;
  std::vector<std::string> symbols_;
  std::set<std::string> leading_;
  bool has_free_integers_ = false;
  bool has_unknown_ranks_ = false;
  bool has_sequences_ = false;
  /// The inputs whose values are neither known nor unread.
  std::vector<ValueId> free_inputs_;
};

/// The sizes that the tensors among `inputs` give to symbols.
SymbolSizes sizes_of(const Region& region, const std::vector<Datum>& inputs);

/// A value of `type`, whose symbols `recipe` sizes.
Datum draw_value(const Type& type, const Recipe& recipe, const Profile& profile, uint64_t seed);

}  // namespace tenon
