#include "engine/ops/defs/common/arrays.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/parallel.h"

namespace tenon {
namespace {

/// With a size that is fixed at compile time, each copy is one load and one store.
template <int64_t kFixedBytes>
void take_slices(const std::byte* from, std::span<const int64_t> indices, int64_t bytes,
                 std::byte* to) {
  const int64_t size = kFixedBytes != 0 ? kFixedBytes : bytes;
  for (const int64_t index : indices) {
    std::memcpy(to, from + index * size, size);
    to += size;
  }
}

}  // namespace

Indices indices_below(int64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), int64_t{0});
  return indices;
}

Tensor as_vector(const Indices& indices) {
  return Tensor::from_ints(DType::int64, {std::ssize(indices)}, indices);
}

AxisView::AxisView(const Shape& shape, int64_t axis)
    : outer(element_count(std::span(shape).first(axis))),
      extent(shape[axis]),
      inner(element_count(std::span(shape).subspan(axis + 1))) {}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

void advance_index(Shape& index, std::span<const int64_t> shape) {
  for (size_t axis = index.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
}

int64_t normalize_index(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail<InvalidOp>("index {} is out of range for extent {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

int64_t movable_bytes(DType dtype) {
  if (bit_width(dtype) < 8) {
    fail<Unsupported>("the interpreter cannot move {} elements", name_of(dtype));
  }
  return bit_width(dtype) / 8;
}

Tensor take(const Tensor& x, int64_t axis, std::span<const int64_t> indices) {
  constexpr int64_t kBytesPerTask = 1 << 17;
  const AxisView view(x.shape(), axis);
  const int64_t count = std::ssize(indices), bytes = view.inner * movable_bytes(x.dtype());
  Shape shape = x.shape();
  shape[axis] = count;
  Tensor y = Tensor::uninitialized(x.dtype(), std::move(shape));
  if (y.size() == 0) return y;
  const auto copy = bytes == 4 ? take_slices<4> : bytes == 8 ? take_slices<8> : take_slices<0>;
  const std::byte* from = x.bytes().data();
  auto* to = static_cast<std::byte*>(y.out().data);
  kernels::parallel_for(
      view.outer * count, kBytesPerTask / bytes + 1, [&](int64_t at, int64_t end) {
        while (at < end) {
          const int64_t first = at % count, run = std::min(count - first, end - at);
          copy(from + at / count * view.extent * bytes, indices.subspan(first, run), bytes,
               to + at * bytes);
          at += run;
        }
      });
  return y;
}

Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
  if (length == x.shape()[axis]) return x;
  movable_bytes(x.dtype());
  Shape shape = x.shape();
  shape[axis] = length;
  Tensor y = Tensor::uninitialized(x.dtype(), std::move(shape));
  const Shape strides = row_major_strides(x.shape());
  if (y.size() > 0) kernels::strided_copy(x.in(), {start * strides[axis], strides}, y.out());
  return y;
}

Tensor transposed(const Tensor& x, Shape perm) {
  return apply_op("Transpose", {x}, {{"perm", std::move(perm)}});
}

Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis) {
  return apply_op("Concat", parts, {{"axis", axis}});
}

Tensor stacked(std::vector<Tensor> parts, int64_t axis) {
  for (Tensor& part : parts) {
    Shape shape = part.shape();
    shape.insert(shape.begin() + normalize_axis(axis, part.rank() + 1), 1);
    part = part.reshaped(std::move(shape));
  }
  return concatenated(parts, axis);
}

Tensor along_axis(const Tensor& vector, int64_t axis, int64_t rank) {
  Shape shape(rank - axis, 1);
  shape.front() = vector.size();
  return vector.reshaped(std::move(shape));
}

Tensor at_least_float32(const Tensor& x) {
  return x && is_float(x.dtype()) && bit_width(x.dtype()) < 32 ? x.cast(DType::float32) : x;
}

Indices ordering_keys(const Tensor& x) {
  if (!is_float(x.dtype())) {
    Indices keys = counted_ints(x);
    if (x.dtype() == DType::uint64) {
      for (int64_t& key : keys) key ^= INT64_MIN;
    }
    return keys;
  }
  Indices keys(x.size());
  std::ranges::transform(counted_doubles(x), keys.begin(), [](double value) {
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    return std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude;
  });
  return keys;
}

void require_affordable(int64_t elements, int64_t multiply_adds_each) {
  const double steps = static_cast<double>(elements) * static_cast<double>(multiply_adds_each);
  if (steps > limits::kOpSteps) {
    fail<LimitExceeded>("it takes {:.1e} multiply-adds; one op may take {:.1e}", steps,
                        static_cast<double>(limits::kOpSteps));
  }
}

std::optional<kernels::In> optional_in(const Tensor& x) {
  return x ? std::optional(x.in()) : std::nullopt;
}

CountedVector<double> output_doubles(Evaluation& call, size_t i) {
  return CountedVector<double>(element_count(call.output_shape(i)));
}

void set_doubles(Evaluation& call, std::span<const double> elements, size_t i) {
  call.set(i, Tensor::from_doubles(call.output(i).dtype, call.output_shape(i), elements));
}

void set_converted(Evaluation& call, const Tensor& elements, size_t i) {
  if (i >= call.output_count()) return;
  call.set(i, elements.cast(call.output(i).dtype).reshaped(call.output_shape(i)));
}

void pass_first_input(Evaluation& call) {
  call.set(0, call.has_input(0) ? call.datum(0) : Datum());
}

OpDefinition moving_op(void (*infer)(Inference&), void (*evaluate)(Evaluation&), IsData is_data) {
  return {[=](Inference& call) {
            infer(call);
            move_values(call, is_data);
          },
          [=](Evaluation& call) {
            movable_bytes(call.output().dtype);
            evaluate(call);
          },
          Trait::exact | Trait::any_dtype};
}

}  // namespace tenon
