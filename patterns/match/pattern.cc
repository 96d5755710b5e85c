#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

using PatternKind = PatternNode::Kind;

Pattern compose(PatternKind kind, std::vector<Pattern> children = {}) {
  return Pattern({kind, std::move(children)});
}

bool gives_several_roots(const Pattern& pattern) {
  return pattern->kind == PatternKind::all_users ||
         (pattern->kind == PatternKind::shared && gives_several_roots(pattern->children.front()));
}

/// Builds the trees of `regrouped`. A set of terms is a bit mask, and `flipped` swaps the two
/// lists.
class Regrouper {
 public:
  Regrouper(const OpSet& op, const OpSet& inverse, std::vector<Pattern> terms, unsigned inverted)
      : op_(op), inverse_(inverse), terms_(std::move(terms)), inverted_(inverted) {}

  std::optional<Pattern> trees(unsigned set, bool flipped) {
    if ((set & (flipped ? inverted_ : ~inverted_)) == 0) return std::nullopt;
    if (std::has_single_bit(set)) return terms_[std::countr_zero(set)];
    if (const auto known = known_.find({set, flipped}); known != known_.end()) return known->second;
    std::vector<Pattern> ways;
    for (unsigned left = (set - 1) & set; left != 0; left = (left - 1) & set) {
      const unsigned right = set ^ left;
      const std::optional<Pattern> first = trees(left, flipped);
      if (!first) continue;
      if (const auto second = trees(right, flipped); second && left < right)
        ways.push_back(op_(*first, *second));
      if (const auto second = trees(right, !flipped)) ways.push_back(inverse_(*first, *second));
    }
    return known_.emplace(std::pair(set, flipped), compose(PatternKind::either, std::move(ways)))
        .first->second;
  }

 private:
  const OpSet &op_, &inverse_;
  std::vector<Pattern> terms_;
  unsigned inverted_;
  std::map<std::pair<unsigned, bool>, Pattern> known_;
};

std::string part_text(const Pattern& pattern) {
  return pattern->name.empty() ? to_string(pattern) : pattern->name;
}

}  // namespace

Pattern::Pattern(PatternNode node) : node_(std::make_shared<PatternNode>(std::move(node))) {
  if (node_->kind != PatternKind::shared &&
      std::ranges::any_of(node_->children, gives_several_roots))
    fail("all_users can only be a root, and no part of another pattern");
}

Pattern Pattern::optional() const { return compose(PatternKind::optional_input, {*this}); }
Pattern Pattern::repeated() const { return compose(PatternKind::repeated_input, {*this}); }

Pattern Pattern::operator[](size_t output) const {
  return Pattern({.kind = PatternKind::output, .children = {*this}, .output = output});
}

Pattern Pattern::has_dtype(std::vector<DType> dtypes) const {
  return Pattern(
      {.kind = PatternKind::constraint, .children = {*this}, .dtypes = std::move(dtypes)});
}

Pattern Pattern::has_shape(std::vector<std::optional<int64_t>> extents) const {
  return Pattern(
      {.kind = PatternKind::constraint, .children = {*this}, .extents = std::move(extents)});
}

Pattern Pattern::where(std::function<bool(const Graph&, ValueId)> test) const {
  return Pattern({.kind = PatternKind::constraint, .children = {*this}, .test = std::move(test)});
}

Pattern Pattern::has_attr(std::string name, Attribute value) const {
  if (node_->kind != PatternKind::op)
    fail("only the pattern of an op can have the attribute '{}'", name);
  PatternNode node = *node_;
  node.attributes.insert_or_assign(std::move(name), std::move(value));
  return Pattern(std::move(node));
}

Pattern Pattern::named(std::string name) const {
  PatternNode node = *node_;
  node.name = std::move(name);
  return Pattern(std::move(node));
}

Pattern Pattern::replaced() const {
  PatternNode node = *node_;
  node.is_replaced = true;
  return Pattern(std::move(node));
}

Pattern operator|(const Pattern& a, const Pattern& b) {
  return compose(PatternKind::either, {a, b});
}
Pattern operator&(const Pattern& a, const Pattern& b) { return compose(PatternKind::both, {a, b}); }
Pattern operator~(const Pattern& a) { return compose(PatternKind::negation, {a}); }

Pattern OpSet::operator()(std::vector<Pattern> inputs) const {
  if (skippable && (inputs.empty() || inputs.front()->kind == PatternKind::repeated_input)) {
    fail("an optional op needs a first input to match in its place");
  }
  return Pattern({.kind = PatternKind::op, .children = std::move(inputs), .ops = *this});
}

OpSet::operator Pattern() const { return (*this)(wildcard().repeated()); }

OpSet operator|(OpSet a, const OpSet& b) {
  a.opset = std::min(a.opset, b.opset);
  if (a.ops.empty() || b.ops.empty()) return {{}, a.skippable || b.skippable, a.opset};
  for (const std::string& op : b.ops) {
    if (std::ranges::find(a.ops, op) == a.ops.end()) a.ops.push_back(op);
  }
  a.skippable |= b.skippable;
  return a;
}

Pattern wildcard() { return compose(PatternKind::wildcard); }
Pattern is_constant() { return compose(PatternKind::constant); }
Pattern is_input() { return compose(PatternKind::input); }

Pattern is_constant(Tensor value, double tolerance) {
  return Pattern(
      {.kind = PatternKind::constant, .value = std::move(value), .tolerance = tolerance});
}

Pattern is_constant(double scalar, double tolerance) {
  return is_constant(Tensor::scalar(DType::float64, scalar), tolerance);
}

OpSet is_op(std::string qualified_name, int opset) {
  return {.ops = {std::move(qualified_name)}, .opset = opset};
}
OpSet any_op(int opset) { return {.opset = opset}; }

OpSet elementwise_ops(int opset) {
  OpSet set{.opset = opset};
  for (const std::string& op : standard_ops()) {
    if (has_trait({op}, Trait::elementwise) && find_schema(op, opset)) set.ops.push_back(op);
  }
  return set;
}

Pattern tagged(const Pattern& op) { return compose(PatternKind::tagged, {op}); }
Pattern shared(const Pattern& pattern) { return compose(PatternKind::shared, {pattern}); }
Pattern derived(const Pattern& source, const Pattern& step) {
  return compose(PatternKind::derived, {source, step});
}
Pattern dominates(const Pattern& parent, const Pattern& path, const Pattern& child) {
  return compose(PatternKind::dominates, {parent, path, child});
}

Pattern all_users(const Pattern& source, const Pattern& member) {
  PatternParts parts;
  for (const Pattern& child : member->children) collect_parts(child, parts);
  if (!parts.contains(&*source))
    fail("the first argument of all_users must be a name that the second uses");
  return compose(PatternKind::all_users, {source, member});
}

Pattern regrouped(const OpSet& op, const OpSet& inverse, const std::vector<Pattern>& terms,
                  const std::vector<Pattern>& inverse_terms) {
  constexpr size_t kMaxTerms = 6;
  std::vector<Pattern> all = terms;
  all.insert(all.end(), inverse_terms.begin(), inverse_terms.end());
  if (terms.empty() || all.size() > kMaxTerms) fail("1 to {} terms can be regrouped", kMaxTerms);
  const unsigned everything = (1U << all.size()) - 1, upright = (1U << terms.size()) - 1;
  return *Regrouper(op, inverse, std::move(all), everything ^ upright).trees(everything, false);
}

void collect_parts(const Pattern& pattern, PatternParts& parts, const PatternNode* avoiding) {
  if (&*pattern == avoiding || !parts.insert(&*pattern).second) return;
  for (const Pattern& child : pattern->children) collect_parts(child, parts, avoiding);
}

InnerParts inner_parts(const PatternNode& holder, std::span<const Pattern> roots) {
  PatternParts inside, elsewhere;
  for (const Pattern& child : holder.children) collect_parts(child, inside);
  for (const Pattern& root : roots) collect_parts(root, elsewhere, &holder);
  if (holder.kind == PatternKind::all_users) collect_parts(holder.children.front(), elsewhere);
  InnerParts parts;
  for (const PatternNode* part : inside)
    (elsewhere.contains(part) ? parts.shared : parts.local).insert(part);
  return parts;
}

std::optional<std::set<std::string>> ops_at_root(const Pattern& pattern) {
  const std::vector<Pattern>& children = pattern->children;
  std::set<std::string> ops(pattern->ops.ops.begin(), pattern->ops.ops.end());
  const auto include = [&](const Pattern& other) {
    std::optional<std::set<std::string>> more = ops_at_root(other);
    if (more) ops.merge(*more);
    return more.has_value();
  };
  bool bounded = false;
  switch (pattern->kind) {
    case PatternKind::op:
      bounded = !ops.empty() && (!pattern->ops.skippable || include(children.front()));
      break;
    case PatternKind::either: bounded = std::ranges::all_of(children, include); break;
    case PatternKind::both: bounded = std::ranges::any_of(children, include); break;
    case PatternKind::output:
    case PatternKind::constraint:
    case PatternKind::tagged:
    case PatternKind::shared:
    case PatternKind::all_users:
    case PatternKind::dominates: bounded = include(children.back()); break;
    default: break;
  }
  return bounded ? std::optional(std::move(ops)) : std::nullopt;
}

std::string to_string(const Pattern& pattern) {
  std::vector<std::string> parts(pattern->children.size());
  std::ranges::transform(pattern->children, parts.begin(), part_text);
  const auto call = [&](std::string_view name) {
    return fmt::format("{}({})", name, fmt::join(parts, ", "));
  };
  switch (pattern->kind) {
    case PatternKind::wildcard: return "_";
    case PatternKind::constant:
      return pattern->value
                 ? fmt::format("is_constant({})", fmt::join(pattern->value.to_doubles(), ", "))
                 : "is_constant()";
    case PatternKind::input: return "is_input()";
    case PatternKind::output: return fmt::format("{}[{}]", parts.front(), pattern->output);
    case PatternKind::either: return fmt::format("({})", fmt::join(parts, " | "));
    case PatternKind::both: return fmt::format("({})", fmt::join(parts, " & "));
    case PatternKind::negation: return "~" + parts.front();
    case PatternKind::optional_input: return parts.front() + "?";
    case PatternKind::repeated_input: return "*" + parts.front();
    case PatternKind::constraint: return parts.front();
    case PatternKind::tagged: return call("tagged");
    case PatternKind::shared: return call("shared");
    case PatternKind::derived: return call("derived");
    case PatternKind::dominates: return call("dominates");
    case PatternKind::all_users: return call("all_users");
    case PatternKind::op: break;
  }
  for (const auto& [name, value] : pattern->attributes)
    parts.push_back(name + "=" + to_string(value));
  const std::vector<std::string>& ops = pattern->ops.ops;
  const std::string head = ops.empty()       ? "any_op"
                           : ops.size() == 1 ? ops.front()
                                             : fmt::format("({})", fmt::join(ops, " | "));
  return call(head + (pattern->ops.skippable ? "?" : ""));
}

}  // namespace tenon
