#pragma once

#include "patterns/expression/scope.h"
#include "patterns/match/domain.h"
#include "patterns/match/partition.h"
#include "patterns/yaml/rule_set.h"

namespace tenon {

/// The newest `format` of rule files.
inline constexpr int kRuleFormat = 1;

struct CompiledExpr {
  Expr expr;
  Code code;
};

/// A graph in ONNX's text syntax on which a rule must fire, or must not.
struct Example {
  Location at;
  Source graph;
  /// The graph after one application.
  std::optional<Source> becomes;
  /// If not empty, the rule must not fire, for this reason.
  std::string refused_by;
  /// Of the key `becomes`.
  Location becomes_at;
};

struct RuleDefinition {
  struct Root {
    std::string name;
    Pattern pattern;
    CompiledExpr rewrite;
    /// It is a part of another root's pattern, whose value is replaced too.
    bool is_inner = false;
  };

  std::string name, doc, pack;
  /// The move that it is a start or a step of.
  std::string move;
  Location at;
  /// The names of its pattern, its definitions, and its pack's.
  std::shared_ptr<const Scope> scope;
  /// The entries of `match`, as they were written.
  std::vector<Definition> declarations;
  /// All that it replaces, the inner ones last.
  std::vector<Root> roots;
  /// `requires`: needed for the rule to be true.
  std::vector<CompiledExpr> guards;
  /// Needed only for it to pay.
  std::vector<CompiledExpr> worth;
  std::vector<Example> examples;
  Domain domain;
  std::string phase = kMainPhase;
  int priority = 0;
  double tolerance = 0;
  int64_t steps = 0;
  bool enabled = true;
  bool is_shipped = false;
  bool is_lowering = false;
  /// Whether inner nodes may have users outside the match.
  bool shared = false;
  /// If set, each match is lifted into a local function, and each root's `rewrite` is only its
  /// name.
  std::optional<Partition> partition;
  /// If set, it builds the replacement, and each root's `rewrite` is only its name.
  MultiCallback callback;

  /// Of the roots that are not inner.
  std::vector<Pattern> patterns() const;
};

struct MoveDefinition {
  std::string name, doc;
  Location at;
  /// It adds starts and steps to the move of this name in an included pack.
  bool extends = false;
  std::vector<RuleDefinition> starts, steps;
  CostModel cost;
  /// `commit: cost`, without a table.
  bool takes_cost_of_target = false;
  std::set<std::string> no_more_work;
  std::string phase = kMainPhase;
  bool enabled = true;
};

struct PhaseDefinition {
  std::string name;
  Location at;
  /// The packs, moves and rules that run in this phase as well as in their own.
  std::vector<std::string> guests;
};

struct Pack {
  std::string name, doc;
  std::vector<std::shared_ptr<const Pack>> includes;
  std::shared_ptr<const Scope> scope;
  std::vector<RuleDefinition> rules;
  std::vector<MoveDefinition> moves;
  /// In the order in which they run.
  std::vector<PhaseDefinition> phases;
  /// What it turns on and off among the rules that it includes.
  Selection selection;
  /// If it was read from a target file.
  std::optional<Target> target;

  /// Its own rules, then the starts and steps of its own moves.
  std::vector<const RuleDefinition*> all_rules() const;
};

/// These and all that they include, each once, and each after its includes.
Packs with_includes(const Packs& packs);

/// The ops that the rule's pack and its includes declare.
std::vector<std::shared_ptr<const Function>> ops_in_sight(const RuleDefinition& rule);

/// The rules of `packs` and their includes that are named `name`, or belong to the move `name`;
/// all if it is empty. Throws Error, with a suggestion, if there is none.
std::vector<const RuleDefinition*> rules_named(const Packs& packs, const std::string& name);

/// Whether a clause holds. One that cannot be evaluated, as on shapes that do not broadcast, does
/// not.
bool holds(const CompiledExpr& clause, Context& context);

/// The (pattern, callback) pair that a C++ user would have written. It copies the definition.
Rule to_rule(const RuleDefinition& definition);

}  // namespace tenon
