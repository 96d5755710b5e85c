#pragma once

#include "engine/graph/graph.h"

namespace tenon::relay {

/// Seeded data for a constant that has none, plausible enough for a deep network to stay finite.
Tensor seeded_weight(const Graph& graph, ValueId absent);

}  // namespace tenon::relay
