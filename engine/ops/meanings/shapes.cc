#include <algorithm>

#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

/// Of a target whose entries are all unknown. It relates them to the extents without splitting the
/// path, which the codes 0 and -1 would do three ways for each.
Polys extents_of_any_target(const Polys& from, const Polys& target, const Formula& allows_zero) {
  Polys shape;
  for (size_t i = 0; i < target.size(); ++i) shape.push_back(path().fresh_extent());
  for (size_t i = 0; i < target.size(); ++i) {
    Formula is_inferred = target[i] == -1;
    for (size_t other = 0; other < target.size(); ++other) {
      if (other != i) is_inferred = is_inferred && target[other] != -1 && shape[other] != 0;
    }
    const Formula is_copied = i < from.size() ? shape[i] == from[i] : false;
    path().assume(is_inferred ||
                  if_then_else(target[i] == 0 && !allows_zero, is_copied, target[i] == shape[i]));
  }
  return shape;
}

Polys extents_of_target(const Polys& from, Polys target, const Formula& allows_zero) {
  std::optional<size_t> inferred;
  for (size_t i = 0; i < target.size(); ++i) {
    if (path().decide(target[i] == -1)) {
      path().require(!inferred, "the shape holds -1 once");
      inferred = i;
      target[i] = 1;
    } else if (i < from.size() && path().simplified(target[i] == from[i]).is(true)) {
      continue;
    } else if (path().decide(target[i] == 0 && !allows_zero)) {
      path().require(i < from.size(), "a 0 in the shape has an extent to copy");
      target[i] = from[i];
    }
    target[i] = extent_of(target[i]);
  }
  if (inferred) {
    path().require(product_of(target) != 0, "-1 can be worked out");
    target[*inferred] =
        path().exact_quotient(product_of(from), product_of(target), "-1 can be worked out");
  }
  return target;
}

}  // namespace

void shape(Application& call) {
  const Polys extents = call.input(0)->shape;
  const Poly rank = extents.size();
  const auto clamped = [&](const Poly& axis) {
    return path().simplified(if_then_else(axis < 0, max_of(axis + rank, 0), min_of(axis, rank)));
  };
  const Poly start = clamped(call.number("start")), end = clamped(call.number("end", rank));
  call.set({max_of(end - start, 0)},
           [=](const Index& index) { return item_at(extents, start + index[0]); });
}

void size(Application& call) {
  call.set({}, [count = product_of(call.input(0)->shape)](const Index&) { return count; });
}

void constant_of_shape(Application& call) {
  constexpr auto kTensor = AttributeSchema::Kind::tensor;
  const bool is_given = call.has_attribute("value");
  const Setting zero{kTensor, {}, {}, array_of(DType::float32, {1}, {0})};
  const Array value = call.attributes()
                          ->read("value", is_given ? std::nullopt : std::optional(zero),
                                 [] {
                                   const auto rank =
                                       static_cast<int64_t>(path().choose(path().rank_limit + 1));
                                   path().reach(rank);
                                   ArrayBody unknown = *unknown_array("value", {}, Polys(rank, 1));
                                   unknown.is_constant = true;
                                   return Setting{kTensor, {}, {}, make_array(std::move(unknown))};
                                 })
                          .tensor;
  path().require(value ? product_of(value->shape) == 1 : false, "the value is one element");
  call.set(make_array({value->dtype, call.extents(0),
                       [value](const Index&) { return value->at(Index(value->rank(), 0)); }}));
}

void range(Application& call) {
  call.ignore({"stash_type"});
  const Element start = call.scalar(0), limit = call.scalar(1), delta = call.scalar(2);
  if (!call.result_dtype().is_in(kIntegers)) throw Unmodelled{"Range of floats"};
  const Poly first = floor_of(start.value), step = floor_of(delta.value);
  const Poly distance = floor_of(limit.value) - first;
  path().require(step != 0, "the step is not 0");
  const int sign = path().decide(step > 0) ? 1 : -1;
  const Poly count =
      floor_div(path().simplified((distance + step) * sign - 1), path().simplified(step * sign));
  call.set({max_of(count, 0)}, [=](const Index& index) {
    Element element = start + delta * index[0];
    element.wraps = false;  // it lies between the start and the limit
    return element;
  });
}

void reshape(Application& call) {
  const Array x = call.input(0);
  const Polys target = call.list(1, path().rank_limit);
  const Formula allows_zero = call.condition("allowzero");
  const auto is_free = [](const Poly& entry) {
    return entry.as_atom() && is_unknown(entry.as_atom()) && entry.sign() == Sign::any;
  };
  const Polys extents = !path().is_proving && std::ranges::all_of(target, is_free)
                            ? extents_of_any_target(x->shape, target, allows_zero)
                            : extents_of_target(x->shape, target, allows_zero);
  const Formula keeps_size = product_of(extents) == product_of(x->shape);
  if (path().is_proving && !path().holds(keeps_size)) path().learn_equal_extents();
  const std::optional<Poly> ratio =
      path().is_proving ? path().known_quotient(product_of(x->shape), product_of(extents))
                        : std::nullopt;
  if (!ratio || !ratio->is(1)) path().require(keeps_size, "Reshape keeps the number of elements");
  call.set(reshaped(x, extents));
}

void flatten(Application& call) {
  const Array x = call.input(0);
  const Poly stated = call.number("axis");
  const int64_t axis = path().decide(stated == x->rank()) ? x->rank() : axis_of(stated, x->rank());
  const auto cut = x->shape.begin() + axis;
  call.set(reshaped(x, {product_of({x->shape.begin(), cut}), product_of({cut, x->shape.end()})}));
}

void squeeze(Application& call) {
  const Array x = call.input(0);
  const Shape axes = call.has_input(1) ? call.axis_set(1, x->rank()) : Shape();
  Polys extents;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    const Formula is_unit = x->shape[axis] == 1;
    const bool goes =
        call.has_input(1) ? std::ranges::count(axes, axis) > 0 : path().decide(is_unit);
    if (goes) path().require(is_unit, "a squeezed axis has the extent 1");
    if (!goes) extents.push_back(x->shape[axis]);
    if (call.has_input(1) && axes.empty())
      path().require(!is_unit, "runtimes agree on an empty list of axes");
  }
  call.set(reshaped(x, extents));
}

void unsqueeze(Application& call) {
  const Array x = call.input(0);
  const int64_t count = call.input_of_rank(1, 0, 1)->rank() == 0
                            ? 1
                            : std::ssize(call.list(1, path().rank_limit - x->rank()));
  Polys extents = x->shape;
  for (const int64_t axis : call.axis_set(1, x->rank() + count))
    extents.insert(extents.begin() + axis, 1);
  call.set(reshaped(x, extents));
}

}  // namespace tenon::meanings
