#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

using kernels::ReduceOp;
using Combine = Dim (*)(const Dim&, const Dim&);

Dims reduced_shape(const Dims& shape, const Shape& axes, bool keep_axes) {
  Dims result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool reduced = std::ranges::count(axes, axis) > 0;
    if (!reduced || keep_axes) result.push_back(reduced ? 1 : shape[axis]);
  }
  return result;
}

bool lists_no_axes(const Call& call) { return !call.has_input(1) || call.shape(1) == Dims{0}; }

std::optional<Shape> reduced_axes(const Inference& call, int64_t rank) {
  if (!lists_no_axes(call)) return axes_values(call, 1, rank);
  return first_integers(flag_attribute(call, "noop_with_empty_axes") ? 0 : rank);
}

bool has_empty_axis(const Dims& shape) { return std::ranges::count(shape, Dim(0)) > 0; }

bool lists_negative_axis(const Call& call) {
  return std::ranges::any_of(call.numbers(1).value_or(Shape()),
                             [](int64_t axis) { return axis < 0; });
}

/// Some runtimes overlook a negative axis and 'noop_with_empty_axes' if the input is empty. So that
/// nothing is built on it, inference leaves the shape of such a result to this.
Tensor allocate_reduced(Evaluation& call, const Shape& axes) {
  call.output().shape = reduced_shape(*call.shape(0), axes, flag_attribute(call, "keepdims"));
  return call.allocate();
}

void infer_reduction(Inference& call) {
  const bool keep_axes = flag_attribute(call, "keepdims");
  const bool idle_if_empty = flag_attribute(call, "noop_with_empty_axes");
  std::optional<Dims>& result = call.output().shape;
  if (!call.shape(0)) {
    if (lists_no_axes(call) && !keep_axes && !idle_if_empty) result.emplace();
    return;
  }
  const Dims& x = *call.shape(0);
  if (const std::optional<Shape> axes = reduced_axes(call, std::ssize(x))) {
    if (has_empty_axis(x) && (axes->empty() || lists_negative_axis(call))) return;
    result = reduced_shape(x, *axes, keep_axes);
  } else if (keep_axes) {
    for (Dim& extent : result.emplace(x)) extent = extent == 1 ? extent : Dim::unknown();
  } else if (const std::optional<Dims> listed = call.values(1)) {
    result = without_some_axes(x, listed->size());
  }
}

void reduce_values(Inference& call, Combine combine) {
  const std::optional<Dims>& x = call.type(0).values;
  if (tracked_count(call) != 1 || !x || x->empty()) return;
  const Dim total = std::accumulate(x->begin() + 1, x->end(), x->front(), combine);
  call.output().values = Dims{unless_wrapping(total, call.dtype(0))};
}

/// Inference gives a reduction no shape where runtimes disagree on it.
bool has_open_shape(Inference& call) { return !call.output().shape; }

bool has_open_extreme(Inference& call) {
  return has_open_shape(call) || compares_nan(call) ||
         (has_empty_input(call) && !is_float(call.dtype(0)));
}

/// Some add up integers in their own dtype, and others in a wider one.
bool sum_may_wrap(Inference& call) {
  if (!is_integer(call.dtype(0))) return false;
  double total = 0;
  for (const double element : counted_doubles(*call.constant(0))) total += std::abs(element);
  return total >= std::ldexp(1, std::min(bit_width(call.dtype(0)) - 1, 53));
}

void draw_reduction(OperandDraw& draw) {
  const int64_t rank = std::ssize(draw.data());
  draw.numbers(1,
               draw.random.axes(rank, draw.random.chance(0.5) ? 1 : draw.random.integer(0, rank)));
}

OpDefinition reduction_op(ReduceOp op, Combine combine = nullptr, Trait traits = Trait::none) {
  return {.infer =
              [=](Inference& call) {
                infer_reduction(call);
                if (combine) reduce_values(call, combine);
              },
          .evaluate =
              [=](Evaluation& call) {
                const Tensor& x = call.input(0);
                Shape kept = x.shape();
                const Shape axes = *reduced_axes(call, x.rank());
                for (const int64_t axis : axes) kept[axis] = 1;
                const Tensor y = allocate_reduced(call, axes);
                if (y.size() > 0)
                  kernels::reduce(op, x.in(), {x.dtype(), kept, y.out().data}, call.path());
              },
          .traits = traits,
          .is_implementation_defined = has_open_shape,
          .draw = {draw_reduction}};
}

void infer_arg_extreme(Inference& call) {
  const bool keep_axes = flag_attribute(call, "keepdims");
  flag_attribute(call, "select_last_index");
  if (!call.shape(0)) return;
  const Dims& x = *call.shape(0);
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(x));
  call.require(x[axis] != 0, "its axis is empty");
  if (has_empty_axis(x) && call.integer("axis") < 0) return;
  call.output().shape = reduced_shape(x, {axis}, keep_axes);
}

template <bool kLargest>
void evaluate_arg_extreme(Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const AxisView view(x.shape(), axis);
  const bool last = flag_attribute(call, "select_last_index");
  Indices keys = ordering_keys(x);
  // NaN is the least too, as it is to ReduceMin.
  if (!kLargest && is_float(x.dtype())) std::ranges::replace(keys, INT64_MAX, INT64_MIN);
  const std::span<int64_t> y = allocate_reduced(call, {axis}).writable<int64_t>();
  for (int64_t lane = 0; lane < view.lanes(); ++lane) {
    const int64_t* first = &keys[view.start(lane)];
    int64_t best = 0;
    for (int64_t i = 1; i < view.extent; ++i) {
      const int64_t key = first[i * view.inner], record = first[best * view.inner];
      if (key == record ? last : (key > record) == kLargest) best = i;
    }
    y[lane] = best;
  }
}

void infer_cumulative(Inference& call) {
  flag_attribute(call, "exclusive");
  flag_attribute(call, "reverse");
  const Dim axis = scalar_value(call, 1);
  call.output().shape = shape_of_min_rank(call, 0, 1);
  if (call.shape(0) && axis.is_number()) normalize_axis(axis.number(), *call.type(0).rank());
}

/// In place. `T` is double, or uint64_t so that integers wrap.
template <class T>
void accumulate_lanes(const Evaluation& call, std::span<T> elements, bool multiply) {
  const Tensor& x = call.input(0);
  const AxisView view(x.shape(), normalize_axis(scalar_value(call, 1).number(), x.rank()));
  const bool exclusive = flag_attribute(call, "exclusive"),
             reverse = flag_attribute(call, "reverse");
  for (int64_t lane = 0; lane < view.lanes(); ++lane) {
    T* first = &elements[view.start(lane)];
    T total = multiply ? 1 : 0;
    for (int64_t i = 0; i < view.extent; ++i) {
      T& element = first[(reverse ? view.extent - 1 - i : i) * view.inner];
      const T next = multiply ? total * element : total + element;
      element = exclusive ? total : next;
      total = next;
    }
  }
}

template <bool kMultiply>
void evaluate_cumulative(Evaluation& call) {
  const Tensor& x = call.input(0);
  if (is_float(x.dtype())) {
    CountedVector<double> elements = counted_doubles(x);
    accumulate_lanes<double>(call, elements, kMultiply);
    set_doubles(call, elements);
  } else {
    const Tensor elements = Tensor::from_ints(DType::uint64, x.shape(), counted_ints(x));
    accumulate_lanes(call, elements.writable<uint64_t>(), kMultiply);
    set_converted(call, elements);
  }
}

void draw_cumulative(OperandDraw& draw) {
  draw.numbers(1, {draw.random.axis(std::ssize(draw.data()))}, Shape());
}

void drop_noop_flag(Conversion& c) {
  if (c.take_attribute<int64_t>("noop_with_empty_axes").value_or(0) == 0) return;
  c.require(!c.attribute<Shape>("axes", {}).empty(), "no axes would mean all axes");
}

/// Opset `since` made an input of the attribute `axes`.
std::vector<OpVersion> reduction_versions(int since, const std::vector<OpVersion>& others = {}) {
  std::vector versions = {negative_axes("axes"), compatible(13), widened(since, drop_noop_flag),
                          ints_became_input(since, "axes", 1)};
  versions.insert(versions.end(), others.begin(), others.end());
  std::ranges::stable_sort(versions, {}, &OpVersion::since);
  return versions;
}

/// log(exp(a) + exp(b)), without overflow.
double log_add_exp(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  const double high = std::max(a, b);
  return std::isinf(high) ? high : high + std::log1p(std::exp(std::min(a, b) - high));
}

void evaluate_log_cum_sum_exp(Evaluation& call) {
  const Tensor& x = call.input(0);
  const AxisView view(x.shape(), normalize_axis(call.integer("axis"), x.rank()));
  CountedVector<double> y = counted_doubles(x);
  for (int64_t lane = 0; lane < view.lanes(); ++lane) {
    double* first = &y[view.start(lane)];
    for (int64_t i = 1; i < view.extent; ++i)
      first[i * view.inner] = log_add_exp(first[(i - 1) * view.inner], first[i * view.inner]);
  }
  set_doubles(call, y);
}

}  // namespace

void define_reductions(Registry& ops) {
  ops["ReduceSum"] = reduction_op(ReduceOp::sum, operator+);
  ops["ReduceProd"] = reduction_op(ReduceOp::prod, operator*);
  ops["ReduceMax"] = reduction_op(ReduceOp::max, max, Trait::exact);
  ops["ReduceMin"] = reduction_op(ReduceOp::min, min, Trait::exact);
  ops["ReduceMax"].is_implementation_defined = ops["ReduceMin"].is_implementation_defined =
      has_open_extreme;
  ops["ReduceMean"] = reduction_op(ReduceOp::mean);
  ops["ReduceSumSquare"] = reduction_op(ReduceOp::sum_square);
  ops["ReduceL1"] = reduction_op(ReduceOp::l1);
  ops["ReduceL2"] = reduction_op(ReduceOp::l2);
  ops["ReduceLogSum"] = reduction_op(ReduceOp::log_sum);
  ops["ReduceLogSum"].traits = ops["ReduceLogSum"].traits | Trait::partial;
  ops["ReduceLogSumExp"] = reduction_op(ReduceOp::log_sum_exp);
  for (const char* op : {"ReduceSum", "ReduceL1"})
    ops[op].is_implementation_defined = either_of<has_open_shape, sum_may_wrap>;
  for (const char* op : {"ReduceProd", "ReduceSumSquare"})
    ops[op].is_implementation_defined = either_of<has_open_shape, leaves_the_integers>;
  for (const char* op : {"ReduceL2", "ReduceLogSum"})
    ops[op].is_implementation_defined = either_of<has_open_shape, has_integer_input>;
  ops["ReduceMean"].is_implementation_defined =
      either_of<has_empty_input, sum_may_wrap, leaves_the_integers>;
  ops["ReduceLogSumExp"].is_implementation_defined =
      either_of<has_open_shape, has_integer_input, has_infinity_or_nan>;
  ops["ArgMax"] = {infer_arg_extreme, evaluate_arg_extreme<true>, Trait::exact | Trait::jumps};
  ops["ArgMin"] = {infer_arg_extreme, evaluate_arg_extreme<false>, Trait::exact | Trait::jumps};
  ops["ArgMax"].is_implementation_defined = ops["ArgMin"].is_implementation_defined =
      has_open_extreme;
  ops["ArgMax"].draw = ops["ArgMin"].draw = {.ranks = {1}};
  ops["CumSum"] = {infer_cumulative, evaluate_cumulative<false>};
  ops["LogCumSumExp"] = {keep_shape_with_axis, evaluate_log_cum_sum_exp};
  ops["LogCumSumExp"].draw = {.ranks = {1}};
  ops["CumProd"] = {infer_cumulative, evaluate_cumulative<true>};
  ops["CumSum"].draw = ops["CumProd"].draw = {draw_cumulative, {1}};

  ops["ReduceSum"].versions = reduction_versions(13);
  for (const char* op : {"ReduceL1", "ReduceL2", "ReduceMean", "ReduceProd", "ReduceSumSquare"})
    ops[op].versions = reduction_versions(18);
  for (const char* op : {"ReduceMax", "ReduceMin"})
    ops[op].versions = reduction_versions(18, {compatible(12), compatible(20)});
  for (const char* op : {"ReduceLogSum", "ReduceLogSumExp"}) {
    ops[op].versions = reduction_versions(18, {integers_dropped(28)});
    ops[op].oldest_opset = 18;
  }
  for (const char* op : {"ArgMax", "ArgMin"})
    ops[op].versions = {negative_axes("axis"), compatible(12), compatible(13)};

  for (const char* op :
       {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceSumSquare",
        "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"})
    ops[op].meaning = meanings::reduction;
  for (const char* op : {"ArgMax", "ArgMin"}) ops[op].meaning = meanings::arg_extreme;
  ops["CumSum"].meaning = meanings::cumulative_sum;
}

}  // namespace tenon
