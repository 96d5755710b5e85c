#include "kernels/compare.h"

#include <atomic>
#include <cmath>
#include <mutex>

#include "kernels/internal/buffer.h"
#include "kernels/internal/loop_nest.h"
#include "kernels/reference/reference.h"
#include "kernels/simd/evidence.h"
#include "kernels/simd/fold.h"

namespace tenon::kernels {

bool all_finite(In x, Path path) {
  if (!is_float(x.dtype)) return true;
  if (path.reference) return reference::all_finite(x);
  const Converted real(x, working_dtype(x.dtype));
  std::atomic<bool> finite = true;
  parallel_for(element_count(x.shape), 4 * kGrain, [&](int64_t begin, int64_t end) {
    double sum = 0;  // Finite floats cannot overflow it, nor can finite doubles times zero.
    if (real.dtype == DType::float32) {
      sum = simd::fold_kernels(ReduceOp::sum).along(elements<float>(real) + begin, end - begin, 0);
    } else {
      for (int64_t i = begin; i < end; ++i) sum += elements<double>(real)[i] * 0;
    }
    if (!std::isfinite(sum)) finite = false;
  });
  return finite;
}

Deviation largest_deviation(In a, In b, In floor, Path path) {
  if (path.reference || path.sample_step > 1 || element_count(a.shape) == 0) {
    return reference::largest_deviation(a, b, floor, path.sample_step);
  }
  const auto kernel = simd::evidence_kernels().deviation;
  const LoopNest<2> nest(a.shape, {a.shape, floor.shape});
  const int64_t floor_step = nest.inner().strides[1];
  Deviation worst;
  std::mutex mutex;
  parallel_for(nest.size(), kGrain, [&](int64_t begin, int64_t end) {
    Deviation found;
    nest.for_each_run_in(begin, end, [&](const auto& at, int64_t count) {
      kernel(elements<float>(a) + at[0], elements<float>(b) + at[0], elements<float>(floor) + at[1],
             floor_step, at[0], count, found);
    });
    const std::lock_guard lock(mutex);
    simd::merge_into(worst, found);
  });
  return worst;
}

}  // namespace tenon::kernels
