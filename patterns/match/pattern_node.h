#pragma once

#include "patterns/match/pattern.h"

namespace tenon {

/// What a Pattern is made of, for the matcher and for the tools that reason about patterns.
struct PatternNode {
  enum class Kind : uint8_t {
    wildcard,
    constant,
    input,
    /// The children are its inputs.
    op,
    /// Output `output` of the op that the child matches.
    output,
    either,
    both,
    negation,
    optional_input,
    repeated_input,
    /// The child, with `dtypes`, `extents` or `test`.
    constraint,
    tagged,
    shared,
    /// The children are the source and the step.
    derived,
    /// The children are the parent, the path and the child.
    dominates,
    /// The children are the source and the pattern of each member.
    all_users,
  };

  Kind kind;
  std::vector<Pattern> children;
  std::string name;
  bool is_replaced = false;

  OpSet ops;
  Attributes attributes;
  /// Attributes that may have any value, and that the rule drops on purpose.
  std::set<std::string> waived;
  size_t output = 0;

  Tensor value;
  double tolerance = 0;

  std::vector<DType> dtypes;
  std::optional<std::vector<std::optional<int64_t>>> extents;
  std::function<bool(const Graph&, ValueId)> test;
};

using PatternParts = std::set<const PatternNode*>;
/// Adds `pattern` and all that it is made of, without going into `avoiding`.
void collect_parts(const Pattern& pattern, PatternParts& parts,
                   const PatternNode* avoiding = nullptr);

/// What a pattern is made of. The source of `all_users` counts as shared.
struct InnerParts {
  /// The parts that appear nowhere else in the roots, and the others.
  PatternParts local, shared;
};
InnerParts inner_parts(const PatternNode& holder, std::span<const Pattern> roots);

/// The qualified ops that can give a value which matches; nothing if any op can, or none need.
std::optional<std::set<std::string>> ops_at_root(const Pattern& pattern);

/// In the syntax of rule files. Named parts are given by their names.
std::string to_string(const Pattern& pattern);

}  // namespace tenon
