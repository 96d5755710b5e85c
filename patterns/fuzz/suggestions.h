#pragma once

#include "patterns/fuzz/rule_search.h"

namespace tenon::fuzzer {

/// Clauses, from a general vocabulary, that refuse all of the wrong cases and keep the most right
/// ones. With each, the rule has passed a new run of the same seed.
std::vector<Suggestion> suggest_guards(const RuleDefinition& rule, Oracle& oracle,
                                       const SearchResult& searched, const SearchBudget& budget);

}  // namespace tenon::fuzzer
