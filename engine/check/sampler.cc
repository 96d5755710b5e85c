#include "engine/check/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "engine/graph/footprint.h"
#include "engine/interpreter/inputs.h"
#include "engine/support/random.h"
#include "kernels/elementwise.h"
#include "kernels/random.h"

namespace tenon {
namespace {

using Floats = Recipe::Floats;
using Integers = Recipe::Integers;

std::optional<Shape> shape_for(const Type& type, const Recipe& recipe) {
  if (!type.shape) return recipe.unranked.empty() ? Shape{3, 2} : recipe.unranked;
  Shape shape;
  shape.reserve(type.shape->size());
  for (const Dim& dim : *type.shape) {
    const int64_t extent = dim.substitute(recipe.sizes).as_number().value_or(2);
    if (extent < 0) return std::nullopt;
    shape.push_back(extent);
  }
  return shape;
}

/// The powers of ten over which mixed values range. Sums and float16 allow fewer.
std::pair<double, double> decades(DType dtype, const Profile& profile) {
  if (dtype == DType::float16) return {-2, profile.accumulates ? 1 : 2};
  return profile.accumulates ? std::pair(-3.0, 1.5) : std::pair(-6.0, 6.0);
}

/// Gives each row its own magnitude, or each element if rows are few. Whole rows must be tiny
/// before a normalisation's epsilon shows.
void mix_magnitudes(const Tensor& values, DType dtype, const Profile& profile, Random& random) {
  constexpr int64_t kFewRows = 8, kMaxScales = 1022;
  int64_t length = values.rank() > 0 ? values.shape().back() : 1;
  if (values.size() / length < kFewRows && (profile.elementwise || random.chance(0.5))) length = 1;
  const Tensor rows = values.reshaped({values.size() / length, length});
  const Tensor scales = Tensor::uninitialized(DType::float32, {rows.shape()[0], 1});
  const auto [low, high] = decades(dtype, profile);
  const std::span<float> scale = scales.writable<float>();
  for (int64_t i = 0; i < std::ssize(scale); ++i) {
    scale[i] = i >= kMaxScales ? scale[i - (kMaxScales - 1)]
               : random.chance(0.25)
                   ? 1.0F
                   : std::exp(static_cast<float>(std::numbers::ln10 * random.uniform(low, high)));
  }
  kernels::binary(kernels::BinaryOp::mul, rows.in(), scales.in(), rows.out());
}

/// Makes the first quarter of a large tensor tiny, and gives the rest. An epsilon shows only where
/// a whole row, plane or group is so, and a trial of its own would cost too much.
std::span<float> dim_first_quarter(const Tensor& values, const Profile& profile, Random& random) {
  constexpr int64_t kLarge = 1 << 13;
  const std::span<float> all = values.writable<float>();
  if (!profile.accumulates || !profile.replacement_has_epsilon || values.size() < kLarge)
    return all;
  const std::array<int64_t, 1> quarter = {values.size() / 4};
  const auto bound = static_cast<float>(std::sqrt(profile.smallest_landmark()));
  kernels::fill_uniform({DType::float32, quarter, all.data()}, random.bits(), -bound, bound);
  return all.subspan(quarter[0]);
}

/// Overwrites up to half of the elements with `specials`, each a few times if there is room.
template <class T>
void sprinkle(std::span<T> elements, std::vector<T> specials, Random& random) {
  constexpr size_t kRepeats = 4;
  random.shuffle(specials);
  const size_t count =
      std::min((elements.size() + random.integer(0, 1)) / 2, specials.size() * kRepeats);
  for (size_t i = 0; i < count; ++i) {
    elements[random.integer(0, std::ssize(elements) - 1)] = specials[i % specials.size()];
  }
}

double largest_useful_landmark(DType dtype, const Profile& profile) {
  return dtype == DType::float16 ? 1e4 : profile.accumulates ? 1e6 : 1e30;
}

/// Far enough past the landmarks that small weights do not bring a result back among them.
float past_landmarks(DType dtype, const Profile& profile) {
  const double largest = largest_useful_landmark(dtype, profile);
  double bound = 1;
  for (const double landmark : profile.landmarks) {
    if (std::abs(landmark) <= largest) bound = std::max(bound, std::abs(landmark));
  }
  return static_cast<float>(bound * (dtype == DType::float16 ? 4 : 256));
}

std::vector<float> around_landmarks(DType dtype, const Profile& profile) {
  const double largest = largest_useful_landmark(dtype, profile);
  std::vector<float> values = {0};
  for (const double landmark : profile.landmarks) {
    if (landmark == 0 || std::abs(landmark) > largest) continue;
    for (const double factor : {1.0, 0.99, 1.01, 4.0, -1.0, -4.0}) {
      values.push_back(static_cast<float>(landmark * factor));
    }
  }
  return values;
}

Tensor draw_floats(DType dtype, const Shape& shape, Floats kind, const Profile& profile,
                   Random& random) {
  if (kind == Floats::zeros) return Tensor::zeros(dtype, shape);
  const Tensor values = Tensor::uninitialized(DType::float32, shape);
  const auto uniform = [&](float low, float high) {
    kernels::fill_uniform(values.out(), random.bits(), low, high);
  };
  switch (kind) {
    case Floats::round:
      uniform(-6, 6);
      kernels::unary(kernels::UnaryOp::round, values.in(), values.out());
      for (float& value : values.writable<float>()) value /= 2;
      break;
    case Floats::tiny: {
      const auto bound = static_cast<float>(std::sqrt(profile.smallest_landmark()));
      uniform(-bound, bound);
      break;
    }
    case Floats::large: uniform(-1000, 1000); break;
    case Floats::high:
    case Floats::low: {
      const float bound = past_landmarks(dtype, profile);
      kind == Floats::high ? uniform(bound / 16, bound) : uniform(-bound, -bound / 16);
      break;
    }
    case Floats::negative: uniform(-2, -0.1F); break;
    case Floats::positive: uniform(0.1F, 2); break;
    case Floats::fraction: uniform(0.05F, 0.95F); break;
    case Floats::above_one: uniform(1.1F, 4); break;
    default: kernels::fill_normal(values.out(), random.bits());
  }
  if (kind == Floats::mixed && values.size() > 0) {
    mix_magnitudes(values, dtype, profile, random);
    sprinkle(dim_first_quarter(values, profile, random), around_landmarks(dtype, profile), random);
  }
  Tensor result = values.cast(dtype);
  if (dtype == DType::float64 && kind != Floats::round) {
    // Digits that float32 lacks, or a detour through it would go unnoticed.
    for (double& value : result.writable<double>()) {
      if (!profile.landmarks.contains(value)) value *= 1 + random.uniform() * 0x1p-24;
    }
  }
  return result;
}

Tensor draw_integers(DType dtype, const Shape& shape, const Recipe& recipe, const Profile& profile,
                     Random& random) {
  // Past the next narrower dtype, and yet sums do not wrap, nor squares overflow float32.
  const int most_bits_in_sums = bit_width(dtype) == 64 ? 34 : 26;
  const Integers kind = recipe.integers;
  const bool is_signed = is_signed_integer(dtype);
  const int bits =
      std::min(bit_width(dtype) - is_signed, profile.accumulates ? most_bits_in_sums : 63);
  const Tensor values = Tensor::uninitialized(DType::int64, shape);
  const std::span<int64_t> elements = values.writable<int64_t>();
  const int64_t highest =
      bit_width(dtype) == 64 ? 1 : (int64_t{1} << (bit_width(dtype) - is_signed)) - 1;
  const auto draw = [&]() -> int64_t {
    if (dtype == DType::boolean)
      return kind == Integers::ones || (kind != Integers::zeros && random.chance(0.5));
    switch (kind) {
      case Integers::small: return random.integer(is_signed ? -9 : 0, 9);
      case Integers::positive: return random.integer(1, 9);
      case Integers::bits: return random.integer(0, 1);
      case Integers::zeros: return 0;
      case Integers::ones:
      case Integers::minus_one_first: return 1;
      case Integers::extreme: return highest;
      case Integers::wide: break;
    }
    const auto size = static_cast<int64_t>(random.bits() >> random.integer(64 - bits, 63));
    return is_signed && random.chance(0.5) ? -size - 1 : size + 1;
  };
  std::ranges::generate(elements, draw);
  if (kind == Integers::minus_one_first && is_signed && !elements.empty()) elements.front() = -1;
  if (kind == Integers::extreme && elements.size() > 1)
    elements[random.integer(0, values.size() - 1)] = is_signed ? -highest - 1 : 0;
  if (kind == Integers::wide && dtype != DType::boolean && !elements.empty()) {
    std::vector<int64_t> specials = {1};
    for (const int64_t n : profile.integers)
      specials.insert(specials.end(), {n - 1, n, n + 1, -n, -n - 1});
    for (const double landmark : profile.landmarks) {
      if (std::abs(landmark) < Dim::kMaxSymbol) specials.push_back(std::llround(landmark));
    }
    sprinkle(elements, std::move(specials), random);
  }
  if (recipe.planted && dtype != DType::boolean && !elements.empty()) {
    const int64_t count = profile.sized_by_data ? 1 : std::clamp<int64_t>(values.size() / 4, 1, 16);
    for (int64_t i = 0; i < count; ++i)
      elements[random.integer(0, values.size() - 1)] = *recipe.planted;
  }
  return values.cast(dtype);
}

Tensor repeated(const Tensor& part, const Shape& shape) {
  Tensor whole = Tensor::uninitialized(part.dtype(), shape);
  auto* to = static_cast<std::byte*>(whole.out().data);
  const size_t size = whole.bytes().size(), step = part.bytes().size();
  for (size_t at = 0; at < size; at += step)
    std::copy_n(part.bytes().data(), std::min(step, size - at), to + at);
  return whole;
}

Tensor draw_tensor(const Type& type, const Recipe& recipe, const Profile& profile, Random& random) {
  const DType dtype = type.dtype == DType::undefined ? DType::float32 : type.dtype;
  const Shape shape = shape_for(type, recipe).value_or(Shape());
  if (is_float(dtype)) return draw_floats(dtype, shape, recipe.floats, profile, random);
  if (!is_computable(dtype)) {
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    for (int64_t i = 0; dtype == DType::string && i < tensor.size(); ++i) {
      tensor.writable<std::string>()[i] = std::to_string(random.integer(0, 99));
    }
    std::generate_n(static_cast<uint8_t*>(tensor.out().data), tensor.bytes().size(),
                    [&] { return static_cast<uint8_t>(random.integer(0, 63)); });
    return tensor;
  }
  constexpr int64_t kPeriod = (1 << 24) + 43;  // a prime, so that rows differ
  if (element_count(shape) > kPeriod)          // as int64, they could take eight times the room
    return repeated(draw_integers(dtype, {kPeriod}, recipe, profile, random), shape);
  Tensor tensor = draw_integers(dtype, shape, recipe, profile, random);
  if (!type.values || std::ssize(*type.values) != tensor.size()) return tensor;
  std::vector<int64_t> elements = tensor.to_ints();
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = (*type.values)[i].substitute(recipe.sizes).as_number().value_or(elements[i]);
  }
  return Tensor::from_ints(dtype, shape, elements);
}

/// Before gigabytes are drawn in vain.
void require_room_for_inputs(const Region& region, const std::vector<Datum>& given) {
  double bytes = 0;
  for (size_t i = 0; i < given.size(); ++i) {
    const Value& input = (*region.graph)[region.inputs[i]];
    if (input.fallback || !std::holds_alternative<std::monostate>(given[i])) continue;
    if (!has_room_for(bytes += known_bytes(input.type))) refuse_as_too_large(input.type);
  }
}

}  // namespace

SymbolSizes sizes_of(const Region& region, const std::vector<Datum>& inputs) {
  SymbolSizes sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto* tensor = std::get_if<Tensor>(&inputs[i])) {
      bind_symbols((*region.graph)[region.inputs[i]].type, tensor->shape(), sizes);
    }
  }
  return sizes;
}

Datum draw_value(const Type& type, const Recipe& recipe, const Profile& profile, uint64_t seed) {
  Random random(seed);
  if (type.kind == Type::Kind::other) {
    if (!recipe.fakes_opaque_values)
      fail<Unsupported>("values of a map or sparse type cannot be drawn");
    return draw_tensor({}, recipe, profile, random);
  }
  if (type.kind == Type::Kind::tensor || type.kind == Type::Kind::optional_tensor) {
    return draw_tensor(type, recipe, profile, random);
  }
  Sequence items;
  for (int i = 0; i < recipe.sequence_length; ++i)
    items.push_back(draw_tensor(type, recipe, profile, random));
  return items;
}

Sampler::Sampler(const Region& region, const Profile& profile)
    : region_(region), profile_(profile) {
  for (size_t i = 0; i < region.inputs.size(); ++i) {
    const Value& value = (*region.graph)[region.inputs[i]];
    const Type& type = value.type;
    std::set<std::string> own;
    type.collect_symbols(own);
    for (const std::string& symbol : own) {
      if (std::ranges::find(symbols_, symbol) == symbols_.end()) symbols_.push_back(symbol);
    }
    if (type.rank() > 1) type.shape->front().collect_symbols(leading_);
    has_unknown_ranks_ |= !type.shape;
    const bool known = type.values && std::ranges::all_of(*type.values, &Dim::is_known);
    has_sequences_ |= type.kind == Type::Kind::sequence;
    if (known || value.fallback || profile.unread_inputs.contains(i)) continue;
    free_inputs_.push_back(region.inputs[i]);
    has_free_integers_ |= !is_float(type.dtype);
  }
}

int64_t Sampler::smallest_input(const Recipe& recipe) const {
  int64_t smallest = INT64_MAX;
  for (const ValueId input : free_inputs_) {
    const std::optional<Shape> shape = shape_for((*region_.graph)[input].type, recipe);
    if (shape && element_count(*shape) > 0) smallest = std::min(smallest, element_count(*shape));
  }
  return smallest;
}

std::optional<int64_t> Sampler::element_total(const Recipe& recipe) const {
  double total = 0;
  try {
    for (const ValueId input : region_.inputs) {
      // Substituting also refuses sizes for which the symbolic values have no meaning.
      const Type type = (*region_.graph)[input].type.substitute(recipe.sizes);
      const std::optional<Shape> shape = shape_for(type, recipe);
      if (!shape) return std::nullopt;
      total += static_cast<double>(element_count(*shape));
    }
  } catch (const InvalidOp&) {
    return std::nullopt;
  }
  return static_cast<int64_t>(std::min(total, 1e18));
}

std::vector<Datum> Sampler::draw(const Recipe& recipe, uint64_t seed,
                                 std::vector<Datum> given) const {
  given.resize(region_.inputs.size());
  require_room_for_inputs(region_, given);
  for (size_t i = 0; i < given.size(); ++i) {
    const Value& input = (*region_.graph)[region_.inputs[i]];
    if (!std::holds_alternative<std::monostate>(given[i])) continue;
    if (input.fallback && !recipe.override_defaults) {
      given[i] = input.fallback;
    } else if (!profile_.unread_inputs.contains(i)) {
      given[i] = draw_value(input.type, recipe, profile_, mix(seed, i));
    } else {
      Recipe blank = recipe;
      blank.floats = Floats::zeros;
      blank.integers = Integers::zeros;
      given[i] = draw_value(input.type, blank, profile_, 0);
    }
  }
  return given;
}

}  // namespace tenon
