#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/support/source.h"

namespace tenon {

/// A place in a rule file.
struct Location {
  std::shared_ptr<const Source> source;
  size_t offset = 0;

  std::string cite(std::string_view message) const { return source->cite(offset, message); }
  [[noreturn]] void fail(std::string_view message) const { source->fail_at(offset, message); }
};

/// Patterns, guards and rewrites share one syntax: Python's expressions, with a postfix `?`.
struct Expr {
  enum class Kind : uint8_t {
    integer,
    real,
    string,
    name,
    list,
    /// The callee, then the arguments.
    call,
    /// An argument `text=child`.
    keyword,
    /// `child.text`
    attribute,
    /// The object and the index, which may be a `slice`.
    subscript,
    /// Start, stop and step; one that is left out is the name None.
    slice,
    /// `text` is the operator: "-", "~", "not", "?", or the "*" and "**" that unpack.
    unary,
    /// `text` is the operator. A chain of comparisons is an "and" of them.
    binary,
    /// The value if true, the condition, the value if false.
    conditional,
    /// The element, then `loop`s and conditions.
    comprehension,
    /// The target, a name or a list of names, and what it runs over.
    loop,
  };

  Kind kind;
  std::string text;
  std::vector<Expr> children;
  Location at;
  int height = 1;

  bool is(Kind wanted, std::string_view spelling) const {
    return kind == wanted && text == spelling;
  }
};

/// `text` stands at `at`, though the file may quote, fold or indent it.
Expr parse_expression(std::string_view text, const Location& at);
/// For text that stands in no file; messages call it `name`.
Expr parse_expression(std::string_view text, std::string name);

/// With the brackets that it needs, and uniform spacing.
std::string to_string(const Expr& expr);

/// How tightly a binary operator binds: 0 for anything else.
int binding_power(std::string_view binary_operator);

}  // namespace tenon
