#include "patterns/fuzz/mutation.h"

#include <algorithm>

#include "engine/ops/opset.h"
#include "engine/ops/schema.h"

namespace tenon::fuzzer {
namespace {

Leaf& any_leaf(Sketch& sketch, Dice& dice) {
  Leaf* leaf = nullptr;
  for (int tries = 0; tries < 4 && (!leaf || leaf->literal); ++tries)
    leaf = &sketch.leaves[dice.index(sketch.leaves.size())];
  return *leaf;
}

Step& any_step(Sketch& sketch, Dice& dice) { return sketch.steps[dice.index(sketch.steps.size())]; }

void nudge(Shape& numbers, Dice& dice) {
  if (numbers.empty()) return;
  int64_t& number = numbers[dice.index(numbers.size())];
  const int64_t near = std::clamp<int64_t>(number, -1000, 1000);
  switch (dice.integer(0, 5)) {
    case 0: std::swap(number, numbers[dice.index(numbers.size())]); break;
    case 1: number = dice.integer(-1, 1); break;
    case 2: number = near - dice.integer(1, Dice::kMaxRank); break;
    default: number = near + dice.one_of({-1, 1});
  }
}

void redraw_values(Sketch& sketch, Dice& dice) {
  Leaf& leaf = any_leaf(sketch, dice);
  const DType dtype = leaf.data.dtype();
  const Shape shape = leaf.data.shape();
  if (leaf.structural && is_integer(dtype) && dice.chance(0.5)) {
    Shape numbers = leaf.data.to_ints();
    nudge(numbers, dice);
    leaf.data = Tensor::from_ints(dtype, shape, numbers);
  } else if (leaf.structural || leaf.literal) {
    leaf.open = true;
  } else {
    leaf.data = leaf.constant ? dice.constant(dtype, shape) : dice.sample(dtype, shape);
  }
}

void reopen_leaf(Sketch& sketch, Dice& dice) { any_leaf(sketch, dice).open = true; }

/// The same elements along other axes, or with another rank.
void relayout_leaf(Sketch& sketch, Dice& dice) {
  Leaf& leaf = any_leaf(sketch, dice);
  Shape shape = leaf.data.shape();
  if (leaf.literal || leaf.structural) return;
  const int64_t kind = dice.integer(0, 3);
  if (shape.empty() || (kind == 0 && std::ssize(shape) < Dice::kMaxRank)) {
    shape.insert(dice.chance(0.6) ? shape.begin() : shape.end(), 1);
  } else if (kind == 1) {
    dice.shuffle(shape);
  } else {
    shape[dice.index(shape.size())] = kind == 2 ? 1 : dice.extent();
  }
  const bool same_size = element_count(shape) == leaf.data.size();
  leaf.data = same_size ? leaf.data.reshaped(shape) : stretched(leaf.data, shape);
}

void reopen_attribute(Sketch& sketch, Dice& dice) {
  Step& step = any_step(sketch, dice);
  const Schema* schema = find_schema(step.node);
  if (!schema || schema->attributes.empty() || dice.chance(0.25)) {
    step.open = true;
  } else {
    step.reopened = dice.pick(schema->attributes).first;
  }
}

void reopen_step(Sketch& sketch, Dice& dice) {
  Step& step = any_step(sketch, dice);
  step.open = true;
  for (const Wire wire : step.inputs) {
    if (wire.is_leaf() && wire != step.inputs.front()) sketch.leaves[wire.index].open = true;
  }
}

void resize_everywhere(Sketch& sketch, Dice& dice) {
  const Shape shape = any_leaf(sketch, dice).data.shape();
  if (shape.empty()) return;
  const int64_t from = dice.pick(shape);
  if (from > 1) {
    const int64_t to = dice.chance(0.04) ? 0 : dice.extent();
    return change_extent(sketch, from, to, dice.chance(0.5));
  }
  // An extent of 1 often broadcasts, so it changes in inputs alone, and along one axis.
  const size_t back = std::ranges::find(shape.rbegin(), shape.rend(), from) - shape.rbegin();
  const int64_t to = dice.extent();
  for (Leaf& leaf : sketch.leaves) {
    Shape own = leaf.data.shape();
    if (leaf.structural || (leaf.constant && from == 1) || back >= own.size()) continue;
    if (int64_t& extent = own[own.size() - 1 - back]; extent == from) extent = to;
    leaf.data = stretched(leaf.data, own);
  }
}

void retype_everywhere(Sketch& sketch, Dice& dice) {
  const DType from = any_leaf(sketch, dice).data.dtype();
  change_dtype(sketch, from, dice.dtype());
}

void change_rank(Sketch& sketch, Dice& dice) {
  int64_t rank = 0;
  for (const Leaf& leaf : sketch.leaves) rank = std::max(rank, leaf.data.rank());
  if (rank >= Dice::kMaxRank || (rank > 0 && dice.chance(0.4)))
    return drop_axis(sketch, dice.index(rank));
  const int64_t extent = dice.integer(1, 3);
  for (Leaf& leaf : sketch.leaves) {
    if (!leaf.is_data_input() || leaf.data.rank() != rank) continue;
    sketch.shape = leaf.data.shape();
    sketch.shape.insert(sketch.shape.begin(), extent);
    leaf.data = dice.sample(leaf.data.dtype(), sketch.shape);
  }
}

void toggle_constant(Sketch& sketch, Dice& dice) {
  Leaf& leaf = any_leaf(sketch, dice);
  if (leaf.either) leaf.constant = !leaf.constant;
}

}  // namespace

void vary_setting(Sketch& sketch, Dice& dice) {
  sketch.opset = dice.chance(0.75) ? kOpset : static_cast<int>(dice.integer(kOldestOpset, kOpset));
  sketch.symbols = static_cast<Sketch::Symbols>(dice.integer(0, 2));
  const uint32_t axes =
      dice.chance(0.8) ? 0
                       : dice.one_of<uint32_t>({1, 31, static_cast<uint32_t>(dice.integer(1, 31))});
  for (Leaf& leaf : sketch.leaves) leaf.symbolic = leaf.constant || dice.chance(0.15) ? 0 : axes;
}

void mutate(Sketch& sketch, Dice& dice) {
  constexpr void (*kEdits[])(Sketch&, Dice&) = {
      redraw_values,     redraw_values,     redraw_values,     reopen_leaf,       reopen_leaf,
      relayout_leaf,     relayout_leaf,     reopen_attribute,  reopen_attribute,  reopen_attribute,
      reopen_step,       resize_everywhere, resize_everywhere, resize_everywhere, change_rank,
      retype_everywhere, toggle_constant,   vary_setting};
  for (Leaf& leaf : sketch.leaves) leaf.pinned = false;
  for (Step& step : sketch.steps) step.pinned.clear();
  if (sketch.leaves.empty()) return reopen_step(sketch, dice);
  for (int edits = dice.one_of({1, 1, 2, 2, 3, 4}); edits > 0; --edits)
    dice.pick(kEdits)(sketch, dice);
}

}  // namespace tenon::fuzzer
