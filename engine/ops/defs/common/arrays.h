#pragma once

#include "engine/graph/footprint.h"
#include "engine/ops/defs/common/values.h"

// Working on whole tensors during an evaluation.
namespace tenon {

using Indices = CountedVector<int64_t>;

/// 0, 1, ..., count - 1.
Indices indices_below(int64_t count);
Tensor as_vector(const Indices& indices);

/// A shape seen as [outer, extent, inner] around one axis.
struct AxisView {
  AxisView(const Shape& shape, int64_t axis);

  /// How many one-dimensional lanes run along the axis.
  int64_t lanes() const { return outer * inner; }
  /// The flat index of a lane's first element. The others follow `inner` apart.
  int64_t start(int64_t lane) const { return lane / inner * extent * inner + lane % inner; }

  int64_t outer, extent, inner;
};

Shape row_major_strides(const Shape& shape);
/// Steps to the next index of `shape` in row-major order, or from the last back to the first.
void advance_index(Shape& index, std::span<const int64_t> shape);
/// An index counted from either end, as one from the front. Throws InvalidOp if out of range.
int64_t normalize_index(int64_t index, int64_t extent);

/// Throws Unsupported for strings and for dtypes narrower than a byte.
int64_t movable_bytes(DType dtype);

/// The slices of `x` at `indices` along `axis`. Both are counted from the front, and in range.
Tensor take(const Tensor& x, int64_t axis, std::span<const int64_t> indices);
/// `length` slices of `x` along `axis`, from `start` on.
Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length);
Tensor transposed(const Tensor& x, Shape perm);
Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis);
/// Joins tensors of one shape along a new axis.
Tensor stacked(std::vector<Tensor> parts, int64_t axis);
/// A vector, shaped to broadcast along `axis` of a tensor of `rank`.
Tensor along_axis(const Tensor& vector, int64_t axis, int64_t rank);
/// A float16 or bfloat16 tensor as float32, so that a composed op rounds to 16 bits only once.
/// Any other, and an omitted one, stays as it is.
Tensor at_least_float32(const Tensor& x);

/// Integers that compare as the elements do, with NaN above all else.
Indices ordering_keys(const Tensor& x);

/// For an op whose time grows faster than its memory. Throws LimitExceeded.
void require_affordable(int64_t elements, int64_t multiply_adds_each);
/// A step of a scalar loop, in multiply-adds of a SIMD kernel.
inline constexpr int64_t kScalarStep = 64;

std::optional<kernels::In> optional_in(const Tensor& x);
/// As many zeros as an output has elements. Throws LimitExceeded if they are too many.
CountedVector<double> output_doubles(Evaluation& call, size_t i = 0);
/// Sets an output to these elements, converted to its inferred type.
void set_doubles(Evaluation& call, std::span<const double> elements, size_t i = 0);
void set_converted(Evaluation& call, const Tensor& elements, size_t i = 0);
/// Gives the first input unchanged, be it a tensor, a sequence or an empty optional.
void pass_first_input(Evaluation& call);

inline bool first_input_is_data(size_t input) { return input == 0; }
inline bool every_input_is_data(size_t) { return true; }
/// An op that only moves elements. It takes every dtype of whole bytes, and `values` follow it.
OpDefinition moving_op(void (*infer)(Inference&), void (*evaluate)(Evaluation&),
                       IsData is_data = first_input_is_data);

}  // namespace tenon
