#pragma once

#include "patterns/yaml/pack.h"

namespace tenon {

/// In an example of a move, a node whose name starts with this is tagged.
inline constexpr std::string_view kTagPrefix = "tagged";

/// The graph of an example, with its pack's ops declared and its tags set.
Model read_example(const RuleDefinition& rule, const Source& text);

}  // namespace tenon
