#pragma once

#include "engine/support/result.h"

namespace tenon {

/// Runs checks that some runtime does not make.
template <class Checks>
auto or_irregular(const Checks& checks) {
  auto checked = refusable(checks);
  if (checked.is_refused_for(Refusal::Cause::operands)) throw IrregularOp(checked.refusal().reason);
  return std::move(checked).or_raise();
}

}  // namespace tenon
