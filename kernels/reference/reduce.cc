#include <algorithm>

#include "kernels/budget.h"
#include "kernels/reference/element.h"
#include "kernels/reference/formulas.h"
#include "kernels/reference/indexing.h"
#include "kernels/reference/reference.h"

namespace tenon::kernels::reference {
namespace {

/// The elements of `x` that reduce to flat index `i` of `reduced`.
template <class W>
CountedVector<W> elements_behind(In x, Extents reduced, int64_t i) {
  CountedVector<int64_t> places = {0};
  if (element_count(x.shape) == 0) return {};
  int64_t stride = 1;
  for (size_t axis = reduced.size(); axis-- > 0; i /= reduced[axis], stride *= x.shape[axis]) {
    for (int64_t& place : places) place += i % reduced[axis] * stride;
    const int64_t inner = std::ssize(places);
    for (int64_t j = inner; j < inner * (x.shape[axis] / reduced[axis]); ++j) {
      places.push_back(places[j - inner] + stride);
    }
  }
  CountedVector<W> values(places.size());
  for (size_t j = 0; j < places.size(); ++j) values[j] = load<W>(x, places[j]);
  return values;
}

template <class W>
W fold_values(BinaryOp op, W initial, const CountedVector<W>& values) {
  const auto formula = formula_of<W>(op);
  for (const W value : values) initial = formula(initial, value);
  return initial;
}

/// The reductions that integers undergo as integers.
template <class W>
W reduce_exactly(ReduceOp op, CountedVector<W> values, DType dtype) {
  if (op == ReduceOp::max) return fold_values(BinaryOp::max, lowest<W>(dtype), values);
  if (op == ReduceOp::min) return fold_values(BinaryOp::min, highest<W>(dtype), values);
  if (op == ReduceOp::prod) return fold_values(BinaryOp::mul, W{1}, values);
  for (W& value : values) {
    if (op == ReduceOp::l1) value = formula_of<W>(UnaryOp::abs)(value, {});
    if (op == ReduceOp::sum_square) value = formula_of<W>(BinaryOp::mul)(value, value);
  }
  const W sum = fold_values(BinaryOp::add, W{0}, values);
  if (op != ReduceOp::mean || (values.empty() && !is_float(dtype))) return sum;
  return sum / static_cast<W>(values.size());
}

double reduce_reals(ReduceOp op, CountedVector<double> values) {
  return reduce_exactly(op, std::move(values), DType::float64);
}

double log_sum_exp(CountedVector<double> values) {
  const double largest = reduce_reals(ReduceOp::max, values);
  if (!std::isfinite(largest)) return largest;
  for (double& value : values) value = std::exp(value - largest);
  return largest + std::log(reduce_reals(ReduceOp::sum, values));
}

/// `count` elements of a buffer that lie `stride` apart.
struct Lane {
  int64_t first;
  int64_t stride;
  int64_t count;

  int64_t operator[](int64_t j) const { return first + j * stride; }

  bool has_sample(int64_t step) const {
    for (int64_t j = 0; j < count; ++j) {
      if ((*this)[j] % step == 0) return true;
    }
    return false;
  }

  CountedVector<double> read(In x) const {
    CountedVector<double> values(count);
    for (int64_t j = 0; j < count; ++j) values[j] = load<double>(x, (*this)[j]);
    return values;
  }
};

}  // namespace

void reduce(ReduceOp op, In x, Out out, int64_t step) {
  for_each_sample(out.shape, step, [&](int64_t i) {
    const auto reals = [&] { return elements_behind<double>(x, out.shape, i); };
    switch (op) {
      case ReduceOp::l2:
        return store(out, i, std::sqrt(reduce_reals(ReduceOp::sum_square, reals())));
      case ReduceOp::log_sum: return store(out, i, std::log(reduce_reals(ReduceOp::sum, reals())));
      case ReduceOp::log_sum_exp: return store(out, i, log_sum_exp(reals()));
      default:
        return visit_wide(x.dtype, [&]<class W>(W) {
          store(out, i, reduce_exactly(op, elements_behind<W>(x, out.shape, i), x.dtype));
        });
    }
  });
}

void softmax(In x, int axis, bool logarithm, Out out, int64_t step) {
  const int64_t total = element_count(x.shape);
  const int64_t count = x.shape[axis];
  const int64_t stride = element_count(x.shape.subspan(axis + 1));
  for (int64_t i = 0; total > 0 && i < total / count; ++i) {
    const Lane lane{i / stride * count * stride + i % stride, stride, count};
    if (!lane.has_sample(step)) continue;
    CountedVector<double> values = lane.read(x);
    const double largest = reduce_reals(ReduceOp::max, values);
    for (double& value : values) value -= largest;
    const double log_total = log_sum_exp(values);
    for (int64_t j = 0; j < count; ++j) {
      store(out, lane[j], logarithm ? values[j] - log_total : std::exp(values[j] - log_total));
    }
  }
}

void normalize(In x, const Normalization& how, Out out, int64_t step) {
  int64_t rows = how.row_size == 0 ? 0 : element_count(x.shape) / how.row_size;
  if (how.mean) rows = element_count(how.mean->shape);
  if (how.inverse_std) rows = element_count(how.inverse_std->shape);
  const auto broadcast = [&](const std::optional<In>& operand, int64_t i, double otherwise) {
    return operand ? load<double>(*operand, broadcast_source(i, operand->shape, x.shape))
                   : otherwise;
  };
  for (int64_t row = 0; row < rows; ++row) {
    const Lane lane{row * how.row_size, 1, how.row_size};
    if (!lane.has_sample(step) && row % step != 0) continue;
    CountedVector<double> values = lane.read(x);
    const double mean = how.subtract_mean ? reduce_reals(ReduceOp::mean, values) : 0;
    for (double& value : values) value -= mean;
    const double variance = reduce_reals(ReduceOp::sum_square, values) / lane.count;
    const double inverse_std = 1 / std::sqrt(variance + how.epsilon);
    if (how.mean) store(*how.mean, row, mean);
    if (how.inverse_std) store(*how.inverse_std, row, inverse_std);
    for (int64_t j = 0; j < lane.count; ++j) {
      const int64_t i = lane[j];
      store(out, i,
            values[j] * inverse_std * broadcast(how.scale, i, 1) + broadcast(how.bias, i, 0));
    }
  }
}

}  // namespace tenon::kernels::reference
