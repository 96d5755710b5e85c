#pragma once

#include <cstdint>

#include "kernels/function_ref.h"
#include "kernels/threads.h"

namespace tenon::kernels {

/// Takes `begin` and `end`.
using RangeFunction = FunctionRef<void(int64_t, int64_t)>;

/// Calls `body` on disjoint ranges that cover [0, count), each starting at a multiple of `grain`,
/// and returns when all are done. Runs on the calling thread alone if `count <= grain`, or within
/// another such call. Each thread has what is left of the caller's MemoryBudget. Rethrows an
/// exception from `body`.
void parallel_for(int64_t count, int64_t grain, RangeFunction body);

}  // namespace tenon::kernels
