#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/rewrite/driver.h"
#include "engine/support/hash.h"
#include "engine/support/limits.h"
#include "patterns/authoring/examples.h"
#include "patterns/authoring/lint_checks.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/rule_search.h"
#include "patterns/yaml/example_reader.h"

// Runs a pack, as `opt` would, on graphs where one of its rules fires, and sees whether it settles.
namespace tenon {
namespace {

/// Small graphs on which the rule fires and pays, from the fuzzer's generator.
std::vector<Model> generated_matches(const RuleDefinition& rule) {
  constexpr int64_t kCases = 24;
  fuzzer::Oracle oracle(rule, fuzzer::demands_to_fire(rule));
  const uint64_t seed = mix(0, rule.name);
  fuzzer::SearchResult searched =
      fuzzer::search(rule, oracle, {}, {.cases = kCases, .seed = seed, .failures = kCases});
  BiasedRandom random(seed, {});
  std::vector<Model> models;
  for (fuzzer::TestCase& test_case : searched.right) {
    if (auto instance = fuzzer::fit(test_case, oracle.functions(), random))
      models.push_back({std::move(instance->graph), {{"", test_case.opset}}});
  }
  return models;
}

class EndlessRuleSearch {
 public:
  EndlessRuleSearch(const std::shared_ptr<const Pack>& pack, Findings& findings)
      : definitions_(rules_named({pack}, "")), rules_(to_rule_set({pack})), findings_(findings) {}

  /// Shipped rules settle among themselves, so with a user's rules only those need be started from.
  void run() {
    const bool all_shipped = std::ranges::all_of(definitions_, &RuleDefinition::is_shipped);
    for (const RuleDefinition* rule : definitions_) {
      if ((all_shipped || !rule->is_shipped) && takes_part(*rule)) start_from(*rule);
    }
  }

 private:
  bool takes_part(const RuleDefinition& rule) const {
    const auto holds_it = [&](const std::vector<Rule>& rules) {
      return std::ranges::count(rules, rule.name, &Rule::name) > 0;
    };
    return holds_it(rules_.rules) || std::ranges::any_of(rules_.moves, [&](const Move& move) {
             return holds_it(move.starts) || holds_it(move.steps);
           });
  }

  void start_from(const RuleDefinition& rule) {
    if (reported_.contains(&rule)) return;
    for (const Example& example : rule.examples) {
      if (example.refused_by.empty() &&
          finds_loop(rule, [&] { return read_example(rule, example.graph); }))
        return;
    }
    if (rule.is_shipped) return;
    for (const Model& model : generated_matches(rule)) {
      if (finds_loop(rule, [&] { return model; })) return;
    }
  }

  bool finds_loop(const RuleDefinition& rule, const std::function<Model()>& make_model) try {
    Model model = make_model();
    if (rule.move.empty()) return reports_loop(rule, model, rules_, true);
    // Steps that undo each other never let their move end. As plain rules, they never settle.
    const Move& move = *std::ranges::find(rules_.moves, rule.move, &Move::name);
    RuleSet steps{.rules = move.steps, .ops = rules_.ops};
    for (Rule& step : steps.rules) step.phases = {kMainPhase};
    if (reports_loop(rule, model, steps, false)) return true;
    for (const NodeId id : order_with_bodies(model.graph)) model.graph.edit(id).tagged = false;
    return reports_loop(rule, model, rules_, true);
  } catch (const Error&) {
    return false;  // a broken example has a finding of its own, and a broken rule is for `fuzz`
  }

  bool reports_loop(const RuleDefinition& start, Model model, const RuleSet& rules, bool passes) {
    std::vector<std::string> applied;
    const auto note = [&](const Event& event) {
      if (event.attempt.took_effect()) applied.push_back(event.rule);
    };
    const size_t nodes_before = order_with_bodies(model.graph).size();
    const RewriteReport report =
        rewrite_trusting_names(model, rules,
                               {.passes = passes,
                                .allow_unchecked = true,
                                .max_rewrites = int64_t{16} * limits::kRewriteGenerations,
                                .on_event = note});
    if (report.unsettled.empty()) return false;

    // What fired only on the way into the loop is not to blame.
    const std::set<std::string> names(applied.begin() + std::ssize(applied) / 2, applied.end());
    std::vector<const RuleDefinition*> culprits;
    for (const RuleDefinition* rule : definitions_) {
      if (names.contains(rule->name)) culprits.push_back(rule);
    }
    if (culprits.empty()) culprits.push_back(&start);
    const size_t nodes_after = order_with_bodies(model.graph).size();
    report_loop(culprits, nodes_after > nodes_before + limits::kRewriteGenerations / 4);
    return true;
  }

  /// The finding stands at the last of the user's rules.
  void report_loop(std::vector<const RuleDefinition*> culprits, bool grows) {
    reported_.insert(culprits.begin(), culprits.end());
    std::stable_partition(culprits.begin(), culprits.end(),
                          [](const RuleDefinition* rule) { return rule->is_shipped; });
    const RuleDefinition& last = *culprits.back();
    std::string message = last.name;
    for (size_t i = 0; i + 1 < culprits.size(); ++i)
      message += (i + 2 < culprits.size() ? ", " : " and ") + citation(*culprits[i]);
    message += culprits.size() == 1 ? " fires on its own result, without end"
               : grows              ? " grow the graph without end"
                                    : " undo each other";
    findings_.push_back({LintFinding::Kind::endless, last.at, std::move(message)});
  }

  std::vector<const RuleDefinition*> definitions_;
  RuleSet rules_;
  Findings& findings_;
  std::set<const RuleDefinition*> reported_;
};

}  // namespace

void find_endless_rules(const std::shared_ptr<const Pack>& pack, Findings& findings) {
  EndlessRuleSearch(pack, findings).run();
}

}  // namespace tenon
