#include "kernels/elementwise.h"

#include <cstring>

#include "kernels/internal/buffer.h"
#include "kernels/internal/loop_nest.h"
#include "kernels/reference/element.h"
#include "kernels/reference/formulas.h"
#include "kernels/reference/reference.h"
#include "kernels/simd/map.h"

namespace tenon::kernels {
namespace {

using MapInputs = std::array<In, 3>;

/// Fills the places of `MapInputs` that an op does not use.
In unused_input(DType dtype) {
  static constexpr uint64_t kZero = 0;
  return {dtype, {}, &kZero};
}

/// Cuts the work into runs along which each input either advances or repeats. Only the first input
/// may have another dtype than `out`.
void for_each_broadcast_run(MapInputs in, Out out, FunctionRef<void(const simd::Run&)> f) {
  const LoopNest<4> nest(out.shape, {in[0].shape, in[1].shape, in[2].shape, out.shape});
  // Short runs waste most of each vector: it is cheaper to write the broadcast out.
  constexpr int64_t kShortRun = 16;
  for (In& x : in) {
    if (nest.inner().extent >= kShortRun) break;
    const int64_t count = element_count(x.shape);
    if (count == 1 || count == nest.size()) continue;
    const Temporary expanded(x.dtype, out.shape);
    broadcast(x, expanded);
    x = expanded;
    return for_each_broadcast_run(in, out, f);
  }
  const auto& steps = nest.inner().strides;
  const std::array bytes = {element_bytes(in[0].dtype), element_bytes(out.dtype)};
  nest.for_each_run(kGrain, [&](const auto& at, int64_t count) {
    f({{elements<char>(in[0]) + at[0] * bytes[0], elements<char>(in[1]) + at[1] * bytes[1],
        elements<char>(in[2]) + at[2] * bytes[1]},
       {steps[0], steps[1], steps[2]},
       elements<char>(out) + at[3] * bytes[1],
       count});
  });
}

/// Calls `f(run)` on runs of dtype `working`.
void map_runs(DType working, const MapInputs& in, Out out, FunctionRef<void(const simd::Run&)> f) {
  if (element_count(out.shape) == 0) return;
  const Converted x(in[0], working);
  const Converted a(in[1], working);
  const Converted b(in[2], working);
  compute_as(working, out, [&](Out result) { for_each_broadcast_run({x, a, b}, result, f); });
}

/// Applies the scalar function `f(x, a, b)`, for dtypes and ops that have no vector kernel.
template <class Wide, class F>
void map_scalars(const MapInputs& in, Out out, const F& f) {
  map_runs(dtype_of<Wide>, in, out, [&](const simd::Run& run) {
    const auto input = [run](int which, int64_t i) {
      return static_cast<const Wide*>(run.inputs[which])[i * run.steps[which]];
    };
    for (int64_t i = 0; i < run.count; ++i) {
      static_cast<Wide*>(run.out)[i] = f(input(0, i), input(1, i), input(2, i));
    }
  });
}

/// Runs `kernel` and returns true, if there is one and the op computes in float32.
bool map_vectors(simd::MapKernel kernel, const MapInputs& in, Out out) {
  if (kernel == nullptr || working_dtype(in[0].dtype) != DType::float32) return false;
  map_runs(DType::float32, in, out, kernel);
  return true;
}

template <class Bits>
void select_run(const simd::Run& run) {
  const auto* condition = static_cast<const uint8_t*>(run.inputs[0]);
  const auto* a = static_cast<const char*>(run.inputs[1]);
  const auto* b = static_cast<const char*>(run.inputs[2]);
  const auto [condition_step, a_step, b_step] = run.steps;
  for (int64_t i = 0; i < run.count; ++i) {
    // Masks, since a branch on the condition is unpredictable.
    const auto mask = static_cast<Bits>(-static_cast<Bits>(condition[i * condition_step] != 0));
    Bits yes;
    Bits no;
    std::memcpy(&yes, a + i * a_step * sizeof(Bits), sizeof(Bits));
    std::memcpy(&no, b + i * b_step * sizeof(Bits), sizeof(Bits));
    const Bits chosen = (yes & mask) | (no & ~mask);
    std::memcpy(static_cast<char*>(run.out) + i * sizeof(Bits), &chosen, sizeof(Bits));
  }
}

}  // namespace

void unary(UnaryOp op, In x, Out out, UnaryParams params, Path path) {
  if (path.reference) return reference::unary(op, x, out, params, path.sample_step);
  const auto alpha = static_cast<float>(params.alpha);
  const auto beta = static_cast<float>(params.beta);
  const MapInputs with_params = {x, {DType::float32, {}, &alpha}, {DType::float32, {}, &beta}};
  if (map_vectors(simd::map_kernels().unary(op), with_params, out)) return;
  reference::visit_wide(reference::domain_of(op, x.dtype), [&]<class W>(W) {
    const auto formula = reference::formula_of<W>(op);
    const In unused = unused_input(dtype_of<W>);
    map_scalars<W>({x, unused, unused}, out, [&](W value, W, W) { return formula(value, params); });
  });
}

void binary(BinaryOp op, In a, In b, Out out, Path path) {
  if (path.reference) return reference::binary(op, a, b, out, path.sample_step);
  const simd::MapKernels& kernels = simd::map_kernels();
  const bool fixed_power = op == BinaryOp::pow && element_count(b.shape) == 1;
  const auto kernel =
      fixed_power ? kernels.power(reference::load<double>(b, 0)) : kernels.binary(op);
  if (map_vectors(kernel, {a, b, unused_input(DType::float32)}, out)) return;
  reference::visit_wide(reference::domain_of(a.dtype, b.dtype), [&]<class W>(W) {
    const auto formula = reference::formula_of<W>(op);
    map_scalars<W>({a, b, unused_input(dtype_of<W>)}, out,
                   [&](W left, W right, W) { return formula(left, right); });
  });
}

void select(In condition, In a, In b, Out out, Path path) {
  if (path.reference || !is_computable(out.dtype))
    return reference::select(condition, a, b, out, path.sample_step);
  if (element_count(out.shape) == 0) return;
  const int64_t bytes = element_bytes(out.dtype);
  const auto kernel = bytes == 1   ? select_run<uint8_t>
                      : bytes == 2 ? select_run<uint16_t>
                      : bytes == 4 ? select_run<uint32_t>
                                   : select_run<uint64_t>;
  for_each_broadcast_run({condition, a, b}, out, kernel);
}

void clip(In x, const void* low, const void* high, Out out, Path path) {
  if (path.reference) return reference::clip(x, low, high, out, path.sample_step);
  reference::visit_wide(x.dtype, [&]<class W>(W) {
    const W least = reference::lowest<W>(x.dtype);
    const W most = reference::highest<W>(x.dtype);
    const MapInputs in = {x, low ? In{x.dtype, {}, low} : In{dtype_of<W>, {}, &least},
                          high ? In{x.dtype, {}, high} : In{dtype_of<W>, {}, &most}};
    if (map_vectors(simd::map_kernels().clip, in, out)) return;
    map_scalars<W>(in, out, [](W value, W a, W b) { return std::min(std::max(value, a), b); });
  });
}

void multiply_add(In x, In scale, In shift, Out out) {
  if (map_vectors(simd::map_kernels().multiply_add, {x, scale, shift}, out)) return;
  map_scalars<double>({x, scale, shift}, out,
                      [](double value, double a, double b) { return value * a + b; });
}

void scale_shift(In x, In scale, In shift, Out out, Path path) {
  if (path.reference) return reference::scale_shift(x, scale, shift, out, path.sample_step);
  if (element_count(x.shape) == 0) return;
  const bool has_channels = x.shape.size() >= 2;
  const std::array<int64_t, 2> per_channel = {has_channels ? x.shape[1] : 1, 1};
  const int64_t plane = element_count(has_channels ? x.shape.subspan(2) : x.shape);
  const std::array shape = {has_channels ? x.shape[0] : 1, per_channel[0], plane};
  x.shape = out.shape = shape;
  scale.shape = shift.shape = per_channel;
  multiply_add(x, scale, shift, out);
}

}  // namespace tenon::kernels
