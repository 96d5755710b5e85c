#pragma once

#include <string>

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

}  // namespace tenon
