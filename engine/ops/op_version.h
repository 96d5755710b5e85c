#pragma once

#include <functional>
#include <string_view>

namespace tenon {

class Conversion;

/// What a version of an op changed. Its schema already tells of more dtypes, more optional inputs,
/// and new attributes whose default is the old behaviour. See defs/common/versions.h for the usual
/// kinds.
struct OpVersion {
  using Step = std::function<void(Conversion&)>;

  /// The opset that brought it. One version may have several entries.
  int since;
  /// Rewrites a node of the version before as one of this version, or refuses, and the node keeps
  /// its version. Null if the node needs no change.
  Step lift;
  /// The converse.
  Step downgrade;
  /// Whether every node of the version before means the same in this one, just as it stands.
  bool keeps_old_nodes = false;
  /// The op's name before this version, if it had another.
  std::string_view former_name;
};

}  // namespace tenon
