#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Keeps only a part of an output, given in NumPy's notation, as in "logits[:, -1:]". An integer
/// drops its axis, and "..." stands for all the axes that are not written.
void slice_output(Graph& graph, const std::string& text);

}  // namespace tenon
