#pragma once

#include "patterns/yaml/pack.h"

// What can be proved about two rules from their text. Each answer of yes is certain.
namespace tenon {

/// For each part of a general pattern, the part of a special one that it stands for.
using Renaming = std::map<const PatternNode*, const PatternNode*>;

/// Whether `general` matches wherever `special` does, under some renaming that `accept` takes.
bool subsumes(const Pattern& general, const Pattern& special,
              const std::function<bool(const Renaming&)>& accept);

/// Equal for expressions of two rules that say the same of the same parts, whatever they call them.
uint64_t fingerprint(const Expr& expr, const RuleDefinition& rule, const Renaming& renaming = {});

/// Whether each clause of `general`, so renamed, is also one of `special`.
bool clauses_follow(const RuleDefinition& general, const RuleDefinition& special,
                    const Renaming& renaming);

}  // namespace tenon
