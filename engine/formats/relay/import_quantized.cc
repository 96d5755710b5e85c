// The `qnn` ops that change scales, in the arithmetic to which TVM lowers them. ONNX's own ops for
// this round halves to even, and so give other integers.

#include <cmath>
#include <numbers>

#include "engine/formats/relay/invocation.h"
#include "engine/graph/precision.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

/// real = scale * (integer - zero). Each is a scalar, or is ready to be broadcast along an axis.
struct Quantization {
  ValueId scale;
  ValueId zero;
};

ValueId per_channel(Invocation& call, ValueId value, DType dtype, ValueId data, int64_t axis) {
  const Dims shape = call.shape(value);
  if (call.dtype(value) != dtype) {
    fail<InvalidOp>("a scale must be float32, and a zero point int32");
  }
  if (shape.empty()) return value;
  if (shape == Dims{1}) return call.fold("Reshape", {value, call.ints({})});
  if (data == ValueId::none) fail<InvalidOp>("{} must be a scalar", to_string(call.type(value)));
  axis = normalize_axis(axis, call.rank(data));
  if (!call.fits(value, {call.shape(data)[axis]})) {
    fail<InvalidOp>("{} does not fit axis {} of {}", to_string(call.type(value)), axis,
                    to_string(call.type(data)));
  }
  return call.along(value, axis, call.rank(data));
}

/// Operands `i` and `i + 1`. With `data`, they may be vectors along its `axis`.
Quantization quantization(Invocation& call, size_t i, ValueId data = ValueId::none,
                          int64_t axis = -1) {
  const auto operand = [&](size_t at, DType dtype) {
    // TVM prints a scalar in place, so what has no type is a vector from the metadata.
    if (call.is_untyped(at) && data != ValueId::none) {
      call.operand(at, dtype, {call.shape(data)[normalize_axis(axis, call.rank(data))]});
    }
    return per_channel(call, call.operand(at), dtype, data, axis);
  };
  return {operand(i, DType::float32), operand(i + 1, DType::int32)};
}

void require_quantized(DType dtype) {
  if (!is_integer(dtype) || (bit_width(dtype) > 16 && dtype != DType::int32)) {
    fail<InvalidOp>("{} is not a quantised type", name_of(dtype));
  }
}

bool is_known_as(Invocation& call, ValueId value, double number) {
  const Tensor known = call.graph()[value].constant;
  return known && known.rank() == 0 && known.at(0) == number;
}

/// Adds or subtracts a zero point.
ValueId offset(Invocation& call, const std::string& op, ValueId x, ValueId zero) {
  return is_known_as(call, zero, 0) ? x : call.op(op, {x, call.fold_cast(zero, call.dtype(x))});
}

ValueId centred(Invocation& call, ValueId x, ValueId zero, DType dtype = DType::int32) {
  require_quantized(call.dtype(x));
  return offset(call, "Sub", call.cast(x, dtype), zero);
}

/// Clips to the range of `dtype`, and casts to it.
ValueId saturate(Invocation& call, ValueId x, DType dtype) {
  require_quantized(dtype);
  if (call.dtype(x) == dtype) return x;
  const bool is_signed = is_signed_integer(dtype);
  const double end = std::ldexp(1, significant_bits(dtype));
  return call.cast(
      call.op("Clip", {x, call.scalar(x, is_signed ? -end : 0), call.scalar(x, end - 1)}), dtype);
}

/// The power of two that takes a float64 `ratio` into [2^30, 2^31), as an int64. It is at most
/// 2^62: a ratio that needs more rounds every int32 to zero either way.
ValueId fixed_point_unit(Invocation& call, ValueId ratio) {
  const auto real = [&](double value) { return call.scalar(ratio, value); };
  const auto power_of_two = [&](ValueId exponent) {
    const ValueId count = call.fold_cast(call.fold_cast(exponent, DType::int64), DType::uint64);
    const ValueId power =
        call.fold("BitShift", {call.scalar(count, 1), count}, {{"direction", std::string("LEFT")}});
    return call.fold_cast(power, DType::int64);
  };
  const ValueId size = call.fold("Abs", {ratio});
  // The logarithm only narrows the exponent down to two; an exact comparison decides.
  const ValueId log2 = call.fold("Mul", {call.fold("Log", {size}), real(std::numbers::log2e)});
  ValueId exponent = call.fold("Floor", {call.fold("Sub", {real(31.5), log2})});
  exponent = call.fold("Clip", {exponent, real(2), real(62)});
  const ValueId tried =
      call.fold("Mul", {size, call.fold_cast(power_of_two(exponent), DType::float64)});
  const ValueId excess = call.fold("GreaterOrEqual", {tried, real(0x1p31)});
  return power_of_two(call.fold("Sub", {exponent, call.fold_cast(excess, DType::float64)}));
}

/// int32 times a ratio that is first rounded to 31 bits. The ratio is worked on by nodes, which
/// fold at once if it is known, because a dump often lacks the data of its scales.
ValueId fixed_point_multiply(Invocation& call, ValueId x, ValueId ratio, bool rounds_upward) {
  if (is_known_as(call, ratio, 1)) return x;
  const ValueId unit = fixed_point_unit(call, ratio);
  const ValueId multiplier = call.fold_cast(
      round_half_away(call, call.fold("Mul", {ratio, call.fold_cast(unit, DType::float64)})),
      DType::int64);
  const ValueId product = call.op("Mul", {call.cast(x, DType::int64), multiplier});
  ValueId sum = call.op("Add", {product, call.fold("Div", {unit, call.scalar(unit, 2)})});
  if (!rounds_upward) {
    const ValueId is_negative = call.op("Less", {product, call.scalar(product, 0)});
    sum = call.op("Sub", {sum, call.cast(is_negative, DType::int64)});
  }
  const ValueId multiple = call.op("Sub", {sum, call.op("Mod", {sum, unit})});
  return call.cast(call.op("Div", {multiple, unit}), DType::int32);
}

/// TVM's defaults, where no target says otherwise.
struct Rounding {
  bool is_upward = true;
  DType computed = DType::int64;
};

/// The int32 that stands for the same real number under `to`.
ValueId requantize(Invocation& call, ValueId x, const Quantization& from, const Quantization& to,
                   const Rounding& rounding = {}) {
  if (is_known_as(call, to.scale, 0)) fail<InvalidOp>("the scale of the result is 0");
  const ValueId ratio = call.fold("Div", {call.fold_cast(from.scale, DType::float64),
                                          call.fold_cast(to.scale, DType::float64)});
  if (!is_float(rounding.computed)) {
    x = fixed_point_multiply(call, centred(call, x, from.zero), ratio, rounding.is_upward);
    return offset(call, "Add", x, to.zero);
  }
  x = centred(call, x, from.zero, rounding.computed);
  x = offset(call, "Add", call.op("Mul", {x, call.fold_cast(ratio, rounding.computed)}), to.zero);
  x = rounding.is_upward ? call.op("Floor", {call.op("Add", {x, call.scalar(x, 0.5)})})
                         : round_half_away(call, x);
  return call.cast(x, DType::int32);
}

Flat import_requantize(Invocation& call) {
  const std::string mode = call.text("rounding", "None");
  if (mode != "None" && mode != "UPWARD" && mode != "TONEAREST") {
    fail<InvalidOp>("unknown rounding \"{}\"", mode);
  }
  const std::string computed = call.text("compute_dtype", "None");
  if (computed != "None" && computed != "int64" && computed != "float32" && computed != "float64") {
    fail<InvalidOp>("unknown compute_dtype \"{}\"", computed);
  }
  const ValueId x = call.operand(0);
  const Quantization from = quantization(call, 1, x, call.integer("axis", -1));
  const ValueId y = requantize(call, x, from, quantization(call, 3),
                               {mode != "TONEAREST", dtype_named(computed).value_or(DType::int64)});
  return saturate(call, y, call.dtype_attribute("out_dtype"));
}

Flat import_quantize(Invocation& call) {
  ValueId x = call.operand(0);
  if (call.dtype(x) != DType::float32) fail<InvalidOp>("the data must be float32");
  const Quantization to = quantization(call, 1, x, call.integer("axis", -1));
  // Anything larger saturates anyway, and must fit the int64 below.
  x = call.op("Clip",
              {call.op("Div", {x, to.scale}), call.scalar(x, -0x1p33), call.scalar(x, 0x1p33)});
  x = offset(call, "Add", round_half_away(call, x), to.zero);
  const DType dtype = call.dtype_attribute("out_dtype");
  // The largest int32 is no float32.
  return saturate(call, dtype == DType::int32 ? call.cast(x, DType::int64) : x, dtype);
}

Flat import_dequantize(Invocation& call) {
  const ValueId x = call.operand(0);
  const Quantization from = quantization(call, 1, x, call.integer("axis", -1));
  const ValueId y =
      call.op("Mul", {call.cast(centred(call, x, from.zero), DType::float32), from.scale});
  const DType dtype = call.dtype_attribute("out_dtype", DType::float32);
  if (dtype == DType::float32) return y;
  if (dtype != DType::float16) fail<InvalidOp>("the result must be float32 or float16");
  constexpr double kLargest = 65504;
  return call.cast(call.op("Clip", {y, call.scalar(y, -kLargest), call.scalar(y, kLargest)}),
                   dtype);
}

struct QuantizedPair {
  ValueId a;
  ValueId b;
  Quantization of_a;
  Quantization of_b;
  Quantization of_result;
};

QuantizedPair quantized_pair(Invocation& call) {
  const auto [a, b] = call.operand_pair();
  // TVM counts both axes in the rank of the first operand.
  const ValueId channels_of_b = call.rank(a) == call.rank(b) ? b : ValueId::none;
  return {a, b, quantization(call, 2, a, call.integer("lhs_axis", -1)),
          quantization(call, 4, channels_of_b, call.integer("rhs_axis", -1)),
          quantization(call, 6)};
}

/// Each operand is rounded to the result's scale by itself. `undo` takes out the zero point that is
/// then there twice, or puts back the one that has cancelled.
Flat import_quantized_sum(Invocation& call, const std::string& op, const std::string& undo) {
  const auto [a, b, of_a, of_b, to] = quantized_pair(call);
  const ValueId sum = call.op(op, {requantize(call, a, of_a, to), requantize(call, b, of_b, to)});
  return saturate(call, offset(call, undo, sum, to.zero), call.dtype(a));
}

Flat import_quantized_mul(Invocation& call) {
  const auto [a, b, of_a, of_b, to] = quantized_pair(call);
  const ValueId product =
      call.op("Mul", {centred(call, a, of_a.zero), centred(call, b, of_b.zero)});
  const Quantization from{call.fold("Mul", {of_a.scale, of_b.scale}), call.scalar(product, 0)};
  return saturate(call, requantize(call, product, from, to), call.dtype(a));
}

Flat import_quantized_concatenate(Invocation& call) {
  Values parts = call.tuple(0);
  const Values scales = call.tuple(1);
  const Values zeros = call.tuple(2);
  if (scales.size() != parts.size() || zeros.size() != parts.size()) {
    fail<InvalidOp>("each tensor needs a scale and a zero point");
  }
  const Quantization to = quantization(call, 3);
  const auto is_same = [&](ValueId a, ValueId b) {
    return call.graph()[b].constant && is_known_as(call, a, call.graph()[b].constant.at(0));
  };
  for (size_t i = 0; i < parts.size(); ++i) {
    const Quantization from{per_channel(call, scales[i], DType::float32, ValueId::none, 0),
                            per_channel(call, zeros[i], DType::int32, ValueId::none, 0)};
    if (is_same(from.scale, to.scale) && is_same(from.zero, to.zero)) continue;
    parts[i] = saturate(call, requantize(call, parts[i], from, to), call.dtype(parts[i]));
  }
  return call.op("Concat", parts, {{"axis", call.integer("axis", 0)}});
}

}  // namespace

void add_quantized_importers(Importers& table) {
  table["qnn.quantize"] = import_quantize;
  table["qnn.dequantize"] = import_dequantize;
  table["qnn.requantize"] = import_requantize;
  table["qnn.add"] = [](Invocation& call) { return import_quantized_sum(call, "Add", "Sub"); };
  table["qnn.subtract"] = [](Invocation& call) { return import_quantized_sum(call, "Sub", "Add"); };
  table["qnn.mul"] = import_quantized_mul;
  table["qnn.concatenate"] = import_quantized_concatenate;
}

}  // namespace tenon::relay
