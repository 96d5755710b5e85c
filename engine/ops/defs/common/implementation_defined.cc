#include "engine/ops/defs/common/implementation_defined.h"

#include <cmath>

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

}  // namespace tenon
