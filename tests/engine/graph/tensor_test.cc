#include "engine/graph/tensor.h"

#include <cstring>

#include "tests/catch.h"

namespace tenon {
namespace {

TEST_CASE("a misaligned view reads like any tensor, and hands out only aligned elements") {
  const DType dtype = GENERATE(DType::float16, DType::float32, DType::int64);
  const std::vector<double> elements = {1, -2, 3, 4, 5, 6};
  const Tensor plain = Tensor::from_doubles(dtype, {2, 3}, elements);
  const auto memory = std::make_shared<std::vector<std::byte>>(plain.bytes().size() + 1);
  std::memcpy(memory->data() + 1, plain.bytes().data(), plain.bytes().size());
  const Tensor view = Tensor::view(dtype, {2, 3}, {memory, memory->data() + 1});
  const auto is_aligned = [&](const void* data) {
    return reinterpret_cast<uintptr_t>(data) % (bit_width(dtype) / 8) == 0;
  };

  CHECK(view == plain);
  CHECK(view.hash() == plain.hash());
  CHECK(view.at(1) == -2);
  CHECK(view.flat_slice(2, 2).to_doubles() == std::vector<double>{3, 4});
  CHECK(view.aligned() == plain);
  CHECK(is_aligned(view.aligned().bytes().data()));
  CHECK(is_aligned(view.in().data));
  CHECK(view.aligned().in().data == view.in().data);
  CHECK(view.reshaped({6}).to_doubles() == elements);
  CHECK(view.bytes().data() == memory->data() + 1);
}

}  // namespace
}  // namespace tenon
