// The start of every file in this folder, after it defines HWY_TARGET_INCLUDE as its own path.
// Highway then compiles the file once for each target, so there is no `#pragma once` here.

// Each target costs build time. These have vectors of a fixed size, which arrays can hold.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <hwy/foreach_target.h>  // Before highway.h.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

// Loops over registers must vanish, or the registers become an array in memory.
#define TENON_UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}
template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}
template <class T>
HWY_INLINE void store(Vec<T> v, T* to) {
  hn::StoreU(v, Tag<T>(), to);
}

/// The first `count` lanes, and zeros.
template <class T>
HWY_INLINE Vec<T> load_some(const T* from, int64_t count) {
  T lanes[kLanes<T>] = {};
  std::copy_n(from, count, lanes);
  return load(lanes);
}
template <class T>
HWY_INLINE void store_some(Vec<T> v, T* to, int64_t count) {
  T lanes[kLanes<T>];
  store(v, lanes);
  std::copy_n(lanes, count, to);
}

/// For a divisor that may be zero, by which Highway's emulated vectors give zero.
HWY_INLINE Vec<float> quotient(Vec<float> a, Vec<float> b) {
#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR
  float dividends[kLanes<float>], divisors[kLanes<float>];
  store(a, dividends);
  store(b, divisors);
  for (int64_t i = 0; i < kLanes<float>; ++i) dividends[i] /= divisors[i];
  return load(dividends);
#else
  return a / b;
#endif
}

/// NaN if either is, which the CPU's own instructions do not promise.
template <class V>
HWY_INLINE V greater_of(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
}
template <class V>
HWY_INLINE V lesser_of(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a);
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
