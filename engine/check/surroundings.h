#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// What the rest of a graph can give a region, and what it can see of the region's results.
struct Surroundings {
  /// By input: NaN, infinities and huge constants, such as a mask's, that it may hold.
  std::map<size_t, std::vector<float>> extremes;
  /// A later node tests for NaN or infinity, so those in a result must stay where they are.
  bool tests_finiteness = false;
  /// A node such as Log follows closely, so a result that was not 0 must not become 0.
  bool has_pole = false;
  /// Some float input is no input of the model, and may be as large as its dtype allows.
  bool has_computed_input = false;
  /// Describes an op, such as Floor, that follows so closely that it sees a result's last bit.
  std::string last_bit_user;

  static Surroundings of(const Region& region);
};

}  // namespace tenon
