#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/site.h"

namespace tenon::relay {
namespace {

Ref spell_reshape(const Site& site) {
  const std::optional<Ints> given = site.node().op == "Reshape" ? site.numbers(1) : std::nullopt;
  if (!given) {
    return site.values().reshape(site.plain(0), site.dims(site.input(0)), site.dims(site.output()));
  }
  return site.emit(
      "reshape", {site.plain(0)},
      {keyword("newshape", *given), flag_keyword("allowzero", site.integer("allowzero") != 0)});
}

Ref spell_unsqueeze(const Site& site) {
  Ints axes = normalize_axes(site.known_numbers(1), std::ssize(site.dims(site.output())));
  std::ranges::sort(axes);
  Ref x = site.plain(0);
  for (auto first = axes.begin(); first != axes.end();) {
    auto last = first + 1;
    while (last != axes.end() && *last == last[-1] + 1) ++last;
    x = site.emit(
        "expand_dims", {x},
        {keyword("axis", *first), last - first == 1 ? "" : keyword("num_newaxis", last - first)});
    first = last;
  }
  return x;
}

Ref spell_concat(const Site& site) {
  std::vector<Ref> parts;
  for (size_t i = 0; i < site.input_count(); ++i) parts.push_back(site.plain(i));
  return site.emit("concatenate", {site.listing().tuple(parts)},
                   {keyword("axis", site.integer("axis"))});
}

Ref spell_split(const Site& site) {
  const int64_t axis = normalize_axis(site.integer("axis"), std::ssize(site.dims(site.input(0))));
  Dims ends;
  for (size_t i = 0; i + 1 < site.output_count(); ++i) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + site.dims(site.output(i))[axis]);
  }
  const std::optional<Ints> indices = to_numbers(ends);
  Site::require(indices || !site.has_input(1), "its sizes are not constant");
  const Ref parts = site.emit(
      "split", {site.plain(0)},
      {indices && !indices->empty() ? keyword("indices_or_sections", *indices)
                                    : keyword("indices_or_sections", std::ssize(ends) + 1),
       keyword("axis", axis)});
  for (size_t i = 1; i < site.output_count(); ++i) site.define(site.listing().field(parts, i), i);
  return site.listing().field(parts, 0);
}

/// The operand `i` of the node that gives the indices, if that is a known scalar.
std::optional<int64_t> scalar_operand(const std::optional<Call>& call, size_t i) {
  const std::optional<Ints> numbers = call ? call->numbers(i) : std::nullopt;
  return numbers && call->type(i).rank() == 0 ? std::optional(numbers->front()) : std::nullopt;
}

Ref spell_gather(const Site& site) {
  const Dims& data = site.dims(site.input(0));
  const int64_t axis = normalize_axis(site.integer("axis"), std::ssize(data));
  const std::optional<Call> clip = site.producer(1, "Clip");
  const std::optional<int64_t> last = scalar_operand(clip, 2);
  const bool clips = scalar_operand(clip, 1) == 0 && last && data[axis] - 1 == *last;
  const std::optional<int64_t> modulus = scalar_operand(site.producer(1, "Mod"), 1);
  const bool wraps = modulus && data[axis] == *modulus;
  const ValueId indices =
      clips || wraps ? site.graph()[site.graph()[site.input(1)].producer].inputs[0] : site.input(1);
  return site.emit("take", {site.plain(0), site.values().get(indices)},
                   {keyword("axis", axis), clips ? "" : text_keyword("mode", "wrap")});
}

Ref spell_one_hot(const Site& site) {
  Site::require(site.constant(1) != nullptr, "its depth is not a constant");
  const int64_t depth = site.constant(1)->to_ints()[0];
  const auto number = [&](int64_t value) {
    return site.listing().constant(Tensor::from_ints(DType::int64, {}, {&value, 1}));
  };
  // ONNX counts a negative index from the end, and Relay does not.
  Ref indices = site.cast(site.plain(0), site.dtype(0), DType::int64);
  indices = site.emit("subtract",
                      {indices, site.emit("multiply", {site.clip(indices, -1, 0), number(depth)})});
  const auto level = [&](int64_t i) {
    return site.emit("take", {site.plain(2), number(i)}, {"axis=0"});
  };
  return site.emit("one_hot", {indices, level(1), level(0)},
                   {keyword("depth", depth), keyword("axis", site.integer("axis")),
                    text_keyword("dtype", name_of(site.dtype(2)))});
}

Ref spell_slice(const Site& site) {
  const Ints starts = site.known_numbers(1);
  const Ints steps = site.has_input(4) ? site.known_numbers(4) : Ints(starts.size(), 1);
  const int64_t rank = std::ssize(site.dims(site.input(0)));
  return site.emit(
      "strided_slice", {site.plain(0)},
      {keyword("begin", starts), keyword("end", site.known_numbers(2)), keyword("strides", steps),
       site.has_input(3) ? keyword("axes", normalize_axes(site.known_numbers(3), rank))
                         : "axes=None"});
}

/// `value`, broadcast to the shape of the result, which operand `i` asks for.
Ref spread(const Site& site, Ref value, bool is_scalar, size_t i) {
  const Type& result = site.graph()[site.output()].type;
  if (const std::optional<Shape> shape = result.static_shape()) {
    return site.emit(is_scalar ? "full" : "broadcast_to", {value},
                     {keyword("shape", *shape), text_keyword("dtype", name_of(result.dtype))});
  }
  const std::optional<Call> shape = site.producer(i, "Shape");
  Site::require(shape && shape->shape(0) == site.dims(site.output()), "its shape is computed");
  const ValueId like = site.graph()[site.graph()[site.input(i)].producer].inputs[0];
  return site.emit("broadcast_to_like", {value, site.values().get(like)});
}

Ref spell_constant_of_shape(const Site& site) {
  const Tensor value = site.has_attribute("value") ? std::get<Tensor>(*site.find_attribute("value"))
                                                   : Tensor::scalar(DType::float32, 0);
  return spread(site, site.listing().constant(value.reshaped({})), true, 0);
}

Ref spell_shape(const Site& site) {
  const Ref whole = site.emit("shape_of", {site.plain(0)}, {text_keyword("dtype", "int64")});
  if (site.integer("start") == 0 && !site.has_attribute("end")) return whole;
  const int64_t end = site.has_attribute("end") ? site.integer("end") : INT32_MAX;
  return site.emit("strided_slice", {whole},
                   {keyword("begin", Ints{site.integer("start")}), keyword("end", Ints{end}),
                    "strides=[1]", "axes=None"});
}

Ref spell_pad(const Site& site) {
  const Dims& shape = site.dims(site.input(0));
  const Ints given = site.known_numbers(1);
  Ints pads = given;
  if (site.has_input(3)) {
    const Ints axes = normalize_axes(site.known_numbers(3), std::ssize(shape));
    pads.assign(2 * shape.size(), 0);
    for (size_t i = 0; i < given.size(); ++i) {
      pads[i / axes.size() * shape.size() + axes[i % axes.size()]] = given[i];
    }
  }
  if (shape.empty()) return site.plain(0);
  const std::string mode = site.text("mode");
  require_same_padding(shape, pads, mode);
  std::vector<std::string> pairs;
  for (size_t i = 0; i < shape.size(); ++i) {
    pairs.push_back(fmt::format("[{}, {}]", pads[i], pads[shape.size() + i]));
  }
  Ref value = site.scalar(0);
  if (site.has_input(2)) {
    value = site.dims(site.input(2)).empty() ? site.plain(2)
                                             : site.values().get(site.input(2), {Step{}});
  }
  return site.emit("nn.pad", {site.plain(0), value},
                   {fmt::format("pad_width=[{}]", fmt::join(pairs, ", ")),
                    mode == "constant" ? "" : text_keyword("pad_mode", mode)});
}

Ref spell_tile(const Site& site) {
  const Ints repeats = site.known_numbers(1);
  Site::require(std::ranges::count(repeats, 0) == 0, "it repeats an axis 0 times");
  return repeats.empty() ? site.plain(0)
                         : site.emit("tile", {site.plain(0)}, {keyword("reps", repeats)});
}

}  // namespace

void add_shape_spellings(Spellings& table) {
  table["Reshape"] = table["Flatten"] = {spell_reshape};
  table["Transpose"] = {[](const Site& site) {
    return site.emit("transpose", {site.plain(0)}, {keyword("axes", site.integers("perm"))});
  }};
  table["Squeeze"] = {[](const Site& site) {
    const bool is_listed = site.has_input(1) && !site.known_numbers(1).empty();
    if (!is_listed) return spell_reshape(site);
    return site.emit("squeeze", {site.plain(0)}, {keyword("axis", site.known_numbers(1))});
  }};
  table["Unsqueeze"] = {spell_unsqueeze};
  table["Concat"] = {spell_concat};
  table["Split"] = {spell_split};
  table["Gather"] = {spell_gather};
  table["OneHot"] = {spell_one_hot};
  table["Slice"] = {spell_slice};
  table["Expand"] = {
      [](const Site& site) { return spread(site, site.plain(0), site.type(0).rank() == 0, 1); }};
  table["ConstantOfShape"] = {spell_constant_of_shape};
  table["Pad"] = {spell_pad};
  table["Tile"] = {spell_tile};
  table["Shape"] = {spell_shape};
}

}  // namespace tenon::relay
