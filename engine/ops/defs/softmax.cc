#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "kernels/reduce.h"

namespace tenon {
namespace {

void infer_softmax(Inference& call) {
  keep_shape(call);
  if (call.shape(0)) normalize_axis(call.integer("axis"), *call.type(0).rank());
}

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

}  // namespace

void define_softmax(Registry& ops) {
  ops["Softmax"] = {infer_softmax, evaluate_softmax<kernels::softmax>, Trait::older_versions};
  ops["LogSoftmax"] = {infer_softmax, evaluate_softmax<kernels::log_softmax>,
                       Trait::older_versions};
  ops["Hardmax"] = {infer_softmax, evaluate_hardmax,
                    Trait::older_versions | Trait::exact | Trait::jumps};
  ops["Hardmax"].is_implementation_defined = compares_nan;
  for (const char* op : {"Softmax", "LogSoftmax", "Hardmax"}) ops[op].draw = {.ranks = {1}};
}

}  // namespace tenon
