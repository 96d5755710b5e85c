#pragma once

#include "patterns/fuzz/test_case.h"
#include "patterns/yaml/pack.h"

namespace tenon::prover {

/// How far the symbolic runs of one rule came.
struct RuleProof {
  /// It holds wherever no tensor has more axes than this, and no list more operands.
  std::optional<int64_t> rank;
  /// The paths up to that rank on which it fires.
  int64_t paths = 0;
  /// Whether its pattern has lists of operands.
  bool has_lists = false;
  /// What stopped it at the next rank, if anything did.
  std::string obstacle;
  /// A graph on which the solver takes it to be wrong.
  std::optional<fuzzer::TestCase> witness;
};

/// Goes up rank by rank. If the rule has not fired by `rank`, it goes on up to `most_rank`. The
/// `budget` is in the units of `Explorer::effort`.
RuleProof prove_rule(const RuleDefinition& rule, int64_t rank, int64_t most_rank, int64_t budget);

}  // namespace tenon::prover
