#pragma once

#include "engine/optimize/optimize.h"

namespace tenon {

/// Takes out of `rules` those that are approximate, if they are to be judged on given inputs. That
/// is so if the options have a budget, or a rule has a range. Throws Error if the inputs are
/// missing.
std::vector<Rule> take_budgeted_rules(RuleSet& rules, const OptimizeOptions& options);

/// Makes as many approximate rewrites as keep the model's outputs within the budget, and lets the
/// exact rules settle again. `report` has the original, and gains what was done.
void spend_error_budget(Model& model, const std::vector<Rule>& approximate, const RuleSet& exact,
                        const OptimizeOptions& options, const RewriteOptions& how,
                        OptimizeReport& report);

}  // namespace tenon
