#include <algorithm>

#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

/// Sets a result each of whose elements is one of `x`, at the index that `source` gives.
void set_moved(Application& call, const Array& x, Polys shape, std::function<Index(Index)> source,
               size_t output = 0) {
  call.set(
      std::move(shape),
      [x, source = std::move(source)](const Index& index) { return x->at(source(index)); }, output);
}

Poly decided(const Formula& condition, const Poly& yes, const Poly& no) {
  return if_then_else(path().resolved(condition), yes, no);
}

/// The element that an axis of `extent` repeats at a position beyond its ends.
Poly repeated_position(const Poly& position, const Poly& extent, const Poly& mode) {
  const Poly period = if_then_else(mode == word("wrap"), extent, 2 * (extent - 1));
  const Poly phase = floor_mod(position, period);
  return if_then_else(mode == word("edge") || extent == 1, max_of(min_of(position, extent - 1), 0),
                      if_then_else(phase < extent, phase, period - phase));
}

/// An index that may count from the end.
Poly from_front(const Poly& index, const Poly& extent) {
  return decided(index < 0, index + extent, index);
}

}  // namespace

void transpose(Application& call) {
  const Array x = call.input(0);
  const Shape axes = first_integers(x->rank());
  Shape perm, left = axes;
  for (const Poly& entry :
       call.integers("perm", axes.size(), Polys(axes.rbegin(), axes.rend()), 0)) {
    const Poly axis = path().simplified(entry);
    if (!path().is_proving && axis.as_atom() && is_unknown(axis.as_atom()))
      path().assume(axis == left[path().choose(left.size())]);
    const std::optional<int64_t> position = path().enumerate(axis, 0, x->rank() - 1);
    path().require(position && std::erase(left, *position) > 0, "perm is a permutation");
    perm.push_back(*position);
  }
  call.set(transposed(x, perm));
}

void expand(Application& call) {
  const Array x = call.input(0);
  const Polys shape = broadcast_shape(x->shape, call.extents(1));
  call.set(shape, [=](const Index& index) { return broadcast_at(x, shape, index); });
}

void tile(Application& call) {
  const Array x = call.input(0);
  call.input_of_shape(1, {x->rank()});
  Polys shape = call.extents(1);
  std::ranges::transform(shape, x->shape, shape.begin(), std::multiplies());
  set_moved(call, x, shape, [x](Index index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = index[axis] - path().divide(index[axis], x->shape[axis]) * x->shape[axis];
    return index;
  });
}

void blocks(Application& call) {
  const Array x = call.input_of_rank(0, 4, 4);
  const Poly block = call.number("blocksize");
  path().require(block >= 1, "blocksize is positive");
  const bool is_channel_major = call.choice("mode", {"DCR", "CRD"}) == 1;
  const Polys& n = x->shape;
  const auto part = [&](size_t axis, const Poly& divisor) {
    return path().exact_quotient(n[axis], divisor, "the blocks fit");
  };
  if (call.op() == "DepthToSpace") {
    const Poly depth = part(1, block * block);
    const Array moved =
        is_channel_major
            ? transposed(reshaped(x, {n[0], depth, block, block, n[2], n[3]}), {0, 1, 4, 2, 5, 3})
            : transposed(reshaped(x, {n[0], block, block, depth, n[2], n[3]}), {0, 3, 4, 1, 5, 2});
    return call.set(reshaped(moved, {n[0], depth, n[2] * block, n[3] * block}));
  }
  const Poly rows = part(2, block), columns = part(3, block);
  const Array moved =
      transposed(reshaped(x, {n[0], n[1], rows, block, columns, block}),
                 is_channel_major ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4});
  call.set(reshaped(moved, {n[0], n[1] * block * block, rows, columns}));
}

void concat(Application& call) {
  Polys shape = call.input(0)->shape;
  const int64_t axis = axis_of(call.number("axis"), std::ssize(shape));
  std::vector<Array> parts;
  Polys starts = {0};
  for (size_t i = 0; i < call.input_count(); ++i) {
    shape[axis] = call.input_of_rank(i, std::ssize(shape), std::ssize(shape))->shape[axis];
    parts.push_back(call.input_of_shape(i, shape));
    starts.push_back(starts.back() + shape[axis]);
  }
  shape[axis] = starts.back();
  call.set(shape, [=](const Index& index) {
    const std::function<Element(size_t)> from = [&](size_t part) {
      const auto own = [&] {
        Index inner = index;
        inner[axis] = index[axis] - starts[part];
        return parts[part]->at(inner);
      };
      if (part + 1 == parts.size()) return own();
      return select(index[axis] < starts[part + 1], own, [&] { return from(part + 1); });
    };
    return from(0);
  });
}

void split(Application& call) {
  const Array x = call.input(0);
  const int64_t axis = axis_of(call.number("axis"), x->rank());
  const auto count = static_cast<int64_t>(call.output_count());
  const Poly& extent = x->shape[axis];
  Polys lengths;
  if (call.has_input(1)) {
    path().require(!call.has_attribute("num_outputs"), "Split has no num_outputs beside its sizes");
    call.input_of_shape(1, {count});
    lengths = call.extents(1);
    path().require(sum_of(lengths) == extent, "the parts add up");
  } else {
    path().require(call.number("num_outputs") == count, "num_outputs counts the outputs");
    lengths.assign(count, floor_div(path().simplified(extent) + (count - 1), count));
    lengths.back() = extent - lengths.front() * (count - 1);
    path().require(lengths.back() >= 0, "the axis is long enough for its parts");
  }
  Poly start = 0;
  for (int64_t i = 0; i < count; start = start + lengths[i++]) {
    Polys shape = x->shape;
    shape[axis] = lengths[i];
    set_moved(
        call, x, shape,
        [=](Index index) {
          index[axis] = index[axis] + start;
          return index;
        },
        i);
  }
}

void slice(Application& call) {
  const Array x = call.input(0);
  const Polys starts = call.list(1, x->rank());
  const int64_t count = std::ssize(starts);
  path().require(count <= x->rank(), "Slice has no more entries than axes");
  for (size_t i = 2; i < call.input_count(); ++i) {
    if (call.has_input(i)) call.input_of_shape(i, {count});
  }
  const Polys ends = call.list(2, count),
              steps = call.has_input(4) ? call.list(4, count) : Polys(count, 1);
  const Shape axes = call.has_input(3) ? call.axes(3, x->rank()) : first_integers(count);
  Polys shape = x->shape, firsts(x->rank(), 0), strides(x->rank(), 1);
  for (int64_t i = 0; i < count; ++i) {
    const Poly &extent = x->shape[axes[i]], &step = steps[i];
    path().require(step != 0, "a step is not 0");
    path().require(step > 0 || (ends[i] != INT64_MAX && ends[i] != INT32_MAX),
                   "runtimes agree on the end of a backward Slice");
    const auto clamped = [&](const Poly& stated, const Poly& least, const Poly& most) {
      return if_then_else(stated < 0, min_of(max_of(stated + extent, least), most),
                          min_of(stated, most));
    };
    const auto forward = [&](const Poly& stated) {
      return if_then_else(stated < 0, max_of(stated + extent, 0), min_of(stated, extent));
    };
    const Poly first =
        if_then_else(step > 0, forward(starts[i]), clamped(starts[i], 0, extent - 1));
    const Poly span =
        if_then_else(step > 0, forward(ends[i]) - first, first - clamped(ends[i], -1, extent - 1));
    const Poly stride = path().simplified(if_then_else(step > 0, step, -step));
    shape[axes[i]] =
        path().simplified(floor_div(path().simplified(max_of(span, 0)) + stride - 1, stride));
    firsts[axes[i]] = first;
    strides[axes[i]] = step;
  }
  set_moved(call, x, shape, [=](Index index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = firsts[axis] + strides[axis] * index[axis];
    return index;
  });
}

void pad(Application& call) {
  const Array x = call.input(0);
  const Poly mode = call.one_of("mode", {"constant", "reflect", "edge", "wrap"});
  const bool fills = path().decide(mode == word("constant"));
  if (call.has_input(2)) call.scalar(2);
  const Array filling = call.has_input(2) ? call.input(2) : nullptr;
  const Shape axes = call.has_input(3) ? call.axes(3, x->rank()) : first_integers(x->rank());
  call.input_of_shape(1, {2 * axes.size()});
  const Polys amounts = call.list(1, 2 * x->rank());
  Polys shape = x->shape, before(x->rank(), 0), after(x->rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i];
    before[axis] = amounts[i];
    after[axis] = amounts[i + axes.size()];
    shape[axis] = shape[axis] + before[axis] + after[axis];
    path().require(shape[axis] >= 0, "Pad removes no more than there is");
    const Poly kept = x->shape[axis] + min_of(before[axis], 0) + min_of(after[axis], 0);
    if (!fills) path().require(kept > 0 || shape[axis] == 0, "Pad has an element to repeat");
  }
  call.set(shape, [=](const Index& index) {
    Index source;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const Poly position = index[axis] - before[axis];
      const Poly cut = path().simplified(-min_of(before[axis], 0));
      const Poly kept = path().simplified(x->shape[axis] - cut + min_of(after[axis], 0));
      source.push_back(fills ? position
                             : decided(is_inside(position, x->shape[axis]), position,
                                       cut + repeated_position(position - cut, kept, mode)));
    }
    if (!fills) return x->at(source);
    Formula is_kept;
    for (size_t axis = 0; axis < index.size(); ++axis)
      is_kept = is_kept && path().resolved(is_inside(source[axis], x->shape[axis]));
    return select(
        is_kept, [&] { return x->at(source); },
        [&] { return filling ? filling->at(Index(filling->rank(), 0)) : Element(); });
  });
}

void trilu(Application& call) {
  const Array x = call.input_of_rank(0, 2);
  const Formula is_upper = call.condition("upper");
  const Poly diagonal = call.has_input(1) ? call.scalar(1).value : 0;
  call.set(x->shape, [=](const Index& index) {
    const Poly offset = index.back() - index.end()[-2];
    return select(
        if_then_else(is_upper, offset >= diagonal, offset <= diagonal),
        [&] { return x->at(index); }, [] { return Element(); });
  });
}

void gather(Application& call) {
  const Array x = call.input(0);
  const int64_t axis = axis_of(call.number("axis"), x->rank());
  const Array indices = call.input(1);
  Polys shape = x->shape;
  shape.insert(shape.erase(shape.begin() + axis), indices->shape.begin(), indices->shape.end());
  const Poly extent = x->shape[axis];

  require_everywhere(
      indices->shape,
      [=](const Index& place) {
        return is_inside(integer_at(indices, place) + extent, 2 * extent);
      },
      "the indices are in range");
  set_moved(call, x, shape, [=](Index index) {
    const auto first = index.begin() + axis, last = first + indices->rank();
    const Poly stated = integer_at(indices, {first, last});
    path().add_law(is_inside(stated + extent, 2 * extent));
    index.insert(index.erase(first, last), from_front(stated, extent));
    return index;
  });
}

void gather_nd(Application& call) {
  if (path().decide(call.number("batch_dims") != 0)) throw Unmodelled{"GatherND with batch_dims"};
  const Array x = call.input_of_rank(0, 1), indices = call.input_of_rank(1, 1);
  path().require(indices->shape.back() <= x->rank(), "the index tuples fit the data");
  const int64_t length = path().enumerate(indices->shape.back(), 0, x->rank()).value_or(0);
  const Polys tuples(indices->shape.begin(), indices->shape.end() - 1);
  Polys shape = tuples;
  shape.insert(shape.end(), x->shape.begin() + length, x->shape.end());
  const auto entry = [=](Index place, int64_t k) {
    place.resize(tuples.size());
    place.emplace_back(k);
    return integer_at(indices, place);
  };
  const Formula has_elements = product_of(shape) != 0;
  for (int64_t k = 0; k < length; ++k) {
    require_everywhere(
        tuples,
        [=](const Index& place) {
          return implies(has_elements, is_inside(entry(place, k) + x->shape[k], 2 * x->shape[k]));
        },
        "the indices are in range");
  }
  set_moved(call, x, shape, [=](const Index& index) {
    Index source;
    for (int64_t k = 0; k < length; ++k) source.push_back(from_front(entry(index, k), x->shape[k]));
    source.insert(source.end(), index.begin() + std::ssize(tuples), index.end());
    return source;
  });
}

}  // namespace tenon::meanings
