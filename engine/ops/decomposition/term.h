#pragma once

#include "engine/graph/graph.h"

namespace tenon::decomposition {

/// A tensor of which only the type is known. It has an id while a graph is being built.
struct Symbolic {
  Type type;
  ValueId id = ValueId::none;
};

struct Term;
using Terms = std::vector<Term>;

/// What an expression gives. A number has no dtype until it meets a tensor, and a truth is 0 or 1.
struct Term : std::variant<std::monostate, int64_t, double, std::string, Terms, Tensor, Symbolic> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  bool is_none() const { return as<std::monostate>() != nullptr; }
  bool is_number() const { return as<int64_t>() || as<double>(); }
  bool is_tensor() const { return as<Tensor>() || as<Symbolic>(); }

  /// These throw InvalidOp on another kind of term, and Unsupported on what is not known yet.
  Type type() const;
  double number() const;
  int64_t integer() const;
  /// Of a list, or of a vector that is known.
  Terms items() const;

  /// Whether all its elements are true, if that is known.
  Truth truth() const;
  /// A number, if this is an int64 or bool scalar whose value is known; else itself.
  Term simplified() &&;
};

/// A list becomes a vector, of int64, float32 or strings.
Term from_attribute(const Attribute& attribute);

}  // namespace tenon::decomposition
