#include <algorithm>

#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

constexpr auto kEveryTerm = [](const Index&) { return Formula(true); };

Index with_position(Index index, int64_t axis, const Poly& position) {
  index[axis] = position;
  return index;
}

/// A mean of no elements is NaN.
Element mean_of(const Element& sum, const Poly& count) {
  return sum * result_of(symbolic::power(count, -1), Element(), count != 0);
}

Element reduce(const std::string& op, const DTypeVariable& dtype, const Polys& ranges, Body term) {
  const auto sum_of_each = [&](const auto& change) {
    return sum_over(ranges, [&](const Index& k) { return change(term(k)); });
  };
  const auto itself = [](const Element& x) { return x; };
  const auto square = [](const Element& x) { return x * x; };
  if (op == "ReduceSum") return sum_of_each(itself);
  if (op == "ReduceSumSquare") return sum_of_each(square);
  if (op == "ReduceProd") return product_over(ranges, term);
  if (op == "ReduceMax" || op == "ReduceMin")
    return extreme_over(op == "ReduceMax", dtype, ranges, kEveryTerm, term);
  if (op == "ReduceL1") {
    Element total = sum_of_each([&](const Element& x) {
      const Element whole = in_range(x, dtype);
      return result_of(abs_of(whole.value), whole);
    });
    total.wraps = true;
    return total;
  }
  const Poly count = path().simplified(product_of(ranges));
  if (!dtype.is_in(kFloats)) {
    if (op == "ReduceMean" && path().holds(count == 1)) return term(Index(ranges.size(), 0));
    // Runtimes round these in different ways, so all that is known is which terms they get.
    const Element terms = sum_of_each([&](const Element& x) {
      return unknown_function("term of " + op, {in_range(x, dtype)}, kInteger);
    });
    return unknown_function(op, {terms, count, dtype.code()}, kInteger);
  }
  if (op == "ReduceMean") return mean_of(sum_of_each(itself), count);
  if (op == "ReduceL2") {
    const Element total = sum_of_each(square);
    return result_of(sqrt_of(total.value), total);
  }
  const Element total =
      op == "ReduceLogSum"
          ? sum_of_each(itself)
          : sum_of_each([](const Element& x) { return result_of(exp_of(x.value), x); });
  return result_of(log_of(total.value), total, total.value >= 0, total.value == 0);
}

}  // namespace

void reduction(Application& call) {
  const Array x = call.input(0);
  Shape axes = call.has_input(1) ? call.axis_set(1, x->rank()) : Shape();
  const Formula is_idle = call.condition("noop_with_empty_axes");
  if (axes.empty() && !path().decide(is_idle)) {
    for (int64_t axis = 0; axis < x->rank(); ++axis) axes.push_back(axis);
  }
  const bool keeps_axes = call.flag("keepdims");
  Polys shape, ranges;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) > 0;
    if (is_reduced) ranges.push_back(x->shape[axis]);
    if (!is_reduced || keeps_axes) shape.push_back(is_reduced ? 1 : x->shape[axis]);
  }
  call.set(shape, [=, op = call.op()](const Index& index) {
    return reduce(op, x->dtype, ranges, [&](const Index& k) {
      Index source = index;
      for (size_t i = 0; i < axes.size(); ++i) {
        if (!keeps_axes) source.emplace(source.begin() + axes[i]);
        source[axes[i]] = k[i];
      }
      return x->at(source);
    });
  });
}

void global_pool(Application& call) {
  const Array x = call.input_of_rank(0, 3);
  Polys shape(x->rank(), 1);
  std::copy_n(x->shape.begin(), 2, shape.begin());
  const std::string op = call.op() == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean";
  call.set(shape, [=](const Index& index) {
    return reduce(op, x->dtype, {x->shape.begin() + 2, x->shape.end()}, [&](Index k) {
      k.insert(k.begin(), index.begin(), index.begin() + 2);
      return x->at(k);
    });
  });
}

void arg_extreme(Application& call) {
  const Array x = call.input(0);
  const int64_t axis = axis_of(call.number("axis"), x->rank());
  path().require(x->shape[axis] != 0, "the axis is not empty");
  const bool keeps_axis = call.flag("keepdims");
  const Formula is_last = call.condition("select_last_index");
  Polys shape = with_position(x->shape, axis, 1);
  if (!keeps_axis) shape.erase(shape.begin() + axis);
  call.set(shape, [=, sign = call.op() == "ArgMax" ? 1 : -1](Index index) {
    if (!keeps_axis) index.emplace(index.begin() + axis);
    return position_of_greatest(path().decide(is_last), x->shape[axis], [&](const Index& k) {
      Element key = in_range(x->at(with_position(index, axis, k[0])), x->dtype);
      key.value = key.value * sign;
      return key;
    });
  });
}

void cumulative_sum(Application& call) {
  const Array x = call.input_of_rank(0, 1);
  const int64_t axis = axis_of(call.scalar(1).value, x->rank());
  const Poly least = one_if(call.condition("exclusive"));
  const Formula is_reversed = call.condition("reverse");
  call.set(x->shape, [=](const Index& index) {
    return sum_over({x->shape[axis]}, [&](const Index& k) {
      return select(
          if_then_else(is_reversed, k[0] - index[axis] >= least, index[axis] - k[0] >= least),
          [&] { return x->at(with_position(index, axis, k[0])); }, [] { return Element(); });
    });
  });
}

void softmax(Application& call) {
  const Array x = call.input(0);
  const int64_t axis = axis_of(call.number("axis"), x->rank());
  call.set(x->shape, [=, is_logarithm = call.op() == "LogSoftmax"](const Index& index) {
    const auto exponential = [&](const Index& place) {
      const Element element = x->at(place);
      return result_of(exp_of(element.value), element);
    };
    const Element total = sum_over({x->shape[axis]}, [&](const Index& k) {
      return exponential(with_position(index, axis, k[0]));
    });
    const Element own = exponential(index), both = own + total;
    return result_of(is_logarithm ? log_of(own.value) - log_of(total.value)
                                  : own.value * symbolic::power(total.value, -1),
                     both);
  });
}

void matmul(Application& call) {
  const Array left = call.input_of_rank(0, 1), right = call.input_of_rank(1, 1);
  const Poly depth = left->shape.back();
  const Array a = left->rank() > 1 ? left : reshaped(left, {1, depth});
  const Array b = right->rank() > 1 ? right : reshaped(right, {right->shape[0], 1});
  path().require(depth == b->shape.end()[-2], "the matrices multiply");
  const auto batch_of = [](const Array& x) { return Polys(x->shape.begin(), x->shape.end() - 2); };
  const Polys batch = broadcast_shape(batch_of(a), batch_of(b));
  Polys shape = batch;
  if (left->rank() > 1) shape.push_back(a->shape.end()[-2]);
  if (right->rank() > 1) shape.push_back(b->shape.back());
  call.set(shape, [=](const Index& index) {
    const auto entry = [&](const Array& x, const Poly& row, const Poly& column) {
      Polys whole = batch;
      Index place(index.begin(), index.begin() + std::ssize(batch));
      whole.insert(whole.end(), x->shape.end() - 2, x->shape.end());
      place.insert(place.end(), {row, column});
      return broadcast_at(x, whole, place);
    };
    return sum_over({depth}, [&](const Index& k) {
      const Element factor = entry(a, left->rank() > 1 ? index[batch.size()] : 0, k[0]);
      return factor * entry(b, k[0], right->rank() > 1 ? index.back() : 0);
    });
  });
}

void gemm(Application& call) {
  Array a = call.is_older_than(29) ? call.input_of_rank(0, 2, 2) : call.input_of_rank(0, 1);
  Array b = call.input_of_rank(1, 2, 2);
  if (call.flag("transA") && a->rank() > 1) {
    Shape perm;
    for (int64_t axis = 0; axis < a->rank(); ++axis) perm.push_back(axis);
    std::swap(perm.back(), perm.end()[-2]);
    a = transposed(a, perm);
  }
  if (call.flag("transB")) b = transposed(b, {1, 0});
  path().require(a->shape.back() == b->shape[0], "the matrices multiply");
  const Polys shape = with_position(a->shape, a->rank() - 1, b->shape[1]);
  const Array c = call.has_input(2) ? call.input_within(2, shape) : nullptr;
  const Poly alpha = call.number("alpha"), beta = call.number("beta");
  call.set(shape, [=](const Index& index) {
    const Element product = sum_over({b->shape[0]}, [&](const Index& k) {
      const Element factor = a->at(with_position(index, a->rank() - 1, k[0]));
      return factor * b->at({k[0], index.back()});
    });
    Element addend = c ? broadcast_at(c, shape, index) : Element();
    // With a beta of 0, C is not even read.
    addend.if_finite = beta == 0 || addend.if_finite;
    addend.if_number = beta == 0 || addend.if_number;
    if (a->dtype.is_in(kFloats) || path().simplified(alpha == 1 && beta == 1).is(true))
      return product * alpha + addend * beta;
    return unknown_function("integer Gemm", {product, addend, alpha, beta, a->dtype.code()},
                            kInteger);
  });
}

void batch_norm(Application& call) {
  call.ignore({"momentum"});
  if (call.flag("training_mode")) throw Unmodelled{"BatchNormalization in training"};
  if (path().is_proving)
    path().require(call.output_count() == 1, "it gives statistics only in training");
  const Array x = call.input_of_rank(0, 1);
  std::vector<Array> parameters;
  for (size_t i = 1; i <= 4; ++i)
    parameters.push_back(call.input_of_shape(i, {x->rank() > 1 ? x->shape[1] : 1}));
  const Poly epsilon = call.number("epsilon");
  call.set(x->shape, [=](const Index& index) {
    Elements at;
    for (const Array& parameter : parameters)
      at.push_back(parameter->at({x->rank() > 1 ? index[1] : 0}));
    const Element variance = at[3] + epsilon;
    return (x->at(index) - at[2]) *
               (at[0] / result_of(sqrt_of(variance.value), variance, variance.value >= 0)) +
           at[1];
  });
}

void layer_norm(Application& call) {
  const Array x = call.input(0);
  const int64_t axis = axis_of(call.number("axis"), x->rank());
  const DTypeVariable stash = call.dtype("stash_type");
  if (!path().is_proving) stash.restrict_to(kFloats);
  path().require(stash.is_in(kFloats), "stash_type is a float");
  for (size_t i = 1; i < call.input_count(); ++i) call.input_within(i, x->shape);
  if (call.schema().outputs.size() > 1 && call.output_count() > 1) {
    const auto cut = x->shape.begin() + axis;
    path().require(
        product_of({x->shape.begin(), cut}) == 0 || product_of({cut, x->shape.end()}) != 0,
        "there are elements to take statistics of");
  }
  call.decompose();
}

}  // namespace tenon::meanings
