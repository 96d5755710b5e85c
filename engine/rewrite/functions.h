#pragma once

#include "engine/graph/model.h"

// A model's table of functions, after rewriting.
namespace tenon {

/// Drops the functions that inlining left without callers, and imports the domains of new nodes.
void tidy_functions(Model& model, bool inlined);

}  // namespace tenon
