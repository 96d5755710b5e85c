#pragma once

#include "engine/rewrite/report.h"

namespace tenon {

/// An approximate rewrite that could be made.
struct Candidate {
  const Rule* rule;
  NodeId root;
  /// The root, in words.
  std::string place;
  /// The bytes of constants that it saves, and a share of those that it computes.
  double gain = 0;
  /// On the real activations: `Verdict::error`, and the norm of the difference over the original's.
  double error = 0, norm_error = 0;
  /// Why it is left out. Empty while it is in.
  std::string reason;
};

/// Finds each place at which one of `rules` could fire, and judges the rewrite on the values that
/// come there in one run on `inputs`. The graph is left as it was.
std::vector<Candidate> judge_candidates(Graph& graph, const std::vector<const Rule*>& rules,
                                        const std::vector<Datum>& inputs,
                                        const RewriteOptions& options, int opset);

/// Makes the rewrite without a check. It is declined if its match is gone.
Attempt apply_candidate(Graph& graph, const Candidate& candidate, const RewriteOptions& options,
                        int opset);

/// The norm of the difference over the norm of `expected`. Infinite if a shape differs, or an
/// infinity or a NaN has something else in its place on the other side.
double norm_error(const Datum& expected, const Datum& actual);

}  // namespace tenon
