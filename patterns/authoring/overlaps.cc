#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/equality.h"
#include "engine/graph/order.h"
#include "engine/ops/opset.h"
#include "engine/ops/schema.h"
#include "patterns/authoring/examples.h"
#include "patterns/authoring/lint_checks.h"
#include "patterns/authoring/subsumption.h"
#include "patterns/authoring/trial.h"

namespace tenon {
namespace {

/// Without the numeric check.
bool apply_anywhere(Model& model, const Rule& rule) {
  const AttemptOptions options{AttemptOptions::Checking::off, model.opset()};
  return std::ranges::any_of(order_with_bodies(model.graph), [&](NodeId id) {
    return std::ranges::any_of(attempts_at(model.graph, rule, id, options), &Attempt::took_effect);
  });
}

/// A rule, with what the comparisons need of it.
struct Contender {
  struct Firing {
    Model before, after;
  };

  Contender(const RuleDefinition& source, Findings& findings)
      : definition(source), rule(to_rule(source)), image(image_of(source)) {
    const auto note_op = [&](const Expr& expr) {
      if (expr.kind == Expr::Kind::name && find_schema(expr.text)) ops.insert(expr.text);
    };
    walk(definition, note_op);
    for (const Definition& declaration : definition.declarations)
      walk(declaration.body, *definition.scope, note_op);
    for (const Example& example : definition.examples) {
      if (!example.refused_by.empty()) continue;
      try {
        const Model before = read_example(definition, example.graph);
        Model after = before;
        if (apply_anywhere(after, rule)) firings.push_back({before, std::move(after)});
      } catch (const Error& error) {
        findings.push_back(
            {example.at, fmt::format("{}: this example fails: {}", definition.name, error.what())});
      }
    }
  }

  const Pattern& pattern() const { return definition.roots.front().pattern; }
  const Expr& rewrite() const { return definition.roots.front().rewrite.expr; }
  bool has_one_root() const { return definition.roots.size() == 1; }
  std::string citation() const {
    return fmt::format("{} ({})", definition.name,
                       definition.at.source->place(definition.at.offset));
  }

  const RuleDefinition& definition;
  Rule rule;
  Pattern image;
  /// The standard ops that it names.
  std::set<std::string> ops;
  std::vector<Firing> firings;
};

/// A rule that names a newer op leaves older models to the next.
bool needs_newer_opset(const Contender& first, const Contender& second) {
  for (int opset = kOldestOpset; opset < kOpset; ++opset) {
    const auto exists = [&](const std::string& op) { return find_schema(op, opset) != nullptr; };
    if (std::ranges::all_of(second.ops, exists) && !std::ranges::all_of(first.ops, exists))
      return true;
  }
  return false;
}

bool shadows(const Contender& first, const Contender& second) {
  const auto has_no_more_guards = [&](const Renaming& renaming) {
    return clauses_follow(first.definition, second.definition, renaming);
  };
  const auto fires_too = [&](const Contender::Firing& firing) {
    Model model = firing.before;
    return apply_anywhere(model, first.rule);
  };
  return first.has_one_root() && second.has_one_root() &&
         (first.definition.shared || !second.definition.shared) &&
         subsumes(first.pattern(), second.pattern(), has_no_more_guards) &&
         !needs_newer_opset(first, second) && std::ranges::all_of(second.firings, fires_too);
}

bool rewrite_alike(const Contender& first, const Contender& second) {
  return subsumes(first.pattern(), second.pattern(), [&](const Renaming& renaming) {
    return fingerprint(first.rewrite(), first.definition, renaming) ==
           fingerprint(second.rewrite(), second.definition);
  });
}

/// Whether `next` is sure to fire on whatever `rule` gives.
bool feeds(const Contender& rule, const Contender& next) {
  return rule.has_one_root() && next.has_one_root() && !next.definition.partition &&
         subsumes(next.pattern(), rule.image, [&](const Renaming& renaming) {
           return clauses_follow(next.definition, rule.definition, renaming);
         });
}

bool undoes_an_example(const Contender& rule, const Contender& next) {
  return std::ranges::any_of(rule.firings, [&](const Contender::Firing& firing) {
    const auto can_start = [&](NodeId id) {
      return next.rule.may_match_at(firing.after.graph[id]);
    };
    if (std::ranges::none_of(order_with_bodies(firing.after.graph), can_start)) return false;
    Model model = firing.after;
    return apply_anywhere(model, next.rule) &&
           structurally_equal(model.graph, firing.before.graph, 1e-5);
  });
}

/// Proved from the text of rules that build something, or seen on an example.
bool never_settle(const Contender& a, const Contender& b) {
  const auto builds = [](const Contender& rule) { return rule.rewrite().kind != Expr::Kind::name; };
  return (builds(a) && builds(b) && feeds(a, b) && feeds(b, a)) || undoes_an_example(a, b) ||
         undoes_an_example(b, a);
}

}  // namespace

void find_overlaps(const std::vector<const RuleDefinition*>& rules, Findings& findings) {
  std::vector<Contender> earlier;
  for (const RuleDefinition* definition : rules) {
    const auto report = [&](const std::string& what) {
      findings.push_back({definition->at, definition->name + " " + what});
    };
    const Contender& rule = earlier.emplace_back(*definition, findings);
    if (never_settle(rule, rule)) report("fires on its own result, without end");
    for (const Contender& other : std::span(earlier).first(earlier.size() - 1)) {
      if (shadows(other, rule)) {
        report(
            shadows(rule, other) && rewrite_alike(other, rule)
                ? "is a duplicate of " + other.citation()
                : fmt::format("is shadowed by {}, which is tried first and fires wherever it would",
                              other.citation()));
      } else if (never_settle(other, rule)) {
        report(fmt::format("and {} undo each other", other.citation()));
      }
    }
  }
}

}  // namespace tenon
