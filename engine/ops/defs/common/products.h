#pragma once

#include "engine/ops/registry.h"

namespace tenon {

/// The shape of NumPy's matmul of two inputs, if their ranks are known.
std::optional<Dims> matmul_shape(const Inference& call, size_t left, size_t right);
/// The shape of `product` with the unit axes that it lacks where `a` or `b` is a vector.
Shape shape_as_matrices(const Tensor& product, const Tensor& a, const Tensor& b);

/// The `multiply_adds` of a matmul whose left operand is input 0.
Dim matmul_multiply_adds(Inference& call);

}  // namespace tenon
