#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/elementwise.h"

namespace tenon {
namespace {

/// Where a gather reads or a scatter writes: rows of the data, seen as a matrix with rows this
/// long.
struct Places {
  Indices rows;
  int64_t row_size = 1;
};

void gather_places(Evaluation& call, const Places& places) {
  const Tensor& x = call.input(0);
  const Tensor matrix = x.reshaped({x.size() / places.row_size, places.row_size});
  call.set(0, take(matrix, 0, places.rows).reshaped(call.output_shape()));
}

void scatter_places(Evaluation& call, const Places& places, const Tensor& updates,
                    std::optional<kernels::BinaryOp> reduction) {
  const Tensor& x = call.input(0);
  auto* y = static_cast<std::byte*>(call.allocate().out().data);
  std::memcpy(y, x.bytes().data(), x.bytes().size());
  const Tensor combined = Tensor::uninitialized(x.dtype(), {places.row_size});
  const size_t bytes = combined.bytes().size();
  for (size_t i = 0; i < places.rows.size(); ++i) {
    std::byte* target = y + places.rows[i] * bytes;
    const std::byte* update = updates.bytes().data() + i * bytes;
    if (reduction) {
      kernels::binary(*reduction, {x.dtype(), combined.shape(), target},
                      {x.dtype(), combined.shape(), update}, combined.out(), call.whole_path());
    }
    std::memcpy(target, reduction ? combined.bytes().data() : update, bytes);
  }
}

/// Replaces each row that has updates by the mean of it and them. `Sum` is wide enough not to
/// overflow.
template <class Sum, class T>
void average_places(const Places& places, const Tensor& updates, const Tensor& y) {
  const std::span<T> elements = y.writable<T>();
  CountedVector<Sum> sums(elements.begin(), elements.end());
  Indices counts(elements.size(), 1);
  const std::span<const T> news = updates.data<T>();
  for (size_t i = 0; i < news.size(); ++i) {
    const size_t target = places.rows[i / places.row_size] * places.row_size + i % places.row_size;
    sums[target] += news[i];
    ++counts[target];
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    Sum mean = sums[i] / static_cast<Sum>(counts[i]);
    if (std::is_integral_v<T> && mean * static_cast<Sum>(counts[i]) > sums[i])
      --mean;  // it rounds down
    elements[i] = static_cast<T>(mean);
  }
}

void scatter_mean(Evaluation& call, const Places& places) {
  __extension__ using WideInteger = __int128;
  const Tensor& x = call.input(0);
  const DType dtype = is_float(x.dtype())          ? DType::float64
                      : x.dtype() == DType::uint64 ? DType::uint64
                                                   : DType::int64;
  const Tensor y = Tensor::uninitialized(dtype, x.shape());
  kernels::convert(x.in(), y.out(), call.whole_path());
  const auto average = dtype == DType::float64 ? average_places<long double, double>
                       : dtype == DType::int64 ? average_places<WideInteger, int64_t>
                                               : average_places<WideInteger, uint64_t>;
  average(places, call.input(2).cast(dtype), y);
  set_converted(call, y);
}

/// Refuses the few known indices that are out of range, without waiting for an evaluation.
void require_indices_within(const Inference& call, const Dim& extent) {
  const Tensor* indices = call.constant(1);
  // A result that is empty is not computed, so nothing else would look at them.
  const bool are_few =
      indices && indices->size() <= Type::kMaxValues && is_integer(indices->dtype());
  for (const Dim& index : (are_few ? call.values(1) : call.type(1).values).value_or(Dims())) {
    if (less(index, extent) == false || less(index, -extent) == true) {
      fail<InvalidOp>("index {} is out of range for extent {}", to_string(index),
                      to_string(extent));
    }
  }
}

void infer_gather(Inference& call) {
  if (!call.shape(0)) return;
  const Dims& x = *call.shape(0);
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(x));
  require_indices_within(call, x[axis]);
  if (!call.shape(1)) return;
  call.output().shape = joined(joined(subrange(x, 0, axis), *call.shape(1)), subrange(x, axis + 1));
}

void evaluate_gather(Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  Indices indices = counted_ints(call.input(1));
  for (int64_t& index : indices) index = normalize_index(index, x.shape()[axis]);
  call.set(0, take(x, axis, indices).reshaped(call.output_shape()));
}

/// The shape of the indices of GatherElements or ScatterElements.
std::optional<Dims> element_indices_shape(const Inference& call) {
  if (!call.shape(0)) return call.shape(1);
  const Dims& x = *call.shape(0);
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(x));
  Dims indices = shape_of_rank(call, 1, x.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    call.require(i == axis || less(x[i], indices[i]) != true,
                 "its indices are longer than its data on axis {}", i);
  }
  require_indices_within(call, x[axis]);
  return indices;
}

Places element_places(const Evaluation& call) {
  const Tensor &x = call.input(0), &indices = call.input(1);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const Shape strides = row_major_strides(x.shape());
  Places places = {counted_ints(indices)};
  Shape at(x.rank());
  for (int64_t& place : places.rows) {
    place = (normalize_index(place, x.shape()[axis]) - at[axis]) * strides[axis];
    for (size_t i = 0; i < at.size(); ++i) place += at[i] * strides[i];
    advance_index(at, indices.shape());
  }
  return places;
}

/// The shape of the slices that the index tuples of GatherND or ScatterND pick, all together.
std::optional<Dims> tuple_slices_shape(const Inference& call, int64_t batch_axes) {
  call.require(batch_axes >= 0, "'batch_dims' cannot be negative");
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, batch_axes + size_t{1});
  const std::optional<Dims>& indices = shape_of_min_rank(call, 1, batch_axes + size_t{1});
  if (!x || !indices || !indices->back().is_number()) return std::nullopt;
  const int64_t length = indices->back().number();
  call.require(length <= std::ssize(*x) - batch_axes,
               "index tuples of length {} do not fit its data", length);
  Dims shape = subrange(*indices, 0, std::ssize(*indices) - 1);
  for (int64_t i = 0; i < batch_axes; ++i) shape[i] = same_extent(shape[i], (*x)[i]);
  return joined(std::move(shape), subrange(*x, batch_axes + length));
}

Places tuple_places(const Evaluation& call, int64_t batch_axes) {
  const std::span<const int64_t> x = call.input(0).shape(), tuples = call.input(1).shape();
  const Indices indices = counted_ints(call.input(1));
  const int64_t length = tuples.back(), count = element_count(tuples.first(tuples.size() - 1));
  const int64_t per_batch = count / element_count(x.first(batch_axes));
  Places places = {Indices(count), element_count(x.subspan(batch_axes + length))};
  for (int64_t tuple = 0; tuple < count; ++tuple) {
    int64_t row = tuple / per_batch;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t extent = x[batch_axes + i];
      row = row * extent + normalize_index(indices[tuple * length + i], extent);
    }
    places.rows[tuple] = row;
  }
  return places;
}

std::optional<kernels::BinaryOp> scatter_reduction(const Inference& call) {
  using kernels::BinaryOp;
  constexpr std::optional<BinaryOp> kOps[] = {std::nullopt,  BinaryOp::add, BinaryOp::mul,
                                              BinaryOp::max, BinaryOp::min, BinaryOp::add};
  const auto op =
      kOps[choice_index(call, "reduction", {"none", "add", "mul", "max", "min", "mean"})];
  call.require(call.dtype(0) != DType::boolean || call.text("reduction") != "mean",
               "booleans have no mean");
  if (!op || call.dtype(0) != DType::boolean) return op;
  return op == BinaryOp::add || op == BinaryOp::max ? BinaryOp::logical_or : BinaryOp::logical_and;
}

OpDefinition scatter_op(std::optional<Dims> (*updates_shape)(const Inference&),
                        Places (*places)(const Evaluation&)) {
  return {[=](Inference& call) {
            if (std::optional<Dims> shape = updates_shape(call)) match_shape(call, 2, *shape);
            keep_shape(call);
            if (!scatter_reduction(call)) move_values(call, [](size_t i) { return i != 1; });
          },
          [=](Evaluation& call) {
            if (call.text("reduction") == "mean") return scatter_mean(call, places(call));
            scatter_places(call, places(call), call.input(2), scatter_reduction(call));
          }};
}

bool is_circular_cache(const Inference& call) {
  return choice<bool>(call, "mode", {"linear", "circular"});
}

void infer_tensor_scatter(Inference& call) {
  is_circular_cache(call);
  keep_shape(call);
  if (!call.shape(0)) return;
  Dims shape = *call.shape(0);
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(shape));
  call.require(axis != 0, "'axis' cannot be the batch axis");
  const Dim capacity = std::exchange(shape[axis], Dim::unknown());
  call.require(less(capacity, match_shape(call, 1, shape)[axis]) != true,
               "its update is longer than its cache");
  match_shape(call, 2, {shape[0]});
}

void evaluate_tensor_scatter(Evaluation& call) {
  const Tensor &cache = call.input(0), &update = call.input(1);
  const int64_t axis = normalize_axis(call.integer("axis"), cache.rank());
  const AxisView view(cache.shape(), axis);
  const int64_t batch = cache.shape()[0], length = update.shape()[axis];
  const Indices starts = call.has_input(2) ? counted_ints(call.input(2)) : Indices(batch);
  const bool circular = is_circular_cache(call);
  Places places = {{}, view.inner};
  for (int64_t outer = 0; outer < view.outer; ++outer) {
    const int64_t start = starts[outer / (view.outer / batch)];
    call.require(start >= 0 && (circular || start <= view.extent - length),
                 "it cannot write {} entries at {}", length, start);
    for (int64_t i = 0; i < length; ++i) {
      places.rows.push_back(outer * view.extent + (start % view.extent + i) % view.extent);
    }
  }
  scatter_places(call, places, update, std::nullopt);
}

void infer_reverse_sequence(Inference& call) {
  const bool batch_second = flag_attribute(call, "batch_axis");
  call.require(batch_second != flag_attribute(call, "time_axis"), "its two axes must differ");
  const std::optional<Dims>& x = call.output().shape = shape_of_min_rank(call, 0, 2);
  match_shape(call, 1, {x ? (*x)[batch_second] : Dim::unknown()});
}

void evaluate_reverse_sequence(Evaluation& call) {
  const Shape& shape = call.input(0).shape();
  const Indices lengths = counted_ints(call.input(1));
  const int64_t time_axis = call.integer("time_axis");
  Places places = {Indices(shape[0] * shape[1]), AxisView(shape, 1).inner};
  Shape at(2);
  for (int64_t& row : places.rows) {
    const int64_t length = lengths[at[1 - time_axis]], time = at[time_axis];
    call.require(length >= 0 && length <= shape[time_axis], "a length of {} is out of range",
                 length);
    const int64_t source = time < length ? length - 1 - time : time;
    row = time_axis == 0 ? source * shape[1] + at[1] : at[0] * shape[1] + source;
    advance_index(at, shape);
  }
  gather_places(call, places);
}

void draw_gather(OperandDraw& draw) {
  const Shape shape = draw.data();
  const int64_t extent = shape[draw.axis(shape.size())];
  draw.indices(
      1, draw.random.chance(0.2) ? Shape{extent} : draw.random.shape(0, draw.random.integer(0, 2)),
      extent);
}

void draw_elements(OperandDraw& draw) {
  Shape shape = draw.data();
  const size_t axis = draw.axis(shape.size());
  const int64_t extent = std::exchange(shape[axis], draw.has(2) ? 1 : draw.random.extent());
  draw.indices(1, shape, extent);
  draw.operand(2, shape);
  draw.word("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

void draw_tuples(OperandDraw& draw) {
  Shape shape = draw.data();
  const int64_t depth = draw.random.integer(1, std::ssize(shape));
  draw.omit("batch_dims");
  draw.indices(1, {1, depth}, *std::min_element(shape.begin(), shape.begin() + depth));
  shape.erase(shape.begin(), shape.begin() + depth - 1);
  shape[0] = 1;
  draw.operand(2, shape);
  draw.word("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

void draw_tensor_scatter(OperandDraw& draw) {
  Shape update = draw.data();
  const int64_t room = std::exchange(update[draw.axis(update.size())], 1);
  draw.operand(1, update);
  draw.numbers(2, draw.random.integers(update[0], 0, std::max<int64_t>(room - 1, 0)));
  draw.word("mode", {"linear", "circular"});
}

void draw_reverse_sequence(OperandDraw& draw) {
  const Shape shape = draw.data();
  const size_t batch = draw.set("batch_axis", draw.random.integer(0, 1)) != 0 ? 1 : 0;
  draw.set<int64_t>("time_axis", 1 - static_cast<int64_t>(batch));
  draw.numbers(1, draw.random.integers(shape[batch], 0, shape[1 - batch]));
}

void refuse_empty_tuples(Conversion& c) {
  const std::optional<Dims>& indices = c.type(1).shape;
  c.require_proof(!indices || indices->empty() || indices->back() != 0,
                  "its index tuples are empty");
}

}  // namespace

void define_indexing(Registry& ops) {
  ops["Gather"] = moving_op(infer_gather, evaluate_gather);
  ops["Gather"].draw = {draw_gather, {1}};
  ops["GatherElements"] =
      moving_op([](Inference& call) { call.output().shape = element_indices_shape(call); },
                [](Evaluation& call) { gather_places(call, element_places(call)); });
  ops["GatherND"] = moving_op(
      [](Inference& call) {
        const std::optional<Dims>& tuples = shape_of_min_rank(call, 1, 1);
        if (tuples && tuples->back() == 0) fail<IrregularOp>("its index tuples are empty");
        call.output().shape = tuple_slices_shape(call, call.integer("batch_dims"));
      },
      [](Evaluation& call) {
        gather_places(call, tuple_places(call, call.integer("batch_dims")));
      });
  ops["ScatterElements"] = scatter_op(element_indices_shape, element_places);
  ops["ScatterND"] = scatter_op([](const Inference& call) { return tuple_slices_shape(call, 0); },
                                [](const Evaluation& call) { return tuple_places(call, 0); });
  ops["ScatterElements"].is_implementation_defined = ops["ScatterND"].is_implementation_defined =
      compares_nan;
  ops["GatherElements"].draw = ops["ScatterElements"].draw = {draw_elements, {1}};
  ops["GatherND"].draw = ops["ScatterND"].draw = {draw_tuples, {1}};
  ops["TensorScatter"] =
      moving_op(infer_tensor_scatter, evaluate_tensor_scatter, [](size_t i) { return i < 2; });
  ops["TensorScatter"].draw = {draw_tensor_scatter, {3}};
  ops["ReverseSequence"] = moving_op(infer_reverse_sequence, evaluate_reverse_sequence);
  ops["ReverseSequence"].draw = {draw_reverse_sequence, {2}};

  ops["Gather"].versions = {negative_indices(1), compatible(13)};
  ops["GatherElements"].versions = {compatible(13)};
  ops["GatherND"].versions = {compatible(12), compatible(13), compatible(29)};
  ops["ScatterElements"].versions = {renamed(11, "Scatter", "ScatterElements"),
                                     negative_indices(1),
                                     compatible(16),
                                     new_choice(18, "reduction", "max"),
                                     new_choice(18, "reduction", "min"),
                                     new_choice(29, "reduction", "mean")};
  ops["ScatterND"].versions = {
      compatible(16), new_choice(18, "reduction", "max"), new_choice(18, "reduction", "min"),
      new_choice(29, "reduction", "mean"), widened(29, refuse_empty_tuples)};

  ops["Gather"].meaning = meanings::gather;
  ops["GatherND"].meaning = meanings::gather_nd;
}

}  // namespace tenon
