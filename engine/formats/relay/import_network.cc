#include <algorithm>
#include <numeric>

#include "engine/formats/relay/invocation.h"
#include "engine/formats/relay/same_ops.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

Layouts data_layouts(Invocation& call, std::string_view attribute, size_t spatial_rank) {
  const std::string plain = plain_data_layout(spatial_rank);
  const std::string data = call.text(attribute, plain);
  const std::string out = call.text("out_layout", "");
  return {Layout(data, plain), Layout(out.empty() ? data : out, plain)};
}

ValueId unpack(Invocation& call, ValueId value, const Layout& layout) {
  return call.rearrange(value, layout.unpacking(call.shape(value)));
}

Steps checked_packing(const Layout& layout, const Dims& plain) {
  std::optional<Steps> steps = layout.packing(plain);
  if (!steps) {
    fail<InvalidOp>("the blocks of {} do not divide the shape {}", layout.name(), to_string(plain));
  }
  return std::move(*steps);
}

ValueId pack(Invocation& call, ValueId value, const Layout& layout) {
  return call.rearrange(value, checked_packing(layout, call.shape(value)));
}

/// A node on plain operands that remembers its layouts, and its result in the one for output.
ValueId laid_out(Invocation& call, const Layouts& layouts, NodeInfo node, Values inputs) {
  node.origin = std::make_shared<Layouts>(layouts);
  return pack(call, call.node(std::move(node), std::move(inputs), 1).front(), layouts.out);
}

/// One number stands for all axes, and for padding one a side stands for both sides.
Ints per_axis(Invocation& call, std::string_view name, size_t count,
              std::optional<Ints> fallback = {}) {
  const Ints given = call.integers(name, std::move(fallback));
  const bool is_symmetric = name == "padding" && 2 * given.size() == count;
  if (given.size() != 1 && given.size() != count && !is_symmetric) {
    fail<InvalidOp>("attribute '{}' has {} numbers, not {}", name, given.size(), count);
  }
  Ints numbers;
  for (size_t i = 0; i < count; ++i) numbers.push_back(given[i % given.size()]);
  return numbers;
}

Attributes window_attributes(Invocation& call, size_t rank) {
  Attributes attributes{{"strides", per_axis(call, "strides", rank, Ints{1})},
                        {"pads", per_axis(call, "padding", 2 * rank, Ints{0})}};
  const Ints dilations = per_axis(call, "dilation", rank, Ints{1});
  if (dilations != Ints(rank, 1)) attributes["dilations"] = dilations;
  return attributes;
}

/// The weight as (outputs, inputs of a group, H, W).
ValueId standard_kernel(Invocation& call, ValueId x, int64_t groups, Layouts& layouts) {
  const Dim inputs = call.shape(x)[1];
  const Dim channels = call.find("channels") ? call.integer("channels") : Dim::unknown();
  Dims expected{channels, floor_div(inputs, groups), Dim::unknown(), Dim::unknown()};
  if (call.find("kernel_size")) {
    std::ranges::copy(per_axis(call, "kernel_size", 2), expected.begin() + 2);
  }
  if (call.is_untyped(1) && to_numbers(expected)) {
    const Steps steps = checked_packing(layouts.kernel, expected);
    call.operand(1, call.dtype(x), steps.empty() ? expected : steps.back().shape);
  }
  ValueId weight = unpack(call, call.operand(1), layouts.kernel);
  const Dims given = call.shape(weight);
  layouts.has_multiplier_axis =
      groups > 1 && inputs == groups && given[0] == groups && given[1] != 1;
  if (layouts.has_multiplier_axis) {
    weight = call.reshape(weight, {given[0] * given[1], 1, given[2], given[3]});
  }
  if (!call.fits(weight, expected)) {
    fail<InvalidOp>("as OIHW the weight is {}, but the data and attributes call for {}",
                    to_string(given), to_string(expected));
  }
  return weight;
}

Flat import_conv2d(Invocation& call) {
  Layouts layouts = data_layouts(call, "data_layout", 2);
  layouts.kernel = Layout(call.text("kernel_layout", "OIHW"), "OIHW");
  const int64_t groups = call.integer("groups", 1);
  if (groups < 1) fail<InvalidOp>("attribute 'groups' must be positive");
  const ValueId x = unpack(call, call.operand(0), layouts.data);
  const ValueId weight = standard_kernel(call, x, groups, layouts);
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(x));
  Attributes attributes = window_attributes(call, 2);
  attributes["group"] = groups;
  return laid_out(call, layouts, {"Conv", attributes},
                  {call.cast(x, dtype), call.cast(weight, dtype)});
}

ValueId swap_last_axes(Invocation& call, ValueId value) {
  Ints perm(call.rank(value));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm.back(), perm[perm.size() - 2]);
  return call.op("Transpose", {value}, {{"perm", perm}});
}

Flat import_dense(Invocation& call) {
  ValueId x = call.operand(0);
  if (call.rank(x) == 0) fail<InvalidOp>("the data is a scalar");
  const Dim units = call.find("units") ? call.integer("units") : Dim::unknown();
  if (!units.is_known()) call.operand(1);
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(x));
  const ValueId weight =
      call.cast(call.operand(1, call.dtype(x), {units, call.shape(x).back()}), dtype);
  x = call.cast(x, dtype);
  if (call.rank(x) == 2 && is_float(dtype)) {
    return call.op("Gemm", {x, weight}, {{"transB", int64_t{1}}});
  }
  return call.op("MatMul", {x, swap_last_axes(call, weight)});
}

Flat import_batch_matmul(Invocation& call) {
  const DType dtype = call.dtype_attribute("out_dtype", call.dtype(call.operand(0)));
  ValueId a = call.cast(call.operand(0), dtype);
  ValueId b = call.cast(call.operand(1), dtype);
  if (call.rank(a) != 3 || call.rank(b) != 3) fail<InvalidOp>("the operands must have 3 axes");
  if (call.integer("transpose_a", 0) != 0) a = swap_last_axes(call, a);
  // TVM leaves out transpose_b when it is False, but before 0.8 had none and always transposed.
  const bool fits_only_transposed = differ(call.shape(a)[2], call.shape(b)[1]);
  if (call.integer("transpose_b", fits_only_transposed) != 0) b = swap_last_axes(call, b);
  return call.op("MatMul", {a, b});
}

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

Flat import_batch_norm(Invocation& call) {
  const ValueId x = call.operand(0);
  const int64_t axis = call.axis(call.rank(x), 1);
  const Dims channels{call.shape(x)[axis]};
  Values inputs{x};
  for (size_t i = 1; i <= 4; ++i) inputs.push_back(call.operand(i, call.dtype(x), channels));
  const auto filled = [&](double value) {
    return call.op("Expand", {call.scalar(x, value), call.op("Shape", {inputs[3]})});
  };
  if (call.integer("scale", 1) == 0) inputs[1] = filled(1);
  if (call.integer("center", 1) == 0) inputs[2] = filled(0);

  Steps there;
  Steps back;
  if (call.rank(x) == 1) {
    there = {{{1, channels[0]}}};
    back = {{channels}};
  } else if (axis != 1) {
    Ints perm(call.rank(x));
    std::iota(perm.begin(), perm.end(), 0);
    perm.erase(perm.begin() + axis);
    perm.insert(perm.begin() + 1, axis);
    there = {{.perm = perm}};
    back = {{.perm = inverse_of(perm)}};
  }
  inputs[0] = call.rearrange(x, there);
  const auto epsilon = static_cast<float>(call.real("epsilon", 1e-5));
  const ValueId y = call.op("BatchNormalization", inputs, {{"epsilon", epsilon}});
  return Values{call.rearrange(y, back), inputs[3], inputs[4]};
}

/// One of "max" and "avg".
struct Pooling {
  std::string relay;
  std::string onnx;
  std::string reduction;
};

Flat import_pool(Invocation& call, const Pooling& pooling, size_t rank) {
  const Layouts layouts = data_layouts(call, "layout", rank);
  Attributes attributes = window_attributes(call, rank);
  attributes["kernel_shape"] = per_axis(call, "pool_size", rank);
  attributes["ceil_mode"] = call.integer("ceil_mode", 0);
  if (pooling.relay == "avg")
    attributes["count_include_pad"] = call.integer("count_include_pad", 0);
  const ValueId x = unpack(call, call.operand(0), layouts.data);
  const NodeInfo pool{pooling.onnx, attributes};
  const ValueId result = laid_out(call, layouts, pool, {x});
  require_same_windows(Call(pool, {{&call.type(x)}}, 1));
  return result;
}

/// Window i of n runs from floor(i * extent / n) to ceil((i + 1) * extent / n).
ValueId pool_unevenly(Invocation& call, const Pooling& pooling, ValueId x, int64_t axis,
                      int64_t count) {
  const Dim extent = call.shape(x)[axis];
  Values windows;
  for (int64_t i = 0; i < count; ++i) {
    const ValueId window = call.op(
        "Slice", {x, call.ints({floor_div(extent * i, count).number()}),
                  call.ints({ceil_div(extent * (i + 1), count).number()}), call.ints({axis})});
    windows.push_back(call.op(pooling.reduction, {window, call.ints({axis})}));
  }
  return call.op("Concat", windows, {{"axis", axis}});
}

Flat import_adaptive_pool(Invocation& call, const Pooling& pooling, size_t rank, bool is_global) {
  constexpr int64_t kMostUnevenWindows = 4096;
  const Layouts layouts = data_layouts(call, "layout", rank);
  ValueId x = unpack(call, call.operand(0), layouts.data);
  if (!is_global && call.integers("output_size", Ints()).empty()) return pack(call, x, layouts.out);
  const Ints counts = is_global ? Ints(rank, 1) : per_axis(call, "output_size", rank);
  if (counts == Ints(rank, 1)) return laid_out(call, layouts, {"Global" + pooling.onnx}, {x});

  Ints kernel;
  for (int64_t axis = 2; axis < call.rank(x); ++axis) {
    const int64_t extent = call.shape(x)[axis].as_number().value_or(0);
    const int64_t count = counts[axis - 2];
    if (extent < 1 || extent > Dim::kMaxSymbol || count < 1 ||
        (extent % count != 0 && count > kMostUnevenWindows)) {
      fail<InvalidOp>("cannot pool {} to {}", to_string(call.shape(x)), to_string(counts));
    }
    if (extent % count != 0) x = pool_unevenly(call, pooling, x, axis, count);
    kernel.push_back(extent % count != 0 ? 1 : extent / count);
  }
  return laid_out(call, layouts, {pooling.onnx, {{"kernel_shape", kernel}, {"strides", kernel}}},
                  {x});
}

Attributes resize_attributes(Invocation& call) {
  const std::string method = call.text("method", "linear");
  const std::string coordinates = call.text("coordinate_transformation_mode", "half_pixel");
  std::string rounding = call.text("rounding_method", "round");
  const auto alpha = static_cast<float>(call.real("cubic_alpha", -0.5));
  const int64_t exclude = call.integer("cubic_exclude", 0);
  const auto outside = static_cast<float>(call.real("extrapolation_value", 0));

  Attributes attributes{{"mode", method}, {"coordinate_transformation_mode", coordinates}};
  if (method == "nearest_neighbor") {
    if (rounding.empty()) rounding = coordinates == "align_corners" ? "round" : "floor";
    attributes["mode"] = "nearest";
    attributes["nearest_mode"] = rounding == "round" ? "round_prefer_ceil" : rounding;
  } else if (method == "cubic") {
    attributes["cubic_coeff_a"] = alpha;
    attributes["exclude_outside"] = exclude;
  } else if (method != "linear") {
    fail<InvalidOp>("unknown method \"{}\"", method);
  }
  if (coordinates == "tf_crop_and_resize") attributes["extrapolation_value"] = outside;
  if (coordinates == "tf_half_pixel_for_nn") {
    // Half a pixel more than half_pixel, so its floor is what half_pixel rounds to.
    if (method != "nearest_neighbor" || rounding != "floor") {
      fail<InvalidOp>("tf_half_pixel_for_nn is supported only with nearest_neighbor and floor");
    }
    attributes["coordinate_transformation_mode"] = "half_pixel";
    attributes["nearest_mode"] = "round_prefer_ceil";
  }
  return attributes;
}

Flat import_resize2d(Invocation& call) {
  const Layouts layouts = data_layouts(call, "layout", 2);
  ValueId x = unpack(call, call.operand(0), layouts.data);
  x = call.cast(x, call.dtype_attribute("out_dtype", call.dtype(x)));
  Attributes attributes = resize_attributes(call);
  const std::vector<double> box = call.reals("roi");
  const bool crops = attributes.contains("extrapolation_value");
  const ValueId roi =
      crops ? call.constant(Tensor::from_doubles(DType::float32, {std::ssize(box)}, box))
            : ValueId::none;
  Ints sizes = per_axis(call, "size", 2);
  const std::optional<Ints> kept = to_numbers({call.shape(x)[0], call.shape(x)[1]});
  if (kept && !crops) {
    sizes.insert(sizes.begin(), kept->begin(), kept->end());
  } else {
    attributes["axes"] = Ints{2, 3};
  }
  return laid_out(call, layouts, {"Resize", attributes}, {x, roi, ValueId::none, call.ints(sizes)});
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
  table["nn.conv2d"] = import_conv2d;
  table["nn.dense"] = import_dense;
  table["nn.batch_matmul"] = import_batch_matmul;
  table["nn.bias_add"] = [](Invocation& call) { return import_along_axis(call, "Add"); };
  table["nn.prelu"] = [](Invocation& call) { return import_along_axis(call, "PRelu"); };
  table["nn.batch_norm"] = import_batch_norm;
  table["nn.dropout"] = import_dropout;
  table["image.resize2d"] = import_resize2d;
  for (const Pooling& pooling :
       {Pooling{"max", "MaxPool", "ReduceMax"}, Pooling{"avg", "AveragePool", "ReduceMean"}}) {
    for (size_t rank = 1; rank <= 3; ++rank) {
      const std::string name = fmt::format("{}_pool{}d", pooling.relay, rank);
      table["nn." + name] = [=](Invocation& call) { return import_pool(call, pooling, rank); };
      for (const bool is_global : {false, true}) {
        table[(is_global ? "nn.global_" : "nn.adaptive_") + name] = [=](Invocation& call) {
          return import_adaptive_pool(call, pooling, rank, is_global);
        };
      }
    }
  }
}

}  // namespace tenon::relay
