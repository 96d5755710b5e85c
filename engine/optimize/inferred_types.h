#pragma once

#include "engine/graph/model.h"

namespace tenon {

/// Declares the inferred type of each computed value, so that it is written for viewers to show.
/// Runtimes trust declarations, and refuse a model in which their own inference finds fault with
/// one. So a value is left as it was declared wherever either could go wrong.
void declare_inferred_types(Model& model);

}  // namespace tenon
