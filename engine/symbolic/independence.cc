#include "engine/symbolic/independence.h"

#include <algorithm>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {

const std::vector<uint32_t>& Independence::unknowns_of(const Formula& formula) {
  using enum TermNode::Kind;
  const auto [entry, is_new] = unknowns_.try_emplace(formula.node());
  std::vector<uint32_t>& ids = entry->second;
  if (!is_new) return ids;
  any_part(formula.node(), [&](Ref node) {
    const bool is_function = node->kind == read || node->kind == opaque;
    if (!is_function && node->kind != variable && node->kind != loop && node->kind != flag)
      return false;
    const uint32_t id = is_function ? symbolic::flag(node->name, {-1}).node()->id : node->id;
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    marks_.resize(std::max<size_t>(marks_.size(), id + 1));
    return false;
  });
  return ids;
}

std::vector<Formula> Independence::extract(std::vector<Formula>& formulas, const Formula& seed) {
  ++round_;
  for (const uint32_t id : unknowns_of(seed)) marks_[id] = round_;
  std::vector<Formula> group;
  const auto joins = [&](const Formula& formula) {
    const std::vector<uint32_t>& ids = unknowns_of(formula);
    if (!formula.is(seed) && std::ranges::none_of(ids, [&](uint32_t id) { return is_marked(id); }))
      return false;
    for (const uint32_t id : ids) marks_[id] = round_;
    group.push_back(formula);
    return true;
  };
  while (std::erase_if(formulas, joins) > 0) {
  }
  return group;
}

bool Independence::covers(const Formula& formula) {
  return std::ranges::all_of(unknowns_of(formula), [&](uint32_t id) { return is_marked(id); });
}

}  // namespace tenon::symbolic
