#pragma once

#include "engine/rewrite/rule.h"
#include "patterns/match/pattern.h"

namespace tenon {

/// See `Rule::index_keys`. Where a pattern branches, they follow the operand that says the most.
std::set<IndexKey> index_keys_of(const std::vector<Pattern>& roots);

}  // namespace tenon
