#pragma once

#include "engine/ops/history/conversion.h"

namespace tenon {

/// A change that opset `since` made to an op, beyond those that its schemas tell: more dtypes, more
/// optional inputs, and new attributes whose default is the old behaviour.
struct OpsetChange {
  using Step = std::function<void(Conversion&)>;

  int since;
  /// Null if the op only came to accept more.
  Step lift;
  Step lower;
};

/// The op came to accept more, which `lower` refuses or respells.
OpsetChange widened(int since, OpsetChange::Step lower);
OpsetChange renamed(int since, const char* before, const char* after);
/// A string attribute gained a value.
OpsetChange new_choice(int since, const char* attribute, const char* choice);
OpsetChange ints_became_input(int since, const char* name, size_t index);
/// The input is a scalar of `dtype`, or else of the first input's.
OpsetChange float_became_input(int since, const char* name, size_t index,
                               std::optional<DType> dtype = {});

/// Of Resize, which began as Upsample.
std::vector<OpsetChange> resize_changes();

/// Oldest first. An op that was renamed has one history, under either name.
const std::vector<OpsetChange>& changes_of(std::string_view op);

}  // namespace tenon
