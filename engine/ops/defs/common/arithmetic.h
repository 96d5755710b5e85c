#pragma once

#include "engine/ops/evaluation.h"

namespace tenon {

/// Broadcasting arithmetic on the path of one evaluation, for ops that are composed of others.
class Arithmetic {
 public:
  explicit Arithmetic(const Evaluation& call) : call_(call) {}

  Tensor add(const Tensor& a, const Tensor& b) const { return call_.apply("Add", {a, b}); }
  Tensor sub(const Tensor& a, const Tensor& b) const { return call_.apply("Sub", {a, b}); }
  Tensor mul(const Tensor& a, const Tensor& b) const { return call_.apply("Mul", {a, b}); }
  Tensor div(const Tensor& a, const Tensor& b) const { return call_.apply("Div", {a, b}); }
  Tensor add(const Tensor& a, double b) const { return add(a, Tensor::scalar(a.dtype(), b)); }
  Tensor sub(double a, const Tensor& b) const { return sub(Tensor::scalar(b.dtype(), a), b); }
  Tensor mul(const Tensor& a, double b) const { return mul(a, Tensor::scalar(a.dtype(), b)); }
  Tensor where(const Tensor& condition, const Tensor& a, double b) const {
    return call_.apply("Where", {condition, a, Tensor::scalar(a.dtype(), b)});
  }

 private:
  const Evaluation& call_;
};

}  // namespace tenon
