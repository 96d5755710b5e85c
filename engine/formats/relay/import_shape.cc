#include <algorithm>
#include <numeric>

#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/spatial.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon::relay {
namespace {

/// Consecutive axes, for an op that names up to `limits::kRank` of them by their count.
Ints axes_from(int64_t first, int64_t count) {
  if (count < 0 || count > limits::kRank) fail<InvalidOp>("cannot have {} axes", count);
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Flat import_squeeze(Invocation& call) {
  const ValueId x = call.operand(0);
  const Dims shape = call.shape(x);
  Ints axes = call.integers("axis", Ints());
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, call.rank(x));
    if (differ(shape[axis], 1)) {
      fail<InvalidOp>("axis {} of {} has extent {}, not 1", axis, to_string(call.type(x)),
                      to_string(shape[axis]));
    }
  }
  for (int64_t axis = 0; axis < call.rank(x) && !call.find("axis"); ++axis) {
    if (!shape[axis].is_number()) fail<InvalidOp>("an unknown extent needs the attribute 'axis'");
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return axes.empty() ? x : call.op("Squeeze", {x, call.ints(axes)});
}

Flat import_expand_dims(Invocation& call) {
  const ValueId x = call.operand(0);
  const Ints axes = axes_from(call.axis(call.rank(x) + 1, 0), call.integer("num_newaxis", 1));
  return axes.empty() ? x : call.op("Unsqueeze", {x, call.ints(axes)});
}

/// 0 copies an extent, -1 is the rest, -2 copies all that remain, -3 merges two, and -4 splits one
/// into the two entries that follow.
Dims decode_newshape(const Dims& from, const Ints& newshape) {
  Dims to;
  size_t next = 0;
  const auto source = [&] {
    if (next >= from.size()) fail<InvalidOp>("'newshape' uses more axes than there are");
    return from[next++];
  };
  for (size_t i = 0; i < newshape.size(); ++i) {
    const int64_t code = newshape[i];
    if (code == 0) {
      to.push_back(source());
    } else if (code >= -1) {
      to.push_back(code == -1 ? Dim::unknown() : code);
      ++next;
    } else if (code == -2) {
      while (next < from.size()) to.push_back(source());
    } else if (code == -3) {
      to.push_back(source() * source());
    } else if (code == -4 && i + 2 < newshape.size()) {
      const Dim whole = source();
      const int64_t outer = newshape[++i];
      const int64_t inner = newshape[++i];
      to.push_back(outer == -1 ? floor_div(whole, inner) : outer);
      to.push_back(inner == -1 ? floor_div(whole, outer) : inner);
    } else {
      fail<InvalidOp>("'newshape' cannot have {} there", code);
    }
  }
  return to;
}

Flat import_reshape(Invocation& call) {
  const ValueId x = call.operand(0);
  const Ints newshape = call.integers("newshape");
  Attributes attributes;
  if (call.integer("allowzero", 0) != 0) attributes["allowzero"] = int64_t{1};
  if (call.integer("reverse", 0) != 0) fail<InvalidOp>("attribute 'reverse' is not supported");
  if (std::ranges::all_of(newshape, [](int64_t code) { return code >= -1; })) {
    return call.op("Reshape", {x, call.ints(newshape)}, attributes);
  }
  return call.reshape(x, decode_newshape(call.shape(x), newshape));
}

Flat import_transpose(Invocation& call) {
  const ValueId x = call.operand(0);
  Ints perm = call.integers("axes", Ints());
  for (int64_t& axis : perm) axis = normalize_axis(axis, call.rank(x));
  if (perm.empty()) {
    perm = axes_from(0, call.rank(x));
    std::ranges::reverse(perm);
  }
  return perm.empty() ? x : call.op("Transpose", {x}, {{"perm", perm}});
}

Flat import_split(Invocation& call) {
  constexpr int64_t kMostSections = 65'536;
  const ValueId x = call.operand(0);
  const int64_t axis = call.axis(call.rank(x), 0);
  const Dim extent = call.shape(x)[axis];
  const Ints indices = call.integers("indices_or_sections");
  if (std::holds_alternative<int64_t>(call.find("indices_or_sections")->value)) {
    const int64_t sections = indices[0];
    if (sections < 1 || sections > kMostSections || differ(floor_mod(extent, sections), 0)) {
      fail<InvalidOp>("cannot split an extent of {} into {}", to_string(extent), sections);
    }
    return call.node({"Split", {{"axis", axis}, {"num_outputs", sections}}}, {x}, sections);
  }
  if (!extent.is_number()) fail<InvalidOp>("cannot split an unknown extent at indices");
  Ints sizes = indices;
  sizes.push_back(extent.number());
  if (sizes[0] < 0 || !std::ranges::is_sorted(sizes)) {
    fail<InvalidOp>("the indices must rise from 0 to at most {}", extent.number());
  }
  std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
  return call.node({"Split", {{"axis", axis}}}, {x, call.ints(sizes)}, sizes.size());
}

Flat import_stack(Invocation& call) {
  Values parts = call.tuple(0);
  const int64_t axis = call.axis(call.rank(parts[0]) + 1, 0);
  for (ValueId& part : parts) part = call.op("Unsqueeze", {part, call.ints({axis})});
  return call.op("Concat", parts, {{"axis", axis}});
}

/// As ONNX takes indices: 32 or 64 bits, with a sign.
ValueId index_operand(Invocation& call, size_t i) {
  const ValueId indices = call.operand(i);
  if (!is_integer(call.dtype(indices))) fail<InvalidOp>("the indices must be integers");
  return call.dtype(indices) == DType::int32 ? indices : call.cast(indices, DType::int64);
}

Flat import_take(Invocation& call) {
  ValueId x = call.operand(0);
  ValueId indices = index_operand(call, 1);
  if (call.integer("batch_dims", 0) != 0) fail<InvalidOp>("'batch_dims' is not supported");
  if (!call.find("axis")) x = call.reshape(x, {product(call.shape(x))});
  const int64_t axis = call.axis(call.rank(x), 0);
  const std::string mode = call.text("mode", "clip");
  if (mode != "clip" && mode != "wrap" && mode != "fast")
    fail<InvalidOp>("unknown mode \"{}\"", mode);

  const Dim extent = call.shape(x)[axis];
  const Tensor known = call.graph()[indices].constant;
  const auto is_inside = [&](int64_t index) { return index >= 0 && less(index, extent) == true; };
  if (mode != "fast" && !(known && std::ranges::all_of(known.to_ints(), is_inside))) {
    const auto extent_less = [&](int64_t amount) {
      if (extent.is_number()) return call.scalar(indices, extent.number() - amount);
      const ValueId found = call.op(
          "Gather", {call.op("Shape", {x}), call.constant(Tensor::scalar(DType::int64, axis))});
      return call.op("Sub", {call.cast(found, call.dtype(indices)), call.scalar(indices, amount)});
    };
    indices = mode == "wrap" ? call.op("Mod", {indices, extent_less(0)})
                             : call.op("Clip", {indices, call.scalar(indices, 0), extent_less(1)});
  }
  return call.op("Gather", {x, indices}, {{"axis", axis}});
}

Flat import_one_hot(Invocation& call) {
  const int64_t depth = call.integer("depth");
  if (depth < 1 || depth > Dim::kMaxSymbol) fail<InvalidOp>("cannot have a depth of {}", depth);
  // A negative index selects nothing, where in ONNX it counts from the end: it becomes `depth`.
  ValueId indices = call.cast(index_operand(call, 0), DType::int64);
  const ValueId count = call.scalar(indices, depth);
  indices = call.op("Clip", {indices, call.scalar(indices, -1), count});
  indices = call.op("Mod", {indices, call.scalar(indices, depth + 1)});

  const DType dtype = call.dtype_attribute("dtype", call.dtype(call.operand(1)));
  const DType computed = is_float(dtype) ? dtype : DType::int64;  // the one that onnxruntime has
  const auto level = [&](size_t i) {
    return call.reshape(call.cast(call.operand(i), computed), {1});
  };
  const ValueId levels = call.op("Concat", {level(2), level(1)}, {{"axis", int64_t{0}}});
  return call.cast(call.op("OneHot", {indices, count, levels},
                           {{"axis", call.axis(call.rank(indices) + 1, -1)}}),
                   dtype);
}

Flat import_strided_slice(Invocation& call) {
  const ValueId x = call.operand(0);
  Ints starts = call.integers("begin");
  Ints ends = call.integers("end");
  Ints steps = call.integers("strides", Ints());
  const size_t longest = std::max(starts.size(), ends.size());
  const Ints axes = call.integers("axes", axes_from(0, static_cast<int64_t>(longest)));
  const std::string mode = call.text("slice_mode", "end");
  if (mode != "end" && mode != "size") fail<InvalidOp>("unknown slice_mode \"{}\"", mode);
  if (longest > axes.size()) fail<InvalidOp>("'begin' and 'end' are longer than 'axes'");

  if (mode == "size") steps.clear();
  steps.resize(axes.size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (i >= starts.size()) starts.push_back(steps[i] > 0 ? 0 : -1);
    if (i >= ends.size()) {
      ends.push_back(steps[i] > 0 ? INT64_MAX : INT64_MIN);
    } else if (mode == "size") {
      const bool runs_to_the_end = ends[i] < 0 || (starts[i] < 0 && starts[i] + ends[i] >= 0);
      ends[i] =
          runs_to_the_end ? INT64_MAX : (Dim(starts[i]) + ends[i]).as_number().value_or(INT64_MAX);
    }
  }
  if (axes.empty()) return x;
  return call.op("Slice",
                 {x, call.ints(starts), call.ints(ends), call.ints(axes), call.ints(steps)});
}

Flat import_broadcast_to_like(Invocation& call) {
  const ValueId like = call.operand(1);
  const ValueId result = call.filled(call.operand(0), like);
  if (!call.fits(result, call.shape(like))) {
    fail<InvalidOp>("cannot broadcast {} to {}", to_string(call.shape(call.operand(0))),
                    to_string(call.shape(like)));
  }
  return result;
}

ValueId scalar_operand(Invocation& call, size_t i) {
  if (call.rank(call.operand(i)) != 0) fail<InvalidOp>("the value must be a scalar");
  return call.operand(i);
}

Flat import_full(Invocation& call) {
  const ValueId fill = scalar_operand(call, 0);
  const ValueId value = call.cast(fill, call.dtype_attribute("dtype", call.dtype(fill)));
  return call.op("Expand", {value, call.ints(call.integers("shape"))});
}

/// From a pair for each axis to ONNX's order: all that go before, then all that go after.
Ints pad_widths(Invocation& call, ValueId x) {
  const std::vector<Ints> pairs = call.integer_lists("pad_width");
  if (std::ssize(pairs) != call.rank(x) ||
      std::ranges::any_of(pairs, [](const Ints& pair) { return pair.size() != 2; })) {
    fail<InvalidOp>("'pad_width' must have two numbers for each of the {} axes", call.rank(x));
  }
  Ints pads;
  for (const size_t side : {0, 1}) {
    for (const Ints& pair : pairs) pads.push_back(pair[side]);
  }
  return pads;
}

ValueId padded(Invocation& call, ValueId x, const Ints& pads, const std::string& mode,
               ValueId value = ValueId::none) {
  require_same_padding(call.shape(x), pads, mode);
  if (mode == "constant") return call.op("Pad", {x, call.ints(pads), value});
  return call.op("Pad", {x, call.ints(pads)}, {{"mode", mode}});
}

/// The value is an operand of any dtype, or before TVM 0.8 an attribute.
Flat import_pad(Invocation& call) {
  const ValueId x = call.operand(0);
  ValueId value = call.operand_count() > 1 ? call.fold_cast(call.operand(1), call.dtype(x))
                                           : call.scalar(x, call.real("pad_value", 0));
  if (call.rank(value) != 0) value = call.fold("Reshape", {value, call.ints({})});
  return padded(call, x, pad_widths(call, x), call.text("pad_mode", "constant"), value);
}

Flat import_mirror_pad(Invocation& call) {
  const ValueId x = call.operand(0);
  const Ints pads = pad_widths(call, x);
  const std::string mode = call.text("mode", "SYMMETRIC");
  if (mode == "REFLECT") return padded(call, x, pads, "reflect");
  if (mode != "SYMMETRIC") fail<InvalidOp>("unknown mode \"{}\"", mode);
  if (std::ranges::any_of(pads, [](int64_t pad) { return pad > 1; })) {
    fail<Unsupported>("SYMMETRIC is supported only for a width of 1");
  }
  return padded(call, x, pads, "edge");
}

/// The axes of a layout, without its blocks.
std::string primal_axes(std::string layout) {
  std::erase_if(layout, [](char c) { return c < 'A' || c > 'Z'; });
  if (std::set(layout.begin(), layout.end()).size() != layout.size()) {
    fail<InvalidOp>("a layout names an axis twice");
  }
  return layout;
}

Flat import_layout_transform(Invocation& call) {
  const std::string from = call.text("src_layout");
  const std::string to = call.text("dst_layout");
  // Going by way of a side that has no blocks saves a Transpose.
  const std::string plain = primal_axes(primal_axes(to) == to ? to : from);
  return pack(call, unpack(call, call.operand(0), Layout(from, plain)), Layout(to, plain));
}

/// The shorter of the shape and `reps` gets ones in front.
Flat import_tile(Invocation& call) {
  ValueId x = call.operand(0);
  Ints repeats = call.integers("reps");
  const int64_t missing = std::ssize(repeats) - call.rank(x);
  if (missing > 0) x = call.op("Unsqueeze", {x, call.ints(axes_from(0, missing))});
  if (missing < 0) repeats.insert(repeats.begin(), -missing, 1);
  return call.op("Tile", {x, call.ints(repeats)});
}

}  // namespace

void add_shape_importers(Importers& table) {
  table["squeeze"] = import_squeeze;
  table["expand_dims"] = import_expand_dims;
  table["reshape"] = import_reshape;
  table["nn.batch_flatten"] = [](Invocation& call) {
    return call.op("Flatten", {call.operand(0)});
  };
  table["transpose"] = import_transpose;
  table["concatenate"] = [](Invocation& call) {
    return call.op("Concat", call.tuple(0), {{"axis", call.integer("axis", 0)}});
  };
  table["split"] = import_split;
  table["stack"] = import_stack;
  table["take"] = import_take;
  table["one_hot"] = import_one_hot;
  table["strided_slice"] = import_strided_slice;
  table["broadcast_to_like"] = import_broadcast_to_like;
  table["broadcast_to"] = [](Invocation& call) {
    call.find("dtype");
    return call.op("Expand", {call.operand(0), call.ints(call.integers("shape"))});
  };
  for (const auto& [name, number] : {std::pair("zeros", 0.0), std::pair("ones", 1.0)}) {
    table[name] = [value = number](Invocation& call) {
      return call.op("Expand", {call.constant(Tensor::scalar(call.dtype_attribute("dtype"), value)),
                                call.ints(call.integers("shape"))});
    };
    table[std::string(name) + "_like"] = [value = number](Invocation& call) {
      return call.filled(call.scalar(call.operand(0), value), call.operand(0));
    };
  }
  table["full_like"] = [](Invocation& call) {
    const ValueId like = call.operand(0);
    return call.filled(call.fold_cast(scalar_operand(call, 1), call.dtype(like)), like);
  };
  table["nn.pad"] = import_pad;
  table["nn.mirror_pad"] = import_mirror_pad;
  table["layout_transform"] = import_layout_transform;
  table["tile"] = import_tile;
  table["full"] = import_full;
  table["shape_of"] = [](Invocation& call) {
    return call.cast(call.op("Shape", {call.operand(0)}),
                     call.dtype_attribute("dtype", DType::int32));
  };
}

}  // namespace tenon::relay
