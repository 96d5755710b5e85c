#include <algorithm>
#include <cmath>

#include "engine/formats/relay/invocation.h"
#include "engine/formats/relay/same_ops.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

using Binary = std::function<ValueId(Invocation&, ValueId, ValueId)>;

Importer binary_importer(const Binary& build) {
  return [build](Invocation& call) {
    const ValueId a = call.operand(0);
    const ValueId b = call.operand(1);
    if (call.dtype(a) != call.dtype(b)) {
      fail<InvalidOp>("the operands are {} and {}", name_of(call.dtype(a)), name_of(call.dtype(b)));
    }
    return build(call, a, b);
  };
}

ValueId import_floor_divide(Invocation& call, ValueId a, ValueId b) {
  if (is_float(call.dtype(a))) return call.op("Floor", {call.op("Div", {a, b})});
  return call.op("Div", {call.op("Sub", {a, call.op("Mod", {a, b})}), b});
}

ValueId import_floor_mod(Invocation& call, ValueId a, ValueId b) {
  if (!is_float(call.dtype(a))) return call.op("Mod", {a, b});
  return call.op("Sub", {a, call.op("Mul", {import_floor_divide(call, a, b), b})});
}

/// BitShift takes only unsigned types, and onnxruntime lacks the one of 16 bits.
ValueId shift_bits(Invocation& call, ValueId a, ValueId count, const std::string& direction) {
  const DType dtype = call.dtype(a);
  if (!is_integer(dtype)) fail<InvalidOp>("cannot shift {}", name_of(dtype));
  const int width = bit_width(dtype);
  const DType bits = width == 8 ? DType::uint8 : width == 64 ? DType::uint64 : DType::uint32;
  return call.cast(
      call.op("BitShift", {call.cast(a, bits), call.cast(count, bits)}, {{"direction", direction}}),
      dtype);
}

/// A negative number is complemented before and after, so that ones come in from the left.
ValueId import_right_shift(Invocation& call, ValueId a, ValueId count) {
  if (!is_signed_integer(call.dtype(a))) return shift_bits(call, a, count, "RIGHT");
  const ValueId wide = call.dtype(a) == DType::int16 ? call.cast(a, DType::int32) : a;
  const ValueId sign = call.op("Clip", {wide, call.scalar(wide, -1), call.scalar(wide, 0)});
  const ValueId shifted = shift_bits(call, call.op("BitwiseXor", {wide, sign}), count, "RIGHT");
  return call.cast(call.op("BitwiseXor", {shifted, sign}), call.dtype(a));
}

/// Halves go away from zero, where ONNX's Round takes them to the even neighbour.
Flat import_round(Invocation& call) {
  const ValueId x = call.operand(0);
  const ValueId size = call.op("Abs", {x});
  const ValueId fraction = call.op("Sub", {size, call.op("Floor", {size})});
  const ValueId carry = call.op("Floor", {call.op("Add", {fraction, fraction})});
  return call.op("Mul", {call.op("Sign", {x}), call.op("Add", {call.op("Floor", {size}), carry})});
}

Flat import_clip(Invocation& call) {
  const ValueId x = call.operand(0);
  const DType dtype = call.dtype(x);
  const bool is_signed = is_signed_integer(dtype);
  const double end = std::ldexp(1, bit_width(dtype) - is_signed);
  // A bound past the range of an integer type clips nothing, and must not wrap around.
  const auto bound = [&](std::string_view name) {
    const double value = call.real(name);
    if (is_float(dtype)) return call.scalar(x, value);
    return call.scalar(x, std::clamp(value, is_signed ? -end : 0, std::nextafter(end, 0)));
  };
  return call.op("Clip", {x, bound("a_min"), bound("a_max")});
}

Flat import_reduction(Invocation& call, std::string_view op) {
  const ValueId x = call.operand(0);
  Ints listed = call.integers("axis", Ints());
  for (int64_t& axis : listed) axis = normalize_axis(axis, call.rank(x));
  const bool excludes = call.integer("exclude", 0) != 0;
  const int64_t keepdims = call.integer("keepdims", 0);
  Ints axes;
  for (int64_t axis = 0; axis < call.rank(x); ++axis) {
    if (listed.empty() || (std::ranges::count(listed, axis) > 0) != excludes) axes.push_back(axis);
  }
  if (axes.empty()) return x;
  return call.op(std::string(op), {x, call.ints(axes)}, {{"keepdims", keepdims}});
}

}  // namespace

void add_math_importers(Importers& table) {
  for (const SameOp& same : kUnaryOps) {
    table[std::string(same.relay)] = [same](Invocation& call) {
      return call.op(std::string(same.onnx), {call.operand(0)});
    };
  }
  for (const SameOp& same : kBinaryOps) {
    table[std::string(same.relay)] =
        binary_importer([same](Invocation& call, ValueId a, ValueId b) {
          return call.op(std::string(same.onnx), {a, b});
        });
  }
  for (const SameOp& same : kReductions) {
    table[std::string(same.relay)] = [same](Invocation& call) {
      return import_reduction(call, same.onnx);
    };
  }
  for (const SameOp& same : kSoftmaxes) {
    table[std::string(same.relay)] = [same](Invocation& call) {
      return call.op(std::string(same.onnx), {call.operand(0)},
                     {{"axis", call.integer("axis", -1)}});
    };
  }
  table["floor_divide"] = binary_importer(import_floor_divide);
  table["floor_mod"] = binary_importer(import_floor_mod);
  table["mod"] = binary_importer([](Invocation& call, ValueId a, ValueId b) {
    return call.op("Mod", {a, b}, {{"fmod", int64_t{1}}});
  });
  table["left_shift"] = binary_importer([](Invocation& call, ValueId a, ValueId count) {
    return shift_bits(call, a, count, "LEFT");
  });
  table["right_shift"] = binary_importer(import_right_shift);
  table["rsqrt"] = [](Invocation& call) {
    return call.op("Reciprocal", {call.op("Sqrt", {call.operand(0)})});
  };
  table["round"] = import_round;
  table["clip"] = import_clip;
  table["cast"] = [](Invocation& call) {
    return call.cast(call.operand(0), call.dtype_attribute("dtype"));
  };
  table["nn.leaky_relu"] = [](Invocation& call) {
    const auto alpha = static_cast<float>(call.real("alpha", 0.25));
    return call.op("LeakyRelu", {call.operand(0)}, {{"alpha", alpha}});
  };
}

}  // namespace tenon::relay
