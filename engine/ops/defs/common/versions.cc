#include "engine/ops/defs/common/versions.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenon {

OpVersion compatible(int since) { return widened(since, nullptr); }

OpVersion widened(int since, OpVersion::Step downgrade) {
  return {.since = since, .downgrade = std::move(downgrade), .keeps_old_nodes = true};
}

OpVersion redefined(int since, const OpVersion::Step& step) { return {since, step, step}; }

OpVersion renamed(int since, const char* before, const char* after) {
  return {.since = since,
          .lift = [=](Conversion& c) { c.op = after; },
          .downgrade = [=](Conversion& c) { c.op = before; },
          .former_name = before};
}

OpVersion new_choice(int since, const char* attribute, const char* choice) {
  return widened(since, [=](Conversion& c) {
    if (c.attribute<std::string>(attribute, {}) == choice) {
      c.require(false, fmt::format("'{}' cannot be \"{}\"", attribute, choice));
    }
  });
}

OpVersion ints_became_input(int since, const char* name, size_t index) {
  return {since,
          [=](Conversion& c) {
            if (auto ints = c.take_attribute<std::vector<int64_t>>(name))
              c.set_input(index, Tensor::ints(*ints));
          },
          [=](Conversion& c) {
            if (const Tensor ints = c.take_input(index, name)) c.attributes[name] = ints.to_ints();
          }};
}

OpVersion float_became_input(int since, const char* name, size_t index,
                             std::optional<DType> dtype) {
  return {since,
          [=](Conversion& c) {
            const auto number = c.take_attribute<float>(name);
            const DType wanted = dtype.value_or(c.type(0).dtype);
            if (number && c.require(is_float(wanted), "its dtype is unknown")) {
              c.set_input(index, Tensor::scalar(wanted, *number));
            }
          },
          [=](Conversion& c) {
            const Tensor scalar = c.take_input(index, name);
            if (!scalar) return;
            const bool fits = scalar.size() == 1 && is_float(scalar.dtype()) &&
                              (scalar.dtype() != DType::float64 ||
                               scalar.cast(DType::float32).at(0) == scalar.at(0));
            if (!c.require(fits, fmt::format("'{}' is not one float32", name))) return;
            // For float16, the file may have more digits than the tensor.
            const float* spelt = c.as_read ? attribute_in<float>(*c.as_read, name) : nullptr;
            const bool is_same = spelt && Tensor::scalar(scalar.dtype(), *spelt) == scalar;
            c.attributes[name] = is_same ? *spelt : static_cast<float>(scalar.at(0));
          }};
}

OpVersion integers_dropped(int since) {
  return {since, [](Conversion& c) { c.require(!is_integer(c.type(0).dtype), "it takes floats"); }};
}

OpVersion negative_axes(const char* name, AxesOf owner) {
  return widened(11, [=](Conversion& c) {
    const auto found = c.attributes.find(name);
    if (found == c.attributes.end()) return;
    Attribute& value = found->second;
    if (c.as_read && c.as_read->contains(name) && identical(c.as_read->at(name), value)) return;
    const bool is_list = std::holds_alternative<Shape>(value);
    Shape axes = c.attribute(name, Shape{c.attribute<int64_t>(name, 0)});
    if (!any_negative(axes)) return;
    count_from_front(c, axes, (owner == AxesOf::input ? c.type(0) : *c.results[0]).rank());
    value = is_list ? Attribute(axes) : Attribute(axes[0]);
  });
}

OpVersion negative_indices(size_t input) {
  return widened(11, [=](Conversion& c) { refuse_negative_indices(c, input); });
}

bool any_negative(const Shape& numbers) {
  return std::ranges::any_of(numbers, [](int64_t number) { return number < 0; });
}

bool only_ones(const Shape& numbers) {
  return std::ranges::count(numbers, 1) == std::ssize(numbers);
}

void count_from_front(Conversion& c, Shape& axes, std::optional<int64_t> rank) {
  if (!c.require(rank.has_value(), "an axis is negative and the rank is unknown")) return;
  for (int64_t& axis : axes) axis += axis < 0 ? *rank : 0;
}

void refuse_negative_indices(Conversion& c, size_t input) {
  const Tensor indices = c.constant(input);
  c.require_proof(!indices || !any_negative(indices.to_ints()), "an index is negative");
}

}  // namespace tenon
