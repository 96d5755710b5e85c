#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/fuzz/rule_search.h"

namespace tenon::fuzzer {

/// Joins matches of a pack's rules, and of those that it includes, into larger graphs.
class Composer {
 public:
  Composer(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget);

  bool has_matches() const { return !matches_.empty(); }
  /// Of up to five matches. It has yet to be fitted.
  TestCase compose(const Functions& functions, BiasedRandom& random) const;

 private:
  void collect_matches(const RuleDefinition& rule, const SearchBudget& budget);

  std::vector<TestCase> matches_;
};

}  // namespace tenon::fuzzer
