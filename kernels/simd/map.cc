#include "kernels/simd/map.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/map.cc"
#include "kernels/simd/highway-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

using V = Floats;
constexpr int64_t kWidth = kLanes<float>;

/// An input of a run. A repeated element is spread over one vector, which every load then reads, so
/// that one loop serves all kinds of broadcasting.
class Reader {
 public:
  HWY_INLINE Reader(const Run& run, int input)
      : data_(static_cast<const float*>(run.inputs[input])), mask_(-run.steps[input]) {
    if (mask_ != 0) return;
    store(splat(*data_), repeated_);
    data_ = repeated_;
  }

  HWY_INLINE V at(int64_t i) const { return load(data_ + (i & mask_)); }

 private:
  const float* data_;
  int64_t mask_;
  HWY_ALIGN float repeated_[kWidth];
};

/// Pads a run that is shorter than a vector.
HWY_NOINLINE void map_short(MapKernel kernel, const Run& run) {
  float lanes[4][kWidth];
  Run padded{run.inputs, run.steps, lanes[3], kWidth};
  for (int i = 0; i < 3; ++i) {
    if (run.steps[i] == 0) continue;
    store(load_some(static_cast<const float*>(run.inputs[i]), run.count), lanes[i]);
    padded.inputs[i] = lanes[i];
  }
  kernel(padded);
  std::copy_n(lanes[3], run.count, static_cast<float*>(run.out));
}

template <class F>
HWY_INLINE V apply(V x, V a, V b) {
  if constexpr (requires { F()(x); }) {
    return F()(x);
  } else if constexpr (requires { F()(x, a); }) {
    return F()(x, a);
  } else {
    return F()(x, a, b);
  }
}

template <class F>
HWY_FLATTEN void map(const Run& run) {
  if (run.count < kWidth) return map_short(map<F>, run);
  const Reader x(run, 0);
  const Reader a(run, 1);
  const Reader b(run, 2);
  auto* out = static_cast<float*>(run.out);
  // The last vector overlaps the one before, so it is read before `out` can overwrite its inputs.
  const int64_t last = run.count - kWidth;
  const V last_result = apply<F>(x.at(last), a.at(last), b.at(last));
  for (int64_t i = 0; i < last; i += kWidth) store(apply<F>(x.at(i), a.at(i), b.at(i)), out + i);
  store(last_result, out + last);
}

template <class F>
constexpr MapKernel mapping(F /*function*/) {
  return map<F>;
}

HWY_INLINE V truth(hn::Mask<Tag<float>> holds) { return hn::IfThenElseZero(holds, splat(1.F)); }
HWY_INLINE V to_unit_range(V x) { return at_most(at_least(x, splat(0.F)), splat(1.F)); }
HWY_INLINE V elu(V x, V alpha) { return if_negative(x, alpha * expm1(at_most(x, splat(0.F))), x); }

// clang-format off
MapKernel unary_kernel(UnaryOp op) {
  using Op = UnaryOp;
  switch (op) {
    case Op::abs: return mapping([](V x) HWY_ATTR { return hn::Abs(x); });
    case Op::neg: return mapping([](V x) HWY_ATTR { return hn::Neg(x); });
    case Op::relu: return mapping([](V x) HWY_ATTR { return at_least(x, splat(0.F)); });
    case Op::ceil: return mapping([](V x) HWY_ATTR { return hn::Ceil(x); });
    case Op::floor: return mapping([](V x) HWY_ATTR { return hn::Floor(x); });
    case Op::round: return mapping([](V x) HWY_ATTR { return hn::Round(x); });
    case Op::reciprocal: return mapping([](V x) HWY_ATTR { return quotient(splat(1.F), x); });
    case Op::sqrt: return mapping([](V x) HWY_ATTR { return hn::Sqrt(x); });
    case Op::exp: return mapping([](V x) HWY_ATTR { return exp(x); });
    case Op::erf: return mapping([](V x) HWY_ATTR { return erf(x); });
    case Op::tanh: return mapping([](V x) HWY_ATTR { return tanh(x); });
    case Op::sigmoid: return mapping([](V x) HWY_ATTR { return sigmoid(x); });
    case Op::softplus: return mapping([](V x) HWY_ATTR { return softplus(x); });
    case Op::mish: return mapping([](V x) HWY_ATTR { return mish(x); });
    case Op::gelu: return mapping([](V x) HWY_ATTR { return gelu(x); });
    case Op::gelu_tanh: return mapping([](V x) HWY_ATTR { return gelu_tanh(x); });
    case Op::is_nan: return mapping([](V x) HWY_ATTR { return truth(hn::IsNaN(x)); });
    case Op::swish: return mapping([](V x, V alpha) HWY_ATTR { return x * sigmoid(alpha * x); });
    case Op::elu: return mapping([](V x, V alpha) HWY_ATTR { return elu(x, alpha); });
    case Op::selu:
      return mapping([](V x, V alpha, V beta) HWY_ATTR { return beta * elu(x, alpha); });
    case Op::leaky_relu:
      return mapping([](V x, V alpha) HWY_ATTR { return if_negative(x, alpha * x, x); });
    case Op::hard_sigmoid:
      return mapping([](V x, V alpha, V beta) HWY_ATTR {
        return to_unit_range(hn::MulAdd(alpha, x, beta));
      });
    case Op::hard_swish:  // Adding first is exact where the sum cancels.
      return mapping([](V x) HWY_ATTR {
        return x * to_unit_range((x + splat(3.F)) * splat(1.F / 6));
      });
    default: return nullptr;
  }
}

MapKernel binary_kernel(BinaryOp op) {
  using Op = BinaryOp;
  switch (op) {
    case Op::add: return mapping([](V a, V b) HWY_ATTR { return a + b; });
    case Op::sub: return mapping([](V a, V b) HWY_ATTR { return a - b; });
    case Op::mul: return mapping([](V a, V b) HWY_ATTR { return a * b; });
    case Op::div: return mapping([](V a, V b) HWY_ATTR { return quotient(a, b); });
    case Op::min: return mapping([](V a, V b) HWY_ATTR { return lesser_of(a, b); });
    case Op::max: return mapping([](V a, V b) HWY_ATTR { return greater_of(a, b); });
    case Op::prelu: return unary_kernel(UnaryOp::leaky_relu);
    case Op::equal: return mapping([](V a, V b) HWY_ATTR { return truth(a == b); });
    case Op::less: return mapping([](V a, V b) HWY_ATTR { return truth(a < b); });
    case Op::less_equal: return mapping([](V a, V b) HWY_ATTR { return truth(a <= b); });
    case Op::greater: return mapping([](V a, V b) HWY_ATTR { return truth(a > b); });
    case Op::greater_equal: return mapping([](V a, V b) HWY_ATTR { return truth(a >= b); });
    default: return nullptr;
  }
}
// clang-format on

/// Differs from the square root at -0 and -inf.
HWY_INLINE V power_of_half(V x) { return hn::Abs(hn::IfThenElse(hn::IsInf(x), x, hn::Sqrt(x))); }

MapKernel power_kernel(double exponent) {
  if (exponent == 2) return mapping([](V x) HWY_ATTR { return x * x; });
  if (exponent == 3) return mapping([](V x) HWY_ATTR { return x * x * x; });
  if (exponent == 0.5) return mapping([](V x) HWY_ATTR { return power_of_half(x); });
  return exponent == -1 ? unary_kernel(UnaryOp::reciprocal) : nullptr;
}

const MapKernels* kernel_table() {
  static constexpr MapKernels kTable = {
      unary_kernel, binary_kernel, power_kernel,
      mapping([](V x, V low, V high) HWY_ATTR { return at_most(at_least(x, low), high); }),
      mapping([](V x, V scale, V shift) HWY_ATTR { return hn::MulAdd(x, scale, shift); })};
  return &kTable;
}

}  // namespace
}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
HWY_EXPORT(kernel_table);
const MapKernels& map_kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_table)(); }
}  // namespace tenon::kernels::simd
#endif
