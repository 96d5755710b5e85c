#pragma once

#include "engine/graph/model.h"

namespace tenon {

/// Replaces each largest connected region of `is_inside` nodes in the main block with a call of a
/// new local function, `name` and a number. Two regions stay apart only if joining them would make
/// a cycle through other nodes. Constants go inside. Gives the number of functions.
int64_t partition_regions(Model& model, const std::function<bool(NodeId)>& is_inside,
                          const std::string& name);

}  // namespace tenon
