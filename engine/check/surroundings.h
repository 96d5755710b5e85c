#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// What the rest of a graph can give a region, and what it can see of the region's results.
struct Surroundings {
  /// By input: NaN, infinities and huge constants, such as a mask's, that it may hold.
  std::map<size_t, std::vector<float>> extremes;
  /// A later node tests for NaN or infinity, so those in a result must stay where they are.
  bool tests_finiteness = false;
  /// Describes an op, such as Floor, that follows so closely that it sees a result's last bit.
  std::string last_bit_user;

  static Surroundings of(const Region& region);
};

}  // namespace tenon
