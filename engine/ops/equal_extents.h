#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// Whether the shape rule of a node shows that it runs with equal sizes for two symbols, and with
/// no two different sizes, whatever the sizes of other symbols. Of the node's inputs, only
/// `operands` are given to the rule. False for an unknown op and for a node with bodies. Unless
/// `may_be_one`, only sizes above 1 count, so that broadcasting demands equal sizes too.
bool demands_equal_sizes(const Node& node, const std::vector<const Value*>& operands,
                         const std::string& a, const std::string& b, bool may_be_one);

}  // namespace tenon
