#pragma once

#include "engine/rewrite/report.h"

namespace tenon {

/// See `RewriteReport::never_fired`. Plain rules are told apart by address, since a user's may have
/// the name of a shipped one.
std::vector<std::string> never_fired(const RuleSet& rules, const std::set<const Rule*>& fired,
                                     const RewriteReport& report);

}  // namespace tenon
