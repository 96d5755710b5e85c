#pragma once

#include "engine/rewrite/report.h"

namespace tenon {

/// Applies rules to a model, checking each rewrite, until none applies. The graph is valid and
/// equivalent afterwards, also if the report says that the rules never settled. A rule may be
/// asked more than once at one place, so its callback should have no other effects.
RewriteReport rewrite(Model& model, const RuleSet& rules, const RewriteOptions& options = {});

/// `rewrite` takes input axes of one name as equal only where the graph needs them to be. This
/// takes them all as equal, for graphs that mean their names, such as the fuzzer's.
RewriteReport rewrite_trusting_names(Model& model, const RuleSet& rules,
                                     const RewriteOptions& options = {});

}  // namespace tenon
