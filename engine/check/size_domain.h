#pragma once

namespace tenon {

/// The sizes that a rewrite is not meant for.
struct SizeDomain {
  /// It may fail, or be wrong, where an axis is empty.
  bool non_empty = false;
  /// It may refuse to run where a dynamic axis of size 1 is broadcast against a longer one. It may
  /// not give other values there.
  bool no_broadcast = false;

  explicit operator bool() const { return non_empty || no_broadcast; }
  SizeDomain& operator|=(const SizeDomain& other) {
    return *this = {non_empty || other.non_empty, no_broadcast || other.no_broadcast};
  }
};

}  // namespace tenon
