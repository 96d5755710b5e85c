#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

/// The input as [outer, classes, inner]. Before opset 13, all axes from `axis` on were classes.
Tensor by_classes(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const AxisView view(x.shape(), normalize_axis(call.integer("axis"), x.rank()));
  return x.reshaped(call.is_older_than(13) ? Shape{view.outer, view.extent * view.inner, 1}
                                           : Shape{view.outer, view.extent, view.inner});
}

template <auto kKernel>
void evaluate_softmax(Evaluation& call) {
  const Tensor x = by_classes(call);
  kKernel(x.in(), 1, {x.dtype(), x.shape(), call.allocate().out().data}, call.path());
}

void evaluate_hardmax(Evaluation& call) {
  const Tensor x = by_classes(call);
  const Tensor classes = along_axis(as_vector(indices_below(x.shape()[1])), 1, 3);
  const Tensor best = call.apply("ArgMax", {x}, {{"axis", int64_t{1}}});
  set_converted(call, call.apply("Equal", {classes, best}));
}

/// Softmax worked on all axes from `axis` on, and now works on that one alone.
void require_one_long_axis(Conversion& c, int64_t axis) {
  if (axis == -1) return;
  const std::optional<Dims> shape = refine(c.type(0), *c.results[0]).shape;
  const int64_t rank = shape ? std::ssize(*shape) : 0;
  c.require(axis >= -rank && axis < rank &&
                std::all_of(shape->begin() + (axis + rank) % rank + 1, shape->end(),
                            [](const Dim& extent) { return extent == 1; }),
            "its axis is not the last");
}

void lift_softmax(Conversion& c) {
  const int64_t axis = c.attribute<int64_t>("axis", 1);
  require_one_long_axis(c, axis);
  c.attributes["axis"] = axis;
}

void downgrade_softmax(Conversion& c) {
  const int64_t axis = c.take_attribute<int64_t>("axis").value_or(-1);
  require_one_long_axis(c, axis);
  if (axis != 1) c.attributes["axis"] = axis;
}

}  // namespace

void define_softmax(Registry& ops) {
  ops["Softmax"] = {keep_shape_with_axis, evaluate_softmax<kernels::softmax>};
  ops["LogSoftmax"] = {keep_shape_with_axis, evaluate_softmax<kernels::log_softmax>};
  ops["Hardmax"] = {keep_shape_with_axis, evaluate_hardmax, Trait::exact | Trait::jumps};
  ops["Hardmax"].is_implementation_defined = compares_nan;
  for (const char* op : {"Softmax", "LogSoftmax", "Hardmax"}) ops[op].draw = {.ranks = {1}};

  for (const char* op : {"Softmax", "LogSoftmax", "Hardmax"}) {
    ops[op].versions = {negative_axes("axis"), {13, lift_softmax, downgrade_softmax}};
    ops[op].oldest_opset = 1;
  }
  // It worked on the input flattened to a matrix at `axis`.
  ops["Softmax"].older = {13, "output = reshape_like(Softmax(Flatten<...>(input)), input)"};
  ops["LogSoftmax"].older = {13, "output = reshape_like(LogSoftmax(Flatten<...>(input)), input)"};
  ops["Hardmax"].older = {13, "output = reshape_like(Hardmax(Flatten<...>(input)), input)"};

  for (const char* op : {"Softmax", "LogSoftmax"}) ops[op].meaning = meanings::softmax;
}

}  // namespace tenon
