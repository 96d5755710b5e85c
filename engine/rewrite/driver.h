#pragma once

#include "engine/rewrite/report.h"

namespace tenon {

/// Applies rules to a model, checking each rewrite, until none applies. The graph is valid and
/// equivalent afterwards, also if the report says that the rules never settled. A rule may be
/// asked more than once at one place, so its callback should have no other effects.
RewriteReport rewrite(Model& model, const RuleSet& rules, const RewriteOptions& options = {});

}  // namespace tenon
