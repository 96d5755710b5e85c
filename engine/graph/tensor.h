#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernels/view.h"

namespace tenon {

class MappedFile;

using Shape = std::vector<int64_t>;

/// Throws InvalidOp on a negative extent or a count that overflows.
int64_t element_count(std::span<const int64_t> shape);
std::string to_string(const Shape& shape);
/// 0, 1, ..., count - 1.
Shape first_integers(int64_t count);

/// An immutable dense row-major array. Copies share their data.
class Tensor {
 public:
  /// No tensor at all, as for an omitted input.
  Tensor() = default;

  /// For its maker to fill through `out()` or `writable()` before anyone else sees it.
  /// Throws LimitExceeded rather than allocate more than an evaluation may use.
  static Tensor uninitialized(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);
  /// Over memory that `data` keeps alive, which may be a part of `file`. If that is not aligned for
  /// `dtype`, the first call of `data()` or `in()` makes a copy, which the tensor then keeps.
  static Tensor view(DType dtype, Shape shape, std::shared_ptr<const void> data,
                     const MappedFile* file = nullptr);
  /// These convert as Cast does.
  static Tensor from_doubles(DType dtype, Shape shape, std::span<const double> elements);
  static Tensor from_ints(DType dtype, Shape shape, std::span<const int64_t> elements);
  static Tensor from_strings(Shape shape, std::vector<std::string> elements);
  static Tensor scalar(DType dtype, double value);
  /// An int64 vector, as ONNX takes shapes and axes.
  static Tensor ints(const std::vector<int64_t>& elements);

  explicit operator bool() const { return self_ != nullptr; }
  DType dtype() const { return self_->dtype; }
  const Shape& shape() const { return self_->shape; }
  int64_t rank() const { return static_cast<int64_t>(self_->shape.size()); }
  int64_t size() const { return self_->size; }

  /// At any alignment. Types narrower than a byte are packed as in ONNX. Empty for strings.
  std::span<const std::byte> bytes() const;
  /// `T` is the C++ type of `dtype()`; std::string for strings.
  template <class T>
  std::span<const T> data() const {
    return {static_cast<const T*>(elements()), static_cast<size_t>(size())};
  }
  template <class T>
  std::span<T> writable() const {
    return {static_cast<T*>(out().data), static_cast<size_t>(size())};
  }
  kernels::In in() const { return {dtype(), shape(), elements()}; }
  kernels::Out out() const { return {dtype(), shape(), const_cast<void*>(elements())}; }

  /// These throw Unsupported unless the dtype is computable.
  Tensor cast(DType to) const;
  std::vector<double> to_doubles() const;
  std::vector<int64_t> to_ints() const;
  double at(int64_t flat_index) const;

  Tensor reshaped(Shape shape) const;
  /// A vector of some consecutive elements, of a dtype of whole bytes.
  Tensor flat_slice(int64_t first, int64_t count) const;
  /// An equal tensor whose data is aligned. If that takes a copy, this one does not keep it.
  Tensor aligned() const;
  /// If it is a view of a file, frees the memory that it takes. It stays readable.
  void page_out() const;

  /// The same dtype, shape and bits: 0.0 is not -0.0, and a NaN equals itself.
  friend bool operator==(const Tensor& a, const Tensor& b);
  /// Reads a bounded sample of the data.
  size_t hash() const;

 private:
  struct AlignedCopy;
  struct Body {
    DType dtype;
    Shape shape;
    int64_t size;
    std::shared_ptr<const void> data;
    const MappedFile* file;
    /// Null if `data` is aligned.
    std::shared_ptr<AlignedCopy> copy;
  };
  const void* elements() const { return self_->copy ? kept_copy() : self_->data.get(); }
  const void* kept_copy() const;
  std::shared_ptr<const void> aligned_copy() const;

  std::shared_ptr<const Body> self_;
};

/// "float32[2,3] {1, 2, 3, ...}"
std::string to_string(const Tensor& tensor, int64_t max_elements = 8);

using NamedTensors = std::map<std::string, Tensor, std::less<>>;
using Sequence = std::vector<Tensor>;
/// What flows along an edge at run time. An optional is its content, or nothing.
using Datum = std::variant<std::monostate, Tensor, Sequence>;

}  // namespace tenon
