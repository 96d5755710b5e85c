#pragma once

#include "engine/rewrite/rule.h"

namespace tenon {

/// One rule file.
struct Pack;
using Packs = std::vector<std::shared_ptr<const Pack>>;

/// Names of rules, moves or packs, which override `enabled` and what packs say. The narrowest has
/// the last word. A pack stands for its includes too, but one that is also reached another way is
/// not turned off.
struct Selection {
  std::vector<std::string> enable, disable;
};

/// The enabled rules and moves of `packs` and of what they include. Throws Error on an unknown
/// name.
RuleSet to_rule_set(const Packs& packs, const Selection& selection = {});

}  // namespace tenon
