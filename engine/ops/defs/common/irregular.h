#pragma once

#include "engine/support/error.h"

namespace tenon {

/// A node that the specification forbids or gives no meaning, but that some runtime runs. It is
/// never run or made. One that a model holds is carried along, with no shape for its results.
class IrregularOp : public InvalidOp {
 public:
  using InvalidOp::InvalidOp;
};

/// Runs checks that some runtime does not make.
template <class Checks>
decltype(auto) or_irregular(const Checks& checks) {
  try {
    return checks();
  } catch (const InvalidOp& error) {
    throw IrregularOp(error.what());
  }
}

}  // namespace tenon
