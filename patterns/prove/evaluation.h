#pragma once

#include "patterns/prove/symbolic_term.h"

// Rule expressions on symbolic terms. Each function here says what its namesake in
// patterns/expression computes, and leaves to that one all that depends on no unknown.
namespace tenon::prover {

/// The guards and the rewrites of one rule on one form, which share their definitions.
class Evaluator {
 public:
  explicit Evaluator(Form& form) : context(form) {}

  SymbolicContext context;

  SymbolicTerm evaluate(const Expr& expr, const Scope& scope);

 private:
  class Frame;
  std::map<const Scope::Entry*, SymbolicTerm> remembered_;
};

SymbolicTerm apply_binary(SymbolicContext& context, std::string_view symbol, const SymbolicTerm& a,
                          const SymbolicTerm& b);
SymbolicTerm apply_unary(SymbolicContext& context, std::string_view symbol,
                         const SymbolicTerm& operand);
SymbolicTerm equality_of(SymbolicContext& context, const SymbolicTerm& a, const SymbolicTerm& b);
/// `and` if `decisive` is false, and `or` if it is true, of two truths.
SymbolicTerm connect(bool decisive, const SymbolicTerm& a, const SymbolicTerm& b);

SymbolicTerm item_of(SymbolicContext& context, const SymbolicTerm& object,
                     const SymbolicTerm& index);
SymbolicTerm slice_of(SymbolicContext& context, const SymbolicTerm& object, const Items& bounds);
SymbolicTerm field_of(SymbolicContext& context, const SymbolicTerm& object,
                      const std::string& name);

/// Throws Unmodelled for a function that has no symbolic twin.
SymbolicTerm call_builtin(SymbolicContext& context, std::string_view name, const Items& arguments);
bool is_modelled_builtin(std::string_view name);

/// `name=value`, or `**value` if the name is empty.
using SymbolicKeywords = std::vector<std::pair<std::string, SymbolicTerm>>;
SymbolicTerm apply_op(SymbolicContext& context, const Op& op, Items inputs,
                      const SymbolicKeywords& keywords = {});
/// A tensor or a literal as an array. Prunes the path if the engine would leave the match alone.
Array to_array(SymbolicContext& context, const SymbolicTerm& term,
               const DTypeVariable& literal_dtype);

}  // namespace tenon::prover
