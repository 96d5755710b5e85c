#include <algorithm>
#include <utility>

#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/spatial.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

bool is_8_bit_integer(DType dtype) { return dtype == DType::int8 || dtype == DType::uint8; }

/// Operand `i` of a `qnn` product: a scalar, or one number for each of `channels`.
ValueId qnn_parameter(Invocation& call, size_t i, DType dtype, const Dim& channels) {
  const ValueId value = call.is_untyped(i) ? call.operand(i, dtype, {channels}) : call.operand(i);
  if (call.dtype(value) != dtype ||
      !(call.rank(value) == 0 || call.shape(value) == Dims{1} || call.fits(value, {channels}))) {
    fail<InvalidOp>("operand {} must be {}, and a scalar or a vector of {}", i + 1, name_of(dtype),
                    to_string(channels));
  }
  return value;
}

/// Those of the data and of the weight. The scales that follow them do not affect the result.
std::pair<ValueId, ValueId> zero_points(Invocation& call, const Dim& channels) {
  qnn_parameter(call, 4, DType::float32, 1);
  qnn_parameter(call, 5, DType::float32, channels);
  return {qnn_parameter(call, 2, DType::int32, 1), qnn_parameter(call, 3, DType::int32, channels)};
}

/// A zero point as ONNX's integer products take it, if it is one known number in the range of the
/// 8-bit `data`. Zero is left out.
std::optional<ValueId> narrow_zero_point(Invocation& call, ValueId zero, ValueId data) {
  if (zero == ValueId::none) return zero;
  const Tensor known = call.graph()[zero].constant;
  if (!known || known.size() == 0) return std::nullopt;
  const Ints numbers = known.cast(call.dtype(data)).to_ints();
  if (known.to_ints() != Ints(numbers.size(), numbers[0])) return std::nullopt;
  return numbers[0] == 0 ? ValueId::none : call.scalar(data, static_cast<double>(numbers[0]));
}

struct ConvOperands {
  Layouts layouts;
  Attributes attributes;
  ValueId x;       // plain
  ValueId weight;  // as ONNX lays it out
};

Layout kernel_layout(Invocation& call, size_t rank, bool is_transposed) {
  const std::string plain = plain_kernel_layout(rank, is_transposed);
  std::string name = call.text("kernel_layout", plain);
  if (is_transposed && call.is_before_tvm_0_7() && call.find("kernel_layout")) {
    // The letters then named the axes of the convolution that this one is the transpose of.
    for (char& letter : name) {
      constexpr std::string_view kPairs = "IOio";
      if (const size_t at = kPairs.find(letter); at != kPairs.npos) letter = kPairs[at ^ 1];
    }
  }
  return {name, plain};
}

ConvOperands conv_operands(Invocation& call, size_t rank, bool is_transposed) {
  Layouts layouts = data_layouts(call, "data_layout", rank);
  layouts.kernel = kernel_layout(call, rank, is_transposed);
  const int64_t groups = call.integer("groups", 1);
  if (groups < 1) fail<InvalidOp>("attribute 'groups' must be positive");
  const ValueId x = unpack(call, call.operand(0), layouts.data);

  const Dim inputs = call.shape(x)[1];
  const Dim channels = call.find("channels") ? call.integer("channels") : Dim::unknown();
  Dims expected = is_transposed ? Dims{inputs, floor_div(channels, groups)}
                                : Dims{channels, floor_div(inputs, groups)};
  expected.resize(2 + rank, Dim::unknown());
  if (call.find("kernel_size")) {
    std::ranges::copy(per_axis(call, "kernel_size", rank), expected.begin() + 2);
  }
  if (call.is_untyped(1) && to_numbers(expected)) {
    const Steps steps = checked_packing(layouts.kernel, expected);
    call.operand(1, call.dtype(x), steps.empty() ? expected : steps.back().shape);
  }
  ValueId weight = unpack(call, call.operand(1), layouts.kernel);
  const Dims given = call.shape(weight);
  layouts.has_multiplier_axis = rank == 2 && !is_transposed && groups > 1 && inputs == groups &&
                                given[0] == groups && given[1] != 1;
  if (layouts.has_multiplier_axis) {
    weight = call.reshape(weight, {given[0] * given[1], 1, given[2], given[3]});
  }
  if (!call.fits(weight, expected)) {
    fail<InvalidOp>("as {} the weight is {}, but the data and attributes call for {}",
                    plain_kernel_layout(rank, is_transposed), to_string(given),
                    to_string(expected));
  }
  Attributes attributes = window_attributes(call, rank);
  attributes["group"] = groups;
  if (is_transposed) attributes["output_padding"] = per_axis(call, "output_padding", rank, Ints{0});
  return {layouts, attributes, x, weight};
}

/// The plain result of convolving `x - x_zero` with `weight - weight_zero`. As that is linear in
/// both, a zero point that ConvInteger cannot take becomes a multiple of a convolution with ones.
ValueId integer_conv(Invocation& call, const ConvOperands& conv, ValueId x_zero,
                     ValueId weight_zero) {
  if (!is_8_bit_integer(call.dtype(conv.x)) || !is_8_bit_integer(call.dtype(conv.weight)) ||
      call.dtype_attribute("out_dtype", call.dtype(conv.x)) != DType::int32) {
    fail<Unsupported>("integers are supported only with 8 bits and out_dtype=\"int32\"");
  }
  const std::optional<ValueId> of_x = narrow_zero_point(call, x_zero, conv.x);
  const std::optional<ValueId> of_weight = narrow_zero_point(call, weight_zero, conv.weight);
  if (of_x && of_weight) {
    return node_with_layouts(call, conv.layouts, {"ConvInteger", conv.attributes},
                             {conv.x, conv.weight, *of_x, *of_weight});
  }
  ConvOperands with_ones = conv;
  ValueId& replaced = of_weight ? with_ones.x : with_ones.weight;
  replaced = call.filled(call.scalar(replaced, 1), replaced);
  ValueId factor = std::exchange(of_weight ? x_zero : weight_zero, ValueId::none);
  if (call.rank(factor) == 1) factor = call.along(factor, 1, call.rank(conv.x));
  const ValueId whole = integer_conv(call, conv, x_zero, weight_zero);
  const ValueId share = integer_conv(call, with_ones, x_zero, weight_zero);
  return call.op("Sub", {whole, call.op("Mul", {share, factor})});
}

Flat import_conv(Invocation& call, size_t rank, const Convolution& kind) {
  const ConvOperands conv = conv_operands(call, rank, kind.is_transposed);
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(conv.x));
  const ValueId y =
      is_integer(dtype) && !kind.is_transposed
          ? integer_conv(call, conv, ValueId::none, ValueId::none)
          : node_with_layouts(call, conv.layouts, {std::string(kind.onnx), conv.attributes},
                              {call.cast(conv.x, dtype), call.cast(conv.weight, dtype)});
  return pack(call, y, conv.layouts.out);
}

Flat import_qnn_conv2d(Invocation& call) {
  call.operand(1);  // its dtype need not be that of the data
  const ConvOperands conv = conv_operands(call, 2, false);
  const auto [x_zero, weight_zero] = zero_points(call, Dim(call.shape(conv.weight)[0]));
  return pack(call, integer_conv(call, conv, x_zero, weight_zero), conv.layouts.out);
}

ValueId swap_last_axes(Invocation& call, ValueId value) {
  const int64_t rank = call.rank(value);
  return call.op("Transpose", {value}, {{"perm", moving_axis(rank, rank - 1, rank - 2)}});
}

/// The data, and the weight as (units, inputs).
std::pair<ValueId, ValueId> dense_operands(Invocation& call) {
  const ValueId x = call.operand(0);
  if (call.rank(x) == 0) fail<InvalidOp>("the data is a scalar");
  const Dim units = call.find("units") ? call.integer("units") : Dim::unknown();
  if (!units.is_known()) call.operand(1);
  return {x, call.operand(1, call.dtype(x), {units, call.shape(x).back()})};
}

Flat import_dense(Invocation& call) {
  auto [x, weight] = dense_operands(call);
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(x));
  weight = call.cast(weight, dtype);
  x = call.cast(x, dtype);
  if (call.rank(x) == 2 && is_float(dtype)) {
    return call.op("Gemm", {x, weight}, {{"transB", int64_t{1}}});
  }
  return call.op("MatMul", {x, swap_last_axes(call, weight)});
}

Flat import_qnn_dense(Invocation& call) {
  call.operand(1);  // its dtype need not be that of the data
  const auto [x, weight] = dense_operands(call);
  const DType dtype = call.dtype_attribute("out_dtype");
  if (!is_integer(call.dtype(x)) || !is_integer(call.dtype(weight)) ||
      (dtype != DType::int32 && dtype != DType::int64)) {
    fail<InvalidOp>("it takes integers, and gives int32 or int64");
  }
  const auto [x_zero, weight_zero] = zero_points(call, Dim(call.shape(weight)[0]));
  const ValueId columns = swap_last_axes(call, weight);
  if (is_8_bit_integer(call.dtype(x)) && is_8_bit_integer(call.dtype(weight)) &&
      dtype == DType::int32) {
    const std::optional<ValueId> of_x = narrow_zero_point(call, x_zero, x);
    const std::optional<ValueId> of_weight = narrow_zero_point(call, weight_zero, weight);
    if (of_x && of_weight) return call.op("MatMulInteger", {x, columns, *of_x, *of_weight});
  }
  const auto centred = [&](ValueId value, ValueId zero) {
    return call.op("Sub", {call.cast(value, dtype), call.fold_cast(zero, dtype)});
  };
  return call.op("MatMul", {centred(x, x_zero), centred(columns, weight_zero)});
}

Flat import_matmul(Invocation& call) {
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(call.operand(0)));
  const auto matrix = [&](size_t i, std::string_view transposes) {
    const ValueId value = call.cast(call.operand(i), dtype);
    if (call.rank(value) != 2) fail<Unsupported>("only operands of 2 axes are supported");
    return call.integer(transposes, 0) != 0 ? swap_last_axes(call, value) : value;
  };
  const ValueId y = call.op("MatMul", {matrix(0, "transpose_a"), matrix(1, "transpose_b")});
  if (call.find("units") && differ(call.shape(y)[1], call.integer("units"))) {
    fail<InvalidOp>("the result {} does not have that many 'units'", to_string(call.shape(y)));
  }
  return y;
}

Flat import_batch_matmul(Invocation& call) {
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(call.operand(0)));
  ValueId a = call.cast(call.operand(0), dtype);
  ValueId b = call.cast(call.operand(1), dtype);
  if (call.rank(a) != 3 || call.rank(b) != 3) fail<InvalidOp>("the operands must have 3 axes");
  if (call.integer("transpose_a", 0) != 0) a = swap_last_axes(call, a);
  // TVM leaves out transpose_b when it is False, but before 0.8 had none and always transposed.
  const bool is_old = call.is_before_tvm_0_7() || differ(call.shape(a)[2], call.shape(b)[1]);
  if (call.integer("transpose_b", is_old) != 0) b = swap_last_axes(call, b);
  return call.op("MatMul", {a, b});
}

}  // namespace

void add_product_importers(Importers& table) {
  for (const std::string_view op : {"Conv", "ConvTranspose"}) {
    for (size_t rank = 1; rank <= 3; ++rank) {
      const Convolution& kind = *convolution_of(op);
      table["nn." + kind.relay(rank)] = [=](Invocation& call) {
        return import_conv(call, rank, kind);
      };
    }
  }
  // What TVM calls nn.conv2d once it has chosen blocked layouts for it.
  table["nn.contrib_conv2d_NCHWc"] = table["nn.contrib_depthwise_conv2d_NCHWc"] =
      table["nn.conv2d"];
  table["nn.matmul"] = import_matmul;
  table["qnn.conv2d"] = import_qnn_conv2d;
  table["nn.dense"] = import_dense;
  table["qnn.dense"] = import_qnn_dense;
  table["nn.batch_matmul"] = import_batch_matmul;
}

}  // namespace tenon::relay
