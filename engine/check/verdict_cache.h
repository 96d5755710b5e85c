#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "engine/check/options.h"
#include "engine/check/verdict.h"
#include "engine/interpreter/program.h"

namespace tenon {

/// The verdicts of region pairs that passed, for the many layers of a model that are alike. The
/// regions' graphs must have the same functions. Threads may share it.
class VerdictCache {
 public:
  explicit VerdictCache(uint64_t seed) : seed_(seed) {}
  /// For the checks whose verdicts are kept.
  uint64_t seed() const { return seed_; }

  /// All that a check depends on, except its seed, names, and the place in the graph. Nothing for
  /// a pair that is unlikely to come again, such as one with weights or bodies.
  static std::optional<std::string> key_of(const Program& before, const Program& after,
                                           const CheckOptions& options);

  std::optional<Verdict> find(const std::string& key) const;
  void add(std::string key, const Verdict& verdict);

 private:
  uint64_t seed_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Verdict> verdicts_;
};

}  // namespace tenon
