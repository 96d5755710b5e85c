#pragma once

#include "patterns/yaml/rule_set.h"

namespace tenon {

/// A pack of rules that `make_rule` made, for `fuzz` and whatever else takes packs. Reports call
/// the parts of a pattern by the names that `Pattern::named` gave them. Throws Error for a rule
/// that was made in another way.
std::shared_ptr<const Pack> make_pack(const std::string& name, const std::vector<Rule>& rules);

}  // namespace tenon
