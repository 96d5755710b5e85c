#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Whether a tiny change of a float input can change a result of this node greatly. Beside the ops
/// with `Trait::jumps`, that is any node that makes integers of floats, as MaxPool does only when
/// its indices are used, and Pow only for an integer base. A Cast to a wider float does not jump.
bool may_jump(const Graph& graph, NodeId id);

}  // namespace tenon
