#pragma once

#include "engine/graph/tensor.h"
#include "engine/support/random.h"

namespace tenon {

/// The numbers that a rule under test mentions: its behaviour is likely to change at them.
using Literals = std::vector<double>;

/// Random draws that favour what breaks rules in practice.
class BiasedRandom : public Random {
 public:
  static constexpr int64_t kMaxRank = 8;

  BiasedRandom(uint64_t seed, Literals literals) : Random(seed), literals_(std::move(literals)) {}

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return pick(choices);
  }
  size_t index(size_t count) { return integer(0, static_cast<int64_t>(count) - 1); }
  Shape integers(size_t count, int64_t low, int64_t high);

  /// A computable one of those whose bits are set in `allowed`, or `undefined`.
  DType dtype(uint32_t allowed = UINT32_MAX);
  int64_t extent();
  /// Just past what int8, uint8, bfloat16 or float16 counts to.
  int64_t long_extent() { return one_of<int64_t>({129, 257, 2049, 2049}); }
  int64_t divisor(int64_t number);
  /// Often with equal extents and extents of 1, and now and then empty, of a high rank, or long in
  /// one axis.
  Shape shape(int64_t min_rank = 0, int64_t max_rank = kMaxRank);
  /// One that broadcasts with `other`. Only if `may_grow` can the result be larger than `other`.
  Shape partner(const Shape& other, bool may_grow = true);

  /// Counted from either end.
  int64_t axis(int64_t rank);
  /// Different axes, often in order.
  Shape axes(int64_t rank, int64_t count);
  Shape permutation(int64_t rank);

  /// A number that is special in general, or to the rule.
  double special();
  /// Values of no particular kind, as for an input.
  Tensor sample(DType dtype, const Shape& shape);
  /// All of one kind: zero, negative, tiny, nearly one, and so on.
  Tensor constant(DType dtype, const Shape& shape);

 private:
  Literals literals_;
};

}  // namespace tenon
