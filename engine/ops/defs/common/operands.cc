#include "engine/ops/defs/common/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ops/defs/common/irregular.h"

namespace tenon {
namespace {

bool is_named_by_model(const Dim& dim) {
  std::set<std::string> symbols;
  dim.collect_symbols(symbols);
  return dim.is_known() && std::ranges::none_of(symbols, is_anonymous);
}

template <class Refusal = InvalidOp>
[[noreturn]] void refuse_shape(const Call& call, size_t i, std::string_view wanted) {
  fail<Refusal>("input {} has the shape {}, but must {}", i, to_string(*call.shape(i)), wanted);
}

}  // namespace

bool flag_attribute(const Inference& call, std::string_view name) {
  const int64_t value = call.integer(name);
  if (value != 0 && value != 1) fail<IrregularOp>("'{}' is {}, but must be 0 or 1", name, value);
  return value == 1;
}

int64_t count_attribute(const Inference& call, std::string_view name) {
  const int64_t value = call.integer(name);
  call.require(value >= 1 && value <= Dim::kMaxSymbol, "'{}' cannot be {}", name, value);
  return value;
}

DType dtype_attribute(const Inference& call, std::string_view name) {
  const int64_t value = call.integer(name);
  call.require(value > 0 && value < kDTypeCount, "'{}' is {}, which is no dtype", name, value);
  return static_cast<DType>(value);
}

size_t choice_index(const Inference& call, std::string_view name,
                    std::initializer_list<std::string_view> options) {
  const std::string value = call.text(name);
  const auto* found = std::ranges::find(options, value);
  if (found == options.end()) {
    fail<IrregularOp>("'{}' is \"{}\", but must be one of {}", name, value,
                      fmt::join(options, ", "));
  }
  return found - options.begin();
}

Dim same_extent(const Dim& a, const Dim& b) {
  if (a == b || !b.is_known()) return a;
  if (differ(a, b)) fail<InvalidOp>("extents {} and {} must be equal", to_string(a), to_string(b));
  return !a.is_known() || b.is_number() || (!is_named_by_model(a) && is_named_by_model(b)) ? b : a;
}

Dim exact_quotient(const Dim& extent, const Dim& divisor) {
  if (divisor == 0 || differ(floor_mod(extent, divisor), 0)) {
    fail<InvalidOp>("{} is not divisible by {}", to_string(extent), to_string(divisor));
  }
  return floor_div(extent, divisor);
}

Dims match_shape(const Inference& call, size_t i, Dims expected) {
  if (!call.has_input(i) || !call.shape(i)) return expected;
  const Dims& actual = *call.shape(i);
  if (actual.size() != expected.size()) {
    refuse_shape(call, i, fmt::format("have rank {}", expected.size()));
  }
  for (size_t axis = 0; axis < actual.size(); ++axis) {
    if (differ(actual[axis], expected[axis])) refuse_shape(call, i, "have " + to_string(expected));
    expected[axis] = same_extent(expected[axis], actual[axis]);
  }
  return expected;
}

const std::optional<Dims>& shape_of_min_rank(const Inference& call, size_t i, size_t rank) {
  if (call.shape(i) && call.shape(i)->size() < rank) {
    refuse_shape(call, i, fmt::format("have rank {} or more", rank));
  }
  return call.shape(i);
}

void require_scalar(const Inference& call, size_t i) {
  if (!call.has_input(i) || !call.shape(i)) return;
  const Dims& shape = *call.shape(i);
  if (differ(product(shape), 1)) refuse_shape(call, i, "be a scalar");
  if (shape.size() > 1) refuse_shape<IrregularOp>(call, i, "be a scalar");
}

void require_broadcasts_to(const Inference& call, size_t i, const std::optional<Dims>& target) {
  if (!call.has_input(i) || !call.shape(i) || !target) return;
  const Dims& shape = *call.shape(i);
  const auto fits = [](const Dim& from, const Dim& to) {
    return !differ(from, 1) || !differ(from, to);
  };
  if (shape.size() > target->size() ||
      !std::equal(shape.rbegin(), shape.rend(), target->rbegin(), fits)) {
    refuse_shape(call, i, "broadcast to " + to_string(*target));
  }
}

Dim scalar_value(const Inference& call, size_t i) {
  require_scalar(call, i);
  const std::optional<Dims> values = call.values(i);
  return values ? values->front() : Dim::unknown();
}

std::optional<Dims> list_values(const Inference& call, size_t i) {
  shape_of_rank(call, i, 1);
  return call.values(i);
}

std::optional<Dims> extent_values(const Inference& call, size_t i) {
  std::optional<Dims> extents = list_values(call, i);
  if (extents && std::ranges::any_of(*extents, [](const Dim& e) { return less(e, 0) == true; })) {
    fail<InvalidOp>("input {} is {}, but no extent can be negative", i, to_string(*extents));
  }
  return extents;
}

std::optional<Shape> axes_values(const Inference& call, size_t i, int64_t rank) {
  if (call.type(i).rank() > 1) refuse_shape(call, i, "be a list of axes");
  std::optional<Shape> axes = call.numbers(i);
  return axes ? std::optional(distinct_axes(std::move(*axes), rank)) : std::nullopt;
}

Shape distinct_axes(Shape axes, int64_t rank) {
  for (const int64_t axis : axes) normalize_axis(axis, rank);
  return or_irregular([&] { return normalize_axes(std::move(axes), rank); });
}

Dims subrange(const Dims& dims, int64_t begin, int64_t end) {
  return {dims.begin() + begin, dims.begin() + std::min<int64_t>(end, std::ssize(dims))};
}

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims without_some_axes(const Dims& shape, size_t count) {
  if (count > shape.size()) fail<InvalidOp>("it lists more axes than its input has");
  return Dims(shape.size() - count);
}

void keep_shape(Inference& call) { call.output().shape = call.shape(0); }

void keep_shape_with_axis(Inference& call) {
  keep_shape(call);
  if (call.shape(0)) normalize_axis(call.integer("axis"), *call.type(0).rank());
}

void infer_like(Inference& call) {
  call.output() = {call.has_attribute("dtype") ? dtype_attribute(call, "dtype") : call.dtype(0),
                   call.shape(0)};
}

std::optional<Attribute> all_axes_by_default(const Call& call, std::string_view name) {
  if (name != "axes" || !call.shape(0)) return std::nullopt;
  return first_integers(*call.type(0).rank());
}

}  // namespace tenon
