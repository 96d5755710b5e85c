#include "patterns/yaml/rule_set.h"

#include <algorithm>

#include "engine/support/words.h"
#include "patterns/yaml/phases.h"
#include "patterns/yaml/recorded_proofs.h"

namespace tenon {
namespace {

class Selector {
 public:
  Selector(const Packs& packs, const Selection& selection) : selection_(selection) {
    for (const auto& pack : packs) switches_[pack.get()] = Switch::untouched;
    const Packs all = with_includes(packs);
    std::for_each(all.rbegin(), all.rend(), [&](const auto& pack) { pass_to_includes(*pack); });
  }

  /// `names` go from the widest to the narrowest.
  bool is_enabled(bool by_default, const Pack& pack, std::initializer_list<std::string> names) {
    Switch state = switches_.at(&pack);
    for (const std::string& name : names) state = switch_of(name, state);
    return state == Switch::untouched ? by_default : state == Switch::on;
  }

  void require_known_names() const {
    for (const auto* names : {&selection_.enable, &selection_.disable}) {
      for (const std::string& name : *names) {
        if (std::ranges::count(known_, name) == 0)
          fail("no rule, move or pack is named '{}'{}", name, suggestion(name, known_));
      }
    }
  }

 private:
  /// Of the ways to one pack, the greatest counts.
  enum class Switch : uint8_t { off, untouched, on };

  Switch switch_of(const std::string& name, Switch inherited) {
    known_.push_back(name);
    if (std::ranges::count(selection_.disable, name) > 0) return Switch::off;
    if (std::ranges::count(selection_.enable, name) > 0) return Switch::on;
    const auto by_pack = set_by_packs_.find(name);
    return by_pack == set_by_packs_.end() ? inherited : by_pack->second;
  }

  void pass_to_includes(const Pack& pack) {
    const Switch own = switches_[&pack] = switch_of(pack.name, switches_[&pack]);
    if (own != Switch::off) {
      for (const std::string& name : pack.selection.disable)
        set_by_packs_.emplace(name, Switch::off);
      for (const std::string& name : pack.selection.enable) set_by_packs_.emplace(name, Switch::on);
    }
    for (const auto& included : pack.includes)
      switches_[included.get()] = std::max(switches_[included.get()], own);
  }

  const Selection& selection_;
  std::map<const Pack*, Switch> switches_;
  /// A pack overrides those that it includes.
  std::map<std::string, Switch> set_by_packs_;
  std::vector<std::string> known_;
};

/// `to_rule` claims no proof, since the authoring tools also give it altered copies of rules.
Rule with_recorded_proof(const RuleDefinition& definition) {
  Rule rule = to_rule(definition);
  if (definition.is_shipped) rule.proved_rank = recorded_proof(definition.name).rank;
  return rule;
}

void add_move(const MoveDefinition& definition, const Pack& pack, Selector& selector,
              const Phases& phases, RuleSet& set) {
  std::vector<Move>& moves = set.moves;
  if (!definition.extends) {
    moves.push_back({.name = definition.name,
                     .cost = definition.takes_cost_of_target ? set.target.cost : definition.cost,
                     .phases = phases.of(pack, definition.name, definition.phase)});
  }
  Move& move = *std::find_if(moves.rbegin(), moves.rend(),
                             [&](const Move& other) { return other.name == definition.name; });
  if (selector.is_enabled(true, pack, {move.name}))
    move.no_more_work.insert(definition.no_more_work.begin(), definition.no_more_work.end());
  const auto add = [&](const std::vector<RuleDefinition>& from, std::vector<Rule>& to) {
    for (const RuleDefinition& rule : from) {
      if (selector.is_enabled(definition.enabled && rule.enabled, pack, {move.name, rule.name}))
        to.push_back(with_recorded_proof(rule));
    }
    std::ranges::stable_sort(to, std::greater(), &Rule::priority);
  };
  add(definition.starts, move.starts);
  add(definition.steps, move.steps);
}

}  // namespace

RuleSet to_rule_set(const Packs& packs, const Selection& selection) {
  const Phases phases(packs);
  RuleSet set{.phases = phases.order()};
  for (const auto& pack : packs) {
    if (pack->target) set.target = *pack->target;
  }
  Selector selector(packs, selection);
  for (const auto& pack : with_includes(packs)) {
    for (const auto& [name, op] : pack->scope->ops) set.ops.push_back(op);
    for (const RuleDefinition& rule : pack->rules) {
      if (selector.is_enabled(rule.enabled, *pack, {rule.name}))
        set.rules.emplace_back(with_recorded_proof(rule)).phases =
            phases.of(*pack, rule.name, rule.phase);
    }
    for (const MoveDefinition& move : pack->moves) add_move(move, *pack, selector, phases, set);
  }
  selector.require_known_names();
  return set;
}

}  // namespace tenon
