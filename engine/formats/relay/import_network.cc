#include "engine/formats/relay/invocation.h"
#include "engine/formats/relay/same_ops.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

/// bias_add and prelu, whose second operand is a vector along one axis of the first.
Flat import_along_axis(Invocation& call, const std::string& op) {
  const ValueId x = call.operand(0);
  const int64_t axis = call.axis(call.rank(x), 1);
  Dims shape{call.shape(x)[axis]};
  const ValueId vector = call.operand(1, call.dtype(x), shape);
  shape = call.shape(vector);
  shape.resize(call.rank(x) - axis, 1);
  return call.op(op, {x, call.reshape(vector, shape)});
}

/// Applies an op that wants `axis` of its first operand in the place `wanted`.
ValueId with_axis_at(Invocation& call, int64_t axis, int64_t wanted, const std::string& op,
                     Values inputs, const Attributes& attributes) {
  if (axis == wanted) return call.op(op, inputs, attributes);
  const Ints perm = moving_axis(call.rank(inputs[0]), axis, wanted);
  inputs[0] = call.op("Transpose", {inputs[0]}, {{"perm", perm}});
  return call.op("Transpose", {call.op(op, inputs, attributes)}, {{"perm", inverse_of(perm)}});
}

/// The data and `count` vectors along its `axis`. The first two are gamma and beta, which the
/// attributes `scale` and `center` can switch off.
Values norm_operands(Invocation& call, int64_t axis, size_t count) {
  const ValueId x = call.operand(0);
  const Dims channels{call.shape(x)[axis]};
  Values inputs{x};
  for (size_t i = 1; i <= count; ++i) inputs.push_back(call.operand(i, call.dtype(x), channels));
  if (call.integer("scale", 1) == 0) inputs[1] = call.filled(call.scalar(x, 1), inputs[1]);
  if (call.integer("center", 1) == 0) inputs[2] = call.filled(call.scalar(x, 0), inputs[2]);
  return inputs;
}

Attributes epsilon_attribute(Invocation& call) {
  return {{"epsilon", static_cast<float>(call.real("epsilon", 1e-5))}};
}

Flat import_batch_norm(Invocation& call) {
  const ValueId x = call.operand(0);
  const int64_t axis = call.axis(call.rank(x), 1);
  Values inputs = norm_operands(call, axis, 4);
  const bool is_vector = call.rank(x) == 1;
  if (is_vector) inputs[0] = call.reshape(x, {1, call.shape(x)[0]});
  const ValueId y = with_axis_at(call, is_vector ? 1 : axis, 1, "BatchNormalization", inputs,
                                 epsilon_attribute(call));
  return Values{is_vector ? call.reshape(y, Dims(call.shape(x))) : y, inputs[3], inputs[4]};
}

/// Relay normalises over the one axis, where ONNX takes all from that axis on.
Flat import_layer_norm(Invocation& call) {
  const ValueId x = call.operand(0);
  const int64_t rank = call.rank(x);
  const int64_t axis = call.axis(rank, -1);
  const Values inputs = norm_operands(call, axis, 2);
  if (call.dtype(x) == DType::float32) {
    return with_axis_at(call, axis, rank - 1, "LayerNormalization", inputs,
                        epsilon_attribute(call));
  }
  // LayerNormalization would compute in float32.
  const auto mean = [&](ValueId of) { return call.op("ReduceMean", {of, call.ints({axis})}); };
  const ValueId centred = call.op("Sub", {x, mean(x)});
  const ValueId variance = call.op("Add", {mean(call.op("Mul", {centred, centred})),
                                           call.scalar(x, call.real("epsilon", 1e-5))});
  const ValueId y = call.op("Div", {centred, call.op("Sqrt", {variance})});
  return call.op("Add", {call.op("Mul", {y, call.along(inputs[1], axis, rank)}),
                         call.along(inputs[2], axis, rank)});
}

Flat import_instance_norm(Invocation& call) {
  const int64_t rank = call.rank(call.operand(0));
  const int64_t axis = call.axis(rank, 1);
  if (rank < 3 || axis == 0) fail<InvalidOp>("it needs a batch, a channel and a spatial axis");
  return with_axis_at(call, axis, 1, "InstanceNormalization", norm_operands(call, axis, 2),
                      epsilon_attribute(call));
}

Flat import_lrn(Invocation& call) {
  const ValueId x = call.operand(0);
  const int64_t size = call.integer("size", 5);
  require_same_lrn(call.rank(x), size);
  Attributes attributes{{"size", size}};
  for (const auto& [name, fallback] : kLrnAttributes) {
    attributes[name] = static_cast<float>(call.real(name, fallback));
  }
  return with_axis_at(call, call.axis(call.rank(x), 1), 1, "LRN", {x}, attributes);
}

/// At inference, the data and a mask of ones.
Flat import_dropout(Invocation& call) {
  const ValueId x = call.operand(0);
  call.real("rate", 0.5);
  return Values{call.op("Dropout", {x}),
                call.op("Expand", {call.scalar(x, 1), call.op("Shape", {x})})};
}

}  // namespace

void add_network_importers(Importers& table) {
  table["nn.bias_add"] = [](Invocation& call) { return import_along_axis(call, "Add"); };
  table["nn.prelu"] = [](Invocation& call) { return import_along_axis(call, "PRelu"); };
  table["nn.batch_norm"] = import_batch_norm;
  table["nn.dropout"] = import_dropout;
  table["nn.layer_norm"] = import_layer_norm;
  table["nn.instance_norm"] = import_instance_norm;
  table["nn.lrn"] = import_lrn;
}

}  // namespace tenon::relay
