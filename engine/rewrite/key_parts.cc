#include "engine/rewrite/key_parts.h"

#include <cmath>

namespace tenon {

std::optional<std::string> attribute_key_part(const Attribute& value) {
  const auto* real = std::get_if<float>(&value);
  const bool is_spelt_one_way = real ? *real != 0
                                     : std::holds_alternative<int64_t>(value) ||
                                           std::holds_alternative<std::string>(value) ||
                                           std::holds_alternative<Shape>(value);
  return is_spelt_one_way ? std::optional(to_string(value)) : std::nullopt;
}

std::string scalar_key_part(double number) {
  constexpr double kRangesPerOctave = 32;
  if (number == 0 || !std::isfinite(number)) return number == 0 ? "zero" : "vast";
  return std::to_string(std::lrint(std::log2(std::abs(number)) * kRangesPerOctave));
}

std::set<std::string> scalar_key_parts(double number, double tolerance) {
  // Twice this is less than a range, and it is more than the tolerance and bfloat16's rounding.
  constexpr double kMargin = 0.008, kLargestTolerance = 0.002;
  constexpr double kLeastFloat16 = 0x1p-14, kGreatestFloat16 = 65504;
  if (tolerance > kLargestTolerance || (number != 0 && std::abs(number) < kLeastFloat16)) return {};
  std::set<std::string> parts = {scalar_key_part(number * (1 - kMargin)),
                                 scalar_key_part(number * (1 + kMargin))};
  if (std::abs(number) > kGreatestFloat16) parts.insert(scalar_key_part(INFINITY));
  return parts;
}

}  // namespace tenon
