#pragma once

#include "engine/graph/tensor.h"
#include "engine/symbolic/contents.h"

namespace tenon::symbolic {

struct ArrayBody;
/// A tensor of known rank, as a function from an index to an element.
using Array = std::shared_ptr<const ArrayBody>;
using ElementAt = std::function<Element(const Index&)>;

struct ArrayBody {
  DTypeVariable dtype;
  Polys shape;
  /// It may be asked only for an index that the open scopes keep within the shape.
  ElementAt at;
  /// The array whose elements it has, in the same order.
  Array reshapes;
  /// It is computed from constants alone.
  bool is_constant = false;
  /// It is an absolute value.
  bool is_magnitude = false;
  /// 1 or -1 for an infinite literal, which has no elements but can be compared with.
  int infinity = 0;
  /// Set for a sequence, which has no shape.
  std::optional<std::vector<Array>> items;

  int64_t rank() const { return std::ssize(shape); }
};

Array make_array(ArrayBody body);
/// Of which nothing is known but this.
Array unknown_array(const std::string& name, const DTypeVariable& dtype, Polys shape);
/// With these elements in row-major order.
Array array_of(const DTypeVariable& dtype, const Shape& shape, Polys elements);
/// The exact numbers of integers, and for floats the nearest simple ones.
Polys elements_of(const Tensor& tensor);

/// The item at a position that is within the list.
Poly item_at(const Polys& items, const Poly& position);
/// Its value as an index or an extent. An element that may not be finite is not modelled.
Poly integer_at(const Array& array, const Index& index);

/// Requires that they broadcast.
Polys broadcast_shape(Polys a, Polys b);
/// The element of `array` that goes to `index` of the larger `shape`.
Element broadcast_at(const Array& array, const Polys& shape, const Index& index);

/// The shape must hold as many elements.
Array reshaped(const Array& array, Polys shape);
Array transposed(const Array& array, const std::vector<int64_t>& perm);
/// The smallest array of the same rank that broadcasts to this one. Which axes are uniform depends
/// on the data, so each may be.
Array compacted(const Array& array);

/// As `Path::require`, at every index within `shape`.
void require_everywhere(const Polys& shape, std::function<Formula(const Index&)> condition,
                        std::string_view what);
/// A new unknown for each axis. It is not yet assumed to be within the shape.
Index any_index(const Polys& shape);
/// All indices, if the shape is known and small.
std::optional<std::vector<Index>> every_index(const Polys& shape);

}  // namespace tenon::symbolic
