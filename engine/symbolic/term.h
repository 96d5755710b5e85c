#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/symbolic/rational.h"
#include "kernels/function_ref.h"

// Numbers and truths that depend on unknowns. Each is kept in a normal form and stored once, so
// most equalities show without a solver.
namespace tenon::symbolic {

struct TermNode;
using Ref = const TermNode*;

enum class Sign : uint8_t { any, nonnegative, positive };

/// What is known of an unknown from its kind alone.
struct Sort {
  bool is_integer = false;
  Sign sign = Sign::any;
  friend bool operator==(Sort, Sort) = default;
};
inline constexpr Sort kReal{}, kInteger{true}, kNatural{true, Sign::nonnegative};

struct TermNode {
  enum class Kind : uint8_t {
    /// A polynomial: `coefficients` times the children, which are products.
    sum,
    /// The children, which are atoms, to their `numbers` as powers.
    product,

    // Atoms.
    variable,
    /// The index of a reduction while its body is being worked out.
    loop,
    /// The same inside a finished reduction. Its `numbers` are that one's height and its position.
    bound,
    /// An element of the tensor `name`, at the children.
    read,
    /// A function that the solver knows nothing of.
    opaque,
    floor,
    abs,
    exp,
    log,
    sqrt,
    /// The first child, brought into the range that starts at the second and has the third as its
    /// length.
    wrap,
    /// 1 if the child holds, and else 0.
    indicator,
    /// If, then and else, on integers.
    choice,
    /// Floor division by a positive integer.
    quotient,
    /// A sum as a factor, for its negative powers.
    group,
    /// The children are a condition, a body, and the range of each bound index.
    reduction,

    // Formulas.
    flag,
    zero,
    nonpositive,
    negation,
    conjunction,
  };

  Kind kind;
  Sort sort;
  std::string name;
  std::vector<Ref> children;
  std::vector<int> numbers;
  std::vector<Rational> coefficients;

  // These follow from the rest.
  uint32_t id = 0;
  /// A bit for each loop index that it depends on.
  uint64_t loops = 0;
  /// How deep reductions nest in it.
  int height = 0;
  /// Its nodes as a tree, up to a bound.
  int size = 1;
  mutable Ref as_sum = nullptr;

  bool is_formula() const { return kind >= Kind::flag; }
};

/// Holds all terms that this thread makes while it lives.
class TermStore {
 public:
  TermStore();
  ~TermStore();

  static Ref intern(TermNode node);
  /// Null if there is none.
  static Ref with_id(int64_t id);
  /// What `make` gave the first time that it was asked for these operands.
  static Ref remembered(int operation, Ref a, Ref b, kernels::FunctionRef<Ref()> make);

 private:
  struct Tables;
  static thread_local Tables* current;
  std::unique_ptr<Tables> tables_;
  Tables* outer_;
};

/// A polynomial over atoms, with exact coefficients.
class Poly {
 public:
  Poly() : Poly(Rational()) {}
  Poly(const Rational& number);
  template <std::integral T>
  Poly(T number) : Poly(Rational(static_cast<int64_t>(number))) {}
  /// Of a sum, a product or an atom.
  explicit Poly(Ref node);

  Ref node() const { return node_; }
  /// The very same polynomial. `==` gives a formula.
  bool is(const Poly& other) const { return node_ == other.node_; }
  bool is_integer() const { return node_->sort.is_integer; }
  Sign sign() const { return node_->sort.sign; }

  std::optional<Rational> as_number() const;
  std::optional<int64_t> as_int64() const;
  /// Null unless it is one atom and nothing more.
  Ref as_atom() const;

  size_t term_count() const { return node_->children.size(); }
  Poly term(size_t i) const;

 private:
  Ref node_;
};
using Polys = std::vector<Poly>;

class Formula {
 public:
  template <std::same_as<bool> T = bool>
  Formula(T truth = true) : node_(constant(truth)) {}
  explicit Formula(Ref node) : node_(node) {}

  Ref node() const { return node_; }
  bool is(const Formula& other) const { return node_ == other.node_; }

 private:
  static Ref constant(bool truth);
  Ref node_;
};

/// Whether `visit` is true of a node or of any part of it.
bool any_part(Ref node, kernels::FunctionRef<bool(Ref)> visit);

/// A node like this one with other children, in normal form again.
Ref rebuilt(Ref node, std::span<const Ref> children);
/// With each atom for which `replacement` gives a node replaced by that.
Ref substituted(Ref node, kernels::FunctionRef<Ref(Ref)> replacement);

}  // namespace tenon::symbolic
