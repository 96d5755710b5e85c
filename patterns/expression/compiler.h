#pragma once

#include "patterns/expression/scope.h"

namespace tenon {

/// Resolves the names in a guard or rewrite. Throws Error, with its place, at the first that is
/// unbound or misused. The code needs nothing of `scope` afterwards.
/// It expects the values of `locals` in its frame.
Code compile_expression(const Expr& expr, const Scope& scope, std::vector<std::string> locals = {});

/// The same for one of the scope's own definitions.
std::shared_ptr<const Code> compile_definition(const Scope::Entry& entry, const Scope& scope);

/// True, None, pi and the like.
bool is_named_constant(std::string_view name);
Term named_constant(std::string_view name);
Term number_of(const Expr& literal);
/// Throws Error, with a suggestion, if there is none.
DType dtype_named_by(const Expr& string);

/// Throws Declined, InvalidOp for an ill-formed op, or Error for a misuse of the language.
inline Term evaluate(const Code& code, Context& context) {
  Frame frame{context};
  return code(frame);
}

}  // namespace tenon
