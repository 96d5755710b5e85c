#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/saturation.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

bool may_be_per_tensor(const Call& call) {
  return !call.shape(1) || (call.shape(1)->size() <= 1 && !differ(product(*call.shape(1)), 1));
}

/// Checks the scale and the zero point: for the whole tensor, along an axis, or for blocks.
void infer_granularity(Inference& call) {
  keep_shape(call);
  const int64_t block = call.integer("block_size") == 0 ? 0 : count_attribute(call, "block_size");
  if (call.has_input(2) && call.shape(1) && call.shape(2)) {
    same_extent(product(*call.shape(1)), product(*call.shape(2)));
  }
  if (!call.shape(0) || (block == 0 && may_be_per_tensor(call))) return;
  Dims shape = *call.shape(0);
  Dim& extent = shape[normalize_axis(call.integer("axis"), std::ssize(shape))];
  if (block > 0) extent = ceil_div(extent, block);
  match_shape(call, 2, match_shape(call, 1, block > 0 ? shape : Dims{extent}));
}

/// Integers of 2 or 4 bits as int8. Any other tensor stays as it is.
Tensor unpacked(const Tensor& x) {
  const bool is_signed = x.dtype() == DType::int4 || x.dtype() == DType::int2;
  if (!is_signed && x.dtype() != DType::uint4 && x.dtype() != DType::uint2) return x;
  const int bits = bit_width(x.dtype()), sign = is_signed ? 1 << (bits - 1) : 0;
  Tensor y = Tensor::uninitialized(DType::int8, x.shape());
  const std::span<const std::byte> packed = x.bytes();
  const std::span<int8_t> elements = y.writable<int8_t>();
  for (size_t i = 0; i < elements.size(); ++i) {
    const int field = std::to_integer<int>(packed[i * bits / 8] >> (i * bits % 8)) % (1 << bits);
    elements[i] = static_cast<int8_t>((field ^ sign) - sign);
  }
  return y;
}

/// The scale or the zero point in `dtype`, shaped to broadcast to the first input.
Tensor spread_parameter(const Evaluation& call, size_t i, DType dtype) {
  if (!call.has_input(i)) return {};
  const Tensor parameter = unpacked(call.input(i)).cast(dtype);
  if (parameter.size() == 1) return parameter.reshaped({});
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const int64_t block = call.integer("block_size");
  if (block == 0) return along_axis(parameter, axis, x.rank());
  Indices blocks = indices_below(x.shape()[axis]);
  for (int64_t& index : blocks) index /= block;
  return take(parameter, axis, blocks);
}

DType stated_output_dtype(const Inference& call, DType otherwise) {
  return call.integer("output_dtype") == 0 ? otherwise : dtype_attribute(call, "output_dtype");
}

DType division_dtype(const Inference& call) {
  if (call.integer("precision") != 0) return dtype_attribute(call, "precision");
  return is_float(call.dtype(1)) ? call.dtype(1) : DType::float64;
}

void infer_quantize(Inference& call) {
  flag_attribute(call, "saturate");
  call.require(is_float(division_dtype(call)), "'precision' must be a float type");
  infer_granularity(call);
  call.output().dtype = stated_output_dtype(call, call.has_input(2) ? call.dtype(2) : DType::uint8);
}

void evaluate_quantize(Evaluation& call) {
  const DType dtype = division_dtype(call);
  const Tensor steps = at_least_float32(
      call.apply("Div", {call.input(0).cast(dtype), spread_parameter(call, 1, dtype)}));
  call.set(0, saturated(call, steps, spread_parameter(call, 2, steps.dtype())));
}

void infer_dequantize(Inference& call) {
  infer_granularity(call);
  call.output().dtype = stated_output_dtype(call, call.dtype(1));
}

void evaluate_dequantize(Evaluation& call) {
  const DType dtype = call.dtype(1) == DType::float64 ? DType::float64 : DType::float32;
  Tensor steps = unpacked(call.input(0)).cast(dtype);
  if (call.has_input(2)) steps = call.apply("Sub", {steps, spread_parameter(call, 2, dtype)});
  set_converted(call, call.apply("Mul", {steps, spread_parameter(call, 1, dtype)}));
}

void infer_dynamic_quantize(Inference& call) {
  keep_shape(call);
  call.output(1).shape = call.output(2).shape = Dims();
}

void evaluate_dynamic_quantize(Evaluation& call) {
  const Tensor& x = call.input(0);
  const auto number = [&](double value) { return Tensor::scalar(x.dtype(), value); };
  const double low = std::min(call.apply("ReduceMin", {x}).at(0), 0.0);
  const double high = std::max(call.apply("ReduceMax", {x}).at(0), 0.0);
  const Tensor scale =
      high == low ? number(1) : call.apply("Div", {number(high - low), number(255)});
  const Tensor zero_point = saturated(call, call.apply("Div", {number(-low), scale}), {});
  call.set(0, call.apply("QuantizeLinear", {x, scale, zero_point}));
  set_converted(call, scale, 1);
  call.set(2, zero_point);
}

/// By the formula its scale would be 0. Most make it 1, and some 1 / 255.
bool quantizes_only_zeros(Inference& call) {
  return !has_element(call.constant(0), [](double value) { return value != 0; });
}

void draw_quantization(OperandDraw& draw) {
  const Shape shape = draw.data();
  const bool per_axis = !shape.empty() && draw.random.chance(0.4);
  const Shape parameters = per_axis ? Shape{shape[draw.axis(shape.size())]} : Shape();
  for (const char* name : {"block_size", "output_dtype", "precision"}) draw.omit(name);
  draw.positive(1, parameters);
  draw.operand(2, draw.known(1).value_or(parameters));
}

void require_one_scale(Conversion& c) {
  c.require_proof(c.type(1).shape && product(*c.type(1).shape) == 1, "it takes only one scale");
  c.attributes.erase("axis");
}

}  // namespace

void define_quantization(Registry& ops) {
  ops["QuantizeLinear"] = {infer_quantize, evaluate_quantize, Trait::jumps | Trait::never_folded};
  ops["DequantizeLinear"] = {infer_dequantize, evaluate_dequantize,
                             Trait::never_folded | Trait::any_dtype};
  ops["QuantizeLinear"].draw = ops["DequantizeLinear"].draw = {draw_quantization};
  ops["DynamicQuantizeLinear"] = {infer_dynamic_quantize, evaluate_dynamic_quantize, Trait::jumps};
  ops["DynamicQuantizeLinear"].is_implementation_defined = quantizes_only_zeros;

  ops["QuantizeLinear"].versions = {widened(13, require_one_scale),
                                    compatible(19),
                                    compatible(21),
                                    compatible(23),
                                    compatible(24),
                                    compatible(25),
                                    compatible(28)};
  ops["DequantizeLinear"].versions = {widened(13, require_one_scale), compatible(19),
                                      compatible(21), compatible(23)};

  for (const char* op : {"QuantizeLinear", "DequantizeLinear"})
    ops[op].meaning = meanings::quantization;
}

}  // namespace tenon
