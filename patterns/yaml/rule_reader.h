#pragma once

#include "patterns/yaml/mistakes.h"
#include "patterns/yaml/pack.h"

namespace tenon {

/// The entries of `let` or `patterns`: `name: expression` or `name(a, b): expression`.
std::vector<Definition> read_definitions(const Yaml& mapping, Mistakes& mistakes);
/// Adds the `let` of a rule or pack to its scope, and compiles it.
void read_let(const Yaml& owner, Scope& scope, Mistakes& mistakes);

/// A name that is safe in a file name or a flag.
std::string read_name(const Yaml& name);

/// Each key that `yaml` has replaces that part of `domain`.
void read_domain(const Yaml& yaml, Domain& domain, Mistakes& mistakes);

/// What a rule takes from its pack.
struct RuleDefaults {
  std::shared_ptr<const Scope> scope;
  Domain domain;
  std::string phase = kMainPhase;
  bool is_lowering = false;
};

RuleDefinition read_rule(const Yaml& yaml, const RuleDefaults& pack, Mistakes& mistakes);

/// The start of a move: a rule whose rewrite, if it has none, tags its root. It may be a bare
/// pattern.
RuleDefinition read_start(const Yaml& yaml, const std::string& default_name,
                          const RuleDefaults& pack, Mistakes& mistakes);

}  // namespace tenon
