#pragma once

#include <pybind11/pybind11.h>

#include "patterns/expression/scope.h"
#include "patterns/match/pattern_rule.h"

namespace tenon::python {

/// Calls `function(view, root, parts)` with the GIL; tenon/_callbacks.py has the other side.
/// `scope` names the parts of the pattern.
MultiCallback python_callback(pybind11::handle function, std::shared_ptr<const Scope> scope);

/// The class through which such a function reads the graph.
void define_view(pybind11::module_& module);

}  // namespace tenon::python
