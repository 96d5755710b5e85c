#include <algorithm>

#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon {
namespace {

/// The extent that a symbolic entry of Reshape's `shape` stands for. It is the entry itself, unless
/// that may turn out to be one of the codes -1 and 0.
///
/// An entry that divides the input's size is 0 only if the input is empty. Models rely on that not
/// happening, and so does this: their shapes could not be followed at all otherwise.
Dim symbolic_target(const Dim& entry, bool zero_copies, bool may_be_inferred, const Dim& size) {
  if (may_be_inferred && entry.lowest() < 0) return Dim::unknown();
  const bool divides = size != 0 && floor_mod(size, entry) == 0;
  return zero_copies && !differ(entry, 0) && !divides ? Dim::unknown() : entry;
}

/// The extents that `shape` asks for, with unknown ones for -1.
Dims reshape_targets(const Inference& call, Dims shape, const Dim& size) {
  const bool allow_zero = flag_attribute(call, "allowzero");
  const auto wildcards = std::ranges::count(shape, Dim(-1));
  call.require(wildcards <= 1, "its shape holds -1 twice");
  const std::optional<Dims>& x = call.shape(0);
  const bool may_be_inferred = wildcards == 0 && product(shape) != size;
  for (size_t i = 0; i < shape.size(); ++i) {
    Dim& entry = shape[i];
    const bool has_twin = !x || i < x->size();
    call.require(less(entry, -1) != true, "its shape holds an extent below -1");
    if (entry == -1) {
      entry = Dim::unknown();
    } else if (entry == 0 && !allow_zero) {
      call.require(has_twin, "its shape holds 0 at axis {}, which its input lacks", i);
      entry = x ? (*x)[i] : Dim::unknown();
    } else if (!entry.is_number() && !(x && has_twin && entry == (*x)[i])) {
      entry = symbolic_target(entry, has_twin && !allow_zero, may_be_inferred, size);
    }
  }
  return shape;
}

void infer_reshape(Inference& call) {
  flag_attribute(call, "allowzero");
  const std::optional<Dims> asked = list_values(call, 1);
  if (!asked) return;
  const Dim size = call.shape(0) ? product(*call.shape(0)) : Dim::unknown();
  Dims shape = reshape_targets(call, *asked, size);
  if (const auto open = std::ranges::find_if_not(shape, &Dim::is_known); open != shape.end()) {
    *open = 1;
    const Dim others = product(shape);
    const bool determined = (*asked)[open - shape.begin()] == -1 || differ(others, 0);
    *open = determined ? exact_quotient(size, others) : Dim::unknown();
  } else if (differ(product(shape), size)) {
    fail<InvalidOp>("cannot reshape {} to {}", to_string(*call.shape(0)), to_string(shape));
  }
  call.output().shape = std::move(shape);
}

void infer_flatten(Inference& call) {
  const int64_t stated = call.integer("axis");
  call.output().shape = {stated == 0 ? 1 : Dim::unknown(), Dim::unknown()};
  if (!call.shape(0)) return;
  const Dims& x = *call.shape(0);
  const int64_t axis = stated == std::ssize(x) ? stated : normalize_axis(stated, std::ssize(x));
  call.output().shape = {product(subrange(x, 0, axis)), product(subrange(x, axis))};
}

/// The axes of extent 1, if that is known of every axis.
std::optional<Shape> unit_axes(const Dims& shape) {
  Shape axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Truth unit = equal(shape[axis], 1);
    if (!unit) return std::nullopt;
    if (*unit) axes.push_back(axis);
  }
  return axes;
}

void infer_squeeze(Inference& call) {
  if (!call.shape(0)) return;
  const Dims& x = *call.shape(0);
  const std::optional<Dims> listed = call.values(1);
  if (listed && listed->empty() && unit_axes(x) != Shape()) {
    fail<Unsupported>("runtimes disagree on Squeeze with an empty list of axes");
  }
  const auto axes = call.has_input(1) ? axes_values(call, 1, std::ssize(x)) : unit_axes(x);
  if (!axes) {
    if (listed) call.output().shape = without_some_axes(x, listed->size());
    return;
  }
  Dims& shape = call.output().shape.emplace();
  for (int64_t axis = 0; axis < std::ssize(x); ++axis) {
    if (std::ranges::count(*axes, axis) == 0) {
      shape.push_back(x[axis]);
    } else if (differ(x[axis], 1)) {
      fail<InvalidOp>("cannot squeeze axis {} of {}", axis, to_string(x));
    }
  }
}

void infer_unsqueeze(Inference& call) {
  const std::optional<Dims> listed = call.values(1);
  if (!call.shape(0) || !listed) return;
  const int64_t rank = std::ssize(*call.shape(0)) + std::ssize(*listed);
  std::optional<Shape> axes = axes_values(call, 1, rank);
  Dims& shape = call.output().shape.emplace(axes ? *call.shape(0) : Dims(rank));
  if (!axes) return;
  std::ranges::sort(*axes);
  for (const int64_t axis : *axes) shape.insert(shape.begin() + axis, 1);
}

/// An op whose result shares its input's data.
OpDefinition reshaping_op(void (*infer)(Inference&)) {
  return {[=](Inference& call) {
            infer(call);
            call.output().values = call.type(0).values;
          },
          [](Evaluation& call) { call.set(0, call.input(0).reshaped(call.output_shape())); },
          Trait::exact | Trait::any_dtype};
}

Shape regrouped_extents(Shape shape, BiasedRandom& random) {
  for (int64_t edits = random.one_of<int64_t>({0, 1, 1, 1, 2, 2, 3}); edits > 0; --edits) {
    const auto at = shape.begin() + random.integer(0, std::ssize(shape));
    const int64_t kind = random.integer(0, 9);
    if (at == shape.end() || kind == 0) {
      shape.insert(at, 1);
    } else if (kind < 4) {
      const int64_t factor = random.divisor(*at);
      *at /= factor;
      shape.insert(at, factor);
    } else if (kind < 8 && at + 1 != shape.end()) {
      at[1] *= *at;
      shape.erase(at);
    } else if (kind == 8) {
      random.shuffle(shape);
    } else {
      std::erase(shape, 1);
    }
  }
  return shape;
}

void draw_reshape(OperandDraw& draw) {
  const Shape from = draw.data();
  Shape to = regrouped_extents(from, draw.random);
  const bool empty = element_count(from) == 0;
  const bool literal_zeros =
      empty ? draw.set<int64_t>("allowzero", 1) != 0 : draw.flag("allowzero");
  for (size_t i = 0; !literal_zeros && i < std::min(from.size(), to.size()); ++i) {
    if (from[i] == to[i] && draw.random.chance(0.3)) to[i] = 0;
  }
  if (!to.empty() && !empty && draw.random.chance(0.35)) to[draw.random.index(to.size())] = -1;
  draw.numbers(1, to);
}

void draw_flatten(OperandDraw& draw) {
  const int64_t rank = std::ssize(draw.data());
  draw.offer("axis", draw.random.integer(-rank, rank));
}

void draw_squeeze(OperandDraw& draw) {
  Shape shape = draw.known(0).value_or(draw.random.shape(0, 3));
  if (!draw.known(0)) {
    for (int64_t ones = draw.random.integer(1, 2); ones > 0; --ones)
      shape.insert(shape.begin() + draw.random.integer(0, std::ssize(shape)), 1);
  }
  shape = draw.operand(0, shape);
  Shape axes = draw.random.axes(std::ssize(shape), std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return drawn_extent(shape, axis) != 1; });
  while (axes.size() > 1 && draw.random.chance(0.4))
    axes.erase(axes.begin() + draw.random.integer(0, std::ssize(axes) - 1));
  draw.numbers(1, axes);
}

void draw_unsqueeze(OperandDraw& draw) {
  const auto count = draw.random.one_of<int64_t>({1, 1, 2});
  draw.numbers(1, draw.random.axes(std::ssize(draw.data()) + count, count));
}

void downgrade_allow_zero(Conversion& c) {
  const std::optional<Dims>& shape = c.type(1).values;
  const auto is_nonzero = [](const Dim& extent) { return differ(extent, 0); };
  if (shape && std::ranges::all_of(*shape, is_nonzero)) c.attributes.erase("allowzero");
}

}  // namespace

void define_reshaping(Registry& ops) {
  ops["Reshape"] = reshaping_op(infer_reshape);
  ops["Reshape"].draw = {draw_reshape};
  ops["Flatten"] = reshaping_op(infer_flatten);
  ops["Flatten"].draw = {draw_flatten};
  ops["Squeeze"] = reshaping_op(infer_squeeze);
  ops["Squeeze"].draw = {draw_squeeze};
  ops["Unsqueeze"] = reshaping_op(infer_unsqueeze);
  ops["Unsqueeze"].draw = {draw_unsqueeze};

  ops["Reshape"].versions = {widened(14, downgrade_allow_zero)};
  ops["Flatten"].versions = {negative_axes("axis")};
  ops["Squeeze"].versions = {negative_axes("axes"), ints_became_input(13, "axes", 1),
                             compatible(23)};
  ops["Unsqueeze"].versions = {negative_axes("axes", AxesOf::result),
                               ints_became_input(13, "axes", 1), compatible(23)};

  ops["Reshape"].meaning = meanings::reshape;
  ops["Flatten"].meaning = meanings::flatten;
  ops["Squeeze"].meaning = meanings::squeeze;
  ops["Unsqueeze"].meaning = meanings::unsqueeze;
}

}  // namespace tenon
