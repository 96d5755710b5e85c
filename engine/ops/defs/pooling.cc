#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/draws.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/defs/common/window.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/copy.h"
#include "kernels/pool.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

Dims pooled_shape(const Inference& call) {
  const size_t axes = call.integers("kernel_shape").size();
  call.require(axes > 0, "'kernel_shape' is empty");
  return shape_of_rank(call, 0, axes + 2);
}

std::optional<WindowGeometry> pool_geometry(const Inference& call) {
  const Dims input = subrange(pooled_shape(call), 2);
  WindowGeometry window = sliding_geometry(call, input, Dims(input.size()));
  if (call.text("auto_pad").starts_with("SAME") && window.dilations != Shape(input.size(), 1)) {
    fail<Unsupported>("runtimes disagree on pooling with both 'auto_pad' and 'dilations'");
  }
  for (size_t i = 0; i < window.pads.size(); ++i) {
    const size_t axis = i % input.size();
    if (less((window.kernel[axis] - 1) * window.dilations[axis], window.pads[i]) == true) {
      fail<Unsupported>("the interpreter lacks pooling with 'pads' as wide as the window");
    }
  }
  return window;
}

/// Nothing but the attributes backs a window that is far larger than the image.
FixedWindow pool_window(Evaluation& call) {
  constexpr int64_t kMaxIdleTaps = 1 << 20;
  FixedWindow window(*pool_geometry(call));
  if (element_count(window.kernel) > AxisView(call.input(0).shape(), 1).inner + kMaxIdleTaps) {
    fail<LimitExceeded>("its window exceeds its input by more than {} elements", kMaxIdleTaps);
  }
  require_affordable(element_count(call.output_shape()), element_count(window.kernel));
  return window;
}

void infer_pool(Inference& call) {
  const Dims output = pool_geometry(call)->output;
  call.output().shape = joined(subrange(pooled_shape(call), 0, 2), output);
}

void infer_max_pool(Inference& call) {
  flag_attribute(call, "storage_order");
  infer_pool(call);
  call.output(1).shape = call.output().shape;
}

void evaluate_max_pool(Evaluation& call) {
  kernels::PoolIndices indices{.column_major = flag_attribute(call, "storage_order")};
  if (call.output_count() > 1) indices.data = call.allocate(1).writable<int64_t>().data();
  kernels::max_pool(call.input(0).in(), pool_window(call), call.allocate().out(), indices,
                    call.path());
}

void infer_average_pool(Inference& call) {
  flag_attribute(call, "count_include_pad");
  infer_pool(call);
}

void evaluate_average_pool(Evaluation& call) {
  kernels::average_pool(call.input(0).in(), pool_window(call),
                        flag_attribute(call, "count_include_pad"), call.allocate().out(),
                        call.path());
}

void infer_lp_pool(Inference& call) {
  count_attribute(call, "p");
  infer_pool(call);
}

void evaluate_lp_pool(Evaluation& call) {
  kernels::lp_pool(call.input(0).in(), pool_window(call), static_cast<double>(call.integer("p")),
                   call.allocate().out(), call.path());
}

void infer_global_pool(Inference& call) {
  const std::optional<Dims>& x = shape_of_min_rank(call, 0, 3);
  if (x) call.output().shape = joined(subrange(*x, 0, 2), Dims(x->size() - 2, 1));
}

template <kernels::ReduceOp kOp>
void evaluate_global_pool(Evaluation& call) {
  kernels::reduce(kOp, call.input(0).in(), call.allocate().out(), call.path());
}

void infer_global_lp_pool(Inference& call) {
  count_attribute(call, "p");
  infer_global_pool(call);
}

void evaluate_global_lp_pool(Evaluation& call) {
  const Tensor& x = call.input(0);
  if (x.size() == 0) return kernels::fill(call.allocate().out());
  const Shape whole(x.shape().begin() + 2, x.shape().end());
  call.set(0, call.apply("LpPool", {x}, {{"kernel_shape", whole}, {"p", call.integer("p")}}));
}

std::optional<WindowGeometry> unpool_geometry(const Inference& call) {
  const Dims input = subrange(pooled_shape(call), 2);
  return spreading_geometry(call, input, Dims(input.size()));
}

/// Unless 'output_shape' gives another.
Dims unpooled_shape(const Inference& call) {
  const Dims output = unpool_geometry(call)->output;
  return joined(subrange(match_shape(call, 1, pooled_shape(call)), 0, 2), output);
}

void infer_max_unpool(Inference& call) {
  Dims shape = unpooled_shape(call);
  if (call.has_input(2)) {
    match_shape(call, 2, {std::ssize(shape)});
    const Dims wanted = extent_values(call, 2).value_or(Dims(shape.size()));
    for (size_t i = 0; i < shape.size(); ++i) {
      shape[i] = i < 2 ? same_extent(shape[i], wanted[i]) : wanted[i];
    }
  }
  call.output().shape = std::move(shape);
}

void evaluate_max_unpool(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Shape shape = call.output_shape();
  const Tensor scattered =
      call.apply("ScatterElements", {Tensor::zeros(x.dtype(), {element_count(shape)}),
                                     call.input(1).reshaped({x.size()}), x.reshaped({x.size()})});
  call.set(0, scattered.reshaped(shape));
}

/// Its taps may then all fall into the padding.
bool dilates_past_input(Inference& call) {
  const Shape dilations = call.integers("dilations");
  return !std::equal(dilations.begin(), dilations.end(), call.constant(0)->shape().begin() + 2,
                     std::less_equal());
}

/// Some count what 'ceil_mode' adds, or take the padding of one side for that of another.
bool counts_uneven_padding(Inference& call) {
  const Shape pads = call.integers("pads");
  return call.integer("count_include_pad") == 1 &&
         (call.integer("ceil_mode") == 1 || pads != Shape(pads.size(), pads.front()));
}

/// Indices count in that shape, but to older runtimes in the default one.
bool has_unpooled_shape(Inference& call) { return call.has_input(2); }

void draw_pool(OperandDraw& draw) {
  draw_window(draw, draw.data(), {}, true);
  draw.offer("p", draw.random.integer(1, 3));
}

void draw_global_pool(OperandDraw& draw) { draw.offer("p", draw.random.integer(1, 3)); }

void draw_unpool(OperandDraw& draw) {
  const Shape image = draw.data();
  draw.set("kernel_shape", draw.random.integers(image.size() - 2, 1, 2));
  draw.numbers(1, draw.random.permutation(element_count(image)), image);
}

void drop_unit_dilations(Conversion& c) {
  if (only_ones(c.attribute<Shape>("dilations", {}))) c.attributes.erase("dilations");
}

/// With `ceil_mode`, a last window that starts in the padding used to count.
void require_no_window_in_padding(Conversion& c) {
  if (c.attribute<int64_t>("ceil_mode", 0) == 0) return;
  const Shape kernel = c.attribute<Shape>("kernel_shape", {});
  Shape strides = c.attribute<Shape>("strides", {}), pads = c.attribute<Shape>("pads", {});
  strides.resize(kernel.size(), 1);
  pads.resize(2 * kernel.size());
  for (size_t i = 0; i < kernel.size(); ++i) {
    c.require_proof(pads[kernel.size() + i] <= kernel[i] - strides[i],
                    "a window may start in the padding");
  }
}

}  // namespace

void define_pooling(Registry& ops) {
  using kernels::ReduceOp;
  constexpr auto kDefaults = window_defaults<pool_geometry>;
  ops["MaxPool"] = {infer_max_pool, evaluate_max_pool, Trait::exact, kDefaults};
  ops["MaxPool"].is_implementation_defined = either_of<dilates_past_input, has_infinity_or_nan>;
  ops["AveragePool"] = {infer_average_pool, evaluate_average_pool, Trait::none, kDefaults};
  ops["AveragePool"].is_implementation_defined =
      either_of<dilates_past_input, counts_uneven_padding>;
  ops["LpPool"] = {infer_lp_pool, evaluate_lp_pool, Trait::none, kDefaults};
  for (const char* op : {"MaxPool", "AveragePool", "LpPool"}) ops[op].draw = {draw_pool, {3}};
  ops["GlobalMaxPool"] = {infer_global_pool, evaluate_global_pool<ReduceOp::max>, Trait::exact};
  ops["GlobalMaxPool"].is_implementation_defined = has_infinity_or_nan;
  ops["GlobalAveragePool"] = {infer_global_pool, evaluate_global_pool<ReduceOp::mean>};
  ops["GlobalLpPool"] = {infer_global_lp_pool, evaluate_global_lp_pool};
  for (const char* op : {"GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"})
    ops[op].draw = {draw_global_pool, {3}};
  ops["MaxUnpool"] = {infer_max_unpool, evaluate_max_unpool, Trait::exact,
                      window_defaults<unpool_geometry>};
  ops["MaxUnpool"].is_implementation_defined = has_unpooled_shape;
  ops["MaxUnpool"].draw = {draw_unpool, {3}};

  const OpVersion last_window = widened(22, require_no_window_in_padding);
  ops["MaxPool"].versions = {compatible(8), widened(10, drop_unit_dilations), compatible(11),
                             compatible(12), last_window};
  ops["AveragePool"].versions = {compatible(10), compatible(11), widened(19, drop_unit_dilations),
                                 last_window};
  ops["LpPool"].versions = {compatible(11), widened(18, drop_unit_dilations), last_window};
  ops["MaxUnpool"].versions = {compatible(11)};

  for (const char* op : {"MaxPool", "AveragePool"}) ops[op].meaning = meanings::pool;
  for (const char* op : {"GlobalMaxPool", "GlobalAveragePool"})
    ops[op].meaning = meanings::global_pool;
}

}  // namespace tenon
