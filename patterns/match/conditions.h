#pragma once

#include "patterns/match/pattern_node.h"

// The tests of a pattern that look at one value or node and bind nothing.
namespace tenon {

/// The set's opset must also be able to say what the node means.
bool has_op(const OpSet& set, const Graph& graph, NodeId id);
bool has_value(const PatternNode& pattern, const Tensor& constant);
bool meets_constraint(const PatternNode& pattern, const Graph& graph, ValueId value);
/// The first attribute that the pattern asks for and the node does not have, or null.
const Attributes::value_type* unmet_attribute(const PatternNode& pattern, const Graph& graph,
                                              NodeId id);

/// A clause that says why the node's version keeps it from matching, or "" if it does not.
std::string version_mismatch(const OpSet& set, const Graph& graph, NodeId id);
/// What a constraint asks for, in words.
std::string constraint_text(const PatternNode& pattern);

}  // namespace tenon
