#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// A value for one input, by its position.
struct Setting {
  size_t input;
  Tensor value;
};

/// A flag or a single integer may choose between whole parts of a model, and draws seldom hit each
/// case. This gives both values of each flag, and those around what each such integer is compared
/// with in either region.
std::vector<Setting> switch_settings(const Region& before, const Region& after);

}  // namespace tenon
