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
  for (uint32_t i = 0; i < slots_.size(); ++i) {
    const PatternNode::Kind kind = slots_[i].pattern->kind;
    if (kind != PatternNode::Kind::repeated_input && kind != PatternNode::Kind::all_users) continue;
    std::vector<uint32_t> common = root_slots_;
    if (kind == PatternNode::Kind::all_users) common.push_back(slots_[i].children.front());
    const std::vector<bool> inside = reachable(slots_[i].children), outside = reachable(common, i);
    for (uint32_t part = 0; part < slots_.size(); ++part) {
      if (inside[part] && !outside[part]) slots_[i].locals.push_back(part);
    }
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

std::vector<bool> Matcher::reachable(const std::vector<uint32_t>& from, uint32_t avoiding) const {
  std::vector<bool> reached(slots_.size());
  for (const uint32_t slot : from) reached[slot] = true;
  for (size_t i = slots_.size(); i-- > 0;) {  // parents come after their children
    if (!reached[i] || i == avoiding) continue;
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
