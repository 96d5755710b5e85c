#pragma once

#include "engine/check/audit.h"
#include "engine/interpreter/program.h"

namespace tenon {

struct Pairing {
  /// The inputs and outputs of the second model, in the order of the first's.
  Region second;
  /// The name of an input that has another default in each model, if there is one.
  std::string changed_default;
};

/// Makes two models comparable. A default that they do not share becomes a constant unless a value
/// is given for it, and extents that only the second fixes are fixed in the first. Throws Error if
/// the interfaces differ.
Pairing pair_interfaces(Model& first, Model& second, const AuditOptions& options);

}  // namespace tenon
