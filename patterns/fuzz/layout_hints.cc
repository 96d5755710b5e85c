#include <algorithm>
#include <numeric>
#include <utility>

#include "patterns/fuzz/hints.h"

namespace tenon::fuzzer {
namespace {

int64_t extent_at(const Shape& shape, int64_t axis) {
  const int64_t from_front = axis < 0 ? axis + std::ssize(shape) : axis;
  return from_front >= 0 && from_front < std::ssize(shape) ? shape[from_front] : 1;
}

/// The axes in input `i`, or all if there is no such input.
Shape some_axes(Site& site, size_t i, int64_t rank) {
  if (site.has(i))
    return site.numbers(i,
                        site.random.axes(rank, site.random.integer(1, std::max<int64_t>(rank, 1))));
  Shape all(rank);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Shape regrouped_extents(Shape shape, BiasedRandom& random) {
  for (int64_t edits = random.one_of<int64_t>({0, 1, 1, 1, 2, 2, 3}); edits > 0; --edits) {
    const auto at = shape.begin() + random.integer(0, std::ssize(shape));
    const int64_t kind = random.integer(0, 9);
    if (at == shape.end() || kind == 0) {
      shape.insert(at, 1);
    } else if (kind < 4) {
      const int64_t factor = random.divisor(*at);
      *at /= factor;
      shape.insert(at, factor);
    } else if (kind < 8 && at + 1 != shape.end()) {
      at[1] *= *at;
      shape.erase(at);
    } else if (kind == 8) {
      random.shuffle(shape);
    } else {
      std::erase(shape, 1);
    }
  }
  return shape;
}

void hint_reshape(Site& site) {
  const Shape from = site.data();
  Shape to = regrouped_extents(from, site.random);
  const bool empty = element_count(from) == 0;
  const bool literal_zeros =
      empty ? site.set<int64_t>("allowzero", 1) != 0 : site.flag("allowzero");
  for (size_t i = 0; !literal_zeros && i < std::min(from.size(), to.size()); ++i) {
    if (from[i] == to[i] && site.random.chance(0.3)) to[i] = 0;
  }
  if (!to.empty() && !empty && site.random.chance(0.35)) to[site.random.index(to.size())] = -1;
  site.numbers(1, to);
}

void hint_squeeze(Site& site) {
  Shape shape = site.known(0).value_or(site.random.shape(0, 3));
  if (!site.known(0)) {
    for (int64_t ones = site.random.integer(1, 2); ones > 0; --ones)
      shape.insert(shape.begin() + site.random.integer(0, std::ssize(shape)), 1);
  }
  shape = site.operand(0, shape);
  Shape axes = site.random.axes(std::ssize(shape), std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return extent_at(shape, axis) != 1; });
  while (axes.size() > 1 && site.random.chance(0.4))
    axes.erase(axes.begin() + site.random.integer(0, std::ssize(axes) - 1));
  site.numbers(1, axes);
}

void hint_unsqueeze(Site& site) {
  const auto count = site.random.one_of<int64_t>({1, 1, 2});
  site.numbers(1, site.random.axes(std::ssize(site.data()) + count, count));
}

void hint_slice(Site& site) {
  BiasedRandom& random = site.random;
  const Shape shape = site.data();
  Shape starts, ends, steps;
  for (const int64_t axis : some_axes(site, 3, std::ssize(shape))) {
    const int64_t extent = extent_at(shape, axis);
    const int64_t step = site.has(4) ? random.one_of<int64_t>({1, 1, 1, 1, 2, 3, -1, -1, -2}) : 1;
    int64_t first = random.chance(0.5) ? 0 : random.integer(0, std::max<int64_t>(extent - 1, 0));
    int64_t end = random.chance(0.5) ? extent : random.integer(std::min(first + 1, extent), extent);
    if (step < 0) std::tie(first, end) = std::pair(end - 1, first == 0 ? -extent - 1 : first - 1);
    if (end == extent) end = random.one_of<int64_t>({end, end, end + 3, INT32_MAX, INT64_MAX});
    if (random.chance(0.2)) first -= extent;
    if (end > 0 && end < extent && random.chance(0.3)) end -= extent;
    if (random.chance(0.03)) std::swap(first, end);
    starts.push_back(first);
    ends.push_back(end);
    steps.push_back(step);
  }
  site.numbers(1, starts);
  site.numbers(2, ends);
  site.numbers(4, steps);
}

void hint_pad(Site& site) {
  BiasedRandom& random = site.random;
  const size_t count = some_axes(site, 3, std::ssize(site.data())).size();
  site.word("mode", {"constant", "constant", "reflect", "edge", "wrap"});
  Shape pads = random.integers(2 * count, random.chance(0.15) ? -1 : 0, random.integer(1, 2));
  // Images are mostly padded along their spatial axes alone.
  const size_t untouched = count > 2 && random.chance(0.6) ? 2 : random.index(count + 1) / 2;
  for (size_t axis = 0; axis < untouched; ++axis) pads[axis] = pads[axis + count] = 0;
  site.numbers(1, pads);
  site.operand(2, {});
}

void hint_concat(Site& site) {
  size_t model = 0;
  while (model < site.input_count() && !site.known(model)) ++model;
  Shape shape = site.data(model < site.input_count() ? model : 0);
  for (size_t i = 0; i < site.input_count(); ++i) {
    const std::optional<Shape> other = site.known(i);
    if (!other || other->size() != shape.size() || *other == shape) continue;
    const int64_t differing = std::ranges::mismatch(shape, *other).in1 - shape.begin();
    site.set("axis", differing - (site.random.chance(0.3) ? std::ssize(shape) : 0));
  }
  const size_t axis = site.axis(shape.size());
  for (size_t i = 0; i < site.input_count(); ++i) {
    if (site.random.chance(0.6)) shape[axis] = site.random.chance(0.08) ? 0 : site.random.extent();
    site.operand(i, shape);
  }
}

void hint_split(Site& site) {
  const Shape shape = site.data();
  const int64_t extent = shape[site.axis(shape.size())];
  const auto count = static_cast<int64_t>(site.output_count());
  if (!site.has(1)) {
    site.set("num_outputs", count);
    return;
  }
  site.omit("num_outputs");
  Shape sizes(count, extent >= count ? 1 : 0);
  for (int64_t left = extent - count * sizes[0]; left > 0; --left)
    ++sizes[site.random.index(count)];
  site.numbers(1, sizes);
}

void hint_gather(Site& site) {
  const Shape shape = site.data();
  const int64_t extent = shape[site.axis(shape.size())];
  site.indices(
      1, site.random.chance(0.2) ? Shape{extent} : site.random.shape(0, site.random.integer(0, 2)),
      extent);
}

void hint_elements(Site& site) {
  Shape shape = site.data();
  const size_t axis = site.axis(shape.size());
  const int64_t extent = std::exchange(shape[axis], site.has(2) ? 1 : site.random.extent());
  site.indices(1, shape, extent);
  site.operand(2, shape);
  site.word("reduction", {"none", "add", "mul", "max", "min"});
}

void hint_nd(Site& site) {
  Shape shape = site.data();
  const int64_t depth = site.random.integer(1, std::ssize(shape));
  site.omit("batch_dims");
  site.indices(1, {1, depth}, *std::min_element(shape.begin(), shape.begin() + depth));
  shape.erase(shape.begin(), shape.begin() + depth - 1);
  shape[0] = 1;
  site.operand(2, shape);
  site.word("reduction", {"none", "add", "mul", "max", "min"});
}

void hint_resize(Site& site) {
  BiasedRandom& random = site.random;
  const Shape shape = site.data();
  const int64_t rank = std::ssize(shape);
  Shape every(rank), sizes;
  std::iota(every.begin(), every.end(), 0);
  std::vector<double> scales;
  const bool keeps_size = random.chance(0.15);
  for (const int64_t axis : site.offer("axes", random.axes(rank, random.integer(1, rank)), every)) {
    const bool keeps = keeps_size || (axis + rank) % rank < rank - 2;
    scales.push_back(keeps ? 1 : random.one_of({1.0, 2.0, 2.0, 3.0, 0.5, 1.5, 1.2}));
    sizes.push_back(
        std::max<int64_t>(static_cast<int64_t>(scales.back() * extent_at(shape, axis)), 1));
  }
  const std::string mode = site.word("mode", {"nearest", "linear", "linear", "cubic"});
  if (mode == "nearest") site.omit("antialias");
  if (mode != "cubic") site.omit("exclude_outside");
  site.word("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const bool crops =
      site.word("coordinate_transformation_mode",
                {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                 "asymmetric", site.has(1) ? "tf_crop_and_resize" : "asymmetric"}) ==
      "tf_crop_and_resize";
  std::vector<double> region(crops ? 2 * scales.size() : 0, 1);
  std::fill_n(region.begin(), region.size() / 2, random.one_of({0.0, 0.25, -0.5}));
  site.reals(1, region);
  site.reals(2, site.has(3) ? std::vector<double>() : scales);
  site.numbers(3, sizes);
  if (site.has(3)) site.word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
}

void hint_blocks(Site& site) {
  const int64_t block = site.set("blocksize", site.random.one_of<int64_t>({1, 2, 2, 2, 3}));
  site.word("mode", {"DCR", "CRD"});
  const Shape n = site.random.integers(4, 1, 2);
  site.operand(0, site.op() == "DepthToSpace" ? Shape{n[0], n[1] * block * block, n[2], n[3]}
                                              : Shape{n[0], n[1], n[2] * block, n[3] * block});
}

void hint_reduction(Site& site) {
  const int64_t rank = std::ssize(site.data());
  site.numbers(1,
               site.random.axes(rank, site.random.chance(0.5) ? 1 : site.random.integer(0, rank)));
}

void hint_range(Site& site) {
  const auto step = site.random.one_of<int64_t>({1, 1, 2, -1});
  const auto start = site.random.one_of<int64_t>({0, 0, 1, -2});
  site.numbers(0, {start}, Shape());
  site.numbers(1, {start + step * site.random.extent()}, Shape());
  site.numbers(2, {step}, Shape());
}

}  // namespace

std::vector<HintedFamily> layout_hints() {
  using S = Site&;
  return {
      {{"Reshape"}, {hint_reshape}},
      {{"Squeeze"}, {hint_squeeze}},
      {{"Unsqueeze"}, {hint_unsqueeze}},
      {{"Slice"}, {hint_slice, {1}}},
      {{"Pad"}, {hint_pad, {1}}},
      {{"Concat"}, {hint_concat, {1}}},
      {{"Split"}, {hint_split, {1}}},
      {{"Gather"}, {hint_gather, {1}}},
      {{"GatherElements", "ScatterElements"}, {hint_elements, {1}}},
      {{"GatherND", "ScatterND"}, {hint_nd, {1}}},
      {{"Resize"}, {hint_resize, {1, 4}}},
      {{"DepthToSpace", "SpaceToDepth"}, {hint_blocks, {4, 4}}},
      {{"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
        "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
       {hint_reduction}},
      {{"Range"}, {hint_range}},
      {{"Transpose"}, {[](S s) {
         const Shape order = s.random.permutation(std::ssize(s.data()));
         if (order.empty() || s.random.chance(0.15)) s.omit("perm");
         s.set("perm", order);
       }}},
      {{"Flatten"}, {[](S s) {
         const int64_t rank = std::ssize(s.data());
         s.offer("axis", s.random.integer(-rank, rank));
       }}},
      {{"Shape"}, {[](S s) {
         const int64_t rank = std::ssize(s.data());
         for (const char* bound : {"start", "end"})
           s.offer(bound, s.random.integer(-rank, rank + 1));
       }}},
      {{"Expand"}, {[](S s) {
         const Shape full = s.known(0).value_or(s.random.shape());
         s.operand(0, s.random.partner(full, false));
         s.numbers(1, s.random.chance(0.4) ? full : s.random.partner(full));
       }}},
      {{"Tile"}, {[](S s) { s.numbers(1, s.random.integers(s.data().size(), 1, 2)); }}},
      {{"ConstantOfShape"}, {[](S s) {
         s.numbers(0, s.random.shape());
         s.offer("value", s.random.constant(s.random.dtype(), {1}));
       }}},
      {{"CumSum", "CumProd"},
       {[](S s) { s.numbers(1, {s.random.axis(std::ssize(s.data()))}, Shape()); }, {1}}},
      {{"Trilu"}, {[](S s) { s.numbers(1, {s.random.integer(-2, 2)}, Shape()); }, {2}}},
      {{"EyeLike"}, {nullptr, {2, 2}}},
      {{"TopK"},
       {[](S s) {
          const Shape shape = s.data();
          s.numbers(1, {s.random.integer(1, std::max<int64_t>(shape[s.axis(shape.size())], 1))});
        },
        {1}}},
      {{"OneHot"}, {[](S s) {
         const int64_t depth = s.random.extent();
         s.indices(0, s.random.shape(0, 2), depth);
         s.numbers(1, {depth}, Shape());
         s.operand(2, {2});
       }}},
      {{"Compress"},
       {[](S s) {
          const Shape shape = s.data();
          s.operand(1, {shape[s.axis(shape.size())]});
        },
        {1}}},
      {{"CenterCropPad"},
       {[](S s) { s.numbers(1, s.random.integers(s.data().size(), 1, 5)); }, {1}}},
      {{"ReverseSequence"},
       {[](S s) {
          const Shape shape = s.data();
          const size_t batch = s.set("batch_axis", s.random.integer(0, 1)) != 0 ? 1 : 0;
          s.set<int64_t>("time_axis", 1 - static_cast<int64_t>(batch));
          s.numbers(1, s.random.integers(shape[batch], 0, shape[1 - batch]));
        },
        {2}}},
  };
}

}  // namespace tenon::fuzzer
