#pragma once

#include "engine/check/input_domain.h"
#include "patterns/match/match.h"

namespace tenon {

/// The tensors that a rule is meant for.
struct Domain {
  /// Empty for all.
  std::vector<DType> dtypes;
  InputDomain inputs;
};

struct Parameter;

/// Whether a domain's `dtypes` apply to this operand of the root's op: it could have one of them,
/// and holds no indices.
bool is_data_operand(const Parameter& formal, const std::vector<DType>& dtypes);

/// Why a match is outside the domain, or nothing if it is not. A dynamic axis counts as not empty.
std::optional<std::string> outside_of(const Domain& domain, const Match& match);

/// Why a constant that a wildcard of `roots` stands for is outside the domain's range, if one is.
/// Computed values are held against the range when they are known.
std::optional<std::string> outside_of_range(const Domain& domain, const Match& match,
                                            const std::vector<Pattern>& roots);

/// Describes an operand or result of these nodes that is sure to have no elements. An empty list of
/// axes or extents is no data, and does not count.
std::optional<std::string> find_empty_tensor(const Graph& graph, const std::vector<NodeId>& nodes);

/// "float32 or float16, not empty"
std::string to_string(const Domain& domain);

}  // namespace tenon
