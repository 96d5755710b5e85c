#include "patterns/match/trails.h"

#include <algorithm>
#include <unordered_map>

#include "engine/rewrite/clues.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

using Trails = std::set<Trail>;

size_t shortest(const Trails& trails) {
  return std::ranges::min_element(trails, {}, &Trail::size)->size();
}

/// Alternatives multiply with depth, so their far ends are given up until they are few.
Trails pruned(Trails trails) {
  constexpr size_t kMaxTrails = 64, kMaxLength = 8;
  for (size_t length = kMaxLength; length > 0; --length) {
    const auto is_too_long = [&](const Trail& trail) { return trail.size() > length; };
    if (std::ranges::any_of(trails, is_too_long)) {
      Trails shorter;
      for (Trail trail : trails) {
        trail.resize(std::min(trail.size(), length));
        shorter.insert(std::move(trail));
      }
      trails = std::move(shorter);
    }
    if (trails.size() <= kMaxTrails) break;
  }
  return trails;
}

/// Each of `heads`, followed by each of `tails`.
Trails chained(const Trails& heads, const Trails& tails) {
  Trails trails;
  for (const Trail& head : heads) {
    for (const Trail& tail : tails) {
      Trail trail = head;
      trail.insert(trail.end(), tail.begin(), tail.end());
      trails.insert(std::move(trail));
    }
  }
  return trails;
}

/// What the pattern of an op says of the node itself.
Trails own_clues(const PatternNode& pattern) {
  Trails trails;
  for (const std::string& op : pattern.ops.ops) trails.insert({{Clue::Kind::op, op}});
  for (const auto& [name, value] : pattern.attributes) {
    if (const auto clue = attribute_clue(value))
      trails = chained(trails, {{{Clue::Kind::attribute, name, *clue}}});
  }
  for (const Pattern& input : pattern.children) {
    if (!input->value || input->value.size() != 1 || !is_computable(input->value.dtype())) continue;
    Trails ranges;
    for (const std::string& clue : scalar_clues(input->value.at(0), input->tolerance))
      ranges.insert({{Clue::Kind::scalar_operand, "", clue}});
    if (!ranges.empty()) return chained(trails, ranges);
  }
  return trails;
}

class TrailFinder {
 public:
  const Trails& of(const Pattern& pattern) {
    if (const auto known = found_.find(&*pattern); known != found_.end()) return known->second;
    Trails trails = pruned(find(*pattern));
    return found_[&*pattern] = std::move(trails);
  }

  Trails of_any(const std::vector<Pattern>& ways) {
    Trails all;
    for (const Pattern& way : ways) all.merge(Trails(of(way)));
    return all.empty() ? anything_ : all;
  }

 private:
  const Trails& of_all(const std::vector<Pattern>& parts) {
    const Trails* best = &anything_;
    for (const Pattern& part : parts) {
      const Trails& own = of(part);
      if (std::pair(shortest(own), best->size()) > std::pair(shortest(*best), own.size()))
        best = &own;
    }
    return *best;
  }

  Trails of_op(const PatternNode& pattern) {
    if (pattern.ops.ops.empty()) return anything_;
    Trails trails = chained(own_clues(pattern), of_all(pattern.children));
    if (pattern.ops.skippable) trails.merge(Trails(of(pattern.children.front())));
    return trails;
  }

  Trails find(const PatternNode& pattern) {
    using Kind = PatternNode::Kind;
    switch (pattern.kind) {
      case Kind::op: return of_op(pattern);
      case Kind::either: return of_any(pattern.children);
      case Kind::both: return of_all(pattern.children);
      case Kind::output:
      case Kind::constraint:
      case Kind::tagged:
      case Kind::shared:
      case Kind::dominates: return of(pattern.children.back());
      default: return anything_;
    }
  }

  const Trails anything_ = {Trail()};
  std::unordered_map<const PatternNode*, Trails> found_;
};

}  // namespace

std::set<Trail> trails_of(const std::vector<Pattern>& roots) { return TrailFinder().of_any(roots); }

}  // namespace tenon
