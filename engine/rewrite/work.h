#pragma once

#include <set>

#include "engine/rewrite/attempt.h"

namespace tenon {

/// Whether the nodes of these ops that a change added may compute more elements than those that it
/// removed. A dynamic axis is taken to be at least 1, and each node counts for a few hundred more.
bool may_add_work(const Graph& graph, const Change& change, const std::set<std::string>& ops);

}  // namespace tenon
