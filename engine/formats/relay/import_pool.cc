#include <algorithm>

#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/spatial.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"

namespace tenon::relay {
namespace {

/// One of "max" and "avg".
struct Pooling {
  std::string relay;
  std::string onnx;
  std::string reduction;
};

/// The sum of each window, as a sum of strided slices along one axis after another.
ValueId window_sums(Invocation& call, const Call& pool, ValueId x) {
  constexpr int64_t kWidestWindow = 4096;
  const Ints kernel = pool.integers("kernel_shape");
  for (size_t i = 0; i < kernel.size(); ++i) {
    if (kernel[i] > kWidestWindow) fail<Unsupported>("the window is too wide for integers");
    const int64_t dilation = pool.integers("dilations")[i];
    const ValueId axis = call.ints({static_cast<int64_t>(2 + i)});
    const ValueId stride = call.ints({pool.integers("strides")[i]});
    ValueId sum = ValueId::none;
    for (int64_t tap = 0; tap < kernel[i]; ++tap) {
      const int64_t after = (kernel[i] - 1 - tap) * dilation;
      const ValueId term =
          call.op("Slice", {x, call.ints({tap * dilation}),
                            call.ints({after == 0 ? INT64_MAX : -after}), axis, stride});
      sum = tap == 0 ? term : call.op("Add", {sum, term});
    }
    x = sum;
  }
  return x;
}

/// ONNX pools no integers on average, but quantised graphs do: TVM divides the sum, towards zero.
ValueId integer_average(Invocation& call, const NodeInfo& node, ValueId x) {
  const Type as_float{.dtype = DType::float32, .shape = call.shape(x)};
  Inference pool(Call(node, {{&as_float}}, 1));
  pool.definition()->infer(pool);  // refuses windows that do not fit
  if (pool.integer("ceil_mode") != 0)
    fail<Unsupported>("'ceil_mode' is not supported for integers");
  Ints pads = pool.integers("pads");
  const bool is_padded = std::ranges::any_of(pads, [](int64_t pad) { return pad != 0; });
  pads.insert(pads.begin() + std::ssize(pads) / 2, 2, 0);
  pads.insert(pads.begin(), 2, 0);
  const auto sums = [&](ValueId of) {
    return window_sums(call, pool, is_padded ? call.op("Pad", {of, call.ints(pads)}) : of);
  };
  const ValueId sum = sums(x);
  if (!is_padded || pool.integer("count_include_pad") != 0) {
    const Dim count = product(to_dims(pool.integers("kernel_shape")));
    return call.op("Div", {sum, call.scalar(x, static_cast<double>(count.number()))});
  }
  const ValueId one = call.scalar(x, 1);
  return call.op("Div", {sum, call.op("Max", {sums(call.filled(one, x)), one})});
}

/// From plain data to the result in its layout.
ValueId pooled(Invocation& call, const Layouts& layouts, const NodeInfo& pool, ValueId x) {
  if (is_float(call.dtype(x)) || pool.op.ends_with("MaxPool")) {
    return pack(call, node_with_layouts(call, layouts, pool, {x}), layouts.out);
  }
  if (!is_integer(call.dtype(x)) || bit_width(call.dtype(x)) < 32) {
    fail<Unsupported>("an average of {} would overflow", name_of(call.dtype(x)));
  }
  return pack(call, integer_average(call, pool, x), layouts.out);
}

Flat import_pool(Invocation& call, const Pooling& pooling, size_t rank) {
  const Layouts layouts = data_layouts(call, "layout", rank);
  Attributes attributes = window_attributes(call, rank);
  attributes["kernel_shape"] = per_axis(call, "pool_size", rank);
  attributes["ceil_mode"] = call.integer("ceil_mode", 0);
  if (pooling.relay == "avg")
    attributes["count_include_pad"] = call.integer("count_include_pad", 0);
  const ValueId x = unpack(call, call.operand(0), layouts.data);
  const NodeInfo pool{pooling.onnx, attributes};
  const ValueId result = pooled(call, layouts, pool, x);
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
  if (counts == Ints(rank, 1) && is_float(call.dtype(x))) {
    return pooled(call, layouts, {"Global" + pooling.onnx}, x);
  }

  Ints kernel;
  for (int64_t axis = 2; axis < call.rank(x); ++axis) {
    const int64_t extent = call.shape(x)[axis].as_number().value_or(0);
    const int64_t count = counts[axis - 2];
    if (extent < 1 || extent > Dim::kMaxSymbol || count < 1 ||
        (extent % count != 0 && count > kMostUnevenWindows)) {
      fail<InvalidOp>("cannot pool {} to {}", to_string(call.shape(x)), to_string(counts));
    }
    if (extent % count != 0 && pooling.relay == "avg" && !is_float(call.dtype(x))) {
      fail<Unsupported>("uneven windows are not supported for integers");
    }
    if (extent % count != 0) x = pool_unevenly(call, pooling, x, axis, count);
    kernel.push_back(extent % count != 0 ? 1 : extent / count);
  }
  return pooled(call, layouts, {pooling.onnx, {{"kernel_shape", kernel}, {"strides", kernel}}}, x);
}

}  // namespace

void add_pool_importers(Importers& table) {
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
