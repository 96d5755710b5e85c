#pragma once

#include "patterns/expression/syntax.h"
#include "patterns/expression/term.h"

namespace tenon {

/// The parameters and loop variables in sight, the innermost last.
struct Frame {
  Context& context;
  List locals;
};
using Code = std::function<Term(Frame&)>;

/// A named expression or, with parameters, a function: an entry of `let` or `patterns`.
struct Definition {
  std::string name;
  std::optional<std::vector<std::string>> parameters;
  Expr body;
  Location at;
};

/// The names that an expression may use: a rule's, then its pack's, then those of the included
/// packs.
struct Scope {
  struct Entry {
    Definition definition;
    /// Compiled when first needed.
    mutable std::shared_ptr<const Code> code;
    mutable bool is_being_compiled = false;
  };

  /// Every scope around this one, the nearest first.
  std::vector<std::shared_ptr<const Scope>> outer;
  /// The parts of a rule's pattern.
  std::map<std::string, Pattern, std::less<>> bound;
  std::map<std::string, Entry, std::less<>> definitions;
  /// Sub-patterns, made anew at each use.
  std::map<std::string, Definition, std::less<>> patterns;
  /// Declared ops, by their short names.
  std::map<std::string, std::shared_ptr<const Function>, std::less<>> ops;
  /// The pack's: its ops are the standard ones here.
  int opset = kDefaultOpset;

  /// The nearest scope that has `name` in `table`, or null.
  template <class Table>
  const Scope* holder(Table Scope::*table, std::string_view name) const {
    if ((this->*table).contains(name)) return this;
    for (const auto& scope : outer) {
      if (((*scope).*table).contains(name)) return scope.get();
    }
    return nullptr;
  }

  template <class Table>
  void list_names(Table Scope::*table, std::vector<std::string>& names) const {
    for (const auto& entry : this->*table) names.push_back(entry.first);
    for (const auto& scope : outer) {
      for (const auto& entry : (*scope).*table) names.push_back(entry.first);
    }
  }

  /// The declared op with this short or qualified name, or null.
  const Function* find_op(std::string_view name) const;
  /// Null for an unknown op, and for one that a pack declares as a plain function.
  const Schema* find_signature(std::string_view qualified_op) const;
  /// The qualified op that an expression names: Conv, is_op("Conv"), com.example.Gelu, or a
  /// declared op.
  std::optional<std::string> op_named_by(const Expr& expr) const;
  /// Refuses an attribute that none of `qualified_ops` has, unless one of them has no known
  /// signature.
  void require_attribute(const std::vector<std::string>& qualified_ops, const std::string& name,
                         const Location& at) const;
  /// Refuses a name that is called, and suggests an op or one of `functions`.
  [[noreturn]] void refuse_callee(const Expr& name, std::vector<std::string> functions) const;
  /// Refuses a number of inputs that the op cannot take. `count` may be only a lower bound.
  void require_arity(const std::string& qualified_op, size_t count, bool open_ended,
                     const Location& at) const;
};

}  // namespace tenon
