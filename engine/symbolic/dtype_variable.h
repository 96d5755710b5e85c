#pragma once

#include <memory>

#include "engine/symbolic/term.h"
#include "kernels/dtype.h"

namespace tenon::symbolic {

/// A bit for each dtype.
using DTypeSet = uint32_t;

constexpr DTypeSet only(DType dtype) { return DTypeSet{1} << static_cast<int>(dtype); }
constexpr DTypeSet dtypes_where(bool (*test)(DType)) {
  DTypeSet set = 0;
  for (int i = 1; i < kDTypeCount; ++i) set |= test(static_cast<DType>(i)) ? 1U << i : 0;
  return set;
}
inline constexpr DTypeSet kAnyDType = (DTypeSet{1} << kDTypeCount) - 2,
                          kFloats = dtypes_where(is_float), kIntegers = dtypes_where(is_integer);

/// A dtype that is narrowed down only when something depends on it, so that one path serves for
/// all that are left. Copies stand for the same dtype.
class DTypeVariable {
 public:
  DTypeVariable(DTypeSet candidates = kAnyDType);
  DTypeVariable(DType dtype) : DTypeVariable(only(dtype)) {}

  DTypeSet candidates() const;
  bool is_surely_in(DTypeSet set) const { return (candidates() & ~set) == 0; }
  bool is_surely(const DTypeVariable& other) const;

  /// These assume, and prune the path if no candidate is left.
  void restrict_to(DTypeSet set) const;
  void unify(const DTypeVariable& other) const;

  /// These split the path if they must.
  bool is_in(DTypeSet set) const;
  bool equals(const DTypeVariable& other) const;
  DType value() const;

  /// A number that is the same for the same dtype, and that the solver knows no more of.
  Poly code() const;
  /// The candidate that people would expect most.
  DType example() const;

 private:
  struct State;
  State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace tenon::symbolic
