#pragma once

#include "engine/graph/model.h"

// A model's table of functions, before and after rewriting.
namespace tenon {

/// Makes ops that rules declare known to inference and the interpreter.
void declare_ops(Graph& graph, const std::vector<std::shared_ptr<const Function>>& ops);

/// Drops the functions that inlining left without callers, and imports the domains of declared ops.
void tidy_functions(Model& model, bool inlined);

}  // namespace tenon
