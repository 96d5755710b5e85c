#include "engine/ops/decomposition/builtins.h"

#include <algorithm>

#include "engine/ops/schema.h"
#include "engine/support/limits.h"

namespace tenon::decomposition {
namespace {

Term rank_of(Emitter& emit, const Terms& x) {
  const std::optional<int64_t> rank = x[0].type().rank();
  return rank ? Term(*rank) : emit.op("Size", {emit.op("Shape", x)});
}

Term length_of(Emitter& emit, const Terms& x) {
  if (x[0].is_none()) return int64_t{0};
  if (const auto* list = x[0].as<Terms>()) return std::ssize(*list);
  return emit.op("Size", x).simplified();
}

Term dtype_of(Emitter&, const Terms& x) {
  const DType dtype = x[0].type().dtype;
  if (dtype == DType::undefined) fail<Unsupported>("its decomposition needs an unknown dtype");
  return std::string(name_of(dtype));
}

Term converted_to(Emitter& emit, const Terms& x) {
  const auto* name = x[1].as<std::string>();
  const std::optional<DType> dtype = name ? dtype_named(*name) : std::nullopt;
  if (!dtype) fail<InvalidOp>("its decomposition casts to something that is no dtype");
  return emit.like(x[0], Symbolic{{*dtype}});
}

Term integers_below(Emitter&, const Terms& x) {
  if (x[0].integer() > limits::kExpressionSteps)
    fail<LimitExceeded>("its decomposition makes a list of {} items", x[0].integer());
  Terms integers;
  for (int64_t i = 0; i < x[0].integer(); ++i) integers.emplace_back(i);
  return integers;
}

Term item_of(Emitter&, const Terms& x) {
  const Terms items = x[0].items();
  const int64_t index = x[1].integer(), count = std::ssize(items);
  if (index < -count || index >= count)
    fail<InvalidOp>("it needs item {} of a list of {}", index, count);
  return items[index < 0 ? index + count : index];
}

Term is_among(Emitter& emit, const Terms& x) {
  Term found = int64_t{0};
  for (const Term& item : x[1].items()) {
    Term same = emit.infix("Equal", x[0], item);
    if (same.is_number() && same.number() != 0) return same;
    if (!same.is_number()) found = found.is_number() ? same : emit.op("Or", {found, same});
  }
  return found;
}

Term negation(Emitter& emit, const Terms& x) {
  return x[0].is_number() ? Term(int64_t{x[0].number() == 0}) : emit.op("Not", x).simplified();
}

bool can_allow_zero(const Emitter& emit) {
  return find_schema("Reshape", emit.opset())->attributes.contains("allowzero");
}

/// An extent of 0 means 0, if the opset can say so.
Term reshaped_exactly(Emitter& emit, const Terms& x) {
  Attributes attributes;
  if (can_allow_zero(emit)) attributes["allowzero"] = int64_t{1};
  return emit.op("Reshape", x, std::move(attributes));
}

/// Whether an old Reshape, in which 0 copies an extent of the operand, gives the shape of `model`.
bool copies_only_zeros(const Type& operand, const Type& model) {
  for (int64_t axis = 0; axis < model.rank().value_or(0); ++axis) {
    const Dim extent = extent_of(model, axis);
    if (equal(extent, 0) != false && equal(extent, extent_of(operand, axis)) != true) return false;
  }
  return model.shape.has_value();
}

/// Right at every opset: if need be, the operand first gets a 0 wherever the new shape has one.
Term reshaped_like(Emitter& emit, const Terms& x) {
  const Term shape = emit.op("Shape", {x[1]});
  if (can_allow_zero(emit) || copies_only_zeros(x[0].type(), x[1].type()))
    return reshaped_exactly(emit, {x[0], shape});
  const Term flat = emit.op("Reshape", {x[0], Terms{int64_t{-1}}});
  const Term ones = emit.like(emit.like(shape, Symbolic{{DType::boolean}}), shape);
  return emit.op("Reshape", {emit.op("Expand", {flat, ones}), shape});
}

constexpr Builtin kBuiltins[] = {
    {"given", 1, [](Emitter&, const Terms& x) -> Term { return int64_t{!x[0].is_none()}; }},
    {"outputs", 0,
     [](Emitter& emit, const Terms&) -> Term {
       return static_cast<int64_t>(emit.call.output_count());
     }},
    {"stated", 1,
     [](Emitter& emit, const Terms& x) -> Term {
       return int64_t{x[0].as<std::string>() && emit.call.has_attribute(*x[0].as<std::string>())};
     }},
    {"rank", 1, rank_of},
    {"dim", 2, [](Emitter& emit, const Terms& x) { return emit.extent(x[0], x[1].integer()); }},
    {"len", 1, length_of},
    {"dtype", 1, dtype_of},
    {"cast", 2, converted_to},
    {"like", 2, [](Emitter& emit, const Terms& x) { return emit.like(x[0], x[1]); }},
    {"reshape", 2, reshaped_exactly},
    {"reshape_like", 2, reshaped_like},
    {"range", 1, integers_below},
    {"[]", 2, item_of},
    {"in", 2, is_among},
    {"not", 1, negation},
};

}  // namespace

std::span<const Builtin> builtins() { return kBuiltins; }

const Builtin* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltins, name, &Builtin::name);
  return found == std::end(kBuiltins) ? nullptr : found;
}

}  // namespace tenon::decomposition
