#pragma once

#include "patterns/expression/term.h"
#include "patterns/prove/form.h"

namespace tenon::prover {

struct Number {
  Poly value;
  bool is_real = false;
  /// For a real that is known: the double that the engine has. It may be infinite.
  std::optional<Real> literal;

  /// Throws Unmodelled if it is not finite.
  Poly poly() const;
};

/// A string, or the name of a dtype that is not decided yet.
struct Text {
  Poly code;
  std::optional<DTypeVariable> dtype;

  /// Throws Unmodelled for the unknown value of an attribute.
  std::string value() const;
};

/// A tensor: a value of the form, or one that the rule has built.
struct Operand {
  int cell = Form::kNone, node = Form::kNone;
  /// Tells apart the inputs of nodes, which may be two equal constants where the pattern has one
  /// name.
  int use = 0;
  Array built;
  /// Of one that was built.
  int number = 0;
};

struct AttributesOf {
  int node;
};

struct SymbolicTerm;
using Items = std::vector<SymbolicTerm>;

/// As Term, for all matches at once.
struct SymbolicTerm
    : std::variant<Unknown, None, Formula, Number, Text, Items, Operand, AttributesOf> {
  using variant::variant;

  /// Whether the engine knows it: a number is static, a truth is decided, a list has its length.
  /// Where that depends on which axes are dynamic, it is an open flag. A term that is not known
  /// makes no rule fire, so this matters only to `proved` and `is_static`.
  Formula known;

  template <class T>
  const T* as() const {
    return std::get_if<T>(static_cast<const variant*>(this));
  }
  template <class T>
  bool is() const {
    return as<T>() != nullptr;
  }
  bool is_absent() const { return is<Unknown>() || is<None>(); }

  /// This term, which is known only if `condition` holds too.
  SymbolicTerm known_if(const Formula& condition) const;
};

inline SymbolicTerm integer(const Poly& value) { return Number{value}; }
SymbolicTerm from_term(const Term& term);
/// Nothing unless it is None, a truth, a number or a string that depends on no unknown.
std::optional<Term> to_plain_term(const SymbolicTerm& term);

/// Known if its operands are, and perhaps also otherwise, as `N - N` is. The engine does the same
/// with the same operands, which `operation` and they identify.
Formula known_from(std::string_view operation, const SymbolicTerm& a, const SymbolicTerm& b);

/// What the engine would refuse as a misuse of the language.
[[noreturn]] void misuse(std::string_view what);

/// As Context: what the expressions of one rule see of one form.
class SymbolicContext {
 public:
  explicit SymbolicContext(Form& form) : form(form) {}

  Form& form;
  /// While a guard is evaluated, an op on constants that is ill-formed only makes it fail.
  bool is_in_guard = true;

  SymbolicTerm term_of(const Form::Bound& bound);
  SymbolicTerm built(Array array);
  const Array& array(const Operand& operand);
  /// A flag for what the engine may know of a tensor, by its `aspect`. Of a constant it knows all.
  Formula knows(const Operand& operand, const char* aspect, int position = 0);
  Formula is_constant(const Operand& operand);

  SymbolicTerm shape(const SymbolicTerm& term);
  /// These are as Context's. A truth is a Formula or Unknown, and items are Items or Unknown.
  SymbolicTerm plain(const SymbolicTerm& term);
  SymbolicTerm scalar(const SymbolicTerm& term);
  SymbolicTerm items(const SymbolicTerm& term);
  SymbolicTerm truth(const SymbolicTerm& term);
  /// Each value that an integer can have, up to `bound` in size. Past that, it is `bound + 1` or
  /// its negative if `saturates`, and else not modelled.
  std::optional<int64_t> integer_value(const SymbolicTerm& term, int64_t bound = 64,
                                       bool saturates = false);

  /// A literal as a tensor, as `literal_tensor` makes it.
  Array literal(const SymbolicTerm& term, std::optional<DTypeVariable> dtype);
  /// Whether a number or a list holds Unknown, or a real.
  bool has_unknown(const SymbolicTerm& term) const;
  bool has_real(const SymbolicTerm& term) const;

 private:
  SymbolicTerm element(const Operand& operand, const Index& index, int position);
};

}  // namespace tenon::prover
