#include <algorithm>
#include <cmath>

#include "engine/formats/relay/invocation.h"
#include "engine/formats/relay/same_ops.h"
#include "engine/graph/precision.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

using Binary = std::function<ValueId(Invocation&, ValueId, ValueId)>;

Importer binary_importer(const Binary& build) {
  return [build](Invocation& call) {
    const auto [a, b] = call.operand_pair();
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

Flat import_clip(Invocation& call) {
  const ValueId x = call.operand(0);
  const DType dtype = call.dtype(x);
  const bool is_signed = is_signed_integer(dtype);
  const double end = std::ldexp(1, significant_bits(dtype));
  // A bound past the range of an integer type clips nothing, and must not wrap around.
  const auto bound = [&](double value) {
    if (is_float(dtype)) return call.scalar(x, value);
    return call.scalar(x, std::clamp(value, is_signed ? -end : 0, std::nextafter(end, 0)));
  };
  // Where the bounds cross, Relay gives the lower one, and ONNX the upper one.
  const double low = call.real("a_min"), high = std::max(call.real("a_max"), low);
  return call.op("Clip", {x, bound(low), bound(high)});
}

/// In rising order.
Ints reduced_axes(Invocation& call, ValueId x) {
  Ints listed = call.integers("axis", Ints());
  for (int64_t& axis : listed) axis = normalize_axis(axis, call.rank(x));
  const bool excludes = call.integer("exclude", 0) != 0;
  Ints axes;
  for (int64_t axis = 0; axis < call.rank(x); ++axis) {
    if (listed.empty() || (std::ranges::count(listed, axis) > 0) != excludes) axes.push_back(axis);
  }
  return axes;
}

ValueId reduce(Invocation& call, std::string_view op, ValueId x) {
  const Ints axes = reduced_axes(call, x);
  const int64_t keepdims = call.integer("keepdims", 0);
  if (axes.empty()) return x;
  return call.op(std::string(op), {x, call.ints(axes)}, {{"keepdims", keepdims}});
}

ValueId reduce_any(Invocation& call, ValueId x) {
  if (call.dtype(x) != DType::boolean) fail<InvalidOp>("the data must be bool");
  return call.cast(reduce(call, "ReduceSum", call.cast(x, DType::int64)), DType::boolean);
}

/// The second operand is the mean. TVM sums float16 as float32.
Flat import_variance(Invocation& call) {
  const auto [x, mean] = call.operand_pair();
  if (!is_float(call.dtype(x))) fail<InvalidOp>("the data must be floats");
  const ValueId deviation = call.op("Sub", {x, mean});
  if (!call.fits(deviation, call.shape(x))) fail<InvalidOp>("the mean is larger than the data");
  const ValueId squares =
      call.cast(call.op("Mul", {deviation, deviation}),
                call.dtype(x) == DType::float16 ? DType::float32 : call.dtype(x));
  if (call.integer("unbiased", 0) == 0) {
    return call.cast(reduce(call, "ReduceMean", squares), call.dtype(x));
  }
  Dim count = 1;
  for (const int64_t axis : reduced_axes(call, x)) count = count * call.shape(x)[axis];
  if (!count.is_number()) fail<Unsupported>("'unbiased' needs known extents on the reduced axes");
  const ValueId divisor = call.scalar(squares, static_cast<double>(count.number() - 1));
  return call.cast(call.op("Div", {reduce(call, "ReduceSum", squares), divisor}), call.dtype(x));
}

/// Over several axes, the index is that in their flattened elements.
Flat import_arg_reduction(Invocation& call, std::string_view op) {
  ValueId x = call.operand(0);
  const Ints axes = reduced_axes(call, x);
  if (axes.empty()) fail<InvalidOp>("there is no axis to reduce");
  const int64_t keepdims = call.integer("keepdims", 0);
  Attributes attributes{{"axis", axes[0]}, {"keepdims", keepdims}};
  if (call.integer("select_last_index", 0) != 0) attributes["select_last_index"] = int64_t{1};
  if (axes.size() == 1) return call.cast(call.op(std::string(op), {x}, attributes), DType::int32);

  Ints perm;
  Dims flat;
  Dim count = 1;
  for (int64_t axis = 0; axis < call.rank(x); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      count = count * call.shape(x)[axis];
    } else {
      perm.push_back(axis);
      flat.push_back(call.shape(x)[axis]);
    }
  }
  perm.insert(perm.end(), axes.begin(), axes.end());
  flat.push_back(count);
  if (!std::ranges::is_sorted(perm)) x = call.op("Transpose", {x}, {{"perm", perm}});
  attributes["axis"] = std::ssize(flat) - 1;
  attributes["keepdims"] = int64_t{0};
  x = call.cast(call.op(std::string(op), {call.reshape(x, flat)}, attributes), DType::int32);
  return keepdims != 0 ? call.op("Unsqueeze", {x, call.ints(axes)}) : x;
}

/// The condition may be of any dtype. Before TVM 0.7, a vector chose along the first axis.
Flat import_where(Invocation& call) {
  ValueId condition = call.cast(call.operand(0), DType::boolean);
  const auto [a, b] = call.operand_pair(1);
  if (call.is_before_tvm_0_7() && call.rank(condition) == 1 && call.rank(a) > 1) {
    condition = call.along(condition, 0, call.rank(a));
  }
  return call.op("Where", {condition, a, b});
}

}  // namespace

ValueId round_half_away(Invocation& call, ValueId x) {
  const ValueId size = call.fold("Abs", {x});
  const ValueId whole = call.fold("Floor", {size});
  const ValueId fraction = call.fold("Sub", {size, whole});
  // An infinity leaves a fraction of NaN, which must carry nothing.
  const ValueId carry =
      call.fold_cast(call.fold("GreaterOrEqual", {fraction, call.scalar(x, 0.5)}), call.dtype(x));
  return call.fold("Mul", {call.fold("Sign", {x}), call.fold("Add", {whole, carry})});
}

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
      return reduce(call, same.onnx, call.operand(0));
    };
  }
  for (const SameOp& same : kArgReductions) {
    table[std::string(same.relay)] = [same](Invocation& call) {
      return import_arg_reduction(call, same.onnx);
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
  table["round"] = [](Invocation& call) { return round_half_away(call, call.operand(0)); };
  table["not_equal"] = binary_importer([](Invocation& call, ValueId a, ValueId b) {
    return call.op("Not", {call.op("Equal", {a, b})});
  });
  table["where"] = import_where;
  table["variance"] = import_variance;
  table["any"] = [](Invocation& call) { return reduce_any(call, call.operand(0)); };
  table["all"] = [](Invocation& call) {
    return call.op("Not", {reduce_any(call, call.op("Not", {call.operand(0)}))});
  };
  table["cast_like"] = [](Invocation& call) {
    return call.cast(call.operand(0), call.dtype(call.operand(1)));
  };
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
