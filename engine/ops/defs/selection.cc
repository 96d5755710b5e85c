#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

void infer_top_k(Inference& call) {
  flag_attribute(call, "largest");
  flag_attribute(call, "sorted");
  const Dim k = scalar_value(call, 1);
  if (!call.shape(0)) return;
  Dims shape = *call.shape(0);
  Dim& extent = shape[normalize_axis(call.integer("axis"), std::ssize(shape))];
  call.require(less(k, 0) != true && less(extent, k) != true, "K is out of range");
  extent = k;
  call.output(0).shape = call.output(1).shape = shape;
}

void evaluate_top_k(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Tensor indices = call.allocate(1);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const AxisView from(x.shape(), axis), to(indices.shape(), axis);
  const bool largest = flag_attribute(call, "largest");
  const Indices keys = ordering_keys(x);
  for (int64_t lane = 0; lane < from.lanes(); ++lane) {
    const int64_t* first = &keys[from.start(lane)];
    Indices order = indices_below(from.extent);
    std::partial_sort(order.begin(), order.begin() + to.extent, order.end(),
                      [&](int64_t i, int64_t j) {
                        const int64_t a = first[i * from.inner], b = first[j * from.inner];
                        return a == b ? i < j : (a > b) == largest;
                      });
    int64_t* result = &indices.writable<int64_t>()[to.start(lane)];
    for (int64_t i = 0; i < to.extent; ++i) result[i * to.inner] = order[i];
  }
  call.set(0, call.apply("GatherElements", {x, indices}, {{"axis", axis}}));
}

/// The flat indices of the elements that are not zero.
Indices nonzero_positions(const Tensor& x) {
  const Tensor flags = x.cast(DType::boolean);
  const std::span<const bool> is_set = flags.data<bool>();
  Indices positions;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (is_set[i]) positions.push_back(i);
  }
  return positions;
}

void infer_non_zero(Inference& call) {
  const std::optional<int64_t> rank = call.type(0).rank();
  if (rank == 0) fail<Unsupported>("runtimes disagree on NonZero of a scalar");
  call.output().shape = {rank ? *rank : Dim::unknown(), Dim::unknown()};
}

void evaluate_non_zero(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Indices positions = nonzero_positions(x);
  const Shape strides = row_major_strides(x.shape());
  const Tensor y = Tensor::uninitialized(DType::int64, {x.rank(), std::ssize(positions)});
  int64_t* next = y.writable<int64_t>().data();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    for (const int64_t position : positions) *next++ = position / strides[axis] % x.shape()[axis];
  }
  call.set(0, y);
}

/// For an op that keeps some slices along `axis`, or without one some elements.
void infer_subset(Inference& call) {
  if (!call.has_attribute("axis")) {
    call.output().shape.emplace(1);
  } else if (call.shape(0)) {
    Dims& shape = call.output().shape.emplace(*call.shape(0));
    shape[normalize_axis(call.integer("axis"), std::ssize(shape))] = Dim::unknown();
  }
}

std::pair<Tensor, int64_t> subset_source(const Evaluation& call) {
  const Tensor& x = call.input(0);
  if (!call.has_attribute("axis")) return {x.reshaped({x.size()}), 0};
  return {x, normalize_axis(call.integer("axis"), x.rank())};
}

void infer_compress(Inference& call) {
  shape_of_min_rank(call, 0, 1);
  or_irregular([&] { shape_of_rank(call, 1, 1); });
  infer_subset(call);
}

void evaluate_compress(Evaluation& call) {
  const auto [x, axis] = subset_source(call);
  const Indices kept = nonzero_positions(call.input(1));
  call.require(kept.empty() || kept.back() < x.shape()[axis], "its condition is too long");
  call.set(0, take(x, axis, kept));
}

void infer_unique(Inference& call) {
  flag_attribute(call, "sorted");
  infer_subset(call);
  for (size_t i = 1; i <= 3; ++i) call.output(i).shape.emplace(1);
  if (const std::optional<Dims>& x = call.shape(0)) {
    call.output(2).shape =
        Dims{call.has_attribute("axis") ? (*x)[normalize_axis(call.integer("axis"), std::ssize(*x))]
                                        : product(*x)};
  }
}

/// The positions of each distinct slice along `axis`, in the slices' lexicographic order.
CountedVector<Indices> equal_slices(const Tensor& x, int64_t axis) {
  const AxisView view(x.shape(), axis);
  if (x.size() == 0 && view.extent > 0)
    fail<Unsupported>("the interpreter lacks Unique of empty slices");
  const Indices keys =
      ordering_keys(transposed(x.reshaped({view.outer, view.extent, view.inner}), {1, 0, 2}));
  const auto before = [&](int64_t i, int64_t j) {
    const auto slice = [&](int64_t k) {
      return std::span(keys).subspan(k * view.lanes(), view.lanes());
    };
    return std::ranges::lexicographical_compare(slice(i), slice(j));
  };
  Indices order = indices_below(view.extent);
  std::ranges::stable_sort(order, before);
  CountedVector<Indices> groups;
  for (const int64_t position : order) {
    if (groups.empty() || before(groups.back().front(), position)) groups.emplace_back();
    groups.back().push_back(position);
  }
  return groups;
}

void evaluate_unique(Evaluation& call) {
  const auto [x, axis] = subset_source(call);
  CountedVector<Indices> groups = equal_slices(x, axis);
  if (!flag_attribute(call, "sorted")) std::ranges::sort(groups);
  Indices firsts, counts, inverse(x.shape()[axis]);
  for (const Indices& group : groups) {
    for (const int64_t position : group) inverse[position] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  call.set(0, take(x, axis, firsts));
  call.set(1, as_vector(firsts));
  call.set(2, as_vector(inverse));
  call.set(3, as_vector(counts));
}

bool leaves_order_open(Inference& call) { return call.integer("sorted") == 0; }

void draw_top_k(OperandDraw& draw) {
  const Shape shape = draw.data();
  draw.numbers(1, {draw.random.integer(1, std::max<int64_t>(shape[draw.axis(shape.size())], 1))});
}

void draw_compress(OperandDraw& draw) {
  const Shape shape = draw.data();
  draw.operand(1, {shape[draw.axis(shape.size())]});
}

void lift_top_k(Conversion& c) {
  c.set_input(1, Tensor::ints({c.take_attribute<int64_t>("k").value_or(0)}));
}

void downgrade_top_k(Conversion& c) {
  if (const Tensor k = c.take_one_number(1, "K")) c.attributes["k"] = k.to_ints().front();
}

}  // namespace

void define_selection(Registry& ops) {
  constexpr Trait kTraits = Trait::exact | Trait::jumps;
  ops["TopK"] = {infer_top_k, evaluate_top_k, kTraits};
  ops["TopK"].is_implementation_defined = either_of<compares_nan, leaves_order_open>;
  ops["TopK"].draw = {draw_top_k, {1}};
  ops["NonZero"] = {infer_non_zero, evaluate_non_zero, kTraits};
  ops["Compress"] = moving_op(infer_compress, evaluate_compress);
  ops["Compress"].draw = {draw_compress, {1}};
  ops["Unique"] = {infer_unique, evaluate_unique, kTraits};
  ops["Unique"].is_implementation_defined = compares_nan;

  ops["TopK"].versions = {{10, lift_top_k, downgrade_top_k}, negative_axes("axis")};
  ops["Compress"].versions = {negative_axes("axis")};
}

}  // namespace tenon
