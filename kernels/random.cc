#include "kernels/random.h"

#include "kernels/internal/buffer.h"
#include "kernels/parallel.h"
#include "kernels/reference/reference.h"
#include "kernels/simd/evidence.h"

namespace tenon::kernels {

void fill_uniform(Out out, uint64_t seed, float low, float high, Path path) {
  if (path.reference) return reference::fill_uniform(out, seed, low, high, path.sample_step);
  parallel_for(element_count(out.shape), kGrain, [&](int64_t begin, int64_t end) {
    simd::evidence_kernels().uniform(elements<float>(out), begin, end, RandomStream(seed), low,
                                     high);
  });
}

void fill_normal(Out out, uint64_t seed, Path path) {
  if (path.reference) return reference::fill_normal(out, seed, path.sample_step);
  parallel_for(element_count(out.shape), kGrain, [&](int64_t begin, int64_t end) {
    simd::evidence_kernels().normal(elements<float>(out), begin, end, RandomStream(seed));
  });
}

}  // namespace tenon::kernels
