#include "engine/ops/defs/common/implementation_defined.h"

#include <cmath>

#include "engine/ops/defs/common/saturation.h"
#include "kernels/compare.h"

namespace tenon {

bool compares_nan(Inference& call) {
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (!call.constant(i) || kernels::all_finite(call.constant(i)->in())) continue;
    if (has_element(call.constant(i), [](double value) { return std::isnan(value); })) return true;
  }
  return false;
}

bool has_infinity_or_nan(Inference& call) { return !kernels::all_finite(call.constant(0)->in()); }

bool has_empty_input(Inference& call) { return call.constant(0)->size() == 0; }

bool has_integer_input(Inference& call) { return is_integer(call.dtype(0)); }

bool leaves_the_integers(Inference& call) {
  if (!has_integer_input(call)) return false;
  std::vector<Tensor> operands(call.input_count());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (call.constant(i)) operands[i] = *call.constant(i);
  }
  operands.front() = operands.front().cast(DType::float64);
  const Tensor real = apply_op(call.node().op, operands, call.node().attributes);
  return !truncates_into(real, call.dtype(0)) ||
         has_element(&real, [](double x) { return x != std::trunc(x) || is_past_doubles(x); });
}

bool is_past_doubles(double value) { return std::abs(value) >= 0x1p53; }

}  // namespace tenon
