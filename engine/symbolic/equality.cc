#include "engine/symbolic/equality.h"

namespace tenon::symbolic {
namespace {

/// A condition on extents that keeps the two sides from looking alike, if there is one.
std::optional<Formula> case_to_split(const Formula& goal) {
  std::optional<Formula> found;
  const auto consider = [&](const Formula& condition) {
    const Formula open = path().simplified(condition);
    if (!open.is(true) && !open.is(false) && open.node()->loops == 0 &&
        !any_part(open.node(), [](Ref node) { return node->kind == TermNode::Kind::bound; }))
      found = open;
    return found.has_value();
  };
  any_part(goal.node(),
           [&](Ref node) {
             return node->kind == TermNode::Kind::choice && consider(Formula(node->children[0]));
           }) ||
      any_part(goal.node(), [&](Ref node) {
        return node->kind == TermNode::Kind::quotient && consider(Poly(node->children[1]) == 1);
      });
  return found;
}

}  // namespace

void prove_same_type(const Array& original, const Array& replacement) {
  if (!original->dtype.equals(replacement->dtype)) throw Unproved{"the dtype stays", true};
  if (original->items.has_value() != replacement->items.has_value() ||
      (original->items && original->items->size() != replacement->items->size()))
    throw Unproved{"a sequence keeps its length", true};
  for (size_t i = 0; original->items && i < original->items->size(); ++i)
    prove_same_type((*original->items)[i], (*replacement->items)[i]);
  path().require(all_equal(original->shape, replacement->shape), "the shape stays");
}

void prove_same_elements(const Array& original, const Array& replacement) {
  constexpr int kMostSplits = 10;
  if (original == replacement) return;
  if (original->items) {
    const size_t item = path().choose(original->items->size());
    return prove_same_elements((*original->items)[item], (*replacement->items)[item]);
  }
  const Index index = any_index(original->shape);
  path().assume(is_inside(index, original->shape));
  contents().add_goal(index);
  bool wraps = false;
  const auto goal_of = [&](bool wrapped) {
    Element a = original->at(index), b = replacement->at(index);
    wraps = a.wraps || b.wraps;
    if (wrapped)
      std::tie(a, b) = std::pair(in_range(a, original->dtype), in_range(b, original->dtype));
    const Formula goal =
        path().simplified(implies(a.if_finite, a.exact && b.exact && a.value == b.value));
    if (!goal.is(true)) contents().instantiate_facts();
    return goal;
  };
  Formula goal = goal_of(false);
  if (path().holds(goal)) return;
  // Each further step costs more, and leaves more knowledge for the normal forms.
  contents().instantiate_facts(true);
  path().learn_equal_extents();
  if (path().proves(goal = goal_of(false))) return;
  const bool wrapped = wraps && original->dtype.is_in(kIntegers);
  for (int splits = 0; splits < kMostSplits; ++splits) {
    const std::optional<Formula> condition = case_to_split(goal);
    if (!condition) break;
    path().decide(*condition);
    path().learn_equal_extents();
    if (path().holds(goal = goal_of(false))) return;
  }
  if (wrapped) goal = goal_of(true);
  contents().state_ranges();
  contents().instantiate_facts(true);
  if (!path().proves(goal)) throw Unproved{"the values stay", !goal};
}

}  // namespace tenon::symbolic
