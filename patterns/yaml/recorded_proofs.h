#pragma once

#include <string>

#include "patterns/yaml/pack.h"

namespace tenon {

/// What `tenon prove` last said of a shipped rule, since proving takes minutes. A test keeps the
/// record current.
struct RecordedProof {
  std::string verdict;
  /// 0 unless it is proved.
  int rank = 0;
};

/// The verdict is empty if there is no record.
RecordedProof recorded_proof(const std::string& shipped_rule);

/// Changes with any text that a proof of the rule depends on, in its own pack or an included one.
std::string fingerprint(const RuleDefinition& rule);

}  // namespace tenon
