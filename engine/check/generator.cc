#include "engine/check/generator.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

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
  if (!type.shape) return Shape{3, 2};
  Shape shape;
  shape.reserve(type.shape->size());
  for (const Dim& dim : *type.shape) {
    const int64_t extent = dim.substitute(recipe.sizes).as_number().value_or(2);
    if (extent < 0) return std::nullopt;
    const auto smaller = recipe.shrunk.find(extent);
    const bool shrinks = dim.is_number() && !type.values && smaller != recipe.shrunk.end();
    shape.push_back(shrinks ? smaller->second : extent);
  }
  return shape;
}

/// The powers of ten over which mixed values range. Sums and float16 allow fewer.
std::pair<double, double> decades(DType dtype, const Features& features) {
  if (dtype == DType::float16) return {-2, features.has(Feature::sums) ? 1 : 2};
  return features.has(Feature::sums) ? std::pair(-3.0, 1.5) : std::pair(-6.0, 6.0);
}

/// Gives each row its own magnitude, or each element if rows are few. Whole rows must be tiny
/// before a normalisation's epsilon shows.
void mix_magnitudes(const Tensor& values, DType dtype, const Features& features, Random& random) {
  constexpr int64_t kFewRows = 8, kMaxScales = 1022;
  int64_t length = values.rank() > 0 ? values.shape().back() : 1;
  if (values.size() / length < kFewRows && (!features.has(Feature::mixes) || random.chance(0.5)))
    length = 1;
  const Tensor rows = values.reshaped({values.size() / length, length});
  const Tensor scales = Tensor::uninitialized(DType::float32, {rows.shape()[0], 1});
  const auto [low, high] = decades(dtype, features);
  const std::span<float> scale = scales.writable<float>();
  for (int64_t i = 0; i < std::ssize(scale); ++i) {
    scale[i] = i >= kMaxScales ? scale[i - (kMaxScales - 1)]
               : random.chance(0.25)
                   ? 1.0F
                   : std::exp(static_cast<float>(std::numbers::ln10 * random.uniform(low, high)));
  }
  kernels::binary(kernels::BinaryOp::mul, rows.in(), scales.in(), rows.out());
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

std::vector<float> around_landmarks(DType dtype, const Features& features) {
  const double largest = largest_useful_landmark(dtype, features);
  std::vector<float> values = {0};
  for (const double landmark : features.landmarks) {
    if (landmark == 0 || std::abs(landmark) > largest) continue;
    for (const double factor : {1.0, 0.99, 1.01, 4.0, -1.0, -4.0}) {
      values.push_back(static_cast<float>(landmark * factor));
    }
  }
  return values;
}

Tensor draw_floats(DType dtype, const Shape& shape, const Recipe& recipe, const Features& features,
                   Random& random) {
  const Floats kind = recipe.floats;
  if (kind == Floats::uniform && recipe.low == 0 && recipe.high == 0)
    return Tensor::zeros(dtype, shape);
  const Tensor values = Tensor::uninitialized(DType::float32, shape);
  if (kind == Floats::halves) {
    kernels::fill_uniform(values.out(), random.bits(), -6, 6);
    kernels::unary(kernels::UnaryOp::round, values.in(), values.out());
    // Quarters and eighths are ties once they are scaled, as 0.25 is in tenths.
    for (float& value : values.writable<float>())
      value /= random.pick(std::array{2.F, 2.F, 4.F, 8.F});
  } else if (kind == Floats::uniform) {
    const float limit = dtype == DType::float16 ? 6e4F : INFINITY;
    kernels::fill_uniform(values.out(), random.bits(), std::clamp(recipe.low, -limit, limit / 2),
                          std::clamp(recipe.high, -limit / 2, limit));
  } else {
    kernels::fill_normal(values.out(), random.bits());
  }
  if (kind == Floats::mixed && values.size() > 0) {
    mix_magnitudes(values, dtype, features, random);
    sprinkle(values.writable<float>(), around_landmarks(dtype, features), random);
  }
  Tensor result = values.cast(dtype);
  if (dtype == DType::float64 && kind != Floats::halves) {
    // Digits that float32 lacks, or a detour through it would go unnoticed.
    for (double& value : result.writable<double>()) {
      if (!features.landmarks.contains(value)) value *= 1 + random.uniform() * 0x1p-24;
    }
  }
  return result;
}

Tensor draw_integers(DType dtype, const Shape& shape, const Recipe& recipe,
                     const Features& features, Random& random) {
  // Past the next narrower dtype, and yet sums do not wrap, nor squares overflow float32.
  const int most_bits_in_sums = bit_width(dtype) == 64 ? 34 : 26;
  const Integers kind = recipe.integers;
  const bool is_signed = is_signed_integer(dtype);
  const int bits =
      std::min(bit_width(dtype) - is_signed, features.has(Feature::sums) ? most_bits_in_sums : 63);
  const Tensor values = Tensor::uninitialized(DType::int64, shape);
  const std::span<int64_t> elements = values.writable<int64_t>();
  const int64_t highest =
      bit_width(dtype) == 64 ? 1 : (int64_t{1} << (bit_width(dtype) - is_signed)) - 1;
  int64_t next = recipe.planted.value_or(0);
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
      case Integers::consecutive: return next++ % recipe.period;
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
    for (const int64_t n : features.integers)
      specials.insert(specials.end(), {n - 1, n, n + 1, -n, -n - 1});
    for (const double landmark : features.landmarks) {
      if (std::abs(landmark) < Dim::kMaxSymbol) specials.push_back(std::llround(landmark));
    }
    sprinkle(elements, std::move(specials), random);
  }
  if (recipe.planted && kind != Integers::consecutive && dtype != DType::boolean &&
      !elements.empty()) {
    const int64_t count =
        features.has(Feature::sized_by_data) ? 1 : std::clamp<int64_t>(values.size() / 4, 1, 16);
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

Tensor draw_tensor(const Type& type, const Recipe& recipe, const Features& features,
                   Random& random) {
  const DType dtype = type.dtype == DType::undefined ? DType::float32 : type.dtype;
  const Shape shape = shape_for(type, recipe).value_or(Shape());
  if (is_float(dtype)) return draw_floats(dtype, shape, recipe, features, random);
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
    return repeated(draw_integers(dtype, {kPeriod}, recipe, features, random), shape);
  Tensor tensor = draw_integers(dtype, shape, recipe, features, random);
  if (!type.values || std::ssize(*type.values) != tensor.size()) return tensor;
  std::vector<int64_t> elements = tensor.to_ints();
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = (*type.values)[i].substitute(recipe.sizes).as_number().value_or(elements[i]);
  }
  return Tensor::from_ints(dtype, shape, elements);
}

Tensor with_extremes(const Tensor& tensor, const std::vector<float>& extremes, bool fills_row,
                     uint64_t seed) {
  if (!is_float(tensor.dtype()) || tensor.size() == 0) return tensor;
  Random random(seed);
  std::vector<double> elements = tensor.to_doubles();
  const int64_t row = tensor.rank() > 0 ? tensor.shape().back() : 1;
  if (fills_row) std::fill_n(elements.begin(), row, extremes.front());
  for (size_t i = 0; !fills_row && i < extremes.size(); ++i)
    elements[random.integer(0, tensor.size() - 1)] = extremes[i];
  return Tensor::from_doubles(tensor.dtype(), tensor.shape(), elements);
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

Recipe Recipe::between(float lowest, float highest) const {
  Recipe recipe = *this;
  std::tie(recipe.floats, recipe.low, recipe.high) = std::tuple(Floats::uniform, lowest, highest);
  return recipe;
}

double largest_useful_landmark(DType dtype, const Features& features) {
  return dtype == DType::float16 ? 1e4 : features.has(Feature::sums) ? 1e6 : 1e30;
}

Datum draw_value(const Type& type, const Recipe& recipe, const Features& features, uint64_t seed) {
  Random random(seed);
  // Only an unknown op can read a map or the like, so any tensor serves for one.
  if (type.kind == Type::Kind::other) return draw_tensor({}, recipe, features, random);
  if (type.kind == Type::Kind::tensor || type.kind == Type::Kind::optional_tensor)
    return draw_tensor(type, recipe, features, random);
  Sequence items;
  for (int i = 0; i < recipe.sequence_length; ++i)
    items.push_back(draw_tensor(type, recipe, features, random));
  return items;
}

Generator::Generator(const Region& region, const Features& features)
    : region_(region), features_(features) {
  for (const ValueId input : region.inputs) {
    if (!(*region.graph)[input].type.shape) unranked_.push_back(types_.size());
    types_.push_back((*region.graph)[input].type);
  }
  assume_rank(2);
}

void Generator::assume_rank(int rank) {
  for (const size_t input : unranked_) {
    Dims& shape = types_[input].shape.emplace();
    for (int axis = -rank; axis < 0; ++axis) shape.push_back(Dim::symbol(fmt::format("?{}", axis)));
  }
}

std::optional<std::vector<Shape>> Generator::shapes(const Recipe& recipe) const {
  const auto solve = [&]() -> std::optional<std::vector<Shape>> {
    std::vector<Shape> all;
    for (const Type& type : types_) {
      std::optional<Shape> shape = shape_for(type, recipe);
      if (!shape) return std::nullopt;
      element_count(*shape);
      if (type.values) type.substitute(recipe.sizes);  // refuses sizes that give them no meaning
      all.push_back(std::move(*shape));
    }
    return all;
  };
  return refusable(solve).value_or(std::nullopt);
}

int64_t Generator::smallest_input(const Recipe& recipe) const {
  int64_t smallest = INT32_MAX;
  const std::vector<Shape> all = shapes(recipe).value_or(std::vector<Shape>());
  for (size_t i = 0; i < all.size(); ++i) {
    if (!is_known_in_full(types_[i]) && !features_.unread_inputs.contains(i) &&
        element_count(all[i]) > 0)
      smallest = std::min(smallest, element_count(all[i]));
  }
  return smallest;
}

std::vector<Datum> Generator::draw(const Recipe& recipe, uint64_t seed,
                                   std::vector<Datum> given) const {
  given.resize(types_.size());
  require_room_for_inputs(region_, given);
  for (size_t i = 0; i < given.size(); ++i) {
    const Tensor& fallback = (*region_.graph)[region_.inputs[i]].fallback;
    const bool is_optional = types_[i].kind == Type::Kind::optional_tensor ||
                             types_[i].kind == Type::Kind::optional_sequence;
    const bool is_absent =
        is_optional && recipe.absent && (*recipe.absent < 0 || std::cmp_equal(*recipe.absent, i));
    if (is_absent || !std::holds_alternative<std::monostate>(given[i])) continue;
    if (fallback && !recipe.overrides_defaults) {
      given[i] = fallback;
    } else if (features_.unread_inputs.contains(i)) {
      Recipe blank = recipe.between(0, 0);
      blank.integers = Integers::zeros;
      given[i] = draw_value(types_[i], blank, features_, 0);
    } else {
      given[i] = draw_value(types_[i], recipe, features_, mix(seed, i));
      auto* tensor = std::get_if<Tensor>(&given[i]);
      if (tensor && recipe.extremes.contains(i))
        *tensor = with_extremes(*tensor, recipe.extremes.at(i), recipe.fills_rows, mix(i, seed));
    }
  }
  return given;
}

std::vector<Datum> complete_inputs(const Graph& graph, std::vector<Datum> given, uint64_t seed) {
  const Region region = Region::whole(graph);
  const Features features;
  Recipe recipe{.sizes = sizes_of(region, given), .integers = Integers::bits};
  std::set<std::string> symbols;
  for (const ValueId input : region.inputs) {
    if (graph[input].type.kind == Type::Kind::other)
      fail<Unsupported>("values of a map or sparse type cannot be drawn");
    graph[input].type.collect_symbols(symbols);
  }
  for (const std::string& symbol : symbols) recipe.sizes.emplace(symbol, 1);
  return within_memory_limit(
      [&] { return Generator(region, features).draw(recipe, seed, std::move(given)); });
}

}  // namespace tenon
