#pragma once

#include "kernels/compare.h"
#include "kernels/internal/random_stream.h"

namespace tenon::kernels::simd {

/// The loops that make and judge the values of a check.
struct EvidenceKernels {
  /// These fill out[begin, end).
  void (*uniform)(float* out, int64_t begin, int64_t end, RandomStream stream, float low,
                  float high);
  void (*normal)(float* out, int64_t begin, int64_t end, RandomStream stream);
  /// Brings `worst` up to date with `count` more elements, of which the first has the index
  /// `first`. `floor_step` is 0 or 1.
  void (*deviation)(const float* a, const float* b, const float* floor, int64_t floor_step,
                    int64_t first, int64_t count, Deviation& worst);
};

const EvidenceKernels& evidence_kernels();

/// Adds the findings for some more elements. The order of merging does not matter.
inline void merge_into(Deviation& worst, const Deviation& part) {
  worst.skipped += part.skipped;
  if (part.error > worst.error || (part.error == worst.error && part.index < worst.index)) {
    worst.error = part.error;
    worst.index = part.index;
  }
}

}  // namespace tenon::kernels::simd
