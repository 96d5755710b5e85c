#include <fmt/format.h>

#include <algorithm>

#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "patterns/authoring/lint_checks.h"
#include "patterns/fuzz/reading.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// These matter only in training, for float8, or for an empty list of axes.
constexpr std::string_view kInertAttributes[] = {
    "momentum", "noop_with_empty_axes", "round_mode",   "saturate",
    "seed",     "stash_type",           "storage_order"};

/// An attribute is accounted for if the pattern fixes or waives it, if a guard or the rewrite reads
/// or copies it, or if its node lives on.
class AttributeAudit {
  using Kind = Expr::Kind;

 public:
  explicit AttributeAudit(const RuleDefinition& rule) : rule_(rule), scope_(*rule.scope) {
    PatternParts parts;
    for (const Pattern& root : rule.patterns()) collect_parts(root, parts);
    for (const PatternNode* part : parts)
      read_[nullptr].insert(part->waived.begin(), part->waived.end());
    walk(rule, [&](const Expr& expr) { note_inspected(expr); });
    // With each `let` in place of its name, it shows whose attributes a parameter or alias has.
    const auto note_reads_in = [&](const Expr& whole) {
      walk(whole, scope_, [&](const Expr& expr) { note_reads(expr); });
    };
    for (const auto* clauses : {&rule.guards, &rule.worth}) {
      for (const CompiledExpr& clause : *clauses)
        note_reads_in(fuzzer::spelt_out(clause.expr, scope_));
    }
    for (const RuleDefinition::Root& root : rule.roots) {
      const Expr rewrite = fuzzer::spelt_out(root.rewrite.expr, scope_);
      note_reads_in(rewrite);
      note_kept(rewrite);
      walk(rewrite, scope_, [&](const Expr& expr) { note_built(expr); });
    }
  }

  void report(Findings& findings) {
    for (const RuleDefinition::Root& root : rule_.roots)
      inspects_root_ |= inspected_.contains(&*root.pattern);
    for (const RuleDefinition::Root& root : rule_.roots) audit(root.pattern, {nullptr}, findings);
  }

 private:
  /// Null stands for any part, where the expression is a parameter or an item of a list.
  const PatternNode* part_named_by(const Expr& expr) const {
    const auto part = expr.kind == Kind::name ? scope_.bound.find(expr.text) : scope_.bound.end();
    return part == scope_.bound.end() ? nullptr : &*part->second;
  }

  void note_reads(const Expr& expr) {
    for (const Expr& child : expr.children) {
      if (child.is(Kind::attribute, "attrs")) {
        const bool is_one = expr.kind == Kind::attribute;
        const bool is_test = expr.is(Kind::binary, "in") || expr.is(Kind::binary, "not in");
        read_[part_named_by(child.children.front())].insert(is_one    ? expr.text
                                                            : is_test ? expr.children.front().text
                                                                      : "*");
      }
    }
  }

  void note_inspected(const Expr& expr) {
    for (const Expr& child : expr.children) {
      if (expr.kind == Kind::call && part_named_by(child)) inspected_.insert(part_named_by(child));
    }
  }

  void note_kept(const Expr& expr) {
    if (const PatternNode* part = part_named_by(expr)) kept_.insert(part);
    if (expr.kind == Kind::conditional) {
      note_kept(expr.children.front());
      note_kept(expr.children.back());
    }
  }

  void note_built(const Expr& expr) {
    if (expr.kind == Kind::binary || expr.is(Kind::unary, "*"))
      std::ranges::for_each(expr.children, [&](const Expr& child) { note_kept(child); });
    if (expr.kind != Kind::call) return;
    const Expr& callee = expr.children.front();
    std::set<std::string> ops;
    if (callee.is(Kind::attribute, "op") && part_named_by(callee.children.front())) {
      ops = ops_at_root(scope_.bound.at(callee.children.front().text)).value_or(ops);
    } else if (const auto op = callee.kind == Kind::name || callee.kind == Kind::call
                                   ? scope_.op_named_by(callee)
                                   : std::nullopt) {
      ops = {*op};
    } else if (!callee.is(Kind::name, "tagged")) {
      return;
    }
    std::set<std::string> given;
    for (const Expr& argument : std::span(expr.children).subspan(1)) {
      note_kept(argument);
      if (argument.kind == Kind::keyword) given.insert(argument.text);
      if (argument.is(Kind::unary, "**")) given.insert("*");
    }
    builds_ |= !ops.empty();
    for (const std::string& op : ops) {
      const Schema* schema = scope_.find_signature(op);
      if (!schema || given.contains("*")) continue;
      for (const auto& [name, formal] : schema->attributes) {
        if (!given.contains(name)) defaulted_.insert(name);
      }
    }
  }

  /// `names` are the patterns that stand for the same node as this one.
  void audit(const Pattern& part, std::vector<const PatternNode*> names, Findings& findings) {
    using PartKind = PatternNode::Kind;
    if (kept_.contains(&*part) || part->kind == PartKind::negation ||
        part->kind == PartKind::derived || !audited_.insert(&*part).second)
      return;
    names.push_back(&*part);
    if (part->kind == PartKind::both) {
      for (const Pattern& side : part->children) names.push_back(&*side);
    }
    if (std::ranges::any_of(names, [&](const PatternNode* name) { return kept_.contains(name); }))
      return;
    for (const std::string& op : part->ops.ops) {
      std::vector<std::string> dropped = dropped_by(op, names);
      if (dropped.empty()) continue;
      findings.push_back({LintFinding::Kind::dropped_attribute, rule_.roots.front().rewrite.expr.at,
                          fmt::format("{}: the rewrite drops {} of {}; copy with **NODE.attrs, fix "
                                      "in the pattern, test in a guard, "
                                      "or write {}=_ in the pattern if any value will do",
                                      rule_.name, fmt::join(dropped, ", "), op, dropped.front())});
      break;
    }
    const auto reads_shape = [](const std::string& op) {
      return has_trait({op}, Trait::reads_shape);
    };
    if (std::ranges::any_of(part->ops.ops, reads_shape)) return;
    if (part->kind == PartKind::op) names.resize(1);
    for (const Pattern& child : part->children) audit(child, names, findings);
  }

  std::vector<std::string> dropped_by(const std::string& op,
                                      const std::vector<const PatternNode*>& names) {
    std::vector<std::string> dropped;
    const Schema* schema = scope_.find_signature(op);
    if (!schema) return dropped;
    const bool is_inspected =
        inspects_root_ || std::ranges::any_of(names, [&](const PatternNode* name) {
          return inspected_.contains(name);
        });
    for (const auto& attribute : schema->attributes) {
      const std::string& name = attribute.first;
      const auto accounts_for_it = [&](const PatternNode* part) {
        return read_[part].contains(name) || read_[part].contains("*") ||
               (part && part->attributes.contains(name));
      };
      if (std::ranges::count(kInertAttributes, name) == 0 &&
          std::ranges::none_of(names, accounts_for_it) &&
          may_matter(op, name, attribute.second, is_inspected))
        dropped.push_back(name);
    }
    return dropped;
  }

  /// Where an op only moves data, or vanishes, a rule can tell all it needs from the types.
  bool may_matter(const std::string& op, const std::string& name, const AttributeSchema& formal,
                  bool is_inspected) const {
    if (formal.kind == AttributeSchema::Kind::real) return true;
    // Types tell what a Cast did, but not which elements a TopK chose.
    const bool moves_data = has_trait({op}, Trait::jumps) ? has_trait({op}, Trait::elementwise)
                                                          : has_trait({op}, Trait::exact);
    if (defaulted_.contains(name)) return !(moves_data && is_inspected);
    if (moves_data)
      return !is_inspected && !formal.required && formal.kind == AttributeSchema::Kind::integers &&
             !reads_any_attribute();
    return builds_ || !(is_inspected || formal.required || reads_any_attribute());
  }

  bool reads_any_attribute() const {
    return std::ranges::any_of(read_, [](const auto& entry) { return !entry.second.empty(); });
  }

  const RuleDefinition& rule_;
  const Scope& scope_;
  /// The attributes read of each part; "*" for all.
  std::map<const PatternNode*, std::set<std::string>> read_;
  /// Parts that are operands of the replacement, and parts that are given to a function such as
  /// `shape`.
  std::set<const PatternNode*> kept_, inspected_, audited_;
  /// Attributes that an op of the replacement leaves at their defaults.
  std::set<std::string> defaulted_;
  bool builds_ = false, inspects_root_ = false;
};

}  // namespace

void find_dropped_attributes(const RuleDefinition& rule, Findings& findings) {
  AttributeAudit(rule).report(findings);
}

}  // namespace tenon
