#include <fmt/core.h>

#include "engine/ops/history/changes.h"

namespace tenon {

OpsetChange widened(int since, OpsetChange::Step lower) {
  return {since, nullptr, std::move(lower)};
}

OpsetChange renamed(int since, const char* before, const char* after) {
  return {since, [=](Conversion& c) { c.op = after; }, [=](Conversion& c) { c.op = before; }};
}

OpsetChange new_choice(int since, const char* attribute, const char* choice) {
  return widened(since, [=](Conversion& c) {
    if (c.attribute<std::string>(attribute, {}) == choice) {
      c.require(false, fmt::format("'{}' cannot be \"{}\"", attribute, choice));
    }
  });
}

OpsetChange ints_became_input(int since, const char* name, size_t index) {
  return {since,
          [=](Conversion& c) {
            if (auto ints = c.take_attribute<std::vector<int64_t>>(name))
              c.set_input(index, Tensor::ints(*ints));
          },
          [=](Conversion& c) {
            if (const Tensor ints = c.take_input(index, name)) c.attributes[name] = ints.to_ints();
          }};
}

OpsetChange float_became_input(int since, const char* name, size_t index,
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

}  // namespace tenon
