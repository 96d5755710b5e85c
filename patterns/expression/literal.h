#pragma once

#include <algorithm>

#include "engine/ops/schema.h"
#include "patterns/expression/term.h"

// Numbers and lists, as the tensors and attributes that ops take.
namespace tenon {

/// The elements of a number or of nested lists, and their shape. The term must outlive it.
struct Literal {
  Shape shape;
  std::vector<const Term*> elements;

  explicit Literal(const Term& term);

  template <class T>
  bool has() const {
    return std::ranges::any_of(elements, &Term::is<T>);
  }

 private:
  void gather(const Term& term, size_t axis);
};

/// A number or nested lists, rounded to `dtype` or, if that is undefined, as int64, float32 or
/// bool. Empty if some element is symbolic or unknown.
Tensor literal_tensor(const Term& literal, DType dtype);

/// Nothing if it is symbolic or unknown. `formal` is null for an op without a schema.
std::optional<Attribute> to_attribute(const Term& plain, const AttributeSchema* formal);

}  // namespace tenon
