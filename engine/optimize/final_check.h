#pragma once

#include "engine/optimize/optimize.h"

namespace tenon {

/// Compares results, as they would read back from their file, with the original.
class FinalCheck {
 public:
  /// Throws Error if the options' inputs do not fit.
  FinalCheck(const Graph& original, const RuleSet& rules, const OptimizeOptions& options);

  /// A difference that is not explained fails it, whether or not it could be shown at the outputs.
  Verdict operator()(const Model& result, const RewriteReport& rewrites) const;

 private:
  const Graph& original_;
  const RuleSet& rules_;
  const OptimizeOptions& options_;
  std::vector<std::vector<Datum>> samples_;
};

}  // namespace tenon
