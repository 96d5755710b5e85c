#pragma once

#include "engine/check/generator.h"

namespace tenon {

/// Makes up the results of an op that the interpreter lacks, as `recipe` says. They have the
/// inferred or declared types, or else that of the node's first input. The sizes that this gives to
/// symbols are added to the recipe.
std::vector<Datum> draw_placeholders(const Graph& graph, NodeId id,
                                     const std::vector<Datum>& inputs, Recipe& recipe,
                                     const Features& features, uint64_t seed);

}  // namespace tenon
