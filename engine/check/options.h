#pragma once

#include "engine/graph/tensor.h"

namespace tenon {

struct CheckOptions {
  enum class Scope : uint8_t {
    /// A rewrite: few nodes, many kinds of values, and every op must run.
    region,
    /// Whole models: at ops that jump or cannot run, both sides go on from the same values.
    model,
  };
  Scope scope = Scope::region;
  uint64_t seed = 0;
  /// Values for the first trial, by position; std::monostate leaves one to be drawn.
  std::vector<Datum> inputs;
  /// For rules that are approximate on purpose: |a - b| <= tolerance * max(1, |a|) passes.
  double tolerance = 0;
  /// Also run the trials that are normally kept for cheap graphs.
  bool thorough = false;
};

}  // namespace tenon
