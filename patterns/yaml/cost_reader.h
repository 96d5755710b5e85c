#pragma once

#include "engine/rewrite/cost_model.h"
#include "patterns/expression/scope.h"
#include "patterns/yaml/document.h"

namespace tenon {

/// The qualified op that a scalar names. Throws Error, with a suggestion, if there is none.
std::string read_op_name(const Yaml& op, const Scope& scope);

/// A mapping from ops to numbers, or to expressions over `node`. The key `_` is for all other ops.
/// Without it, they cost what `others` says, or nothing if that is empty.
CostModel read_costs(const Yaml& table, const Scope& scope, CostModel others = {});

}  // namespace tenon
