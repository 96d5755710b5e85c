#pragma once

#include <deque>

#include "engine/ops/decomposition/term.h"
#include "engine/ops/schema.h"
#include "engine/support/source.h"

// The parsed text of a decomposition.
namespace tenon::decomposition {

struct Builtin;
struct Procedure;

struct Expression {
  enum class Kind : uint8_t {
    literal,
    variable,
    attribute,
    list,
    /// The items of its operand, within a list or a call.
    spread,
    /// `[for variable in operands[0]: operands[1]]`
    comprehension,
    /// `operands[0] ? operands[1] : operands[2]`
    choice,
    /// `and` and `or`, which may not need their second operand.
    both,
    either,
    infix,
    op,
    builtin,
    procedure,
  };

  Kind kind;
  std::vector<Expression> operands;
  /// Of an attribute, or the op that a call or an operator stands for.
  std::string name;
  Term literal;
  size_t variable = 0;
  /// The last operands of an op are the values of these attributes.
  std::vector<std::string> attribute_names;
  /// `Op<...>`: the op also gets those of the node's own attributes that it knows.
  bool inherits_attributes = false;
  const Builtin* builtin = nullptr;
  const Procedure* procedure = nullptr;
};

struct Statement {
  enum class Kind : uint8_t { assignment, shape, branch, require, support, result };

  Kind kind;
  /// What is assigned, or the one whose shape is stated.
  std::vector<size_t> variables;
  std::vector<Expression> expressions;
  /// The message of a refusal; for a shape, the name of the variable.
  std::string text;
  std::vector<Statement> then, otherwise;
};

/// Its parameters are its first variables.
struct Procedure {
  std::string name;
  size_t parameter_count = 0;
  size_t variable_count = 0;
  std::vector<Statement> body;
};

struct Script {
  std::deque<Procedure> procedures;
  /// Its variables start with the op's inputs, and then its outputs.
  Procedure main;
};

/// Throws Error with the place of a mistake.
void parse_script(const Source& library, const Source& text, const Schema& schema, Script& script);

}  // namespace tenon::decomposition
