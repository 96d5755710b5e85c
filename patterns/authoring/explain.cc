#include "patterns/authoring/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "engine/support/words.h"
#include "patterns/authoring/rule_history.h"
#include "patterns/yaml/library.h"

namespace tenon {
namespace {

/// Lets several rules be followed through one run.
class Histories : public RunObserver {
 public:
  void begin(Graph& graph, const RewriteOptions& options, const AttemptOptions& how) override {
    for (RuleHistory& history : all) history.begin(graph, options, how);
  }
  void tried_rule(const Rule& rule, NodeId root, const Attempt& attempt) override {
    for (RuleHistory& history : all) history.tried_rule(rule, root, attempt);
  }
  void tried_move(const std::string& move, NodeId start, const MoveResult& result) override {
    for (RuleHistory& history : all) history.tried_move(move, start, result);
  }
  void changed(std::string_view cause, const Change& change,
               const std::vector<NodeId>& touched) override {
    for (RuleHistory& history : all) history.changed(cause, change, touched);
  }

  std::deque<RuleHistory> all;
};

bool defines(const Packs& packs, const std::string& name) {
  return std::ranges::any_of(rules_named(packs, ""), [&](const RuleDefinition* rule) {
    return rule->name == name || rule->move == name;
  });
}

/// Of two rules with one name, the user's is meant.
const RuleDefinition& rule_meant_by(const Packs& packs, const std::string& name) {
  if (name.empty()) fail("no rule or move is named ''");
  const std::vector<const RuleDefinition*> rules = rules_named(packs, name);
  return **std::ranges::min_element(rules, {}, &RuleDefinition::is_shipped);
}

std::vector<const RuleDefinition*> starts_of(const Packs& packs, const std::string& name) {
  std::vector<const RuleDefinition*> starts;
  for (const auto& pack : with_includes(packs)) {
    for (const MoveDefinition& move : pack->moves) {
      for (const RuleDefinition& start : move.starts) {
        if (move.name == name) starts.push_back(&start);
      }
    }
  }
  return starts;
}

/// What to turn on for `name` to take part in the run, or nothing if it does.
std::optional<std::string> switched_off(const RuleSet& rules, const RuleDefinition& named,
                                        const std::string& name) {
  const auto is_named = [&](const Rule& rule) {
    return rule.name == name && rule.is_shipped == named.is_shipped;
  };
  if (named.move.empty())
    return std::ranges::any_of(rules.rules, is_named) ? std::nullopt : std::optional(name);
  const auto move = std::ranges::find(rules.moves, named.move, &Move::name);
  if (move == rules.moves.end() || move->starts.empty()) return named.move;
  const bool is_on = name == named.move || std::ranges::any_of(move->starts, is_named) ||
                     std::ranges::any_of(move->steps, is_named);
  return is_on ? std::nullopt : std::optional(name);
}

std::string why_untried(const RewriteReport& report, const RewriteOptions& options) {
  if (!report.unsettled.empty()) return "the run ended first: " + report.unsettled;
  if (report.applied() >= options.max_rewrites)
    return "the run ended first, at its limit of " + counted(options.max_rewrites, "rewrite");
  return "it came to match only after its last try here, so a second run would apply it";
}

}  // namespace

size_t RuleExplanation::fired() const {
  return std::ranges::count(places, Explanation::Outcome::fires, &Explanation::outcome);
}

std::vector<std::string> own_names(const Pack& pack) {
  std::vector<std::string> names;
  for (const RuleDefinition& rule : pack.rules) names.push_back(rule.name);
  for (const MoveDefinition& move : pack.moves) {
    if (!move.extends || move.steps.empty()) {
      names.push_back(move.name);
      continue;
    }
    for (const RuleDefinition& step : move.steps) names.push_back(step.name);
  }
  return names;
}

ExplainedRun explain(Model model, const Packs& packs, std::vector<std::string> names,
                     const Selection& selection, OptimizeOptions options) {
  if (names.empty()) {
    for (const auto& pack : with_includes(packs)) {
      if (std::ranges::none_of(pack->all_rules(), &RuleDefinition::is_shipped))
        std::ranges::copy(own_names(*pack), std::back_inserter(names));
    }
    if (names.empty()) fail("there is no rule to explain; name one, or give rules of your own");
  }
  const auto is_in_packs = [&](const std::string& name) { return defines(packs, name); };
  Packs with_shipped = packs;
  if (!std::ranges::all_of(names, is_in_packs))
    std::ranges::copy(Library().load(shipped_packs()), std::back_inserter(with_shipped));

  const RuleSet rules = to_rule_set(packs, selection);
  ExplainedRun run;
  Histories histories;
  for (const std::string& name : names) {
    const Packs& source = is_in_packs(name) ? packs : with_shipped;
    const RuleDefinition& named = rule_meant_by(source, name);
    const auto starts = named.move.empty() ? std::vector{&named} : starts_of(source, named.move);
    const bool is_step = name != named.move && std::ranges::count(starts, &named) == 0;
    histories.all.emplace_back(starts, is_step ? name : "");
    std::string& left_out = run.rules.emplace_back(RuleExplanation{name}).left_out;
    if (!is_in_packs(name)) {
      left_out = fmt::format("its pack is not in this run; --rules {} adds it", named.pack);
    } else if (const auto off = switched_off(rules, named, name)) {
      left_out = fmt::format("it is turned off in this run; --enable {} turns it on", *off);
    }
  }
  options.rewriting.observer = &histories;
  run.report = optimize(model, rules, options);
  for (size_t i = 0; i < names.size(); ++i) {
    RuleExplanation& rule = run.rules[i];
    rule.places = histories.all[i].explanations(
        rule.left_out.empty() ? why_untried(run.report.rewrites, options.rewriting)
                              : rule.left_out);
  }
  return run;
}

std::string_view to_string(Explanation::Outcome outcome) {
  constexpr std::string_view kWords[] = {"fires", "fails_check", "matches", "not_needed",
                                         "stuck", "refused",     "differs"};
  return kWords[index_of(outcome)];
}

std::string to_string(const Explanation& explanation) {
  using Outcome = Explanation::Outcome;
  const Outcome outcome = explanation.outcome;
  const bool has_changed = !explanation.changed_by.empty();
  const std::string change = explanation.changed_by + " " + explanation.change;
  std::string text = fmt::format("at {}: ", explanation.place);
  switch (outcome) {
    case Outcome::fires: return text + "fires\n";
    case Outcome::not_needed: return text + "the move is made without this step\n";
    case Outcome::matches:
      text += has_changed ? "it matched, until " + change : "it matches, but was not applied";
      break;
    case Outcome::stuck: text += "undone after " + counted(explanation.progress, "step"); break;
    case Outcome::differs: text += counted(explanation.progress, "node") + " matched"; break;
    case Outcome::fails_check:
    case Outcome::refused: text += "the pattern matches"; break;
  }
  text += "\n";
  if (!explanation.reason.empty()) text += "  " + explanation.reason + "\n";
  for (const std::string& line : explanation.values) text += "    " + line + "\n";
  if (has_changed && outcome != Outcome::matches) text += "  later, " + change + "\n";
  if (!explanation.reason_since.empty()) text += "  since then: " + explanation.reason_since + "\n";
  return text;
}

}  // namespace tenon
