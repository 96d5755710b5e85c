#pragma once

#include "engine/graph/model.h"

namespace tenon {

struct PatternNode;

/// Describes values. Copies of one Pattern stand for one value, wherever they appear in a larger
/// one.
class Pattern {
 public:
  explicit Pattern(PatternNode node);

  /// As an op's input: it may also be omitted.
  Pattern optional() const;
  /// As an op's input: any number of inputs that each match. What is used only in here binds to
  /// lists.
  Pattern repeated() const;
  /// Another output of the op that this pattern matches.
  Pattern operator[](size_t output) const;

  Pattern has_dtype(std::vector<DType> dtypes) const;
  /// An extent that is left out may be anything.
  Pattern has_shape(std::vector<std::optional<int64_t>> extents) const;
  /// For an op's pattern. It is the effective value that counts, so defaults match too.
  Pattern has_attr(std::string name, Attribute value) const;
  Pattern where(std::function<bool(const Graph&, ValueId)> test) const;

  /// A new pattern like this one, which messages call `name`.
  Pattern named(std::string name) const;
  /// A new pattern like this one, for an inner part whose value the rule replaces too. That value
  /// may have users outside the match.
  Pattern replaced() const;

  const PatternNode& operator*() const { return *node_; }
  const PatternNode* operator->() const { return node_.get(); }

 private:
  std::shared_ptr<const PatternNode> node_;
};

/// Alternatives are tried from the left.
Pattern operator|(const Pattern& a, const Pattern& b);
Pattern operator&(const Pattern& a, const Pattern& b);
/// Binds nothing.
Pattern operator~(const Pattern& a);

/// Ops, waiting for patterns of their inputs.
struct OpSet {
  /// "Conv", or "com.example.Gelu". Empty for every op.
  std::vector<std::string> ops;
  /// If the op is not there, the pattern of its first input matches in its place.
  bool skippable = false;
  /// A node matches only if this opset can say what it means.
  int opset = kDefaultOpset;

  OpSet optional() const { return {ops, true, opset}; }

  /// The two operands of a commutative op match in either order.
  Pattern operator()(std::vector<Pattern> inputs) const;
  template <std::convertible_to<Pattern>... Inputs>
  Pattern operator()(const Inputs&... inputs) const {
    return (*this)(std::vector<Pattern>{inputs...});
  }
  /// With any inputs.
  operator Pattern() const;
};

OpSet operator|(OpSet a, const OpSet& b);

Pattern wildcard();
Pattern is_constant();
/// A constant of this shape whose elements are those of `value`, rounded to its dtype, or differ
/// from them by no more than the relative `tolerance`.
Pattern is_constant(Tensor value, double tolerance = 0);
Pattern is_constant(double scalar, double tolerance = 0);
/// An input of the main graph.
Pattern is_input();
OpSet is_op(std::string qualified_name, int opset = kDefaultOpset);
OpSet any_op(int opset = kDefaultOpset);
OpSet elementwise_ops(int opset = kDefaultOpset);

/// The node that a move is carrying along.
Pattern tagged(const Pattern& op);
/// Lets the nodes that `pattern` matches have users outside the match.
Pattern shared(const Pattern& pattern);
/// A value that matches `source`, or matches `step` and has only such values and constants as
/// inputs. It looks upstream without taking those nodes into the match, and binds nothing there.
Pattern derived(const Pattern& source, const Pattern& step);
/// `child`, each of whose computed inputs comes from `parent` through nodes that match `path`,
/// where nothing leads from `parent` to an output except through `child`.
Pattern dominates(const Pattern& parent, const Pattern& path, const Pattern& child);
/// As a root: all the values that match `member`, of which `source` is a part, with one `source`.
/// It binds to a list, and so does what is used only in `member`, outside of `source`.
Pattern all_users(const Pattern& source, const Pattern& member);
/// Every way to bracket and order `terms`, joined by the commutative `op`, and `inverse_terms`,
/// joined by its `inverse`: with Mul and Div, a * b / c also matches a * (b / c).
Pattern regrouped(const OpSet& op, const OpSet& inverse, const std::vector<Pattern>& terms,
                  const std::vector<Pattern>& inverse_terms = {});

}  // namespace tenon
