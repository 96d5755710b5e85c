#include "patterns/authoring/subsumption.h"

#include <algorithm>

#include "engine/ops/registry.h"
#include "engine/support/hash.h"
#include "patterns/expression/op_call.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// Matches one pattern against another, backtracking as the matcher does against a graph.
class Subsumer {
  using Kind = PatternNode::Kind;
  using Next = std::function<bool()>;
  using Parts = std::span<const Pattern>;

 public:
  bool part(const Pattern& general, const Pattern& special, const Next& next) {
    if (--budget_ < 0) return false;
    const auto [entry, is_new] = renaming.try_emplace(&*general, &*special);
    if (!is_new) return entry->second == &*special && next();
    const bool fits = fit(*general, special, next);
    renaming.erase(&*general);
    return fits;
  }

  Renaming renaming;

 private:
  bool fit(const PatternNode& general, const Pattern& special, const Next& next) {
    const bool is_one_input =
        special->kind != Kind::optional_input && special->kind != Kind::repeated_input;
    if (general.kind == Kind::wildcard) return is_one_input && next();
    if (general.kind == special->kind && is_as_lax(general, *special)) {
      if (each(general.children, special->children, next)) return true;
      if (is_commutative(*special) &&
          each(general.children, std::vector{special->children[1], special->children[0]}, next))
        return true;
    }
    if (general.kind == Kind::either || general.kind == Kind::optional_input)
      return is_one_input && std::ranges::any_of(general.children, [&](const Pattern& way) {
               return part(way, special, next);
             });
    return special->kind == Kind::constraint && fit(general, special->children.front(), next);
  }

  /// Leaving the children aside.
  static bool is_as_lax(const PatternNode& general, const PatternNode& special) {
    const auto covers = [](const auto& wide, const auto& narrow) {
      return wide.empty() || (!narrow.empty() && std::ranges::all_of(narrow, [&](const auto& item) {
               return std::ranges::count(wide, item) > 0;
             }));
    };
    const auto is_fixed_too = [&](const auto& attribute) {
      return std::ranges::count(special.attributes, attribute) > 0;
    };
    return general.kind != Kind::negation && !general.test && general.output == special.output &&
           general.ops.skippable == special.ops.skippable &&
           covers(general.ops.ops, special.ops.ops) && covers(general.dtypes, special.dtypes) &&
           std::ranges::all_of(general.attributes, is_fixed_too) &&
           (!general.extents || general.extents == special.extents) &&
           (!general.value ||
            (general.value == special.value && general.tolerance >= special.tolerance));
  }

  static bool is_commutative(const PatternNode& op) {
    return op.children.size() == 2 && !op.ops.ops.empty() && !op.ops.skippable &&
           std::ranges::none_of(
               op.children,
               [](const Pattern& input) { return input->kind == Kind::repeated_input; }) &&
           std::ranges::all_of(op.ops.ops, [](const std::string& name) {
             return has_trait(op_named(name), Trait::commutative);
           });
  }

  bool each(Parts general, Parts special, const Next& next) {
    if (general.empty()) return special.empty() && next();
    if (special.empty())
      return general.front()->kind == Kind::optional_input &&
             each(general.subspan(1), special, next);
    return part(general.front(), special.front(),
                [&] { return each(general.subspan(1), special.subspan(1), next); });
  }

  int budget_ = 2000;
};

class Fingerprinter {
 public:
  Fingerprinter(const Scope& scope, const Renaming& renaming)
      : scope_(scope), renaming_(renaming) {}

  uint64_t of(const Expr& expr) {
    if (expr.kind == Expr::Kind::name) return of_name(expr.text);
    uint64_t hash = mix(static_cast<uint64_t>(expr.kind), expr.text);
    for (const Expr& child : expr.children) hash = mix(hash, of(child));
    return hash;
  }

 private:
  static uint64_t address(const void* pointer) {
    return mix(0, reinterpret_cast<uintptr_t>(pointer));
  }

  uint64_t of_name(const std::string& name) {
    if (const auto part = scope_.bound.find(name); part != scope_.bound.end()) {
      const auto renamed = renaming_.find(&*part->second);
      return address(renamed == renaming_.end() ? &*part->second : renamed->second);
    }
    const Scope* holder = scope_.holder(&Scope::definitions, name);
    if (holder != &scope_) return mix(address(holder), name);
    if (const auto known = definitions_.find(name); known != definitions_.end())
      return known->second;
    definitions_[name] = mix(0, name);  // a parameter may be named like its function
    const Definition& definition = scope_.definitions.find(name)->second.definition;
    uint64_t hash = of(definition.body);
    for (const std::string& parameter : definition.parameters.value_or(std::vector<std::string>()))
      hash = mix(hash, parameter);
    return definitions_[name] = hash;
  }

  const Scope& scope_;
  const Renaming& renaming_;
  std::map<std::string, uint64_t> definitions_;
};

std::set<uint64_t> conjuncts_of(const RuleDefinition& rule, const Renaming& renaming) {
  std::set<uint64_t> all;
  const std::function<void(const Expr&)> add = [&](const Expr& expr) {
    if (expr.is(Expr::Kind::binary, "and")) {
      std::ranges::for_each(expr.children, add);
    } else {
      all.insert(fingerprint(expr, rule, renaming));
    }
  };
  for (const auto* clauses : {&rule.guards, &rule.worth}) {
    for (const CompiledExpr& clause : *clauses) add(clause.expr);
  }
  return all;
}

}  // namespace

bool subsumes(const Pattern& general, const Pattern& special,
              const std::function<bool(const Renaming&)>& accept) {
  Subsumer subsumer;
  return subsumer.part(general, special, [&] { return accept(subsumer.renaming); });
}

uint64_t fingerprint(const Expr& expr, const RuleDefinition& rule, const Renaming& renaming) {
  return Fingerprinter(*rule.scope, renaming).of(expr);
}

bool clauses_follow(const RuleDefinition& general, const RuleDefinition& special,
                    const Renaming& renaming) {
  return std::ranges::includes(conjuncts_of(special, {}), conjuncts_of(general, renaming));
}

}  // namespace tenon
