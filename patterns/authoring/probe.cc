#include "patterns/authoring/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/result.h"
#include "patterns/expression/compiler.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// The values of the parts of a clause, the outermost first.
class ClauseValues {
 public:
  ClauseValues(const Expr& clause, const Scope& scope, Graph& graph, const Match& match)
      : scope_(scope), graph_(graph), match_(match) {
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

  /// Empty for what is a misuse of the language by itself, such as a keyword argument.
  std::string value_of(const Expr& expr) const try {
    std::string text;
    const auto evaluate_only = [&](Draft& draft) {
      Context context(match_, draft);
      const Result<Term> value =
          refusable([&] { return evaluate(compile_expression(expr, scope_), context); });
      if (value) text = context.describe(*value);
      if (!value) draft.refuse(value.refusal().reason);
      return std::vector<Replacement>();
    };
    const Attempt undone = attempt(graph_, {match_.nodes(), evaluate_only}, {});
    return undone.reason.empty() ? text : fmt::format("no value ({})", undone.reason);
  } catch (const Error&) {
    return "";
  }

  const Scope& scope_;
  Graph& graph_;
  const Match& match_;
  std::set<std::string> opened_;
};

}  // namespace

bool is_nearer(const Explanation& a, const Explanation& b) {
  return std::pair(a.outcome, -a.progress) < std::pair(b.outcome, -b.progress);
}

Probe::Probe(const RuleDefinition& definition)
    : definition_(definition), rule_(to_rule(definition)), matcher_(definition.patterns()) {
  const Pattern& root = matcher_.roots().front();
  if (matcher_.roots().size() > 1 || root->kind != PatternNode::Kind::op || root->ops.skippable)
    return;
  with_any_root_.emplace(std::vector{any_op()(root->children)});
}

std::optional<Prospect> Probe::at(Graph& graph, NodeId id, AttemptOptions options) const {
  using Outcome = Explanation::Outcome;
  options.checking = AttemptOptions::Checking::off;
  options.snapshots = false;
  std::vector<Attempt> attempts;
  if (rule_.may_match_at(graph[id])) {
    const Graph::Transaction undone(graph);
    attempts = attempts_at(graph, rule_, id, options);
  }
  if (attempts.empty()) return near_miss(graph, id);

  // Only the last can be other than declined. Of those that are, the furthest speaks for all.
  Prospect prospect{{Outcome::matches, 0, describe(graph, id)}, {id}};
  Explanation& explanation = prospect.explanation;
  auto chosen = attempts.end() - 1;
  const CompiledExpr* clause = nullptr;
  if (chosen->status == Attempt::Status::declined) {
    chosen = std::ranges::max_element(attempts, {}, [&](const Attempt& attempt) {
      return refusal_of(definition_, attempt).progress;
    });
    const RefusedMatch refusal = refusal_of(definition_, *chosen);
    explanation = {Outcome::refused, static_cast<int>(refusal.progress), explanation.place,
                   refusal.reason};
    clause = refusal.clause;
  } else if (!chosen->took_effect()) {
    explanation = {Outcome::fails_check, 0, explanation.place, fault_text(*chosen)};
  }
  auto earlier_matches = chosen - attempts.begin();
  matcher_.search(graph, id, [&](const Match& match) {
    if (earlier_matches-- > 0) return false;
    prospect.nodes = match.nodes();
    if (clause)
      explanation.values = ClauseValues(clause->expr, *definition_.scope, graph, match).lines;
    return true;
  });
  return prospect;
}

/// A node of another op than the root's is near only if all else matches.
std::optional<Prospect> Probe::near_miss(const Graph& graph, NodeId id) const {
  NearMiss miss;
  matcher_.search(
      graph, id, [](const Match&) { return true; }, &miss);
  int matched = miss.nodes_matched;
  if (matched == 0 && with_any_root_) {
    with_any_root_->search(graph, id, [&](const Match& match) {
      matched = static_cast<int>(match.nodes().size()) - 1;
      return true;
    });
  }
  if (matched <= 0) return std::nullopt;
  return Prospect{{Explanation::Outcome::differs, matched, describe(graph, id), miss.reason}, {id}};
}

}  // namespace tenon
