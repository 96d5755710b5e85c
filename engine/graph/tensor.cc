#include "engine/graph/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>

#include "engine/graph/footprint.h"
#include "engine/support/files.h"
#include "engine/support/hash.h"
#include "kernels/elementwise.h"
#include "kernels/memory.h"
#include "kernels/parallel.h"

namespace tenon {
namespace {

constexpr size_t kWorthPagingOut = 1 << 18;

void require_computable(DType dtype) {
  if (!is_computable(dtype)) fail<Unsupported>("cannot compute on {} tensors", name_of(dtype));
}

void convert_elements(DType from, const void* source, DType to, void* target, int64_t count) {
  require_computable(from);
  require_computable(to);
  kernels::convert({from, {&count, 1}, source}, {to, {&count, 1}, target});
}

template <class T>
Tensor converted(DType from, std::span<const T> elements, DType dtype, Shape shape) {
  Tensor tensor = Tensor::uninitialized(dtype, std::move(shape));
  if (std::ssize(elements) != tensor.size()) {
    fail<InvalidOp>("{} elements do not fill the shape {}", elements.size(),
                    to_string(tensor.shape()));
  }
  convert_elements(from, elements.data(), dtype, tensor.out().data, tensor.size());
  return tensor;
}

/// `List` is a vector of the C++ type of `dtype`.
template <class List>
List listed(const Tensor& tensor, DType dtype) {
  if (!has_room_for(static_cast<double>(tensor.size()) * sizeof(typename List::value_type)))
    refuse_as_too_large(Type{dtype, to_dims(tensor.shape())});
  if (tensor.dtype() == dtype) {
    const auto same = tensor.data<typename List::value_type>();
    return {same.begin(), same.end()};
  }
  List elements(tensor.size());
  convert_elements(tensor.dtype(), tensor.in().data, dtype, elements.data(), tensor.size());
  return elements;
}

std::string element_text(const Tensor& tensor, int64_t i) {
  switch (tensor.dtype()) {
    case DType::string: return '"' + tensor.data<std::string>()[i] + '"';
    case DType::int64: return std::to_string(tensor.data<int64_t>()[i]);
    case DType::uint64: return std::to_string(tensor.data<uint64_t>()[i]);
    case DType::float32: return fmt::format("{}", static_cast<float>(tensor.at(i)));
    case DType::float16:
    case DType::bfloat16: return fmt::format("{:.5g}", tensor.at(i));
    default: return is_computable(tensor.dtype()) ? fmt::format("{}", tensor.at(i)) : "?";
  }
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;  // without the zeros: an empty tensor's strides must not overflow either
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail<InvalidOp>("the shape [{}] has a negative extent", fmt::join(shape, ","));
    empty |= extent == 0;
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > limits::kElements) {
      fail<InvalidOp>("the size of the shape [{}] overflows", fmt::join(shape, ","));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

Shape first_integers(int64_t count) {
  Shape integers(count);
  std::iota(integers.begin(), integers.end(), 0);
  return integers;
}

struct Tensor::AlignedCopy {
  std::mutex mutex;
  std::shared_ptr<const void> data;
};

Tensor Tensor::view(DType dtype, Shape shape, std::shared_ptr<const void> data,
                    const MappedFile* file) {
  if (shape.size() > limits::kRank) {
    fail<LimitExceeded>("a tensor has rank {}; the limit is {}", shape.size(), limits::kRank);
  }
  const int64_t size = element_count(shape);
  // A sequence can hold millions of tensors that are little more than this.
  struct CountedBody : Body {
    explicit CountedBody(Body body) : Body(std::move(body)) {
      kernels::MemoryBudget::take(bytes());
    }
    CountedBody(const CountedBody&) = delete;
    CountedBody& operator=(const CountedBody&) = delete;
    ~CountedBody() { kernels::MemoryBudget::give_back(bytes()); }
    size_t bytes() const { return sizeof(Body) + this->shape.capacity() * sizeof(int64_t); }
  };
  const auto alignment = static_cast<uintptr_t>(std::clamp(bit_width(dtype) / 8, 1, 8));
  const bool is_aligned = (reinterpret_cast<uintptr_t>(data.get()) & (alignment - 1)) == 0;
  Tensor tensor;
  tensor.self_ =
      std::make_shared<CountedBody>(Body{dtype, std::move(shape), size, std::move(data), file,
                                         is_aligned ? nullptr : std::make_shared<AlignedCopy>()});
  return tensor;
}

std::shared_ptr<const void> Tensor::aligned_copy() const {
  constexpr int64_t kChunk = int64_t{2} << 20;
  if (const std::lock_guard lock(self_->copy->mutex); self_->copy->data) return self_->copy->data;
  const std::string_view all(static_cast<const char*>(self_->data.get()), bytes().size());
  const std::shared_ptr<std::byte> copy = kernels::allocate(all.size());
  kernels::parallel_for(std::ssize(all), kChunk, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kChunk) {
      const std::string_view part = all.substr(begin, std::min(kChunk, end - begin));
      std::memcpy(copy.get() + begin, part.data(), part.size());
      if (self_->file && part.size() >= kWorthPagingOut) self_->file->release(part);
    }
  });
  return copy;
}

const void* Tensor::kept_copy() const {
  // Not under the lock: a thread that waits for others takes their tasks, which may come here.
  std::shared_ptr<const void> copy = aligned_copy();
  const std::lock_guard lock(self_->copy->mutex);
  if (!self_->copy->data) self_->copy->data = std::move(copy);
  return self_->copy->data.get();
}

Tensor Tensor::aligned() const {
  return self_ && self_->copy ? view(dtype(), shape(), aligned_copy()) : *this;
}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  const int64_t count = element_count(shape);
  const int64_t bytes = dtype == DType::string ? count * int64_t{sizeof(std::string)}
                                               : (count * bit_width(dtype) + 7) / 8;
  if (!has_room_for(static_cast<double>(bytes))) refuse_as_too_large(Type{dtype, to_dims(shape)});
  if (dtype == DType::string)
    return from_strings(std::move(shape), std::vector<std::string>(count));
  return view(dtype, std::move(shape), kernels::allocate(bytes));
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (!tensor.bytes().empty()) std::memset(tensor.out().data, 0, tensor.bytes().size());
  return tensor;
}

Tensor Tensor::from_doubles(DType dtype, Shape shape, std::span<const double> elements) {
  return converted(DType::float64, elements, dtype, std::move(shape));
}

Tensor Tensor::from_ints(DType dtype, Shape shape, std::span<const int64_t> elements) {
  return converted(DType::int64, elements, dtype, std::move(shape));
}

Tensor Tensor::from_strings(Shape shape, std::vector<std::string> elements) {
  if (std::ssize(elements) != element_count(shape)) {
    fail<InvalidOp>("{} strings do not fill the shape {}", elements.size(), to_string(shape));
  }
  const auto owner = std::make_shared<std::vector<std::string>>(std::move(elements));
  return view(DType::string, std::move(shape), {owner, owner->data()});
}

Tensor Tensor::scalar(DType dtype, double value) { return from_doubles(dtype, {}, {&value, 1}); }

Tensor Tensor::ints(const std::vector<int64_t>& elements) {
  return from_ints(DType::int64, {std::ssize(elements)}, elements);
}

std::span<const std::byte> Tensor::bytes() const {
  return {static_cast<const std::byte*>(self_->data.get()),
          static_cast<size_t>((size() * bit_width(dtype()) + 7) / 8)};
}

Tensor Tensor::cast(DType to) const {
  if (to == dtype()) return *this;
  Tensor result = uninitialized(to, shape());
  convert_elements(dtype(), in().data, to, result.out().data, size());
  return result;
}

std::vector<double> Tensor::to_doubles() const {
  return listed<std::vector<double>>(*this, DType::float64);
}
std::vector<int64_t> Tensor::to_ints() const {
  return listed<std::vector<int64_t>>(*this, DType::int64);
}
CountedVector<double> counted_doubles(const Tensor& tensor) {
  return listed<CountedVector<double>>(tensor, DType::float64);
}
CountedVector<int64_t> counted_ints(const Tensor& tensor) {
  return listed<CountedVector<int64_t>>(tensor, DType::int64);
}

double Tensor::at(int64_t flat_index) const {
  if (flat_index < 0 || flat_index >= size()) {
    fail<InvalidOp>("a tensor of shape {} has no element {}", to_string(shape()), flat_index);
  }
  const std::byte* address = bytes().data() + flat_index * bit_width(dtype()) / 8;
  if (float single = 0; dtype() == DType::float32) {
    std::memcpy(&single, address, sizeof single);
    return single;
  }
  require_computable(dtype());
  alignas(double) std::byte own[sizeof(double)] = {};
  std::memcpy(own, address, bit_width(dtype()) / 8);
  double element = 0;
  convert_elements(dtype(), own, DType::float64, &element, 1);
  return element;
}

Tensor Tensor::reshaped(Shape to) const {
  if (element_count(to) != size()) {
    fail<InvalidOp>("cannot reshape {} to {}", to_string(shape()), to_string(to));
  }
  return view(dtype(), std::move(to), self_->data, self_->file);
}

Tensor Tensor::flat_slice(int64_t first, int64_t count) const {
  return view(dtype(), {count}, {self_->data, bytes().data() + first * bit_width(dtype()) / 8},
              self_->file);
}

void Tensor::page_out() const {
  if (self_->file && bytes().size() >= kWorthPagingOut)
    self_->file->release({static_cast<const char*>(self_->data.get()), bytes().size()});
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (!a || !b) return !a && !b;
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.size() == 0 || a.bytes().data() == b.bytes().data()) return true;
  if (a.dtype() == DType::string) {
    return std::ranges::equal(a.data<std::string>(), b.data<std::string>());
  }
  return std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

size_t Tensor::hash() const {
  constexpr size_t kSample = 128;
  auto seed = static_cast<size_t>(dtype());
  for (const int64_t extent : shape()) seed = mix(seed, extent);
  const std::string_view all(static_cast<const char*>(self_->data.get()), bytes().size());
  for (const size_t start :
       {size_t{0}, all.size() / 2, all.size() - std::min(all.size(), kSample)}) {
    seed = mix(seed, std::hash<std::string_view>()(all.substr(start, kSample)));
  }
  return seed;
}

std::string to_string(const Tensor& tensor, int64_t max_elements) {
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), max_elements); ++i) {
    elements.push_back(element_text(tensor, i));
  }
  if (tensor.size() > max_elements) elements.emplace_back("...");
  return fmt::format("{}{} {{{}}}", name_of(tensor.dtype()), to_string(tensor.shape()),
                     fmt::join(elements, ", "));
}

}  // namespace tenon
