#include "kernels/simd/evidence.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/evidence.cc"
#include "kernels/simd/highway-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

using V = Vec<float>;
using Words = Vec<uint32_t>;
constexpr int64_t kWidth = kLanes<float>;

HWY_INLINE Words scramble(Words x, RandomStream stream) {
  x = x + splat(stream.start);
  x = ((x ^ hn::ShiftRight<16>(x)) * splat(RandomStream::kFirstMultiplier)) ^ splat(stream.key);
  x = (x ^ hn::ShiftRight<15>(x)) * splat(RandomStream::kSecondMultiplier);
  return x ^ hn::ShiftRight<16>(x);
}

/// Fills out[begin, end) with `draw` of the indices.
template <class F>
HWY_INLINE void generate(float* out, int64_t begin, int64_t end, F draw) {
  Words index = hn::Iota(Tag<uint32_t>(), 0) + splat(static_cast<uint32_t>(begin));
  for (; begin + kWidth <= end; begin += kWidth, index = index + splat<uint32_t>(kWidth)) {
    store(draw(index), out + begin);
  }
  store_some(draw(index), out + begin, end - begin);
}

HWY_FLATTEN void uniform(float* out, int64_t begin, int64_t end, RandomStream stream, float low,
                         float high) {
  generate(out, begin, end, [=](Words index) HWY_ATTR {
    const auto odd =
        hn::ShiftRight<8>(hn::BitCast(Tag<int32_t>(), scramble(index, stream))) | splat(1);
    const V unit = hn::ConvertTo(Tag<float>(), odd) * splat(0x1p-23F);
    // Not MulAdd, which rounds once on some targets and twice on others.
    const V value = unit * splat(high / 2 - low / 2) + splat(high / 2 + low / 2);
    return hn::Min(hn::Max(value, splat(low)), splat(high));
  });
}

HWY_INLINE Words sum_of_halves(Words x) { return hn::ShiftRight<16>(x) + (x & splat(0xffffU)); }

HWY_FLATTEN void normal(float* out, int64_t begin, int64_t end, RandomStream stream) {
  generate(out, begin, end, [=](Words index) HWY_ATTR {
    const Words first = scramble(index, stream);
    const Words sum = sum_of_halves(first) + sum_of_halves(scramble(first, stream));
    const V real = hn::ConvertTo(Tag<float>(), hn::BitCast(Tag<int32_t>(), sum));
    return (real - splat(RandomStream::kBellCentre)) * splat(RandomStream::kBellScale);
  });
}

/// Few elements beat the worst so far, so vectors only screen for them, with no division and no
/// dependence between iterations. What is not finite fails the screen too.
void deviation(const float* a, const float* b, const float* floor, int64_t floor_step,
               int64_t first, int64_t count, Deviation& worst) {
  constexpr float kForRounding = 1 - 0x1p-20F;
  const V repeated = splat(*floor);
  V record = splat(worst.error * kForRounding);
  for (int64_t start = 0; start < count; start += kWidth) {
    const int64_t lanes = std::min(kWidth, count - start);
    const auto at = [&](const float* from) HWY_ATTR {
      return lanes == kWidth ? load(from + start) : load_some(from + start, lanes);
    };
    const V x = at(a);
    const V excess =
        hn::Abs(x - at(b)) - record * (hn::Abs(x) + (floor_step == 0 ? repeated : at(floor)));
    if (hn::AllTrue(Tag<float>(), excess <= splat(0.F))) continue;
    for (int64_t i = start; i < start + lanes; ++i) {
      worst.skipped += std::isfinite(a[i]) ? 0 : 1;
      const float ratio = std::abs(a[i] - b[i]) / (std::abs(a[i]) + floor[i * floor_step]);
      if (ratio <= worst.error || a[i] == b[i] || !std::isfinite(a[i])) continue;
      merge_into(worst, {std::isnan(ratio) ? INFINITY : ratio, first + i});
    }
    record = splat(worst.error * kForRounding);
  }
}

const EvidenceKernels* kernel_table() {
  static constexpr EvidenceKernels kTable = {uniform, normal, deviation};
  return &kTable;
}

}  // namespace
}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
HWY_EXPORT(kernel_table);
const EvidenceKernels& evidence_kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_table)(); }
}  // namespace tenon::kernels::simd
#endif
