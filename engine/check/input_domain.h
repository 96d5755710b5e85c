#pragma once

#include <array>
#include <optional>

namespace tenon {

/// The inputs that a rewrite is meant for.
struct InputDomain {
  /// It may fail, or be wrong, where an axis is empty.
  bool non_empty = false;
  /// It may refuse to run where a dynamic axis of size 1 is broadcast against a longer one. It may
  /// not give other values there.
  bool no_broadcast = false;
  /// The least and the greatest value of its computed float inputs.
  std::optional<std::array<double, 2>> range;

  explicit operator bool() const { return non_empty || no_broadcast || range; }
  /// Takes over the sizes that `other` excludes.
  InputDomain& operator|=(const InputDomain& other) {
    non_empty |= other.non_empty;
    no_broadcast |= other.no_broadcast;
    return *this;
  }
};

}  // namespace tenon
