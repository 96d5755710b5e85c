#pragma once

#include "engine/rewrite/rule.h"
#include "patterns/match/pattern.h"

namespace tenon {

/// See `Rule::trails`. Where a pattern branches, they follow the operand that says the most.
std::set<Trail> trails_of(const std::vector<Pattern>& roots);

}  // namespace tenon
