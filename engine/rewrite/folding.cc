#include "engine/rewrite/folding.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "engine/check/closeness.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/rewrite/storage.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

constexpr int64_t kSampleSize = 1024;

std::vector<Tensor> as_tensors(std::vector<Datum> data) {
  std::vector<Tensor> tensors;
  for (Datum& datum : data) {
    if (!std::holds_alternative<Tensor>(datum)) fail<Unsupported>("only tensors can be constants");
    tensors.push_back(std::get<Tensor>(std::move(datum)));
  }
  return tensors;
}

std::vector<Tensor> evaluate_on(const NodeInfo& node, const std::vector<Tensor>& inputs,
                                size_t output_count, kernels::Path path) {
  return as_tensors(evaluate(node, as_data(inputs), output_count, {.path = path}));
}

/// Of the results whose shape does not depend on the data.
double predicted_bytes(Inference& call) {
  double bytes = 0;
  for (size_t i = 0; i < call.output_count(); ++i) {
    const double own = bytes_if_stored(call.output(i));
    if (std::isfinite(own)) bytes += own;
  }
  return bytes;
}

bool is_foldable(Inference& call) {
  for (size_t i = 0; i < call.output_count(); ++i) {
    // An optional is evaluated as its content, but no constant has its type.
    if (call.output(i).kind != Type::Kind::tensor) return false;
  }
  const auto is_random = call.definition()->is_random;
  return !(is_random && is_random(call)) && !is_implementation_defined(call);
}

Tensor every_nth(const Tensor& tensor, int64_t step) {
  const int64_t width = bit_width(tensor.dtype()) / 8;
  if (step == 1 || width == 0) return tensor;
  Tensor sample = Tensor::uninitialized(tensor.dtype(), {(tensor.size() + step - 1) / step});
  for (int64_t i = 0; i < sample.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(sample.out().data) + i * width,
                &tensor.bytes()[i * step * width], width);
  }
  return sample;
}

bool may_round(const Fold& fold) {
  return is_computable(fold.results.front().dtype()) &&
         (!has_trait(fold.node, Trait::exact) || has_trait(fold.node, Trait::jumps));
}

/// The first result as float64 would have it.
std::vector<double> wide_result(const Fold& fold, bool widen_integers = false) {
  std::vector<Tensor> inputs = fold.inputs;
  for (Tensor& input : inputs) {
    if (input && (widen_integers || is_float(input.dtype()))) input = input.cast(DType::float64);
  }
  // An op that reads bits has no wider form.
  const Tensor wide =
      refusable([&] { return evaluate_on(fold.node, inputs, fold.results.size(), {}); })
          .value_or(fold.results)
          .front();
  // An op that names its result's dtype converts its input, which is then what it should have
  // given.
  const bool converts =
      wide.dtype() != DType::float64 && !inputs.empty() && inputs.front().size() == wide.size();
  return (converts ? inputs.front() : wide).to_doubles();
}

bool wraps_around(const Fold& fold) {
  const OpDefinition& definition = *find_definition(fold.node);
  if (!definition.has(Trait::elementwise) || definition.has(Trait::jumps)) return false;
  // An op on bits has no counterpart on floats.
  const Schema* schema = find_schema(fold.node);
  if (!schema || schema->inputs.empty() || !schema->inputs.front().allows(DType::float32))
    return false;
  const auto wide = refusable([&] { return wide_result(fold, true); });
  return wide && !std::ranges::equal(
                     fold.results.front().to_doubles(), *wide,
                     [](double a, double b) { return std::abs(a - b) < 1 + 1e-9 * std::abs(b); });
}

double smallest_normal(DType dtype) {
  return dtype == DType::float16 ? 0x1p-14 : dtype == DType::float64 ? DBL_MIN : FLT_MIN;
}

/// Whether all elements at one index of some axis are too small to keep more than a few bits. No
/// trial is likely to give just that channel the large values that its small scale was meant for.
bool loses_channel(const Fold& fold) {
  const Tensor& result = fold.results.front();
  const std::vector<double> elements = result.to_doubles();
  int64_t inner = result.size();
  for (const int64_t extent : result.shape()) {
    if (extent == 0) break;
    inner /= extent;
    std::vector<bool> is_kept(extent);
    for (int64_t i = 0; i < result.size(); ++i)
      is_kept[i / inner % extent] = is_kept[i / inner % extent] || std::abs(elements[i]) >= 0x1p-18;
    if (std::ranges::count(is_kept, false) == 0) continue;
    const std::vector<double> wide = wide_result(fold);
    for (int64_t i = 0; i < result.size(); ++i) {
      if (!is_kept[i / inner % extent] && std::abs(wide[i] - elements[i]) > std::abs(wide[i]) / 16)
        return true;
    }
  }
  return false;
}

}  // namespace

int64_t total_bytes(const std::vector<Tensor>& tensors) {
  int64_t total = 0;
  for (const Tensor& tensor : tensors) total += tensor ? std::ssize(tensor.bytes()) : 0;
  return total;
}

Result<Fold> fold(const NodeInfo& node, std::vector<Tensor> inputs, size_t output_count,
                  double room) {
  using Cause = Refusal::Cause;
  constexpr int64_t kSmallBytes = 4 * kSampleSize;
  const OpDefinition* definition = find_definition(node);
  if (!definition || definition->has(Trait::never_folded | Trait::control_flow))
    return Refusal{Cause::unsupported, "not foldable"};
  const int64_t input_bytes = total_bytes(inputs);
  const auto evaluate_once = [&]() -> Result<Fold> {
    for (Tensor& input : inputs) input = input.aligned();
    const std::vector<Datum> data = as_data(inputs);
    Evaluation call(node, data, output_count);
    const double bytes = predicted_bytes(call);
    if (bytes > room) return Refusal{Cause::limit, "too large"};
    if (!is_foldable(call)) return Refusal{Cause::unsupported, "not foldable"};
    const bool small = input_bytes <= kSmallBytes && bytes <= kSmallBytes;
    Fold done{node, std::move(inputs), as_tensors(call.run({.path = {.reference = small}}))};
    if (static_cast<double>(total_bytes(done.results)) > room)
      return Refusal{Cause::limit, "too large"};
    if (small || agrees_with_reference(done)) return done;
    return Refusal{Cause::kernels_disagree,
                   fmt::format("the SIMD kernel of {} disagrees with the scalar one", node.op)};
  };
  auto folded = refusable(evaluate_once);
  return folded ? std::move(*folded) : folded.refusal();
}

bool agrees_with_reference(const Fold& fold) {
  // Odd, so that the sample does not keep to one column of a matrix whose width is a power of two.
  const int64_t step = fold.results.size() == 1 ? fold.results.front().size() / kSampleSize | 1 : 1;
  const std::vector<Tensor> reference =
      evaluate_on(fold.node, fold.inputs, fold.results.size(), {true, step});
  return std::ranges::equal(reference, fold.results, [&](const Tensor& a, const Tensor& b) {
    if (a.in().data == b.in().data) return true;
    return a.shape() == b.shape() &&
           measure(every_nth(a, step), every_nth(b, step), Yardstick::tensor, true).close;
  });
}

bool overflows(const Fold& fold) {
  const Tensor& result = fold.results.front();
  if (is_integer(result.dtype())) return wraps_around(fold);
  if (kernels::all_finite(result.in()) || !may_round(fold)) return false;
  if (result.dtype() == DType::float64) {
    // With no wider type to ask, an infinity is put down to overflow unless a zero can explain it.
    return std::ranges::none_of(fold.inputs, [](const Tensor& input) {
      return input && std::ranges::any_of(input.to_doubles(),
                                          [](double v) { return v == 0 || !std::isfinite(v); });
    });
  }
  return !std::ranges::equal(
      result.to_doubles(), wide_result(fold),
      [](double narrow, double wide) { return std::isfinite(narrow) || !std::isfinite(wide); });
}

bool underflows(const Fold& fold) {
  const Tensor& result = fold.results.front();
  if (!is_float(result.dtype()) || !may_round(fold)) return false;
  const double least = smallest_normal(result.dtype()), unit = rounding_unit(result.dtype());
  return !std::ranges::equal(
      result.to_doubles(), wide_result(fold), [&](double narrow, double wide) {
        return !(std::abs(wide) < least) || std::abs(narrow - wide) <= 2 * unit * std::abs(wide);
      });
}

bool underflows_entirely(const Fold& fold) {
  const Tensor& result = fold.results.front();
  if (!is_float(result.dtype())) return false;
  if (result.dtype() == DType::float16 && may_round(fold) && loses_channel(fold)) return true;
  for (int64_t i = 0; i < result.size(); ++i) {
    if (!(std::abs(result.at(i)) < smallest_normal(result.dtype()))) return false;
  }
  return underflows(fold);
}

}  // namespace tenon
