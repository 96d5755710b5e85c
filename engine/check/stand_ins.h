#pragma once

#include "engine/check/profile.h"

namespace tenon {

/// Makes up the results of ops that cannot run, for one run of a model.
class StandIns {
 public:
  /// With `landmarks`, values have mixed magnitudes and straddle them.
  StandIns(SymbolSizes sizes, const Profile* landmarks)
      : sizes_(std::move(sizes)), landmarks_(landmarks) {}

  /// Of the declared types, or else like the node's first input.
  std::vector<Datum> results(const Graph& graph, NodeId id, const std::vector<Datum>& inputs,
                             uint64_t seed);
  /// The first node whose type had to be guessed, described; empty if there was none.
  const std::string& guessed() const { return guessed_; }

 private:
  Datum draw(const Type& type, uint64_t seed) const;

  SymbolSizes sizes_;
  const Profile* landmarks_;
  std::string guessed_;
};

}  // namespace tenon
