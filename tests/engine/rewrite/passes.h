#pragma once

#include "engine/ops/validity.h"
#include "engine/optimize/optimize.h"
#include "engine/support/error.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {

/// The ops that are left by a run without rules.
inline std::string after_passes(const std::string& text, const RewriteOptions& options = {}) {
  Model model = model_from(text);
  const OptimizeReport report = optimize(model, {}, {options});
  INFO(report.end_to_end.reason);
  CHECK(report.is_sound());
  CHECK(find_defect(model.graph).value_or("").empty());
  return ops_of(model.graph);
}

inline std::string after_passes(const char* constants, const char* nodes,
                                const RewriteOptions& options = {}) {
  return after_passes(fmt::format("g (float[N,2] x) => (y) <{}> {{ {} }}", constants, nodes),
                      options);
}

}  // namespace tenon
