#include "patterns/authoring/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/axis_names.h"
#include "engine/optimize/legality.h"
#include "engine/rewrite/functions.h"
#include "engine/rewrite/move.h"
#include "engine/support/words.h"
#include "patterns/authoring/trial.h"
#include "patterns/expression/compiler.h"
#include "patterns/match/matcher.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

using Outcome = Explanation::Outcome;

/// The values of the parts of a clause, the outermost first.
class ClauseValues {
 public:
  ClauseValues(const Expr& clause, const Scope& scope, Context& context)
      : scope_(scope), context_(context) {
    add(clause, true);
  }

  std::vector<std::string> lines;

 private:
  void add(const Expr& expr, bool is_whole = false) {
    using Kind = Expr::Kind;
    constexpr size_t kMaxLines = 10;
    if (lines.size() >= kMaxLines || expr.is(Kind::attribute, "attrs")) return;
    const std::string text = to_string(expr), value = value_of(expr);
    const std::string line = text + " = " + value;
    const bool is_news = !value.empty() && value != text && !(is_whole && value == "False");
    if (is_news && std::ranges::count(lines, line) == 0) lines.push_back(line);
    const auto definition =
        expr.kind == Kind::name ? scope_.definitions.find(expr.text) : scope_.definitions.end();
    if (definition != scope_.definitions.end() && opened_.insert(expr.text).second)
      add(definition->second.definition.body);
    // The element and the conditions of a comprehension have no value outside it.
    for (const Expr& child : std::span(expr.children).subspan(expr.kind == Kind::call)) {
      if (expr.kind != Kind::comprehension) {
        add(child);
      } else if (child.kind == Kind::loop) {
        add(child.children.back());
      }
    }
  }

  /// Empty for what is no expression by itself, such as a keyword argument.
  std::string value_of(const Expr& expr) {
    try {
      return context_.describe(evaluate(compile_expression(expr, scope_), context_));
    } catch (const InvalidOp& error) {
      return fmt::format("no value ({})", error.what());
    } catch (const Declined& declined) {
      return fmt::format("no value ({})", declined.reason);
    } catch (const Error&) {
      return "";
    }
  }

  const Scope& scope_;
  Context& context_;
  std::set<std::string> opened_;
};

class RuleExplainer {
 public:
  RuleExplainer(Model& model, const RuleDefinition& definition, const AttemptOptions& options)
      : graph_(model.graph),
        options_(options),
        definition_(definition),
        rule_(to_rule(definition)),
        matcher_(definition.patterns()) {
    const Pattern& root = matcher_.roots().front();
    if (matcher_.roots().size() > 1 || root->kind != PatternNode::Kind::op || root->ops.skippable)
      return;
    with_any_root_.emplace(std::vector{any_op()(root->children)});
  }

  std::optional<Explanation> at(NodeId id) {
    const std::string place = describe(graph_, id);
    std::optional<Refusal> furthest;
    size_t furthest_match = 0, match = 0;
    for (const Attempt& attempt : undone_attempts(id)) {
      if (attempt.took_effect()) return Explanation{Outcome::fires, 0, place};
      if (attempt.status != Attempt::Status::declined)
        return Explanation{Outcome::fails_check, 0, place, fault_text(attempt)};
      Refusal refusal = refusal_of(definition_, attempt);
      if (!furthest || refusal.progress > furthest->progress) {
        furthest = std::move(refusal);
        furthest_match = match;
      }
      ++match;
    }
    if (!furthest) return near_miss(id, place);
    return Explanation{Outcome::refused, static_cast<int>(furthest->progress), place,
                       furthest->reason,
                       furthest->clause ? values_of(*furthest->clause, id, furthest_match)
                                        : std::vector<std::string>()};
  }

 private:
  std::vector<Attempt> undone_attempts(NodeId id) {
    const Graph::Transaction undone(graph_);
    return attempts_at(graph_, rule_, id, options_);
  }

  std::vector<std::string> values_of(const CompiledExpr& clause, NodeId id, size_t match_number) {
    std::vector<std::string> lines;
    matcher_.search(graph_, id, [&](const Match& match) {
      if (match_number-- > 0) return false;
      const Graph::Transaction undone(graph_);
      Draft draft(graph_, graph_[id].block);
      Context context(match, draft);
      lines = ClauseValues(clause.expr, *definition_.scope, context).lines;
      return true;
    });
    return lines;
  }

  /// A node of another op than the root's is near only if all else matches.
  std::optional<Explanation> near_miss(NodeId id, const std::string& place) const {
    NearMiss miss;
    matcher_.search(
        graph_, id, [](const Match&) { return true; }, &miss);
    int matched = miss.nodes_matched;
    if (matched == 0 && with_any_root_) {
      with_any_root_->search(graph_, id, [&](const Match& match) {
        matched = static_cast<int>(match.nodes().size()) - 1;
        return true;
      });
    }
    if (matched <= 0) return std::nullopt;
    return Explanation{Outcome::differs, matched, place, miss.reason};
  }

  Graph& graph_;
  AttemptOptions options_;
  const RuleDefinition& definition_;
  Rule rule_;
  Matcher matcher_;
  std::optional<Matcher> with_any_root_;
};

std::optional<Explanation> explain_move_at(Model& model, const MoveRunner& runner, NodeId id,
                                           const AttemptOptions& options) {
  const std::string place = describe(model.graph, id);
  const Graph::Transaction undone(model.graph);
  const MoveResult result = runner.run(model.graph, id, options);
  if (result.committed) return Explanation{Outcome::fires, 0, place};
  if (!result.events.empty()) {
    const Event& fault = result.events.front();
    return Explanation{Outcome::fails_check, 0, place,
                       fault.rule + ": " + fault_text(fault.attempt)};
  }
  if (!result.started) return std::nullopt;
  return Explanation{Outcome::stuck, result.stuck.steps, place, result.stuck.reason};
}

bool is_nearer(const Explanation& a, const Explanation& b) {
  return std::pair(a.outcome, -a.progress) < std::pair(b.outcome, -b.progress);
}

}  // namespace

std::vector<Explanation> explain(Model model, const Packs& packs, const std::string& name) {
  const RuleDefinition& named = *rules_named(packs, name).back();
  const RuleSet rules =
      to_rule_set(packs, {.enable = {named.move.empty() ? named.name : named.move}});
  declare_ops(model.graph, rules.ops);
  untie_axes(model.graph);
  const Graph held = model.graph;
  const Legality legality = default_legality(held);
  const AttemptOptions options{.opset = model.opset(), .legality = &legality};
  rewrite_trusting_names(model, {.ops = rules.ops});

  std::optional<MoveRunner> runner;
  std::vector<RuleExplainer> starts;
  if (named.move.empty()) {
    starts.emplace_back(model, named, options);
  } else {
    runner.emplace(*std::ranges::find(rules.moves, named.move, &Move::name));
    for (const auto& pack : with_includes(packs)) {
      for (const MoveDefinition& move : pack->moves) {
        for (const RuleDefinition& start : move.starts) {
          if (move.name == named.move) starts.emplace_back(model, start, options);
        }
      }
    }
  }
  std::vector<Explanation> all;
  for (const NodeId id : order_with_bodies(model.graph)) {
    std::optional<Explanation> best =
        runner ? explain_move_at(model, *runner, id, options) : std::nullopt;
    for (RuleExplainer& start : best ? std::span<RuleExplainer>() : std::span(starts)) {
      std::optional<Explanation> own = start.at(id);
      if (own && (!best || is_nearer(*own, *best))) best = std::move(own);
    }
    if (best) all.push_back(std::move(*best));
  }
  std::ranges::stable_sort(all, is_nearer);
  return all;
}

std::string to_string(const Explanation& explanation) {
  const auto& [outcome, progress, place, reason, values] = explanation;
  if (outcome == Outcome::fires) return fmt::format("at {}: fires\n", place);
  const std::string state = outcome == Outcome::stuck ? "undone after " + counted(progress, "step")
                            : outcome == Outcome::differs ? counted(progress, "node") + " matched"
                                                          : "the pattern matches";
  std::string text = fmt::format("at {}: {}\n  {}\n", place, state, reason);
  for (const std::string& line : values) text += "    " + line + "\n";
  return text;
}

}  // namespace tenon
