#include "engine/ops/biased_random.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon {
namespace {

/// Integers take the nearest number away from zero, so that signs survive.
Tensor tensor_of_reals(DType dtype, const Shape& shape, std::vector<double> elements) {
  for (double& element : elements) {
    if (dtype == DType::float16) element = std::clamp(element, -65504.0, 65504.0);
    if (is_float(dtype)) continue;
    element = std::copysign(std::ceil(std::abs(element)), element);
    if (dtype == DType::boolean) element = element > 0 ? 1 : 0;
    if (is_unsigned_integer(dtype)) element = std::abs(element);
  }
  return Tensor::from_doubles(dtype, shape, elements);
}

}  // namespace

Shape BiasedRandom::integers(size_t count, int64_t low, int64_t high) {
  Shape numbers(count, integer(low, high));
  if (chance(0.7)) std::ranges::generate(numbers, [&] { return integer(low, high); });
  return numbers;
}

DType BiasedRandom::dtype(uint32_t allowed) {
  using enum DType;
  constexpr std::pair<DType, int> kWeights[] = {
      {float32, 50}, {float16, 9}, {float64, 7}, {bfloat16, 1}, {int32, 9},  {int64, 9},  {int8, 3},
      {uint8, 4},    {int16, 1},   {uint16, 1},  {uint32, 1},   {uint64, 1}, {boolean, 4}};
  DType chosen = undefined;
  int total = 0;
  for (const auto& [dtype, weight] : kWeights) {
    if ((allowed >> static_cast<int>(dtype) & 1) != 0 && integer(1, total += weight) <= weight)
      chosen = dtype;
  }
  return chosen;
}

int64_t BiasedRandom::extent() {
  constexpr double kLargest = 1024;
  if (!literals_.empty() && chance(0.02)) {
    const double literal = std::abs(pick(literals_));
    if (literal >= 2 && literal <= kLargest) return std::llround(literal) + integer(-1, 1);
  }
  return one_of<int64_t>({1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 6});
}

int64_t BiasedRandom::divisor(int64_t number) {
  int64_t chosen = 1;
  for (int64_t candidate = 2, found = 1; candidate <= number; ++candidate) {
    if (number % candidate == 0 && integer(1, ++found) == 1) chosen = candidate;
  }
  return chosen;
}

Shape BiasedRandom::shape(int64_t min_rank, int64_t max_rank) {
  constexpr int64_t kRoom = 160;
  int64_t rank = one_of<int64_t>({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5});
  if (chance(0.05)) rank = integer(6, kMaxRank);
  if (rank < min_rank || rank > max_rank) rank = std::clamp(integer(3, 4), min_rank, max_rank);
  Shape extents;
  const double sameness = one_of({0.0, 0.2, 0.2, 1.0});
  for (int64_t size = 1; std::ssize(extents) < rank; size *= extents.back()) {
    const int64_t wanted = !extents.empty() && chance(sameness) ? pick(extents) : extent();
    extents.push_back(size > 1 && size * wanted > kRoom ? 1 + int64_t{size < kRoom} : wanted);
  }
  if (rank > 0 && chance(0.01)) {
    std::ranges::fill(extents, 1);
    extents.front() = long_extent();
  }
  shuffle(extents);
  if (rank > 0 && chance(0.03)) extents[index(rank)] = 0;
  return extents;
}

Shape BiasedRandom::partner(const Shape& other, bool may_grow) {
  Shape extents = other;
  const int64_t kind = integer(0, 19);
  if (kind < 4) return extents;
  if (kind < 8) return {};
  const size_t kept = extents.empty() ? 0 : index(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const bool keeps = kind < 10 ? false : kind < 16 ? axis == kept : chance(0.5);
    if (!keeps) extents[axis] = 1;
    if (may_grow && other[axis] == 1 && chance(0.2)) extents[axis] = extent();
  }
  if (may_grow && std::ssize(extents) < kMaxRank && chance(0.15)) {
    extents.insert(extents.begin(), one_of<int64_t>({1, 1, 2, 3}));
    return extents;
  }
  while (!extents.empty() && extents.front() == 1 && chance(0.6)) extents.erase(extents.begin());
  return extents;
}

int64_t BiasedRandom::axis(int64_t rank) { return rank == 0 ? 0 : integer(-rank, rank - 1); }

Shape BiasedRandom::axes(int64_t rank, int64_t count) {
  Shape chosen(rank);
  std::iota(chosen.rbegin(), chosen.rend(), 0);
  if (chance(0.75)) shuffle(chosen);  // or else the last ones
  chosen.resize(std::clamp<int64_t>(count, 0, rank));
  if (chance(0.7)) std::ranges::sort(chosen);
  const double from_end = one_of({0.0, 0.0, 0.5, 1.0});
  for (int64_t& axis : chosen) axis -= chance(from_end) ? rank : 0;
  return chosen;
}

Shape BiasedRandom::permutation(int64_t rank) {
  Shape order = first_integers(rank);
  const int64_t kind = integer(0, 9);
  if (rank < 2 || kind == 0) return order;
  if (kind < 3) {
    std::swap(order[rank - 1], order[rank - 2]);
  } else if (kind < (rank > 4 ? 7 : 4)) {
    const int64_t axis = integer(1, rank - 1);
    std::swap(order[axis], order[axis - 1]);
  } else {
    shuffle(order);
  }
  return order;
}

double BiasedRandom::special() {
  const double base = !literals_.empty() && chance(0.5)
                          ? pick(literals_)
                          : one_of({0.0, 0.0, 1.0, 1.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.0, 6.0});
  if (chance(0.75)) return base;
  const double offset = !literals_.empty() && chance(0.4) ? pick(literals_) * one_of({0.5, 0.9})
                                                          : std::pow(10.0, -integer(1, 5));
  return base + one_of({-offset, offset});
}

Tensor BiasedRandom::sample(DType dtype, const Shape& shape) {
  std::vector<double> elements(element_count(shape));
  const double spread = is_float(dtype) ? one_of({1.0, 3.0, 8.0}) : 9;
  for (double& element : elements) element = uniform(-spread, spread);
  return tensor_of_reals(dtype, shape, std::move(elements));
}

Tensor BiasedRandom::constant(DType dtype, const Shape& shape) {
  std::vector<double> elements(element_count(shape));
  const auto fill = [&](double low, double high) {
    for (double& element : elements) element = uniform(low, high);
  };
  const int64_t kind = integer(0, 19);
  if (kind < 6) {
    fill(-3, 3);
  } else if (kind < 12) {
    fill(0.1, 4);
  } else if (kind < 13) {
    fill(-4, -0.1);
  } else if (kind < 18) {
    std::ranges::fill(elements, special());
  } else if (kind < 19) {
    std::ranges::generate(elements, [&] { return special(); });
  } else {
    const double magnitude = one_of({1e-7, 1e-3, 1e2, 1e4});
    fill(one_of({-magnitude, magnitude / 8}), magnitude);
  }
  if (elements.size() > 1 && chance(0.12)) elements[index(elements.size())] = special();
  return tensor_of_reals(dtype, shape, std::move(elements));
}

}  // namespace tenon
