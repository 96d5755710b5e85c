#include "engine/ops/defs/common/products.h"

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/operands.h"

namespace tenon {

std::optional<Dims> matmul_shape(const Inference& call, size_t left, size_t right) {
  const std::optional<Dims>& a = shape_of_min_rank(call, left, 1);
  const std::optional<Dims>& b = shape_of_min_rank(call, right, 1);
  if (!a || !b) return std::nullopt;
  const auto batch = [](const Dims& x) {
    return x.size() > 2 ? Dims(x.begin(), x.end() - 2) : Dims();
  };
  if (differ(a->back(), b->size() == 1 ? b->back() : b->end()[-2])) {
    fail<InvalidOp>("matrices of shapes {} and {} do not multiply", to_string(*a), to_string(*b));
  }
  Dims shape = broadcast(batch(*a), batch(*b));
  if (a->size() > 1) shape.push_back(a->end()[-2]);
  if (b->size() > 1) shape.push_back(b->back());
  return shape;
}

Shape shape_as_matrices(const Tensor& product, const Tensor& a, const Tensor& b) {
  Shape shape = product.shape();
  if (b.rank() == 1) shape.push_back(1);
  if (a.rank() == 1) shape.insert(shape.end() - 1, 1);
  return shape;
}

Dim matmul_multiply_adds(Inference& call) {
  return elements_of(call.output()) * extent_of(call.type(0), -1);
}

}  // namespace tenon
