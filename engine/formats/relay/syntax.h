#pragma once

#include <exception>
#include <map>
#include <memory>

#include "engine/graph/type.h"
#include "engine/support/source.h"

/// Relay text as a flat program: each expression is a statement that fills a slot, and each name
/// is resolved to its slot.
namespace tenon::relay {

using Slot = size_t;

/// A type as written. That of a function says nothing, and is read as no annotation.
struct Annotation {
  std::optional<Type> tensor;
  std::optional<std::vector<Annotation>> fields;
};

/// The value of a call's attribute. True and False are integers.
struct Literal {
  using List = std::vector<Literal>;
  struct None {};
  struct Other {};

  std::variant<None, int64_t, double, std::string, List, Other> value;
};

struct Keyword {
  std::string name;
  Literal literal;
};

struct Procedure;

struct Statement {
  struct Scalar {
    Tensor value;
  };
  struct Meta {
    int64_t index;
    std::optional<Type> type;  // from the comment that follows it
  };
  struct Global {
    std::string name;
  };
  struct Lambda {
    std::shared_ptr<const Procedure> procedure;
  };
  struct Tuple {};
  struct Field {
    size_t index;
  };
  struct Operator {
    std::string name;
    std::vector<Keyword> keywords;
  };
  /// The first operand is the function.
  struct Apply {};
  /// The operand itself, which must have this type.
  struct Annotated {
    Annotation type;
  };
  using Action =
      std::variant<Scalar, Meta, Global, Lambda, Tuple, Field, Operator, Apply, Annotated>;

  size_t offset;
  Action action;
  std::vector<Slot> operands;
  Slot result;
  std::string name;  // without its %; empty if the result is not bound to one
};

struct Parameter {
  size_t offset;
  std::string name;
  Annotation type;
  Slot slot;
};

struct Procedure {
  size_t offset = 0;
  std::vector<Parameter> parameters;
  std::vector<Statement> statements;
  Slot result = 0;
  /// Why a global function could not be read, which matters only if it is called.
  std::exception_ptr error;
};

struct Module {
  std::map<std::string, Procedure> globals;
  /// The expression of a text without `def`. Its parameters are the free variables.
  std::optional<Procedure> script;
  /// Where the JSON of the `#[metadata]` section starts.
  std::optional<size_t> metadata;
  /// The header gives a version of the text format below 0.0.5, which TVM 0.7 brought.
  bool is_before_tvm_0_7 = false;
};

Module parse_module(const Source& source);

}  // namespace tenon::relay
