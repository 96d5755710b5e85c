#pragma once

#include "engine/graph/type.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "kernels/budget.h"

// How much memory values take, and the limit on it.
namespace tenon {

using kernels::CountedVector;

/// With `assumed` for each extent that is no number, and for a whole shape that is unknown.
double estimated_elements(const Type& type, double assumed);
/// Zero unless it is a tensor of a static shape.
double known_bytes(const Type& type);
/// Throws InvalidOp if the size of such a tensor would overflow even with each symbol at 1.
void require_countable(const Dims& shape);

/// Whether this much more would stay within the limit on memory.
inline bool has_room_for(double bytes) {
  return bytes <=
         static_cast<double>(std::min(limits::kEvaluationBytes, kernels::MemoryBudget::room()));
}
/// Throws LimitExceeded: "`what` is too large; ...".
[[noreturn]] void refuse_as_too_large(std::string_view what);
[[noreturn]] void refuse_as_too_large(const Type& tensor);

/// Does `work` as part of one evaluation, however such calls nest. Throws LimitExceeded.
template <class Work>
auto within_memory_limit(Work work) {
  const kernels::MemoryBudget budget(limits::kEvaluationBytes);
  try {
    return work();
  } catch (const kernels::OverBudget&) {
    refuse_as_too_large("its working space");
  } catch (const std::bad_alloc&) {
    throw LimitExceeded("out of memory");
  }
}

/// As Tensor's `to_doubles` and `to_ints`, but held against the limit for as long as they live.
CountedVector<double> counted_doubles(const Tensor& tensor);
CountedVector<int64_t> counted_ints(const Tensor& tensor);

}  // namespace tenon
