#include "patterns/fuzz/mutation.h"

#include <algorithm>

#include "engine/ops/opset.h"
#include "engine/ops/schema.h"

namespace tenon::fuzzer {
namespace {

Leaf& any_leaf(TestCase& test_case, BiasedRandom& random) {
  Leaf* leaf = nullptr;
  for (int tries = 0; tries < 4 && (!leaf || leaf->literal); ++tries)
    leaf = &test_case.leaves[random.index(test_case.leaves.size())];
  return *leaf;
}

Step& any_step(TestCase& test_case, BiasedRandom& random) {
  return test_case.steps[random.index(test_case.steps.size())];
}

void nudge(Shape& numbers, BiasedRandom& random) {
  if (numbers.empty()) return;
  int64_t& number = numbers[random.index(numbers.size())];
  const int64_t near = std::clamp<int64_t>(number, -1000, 1000);
  switch (random.integer(0, 5)) {
    case 0: std::swap(number, numbers[random.index(numbers.size())]); break;
    case 1: number = random.integer(-1, 1); break;
    case 2: number = near - random.integer(1, 5); break;
    default: number = near + random.one_of({-1, 1});
  }
}

void redraw_values(TestCase& test_case, BiasedRandom& random) {
  Leaf& leaf = any_leaf(test_case, random);
  const DType dtype = leaf.data.dtype();
  const Shape shape = leaf.data.shape();
  if (leaf.structural && is_integer(dtype) && random.chance(0.5)) {
    Shape numbers = leaf.data.to_ints();
    nudge(numbers, random);
    leaf.data = Tensor::from_ints(dtype, shape, numbers);
  } else if (leaf.structural || leaf.literal) {
    leaf.open = true;
  } else {
    leaf.data = leaf.constant ? random.constant(dtype, shape) : random.sample(dtype, shape);
  }
}

void reopen_leaf(TestCase& test_case, BiasedRandom& random) {
  any_leaf(test_case, random).open = true;
}

/// The same elements along other axes, or with another rank.
void relayout_leaf(TestCase& test_case, BiasedRandom& random) {
  Leaf& leaf = any_leaf(test_case, random);
  Shape shape = leaf.data.shape();
  if (leaf.literal || leaf.structural) return;
  const int64_t kind = random.integer(0, 3);
  if (shape.empty() || (kind == 0 && std::ssize(shape) < BiasedRandom::kMaxRank)) {
    shape.insert(random.chance(0.6) ? shape.begin() : shape.end(), 1);
  } else if (kind == 1) {
    random.shuffle(shape);
  } else {
    shape[random.index(shape.size())] = kind == 2 ? 1 : random.extent();
  }
  const bool same_size = element_count(shape) == leaf.data.size();
  leaf.data = same_size ? leaf.data.reshaped(shape) : stretched(leaf.data, shape);
}

void reopen_attribute(TestCase& test_case, BiasedRandom& random) {
  Step& step = any_step(test_case, random);
  const Schema* schema = find_schema(step.node);
  if (!schema || schema->attributes.empty() || random.chance(0.25)) {
    step.open = true;
  } else {
    step.reopened = random.pick(schema->attributes).first;
  }
}

void reopen_step(TestCase& test_case, BiasedRandom& random) {
  Step& step = any_step(test_case, random);
  step.open = true;
  for (const Wire wire : step.inputs) {
    if (wire.is_leaf() && wire != step.inputs.front()) test_case.leaves[wire.index].open = true;
  }
}

void resize_everywhere(TestCase& test_case, BiasedRandom& random) {
  const Shape shape = any_leaf(test_case, random).data.shape();
  if (shape.empty()) return;
  const int64_t from = random.pick(shape);
  if (from > 1) {
    const int64_t to = random.chance(0.04)   ? 0
                       : random.chance(0.04) ? random.long_extent()
                                             : random.extent();
    return change_extent(test_case, from, to, random.chance(0.5));
  }
  // An extent of 1 often broadcasts, so it changes in inputs alone, and along one axis.
  const size_t back = std::ranges::find(shape.rbegin(), shape.rend(), from) - shape.rbegin();
  const int64_t to = random.extent();
  for (Leaf& leaf : test_case.leaves) {
    Shape own = leaf.data.shape();
    if (leaf.structural || (leaf.constant && from == 1) || back >= own.size()) continue;
    if (int64_t& extent = own[own.size() - 1 - back]; extent == from) extent = to;
    leaf.data = stretched(leaf.data, own);
  }
}

void retype_everywhere(TestCase& test_case, BiasedRandom& random) {
  const DType from = any_leaf(test_case, random).data.dtype();
  change_dtype(test_case, from, random.dtype());
}

void change_rank(TestCase& test_case, BiasedRandom& random) {
  int64_t rank = 0;
  for (const Leaf& leaf : test_case.leaves) rank = std::max(rank, leaf.data.rank());
  if (rank >= BiasedRandom::kMaxRank || (rank > 0 && random.chance(rank > 4 ? 0.8 : 0.4)))
    return drop_axis(test_case, random.index(rank));
  const int64_t extent = random.integer(1, 3);
  for (Leaf& leaf : test_case.leaves) {
    if (!leaf.is_data_input() || leaf.data.rank() != rank) continue;
    test_case.shape = leaf.data.shape();
    test_case.shape.insert(test_case.shape.begin(), extent);
    leaf.data = random.sample(leaf.data.dtype(), test_case.shape);
  }
}

void toggle_constant(TestCase& test_case, BiasedRandom& random) {
  Leaf& leaf = any_leaf(test_case, random);
  if (leaf.either) leaf.constant = !leaf.constant;
}

}  // namespace

void vary_setting(TestCase& test_case, BiasedRandom& random) {
  test_case.opset =
      random.chance(0.75) ? kOpset : static_cast<int>(random.integer(kOldestOpset, kOpset));
  test_case.symbols = static_cast<TestCase::Symbols>(random.integer(0, 2));
  const uint32_t axes =
      random.chance(0.8)
          ? 0
          : random.one_of<uint32_t>({1, 255, static_cast<uint32_t>(random.integer(1, 255))});
  for (Leaf& leaf : test_case.leaves)
    leaf.symbolic = leaf.constant || random.chance(0.15) ? 0 : axes;
}

void mutate_towards(const Alternative& wanted, TestCase& test_case, BiasedRandom& random) {
  const auto new_leaf = [&] {
    Leaf leaf{.constant = true, .either = true};
    PatternParts parts;
    if (wanted.kind == Alternative::Kind::present) collect_parts(wanted.part, parts);
    for (const PatternNode* part : parts) {
      if (part->value && parts.size() == 2) leaf.literal = part;
    }
    return test_case.add(std::move(leaf));
  };
  Step& step = any_step(test_case, random);
  if (wanted.kind == Alternative::Kind::absent) {
    if (step.inputs.size() > 1) step.inputs.pop_back();
  } else if (wanted.kind == Alternative::Kind::present) {
    const Schema* schema = find_schema(step.node);
    if (schema && schema->input(step.inputs.size())) step.inputs.push_back(new_leaf());
  } else if (const Schema* schema = find_schema(wanted.op);
             schema && schema->is_standard() &&
             std::ranges::count(wanted.part->ops.ops, step.node.op) > 0) {
    step.node.op = wanted.op;
    std::erase_if(step.node.attributes, [&](const auto& attribute) {
      return !schema->attributes.contains(attribute.first);
    });
    while (!step.inputs.empty() && !schema->input(step.inputs.size() - 1)) step.inputs.pop_back();
    // Other ops may read the operands that it had.
    for (size_t i = 1; i < step.inputs.size(); ++i) {
      if (step.inputs[i].is_leaf() && test_case.leaves[step.inputs[i].index].structural)
        step.inputs[i] = new_leaf();
    }
    while (step.inputs.size() < schema->min_inputs) step.inputs.push_back(new_leaf());
    step.open = true;
  }
}

void mutate(TestCase& test_case, BiasedRandom& random) {
  constexpr void (*kEdits[])(TestCase&, BiasedRandom&) = {
      redraw_values,     redraw_values,     redraw_values,     reopen_leaf,       reopen_leaf,
      relayout_leaf,     relayout_leaf,     reopen_attribute,  reopen_attribute,  reopen_attribute,
      reopen_step,       resize_everywhere, resize_everywhere, resize_everywhere, change_rank,
      retype_everywhere, toggle_constant,   vary_setting};
  for (Leaf& leaf : test_case.leaves) leaf.pinned = false;
  for (Step& step : test_case.steps) step.pinned.clear();
  if (test_case.leaves.empty()) return reopen_step(test_case, random);
  for (int edits = random.one_of({1, 1, 2, 2, 3, 4}); edits > 0; --edits)
    random.pick(kEdits)(test_case, random);
}

}  // namespace tenon::fuzzer
