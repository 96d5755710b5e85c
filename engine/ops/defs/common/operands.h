#pragma once

#include <initializer_list>

#include "engine/ops/registry.h"

// Reading attributes and operands. Each throws InvalidOp on what is provably wrong.
namespace tenon {

/// An attribute that is 0 or 1.
bool flag_attribute(const Inference& call, std::string_view name);
/// An attribute from 1 to `Dim::kMaxSymbol`, so that the product of two cannot overflow.
int64_t count_attribute(const Inference& call, std::string_view name);
DType dtype_attribute(const Inference& call, std::string_view name);

/// The position of a string attribute among `options`.
size_t choice_index(const Inference& call, std::string_view name,
                    std::initializer_list<std::string_view> options);
/// The same, for an enumeration in the order of `options`.
template <class Enum>
Enum choice(const Inference& call, std::string_view name,
            std::initializer_list<std::string_view> options) {
  return static_cast<Enum>(choice_index(call, name, options));
}

/// The better known of two extents that must be equal.
Dim same_extent(const Dim& a, const Dim& b);
/// `extent / divisor`, which must leave no remainder.
Dim exact_quotient(const Dim& extent, const Dim& divisor);

/// The shape of an input that must be `expected`, merged with it. An omitted input fits.
Dims match_shape(const Inference& call, size_t i, Dims expected);
inline Dims shape_of_rank(const Inference& call, size_t i, size_t rank) {
  return match_shape(call, i, Dims(rank));
}
const std::optional<Dims>& shape_of_min_rank(const Inference& call, size_t i, size_t rank);
/// One element. As runtimes do, this takes a vector for a scalar. An omitted input fits.
void require_scalar(const Inference& call, size_t i);
/// An omitted input fits.
void require_broadcasts_to(const Inference& call, size_t i, const std::optional<Dims>& target);

/// The element of an integer scalar.
Dim scalar_value(const Inference& call, size_t i);
/// The elements of an integer vector, if its length is known.
std::optional<Dims> list_values(const Inference& call, size_t i);
/// The same, for a list of extents.
std::optional<Dims> extent_values(const Inference& call, size_t i);
/// The axes that an input lists, counted from the front, if they are known.
std::optional<Shape> axes_values(const Inference& call, size_t i, int64_t rank);
/// Counted from the front. To name one twice is irregular.
Shape distinct_axes(Shape axes, int64_t rank);

/// `dims[begin:end]`
Dims subrange(const Dims& dims, int64_t begin, int64_t end = INT64_MAX);
Dims joined(Dims front, const Dims& back);
/// What is known of a shape that loses `count` axes, when it is unknown which.
Dims without_some_axes(const Dims& shape, size_t count);

/// The inference of an op whose result has the shape of its first input.
void keep_shape(Inference& call);
/// Also requires the attribute `axis` to name an axis of it.
void keep_shape_with_axis(Inference& call);
/// The same, with its dtype too unless the attribute `dtype` names another.
void infer_like(Inference& call);
/// The `computed_default` of an op whose `axes` default to all of its first input's.
std::optional<Attribute> all_axes_by_default(const Call& call, std::string_view name);

}  // namespace tenon
