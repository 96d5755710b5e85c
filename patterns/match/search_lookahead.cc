#include "patterns/match/search.h"

#include <unordered_set>

#include "engine/support/assume.h"

namespace tenon {

bool Matcher::Search::peek(uint32_t index, ValueId v) {
  const Assume quiet(miss_, static_cast<NearMiss*>(nullptr));
  const size_t first = postponed_.size();
  return value(index, v, [&] { return pass_postponed_tests(first); });
}

bool Matcher::Search::test(uint32_t index, ValueId v, Rest rest) {
  const auto is_unbound = [&](uint32_t part) { return binding(part).state == State::unbound; };
  if (std::ranges::none_of(slot(index).awaited, is_unbound)) return passes({index, v}) && rest();
  postponed_.push_back({index, v});
  const bool done = rest();
  postponed_.pop_back();
  return done;
}

bool Matcher::Search::passes(Test test) {
  const std::vector<uint32_t>& children = slot(test.slot).children;
  if (slot(test.slot).pattern->kind == Kind::derived) {
    return is_derived(children.front(), children.back(), test.value) ||
           expected(test.slot, "a value derived from its source", test.value);
  }
  // What was too long to try may have matched.
  const int64_t before = untried_;
  return (!peek(children.front(), test.value) && untried_ == before) ||
         expected(test.slot, "anything else", test.value);
}

bool Matcher::Search::pass_postponed_tests(size_t first) {
  for (size_t i = first; i < postponed_.size(); ++i) {
    if (!passes(postponed_[i])) return false;
  }
  return true;
}

bool Matcher::Search::end_item(uint32_t list, size_t first_test, Rest rest) {
  if (postponed_.size() == first_test) return rest();
  std::vector<Test> waiting;
  for (size_t i = 0; i < postponed_.size(); ++i) {
    const std::vector<uint32_t>& awaited = slot(postponed_[i].slot).awaited;
    if (i < first_test || std::ranges::find_first_of(awaited, slot(list).locals) == awaited.end()) {
      waiting.push_back(postponed_[i]);
    } else if (!passes(postponed_[i])) {
      return false;
    }
  }
  const Assume fewer(postponed_, std::move(waiting));
  return rest();
}

bool Matcher::Search::is_derived(uint32_t source, uint32_t step, ValueId from) {
  constexpr size_t kMostValues = 1000;  // or a long chain would cost its length squared
  std::unordered_set<ValueId> seen = {from};
  for (std::vector<ValueId> pending = {from}; !pending.empty();) {
    const ValueId v = pending.back();
    pending.pop_back();
    if (peek(source, v)) continue;
    if (!producer(v) || !peek(step, v)) return false;
    if (seen.size() > kMostValues) {
      ++untried_;
      return false;
    }
    for (const ValueId input : producer(v)->inputs) {
      if (input != ValueId::none && !graph_[input].constant && seen.insert(input).second)
        pending.push_back(input);
    }
  }
  return true;
}

}  // namespace tenon
