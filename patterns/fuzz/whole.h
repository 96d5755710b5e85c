#pragma once

#include "patterns/fuzz/rule_search.h"

namespace tenon::fuzzer {

/// Runs a pack, with what it includes, to its end on graphs made of several matches of its rules.
FuzzResult fuzz_whole(const std::shared_ptr<const Pack>& pack, const SearchBudget& budget);

}  // namespace tenon::fuzzer
