#include "patterns/match/matcher.h"

#include <algorithm>

#include "engine/support/error.h"
#include "patterns/match/pattern_node.h"

namespace tenon {

Matcher::Matcher(std::vector<Pattern> roots)
    : roots_(std::move(roots)), slot_of_(std::make_shared<decltype(slot_of_)::element_type>()) {
  for (const Pattern& root : roots_) {
    root_slots_.push_back(add_slot(root));
    reach_ = std::max(reach_, slots_[root_slots_.back()].reach);
  }
  for (const uint32_t root : root_slots_) root_parts_.push_back(reachable({root}));
  require_connected_roots();
  const auto slots_of = [&](const PatternParts& parts) {
    std::vector<uint32_t> slots;
    for (const PatternNode* part : parts) slots.push_back(slot_of_->at(part));
    std::ranges::sort(slots);
    return slots;
  };
  for (Slot& slot : slots_) {
    using enum PatternNode::Kind;
    const PatternNode::Kind kind = slot.pattern->kind;
    if (kind == repeated_input || kind == all_users)
      slot.locals = slots_of(inner_parts(*slot.pattern, roots_).local);
    if (kind == negation || kind == derived)
      slot.awaited = slots_of(inner_parts(*slot.pattern, roots_).shared);
  }
}

uint32_t Matcher::add_slot(const Pattern& pattern) {
  using Kind = PatternNode::Kind;
  if (const auto known = slot_of_->find(&*pattern); known != slot_of_->end()) return known->second;
  Slot slot{&*pattern};
  for (const Pattern& child : pattern->children) {
    slot.children.push_back(add_slot(child));
    slot.reach = std::max(slot.reach, slots_[slot.children.back()].reach);
  }
  // These look upstream without bound; a change further off than this does not bring a second look.
  constexpr int kOpenEndedReach = 8;
  slot.reach += pattern->kind == Kind::op ? 1
                : pattern->kind == Kind::derived || pattern->kind == Kind::dominates
                    ? kOpenEndedReach
                    : 0;
  slots_.push_back(std::move(slot));
  return (*slot_of_)[&*pattern] = static_cast<uint32_t>(slots_.size() - 1);
}

std::vector<bool> Matcher::reachable(const std::vector<uint32_t>& from) const {
  std::vector<bool> reached(slots_.size());
  for (const uint32_t slot : from) reached[slot] = true;
  for (size_t i = slots_.size(); i-- > 0;) {  // parents come after their children
    if (!reached[i]) continue;
    for (const uint32_t child : slots_[i].children) reached[child] = true;
  }
  return reached;
}

void Matcher::require_connected_roots() const {
  std::vector<uint32_t> joined = {root_slots_.at(0)};
  for (size_t round = 1; round < roots_.size(); ++round) {
    const std::vector<bool> parts = reachable(joined);
    for (size_t root = 0; root < roots_.size(); ++root) {
      for (size_t part = 0; part < parts.size(); ++part) {
        if (parts[part] && root_parts_[root][part]) joined.push_back(root_slots_[root]);
      }
    }
  }
  for (size_t root = 0; root < roots_.size(); ++root) {
    if (std::ranges::find(joined, root_slots_[root]) == joined.end()) {
      fail("the root {} shares no name with the others", to_string(roots_[root]));
    }
  }
}

}  // namespace tenon
