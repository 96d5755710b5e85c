#pragma once

#include "engine/graph/dim.h"
#include "engine/graph/tensor.h"

namespace tenon {

/// What is known of a value before it is computed.
struct Type {
  enum class Kind : uint8_t { tensor, sequence, optional_tensor, optional_sequence, other };
  static constexpr int64_t kMaxValues = 64;

  /// Of the tensor, or of the tensors in a sequence or optional.
  DType dtype = DType::undefined;
  /// Absent if even the rank is unknown.
  std::optional<Dims> shape;
  /// The elements of an integer or bool tensor of up to `kMaxValues`, such as Shape's result.
  std::optional<Dims> values;
  Kind kind = Kind::tensor;

  static Type of(const Tensor& tensor);

  std::optional<int64_t> rank() const {
    return shape ? std::optional(static_cast<int64_t>(shape->size())) : std::nullopt;
  }
  std::optional<Shape> static_shape() const { return shape ? to_numbers(*shape) : std::nullopt; }
  /// The whole tensor, if `values` are all numbers.
  Tensor as_constant() const;

  void collect_symbols(std::set<std::string>& names) const;
  Type substitute(const SymbolSizes& sizes) const;
};

/// Each is unknown if the type does not tell; `axis` counts from either end.
Dim elements_of(const Type& type);
Dim extent_of(const Type& type, int64_t axis);

/// The same knowledge, where unknown matches unknown.
bool identical(const Type& a, const Type& b);
/// No value can have both types.
bool contradict(const Type& a, const Type& b);
/// All that is known of a value that has both types. Of two names for an extent, the better stays.
Type refine(const Type& known, const Type& learnt);

/// "float32[N,3,?]"
std::string to_string(const Type& type);

}  // namespace tenon
