#pragma once

#include "patterns/expression/scope.h"

namespace tenon {

/// A rule's `match`.
struct CompiledMatch {
  /// The declarations that no other uses, by name.
  std::map<std::string, Pattern, std::less<>> roots;
  /// Every name: the declared ones, and the wildcards that were only used.
  std::map<std::string, Pattern, std::less<>> parts;
};

/// Throws Error, with its place, at the first mistake. `scope` gives sub-patterns and declared ops.
/// The declarations named in `replaced` are those whose values the rule replaces.
CompiledMatch compile_match(const std::vector<Definition>& declarations, const Scope& scope,
                            const std::set<std::string>& replaced = {});

/// One expression, whose root is named "root".
CompiledMatch compile_match(const Expr& pattern, const Scope& scope);

}  // namespace tenon
