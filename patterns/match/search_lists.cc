#include "patterns/match/search.h"

#include <fmt/format.h>

#include <utility>

#include "engine/graph/describe.h"
#include "engine/support/assume.h"

namespace tenon {

bool Matcher::Search::inputs(uint32_t op, Slots patterns, Inputs given, Rest rest) {
  if (patterns.empty()) {
    return given.empty() ? rest() : miss(op, [&] {
      return fmt::format("{} has {} more input(s) than the pattern",
                         describe(graph_, binding(op).node), given.size());
    });
  }
  const auto after = [&](size_t used) {
    return inputs(op, patterns.subspan(1), given.subspan(std::min(used, given.size())), rest);
  };
  if (slot(patterns.front()).pattern->kind != Kind::repeated_input) {
    return value(patterns.front(), given.empty() ? ValueId::none : given.front(),
                 [&] { return after(1); });
  }
  for (size_t count = patterns.size() == 1 ? given.size() : 0; count <= given.size(); ++count) {
    const auto run = [&](Rest then) {
      return repeated(patterns.front(), given.first(count), then);
    };
    // A run that takes anything is listed last, so that an input which does not fit costs little.
    if (takes_anything(patterns.front())
            ? inputs(op, patterns.subspan(1), given.subspan(count), [&] { return run(rest); })
            : run([&] { return after(count); }))
      return true;
  }
  return false;
}

bool Matcher::Search::takes_anything(uint32_t repeated) const {
  return slot(slot(repeated).children.front()).pattern->kind == Kind::wildcard &&
         slot(repeated).locals.size() == 1;
}

bool Matcher::Search::repeated(uint32_t index, Inputs given, Rest rest) {
  spend_step();
  if (binding(index).state == State::list) {
    return std::ranges::equal(binding(index).items, given, {}, &Binding::value) && rest();
  }
  constexpr size_t kMaxElements = 256;  // each one deepens the stack
  if (given.size() > kMaxElements && !takes_anything(index)) {
    ++untried_;
    return false;
  }
  Binding all{State::list};
  all.items.reserve(given.size());
  for (const ValueId v : given) all.items.push_back({State::single, v});
  const Assume bound(binding(index), all);
  if (takes_anything(index)) {
    const Assume listed(binding(slot(index).children.front()), std::move(all));
    return rest();
  }
  std::vector<Binding> lists(slot(index).locals.size(), {State::list});
  return elements(index, given, lists, rest);
}

bool Matcher::Search::elements(uint32_t index, Inputs given, std::vector<Binding>& lists,
                               Rest rest) {
  const std::vector<uint32_t>& locals = slot(index).locals;
  const auto each_local = [&](auto act) {
    for (size_t i = 0; i < locals.size(); ++i) act(binding(locals[i]), lists[i]);
  };
  if (given.empty()) {
    each_local(std::ranges::swap);
    const bool done = rest();
    each_local(std::ranges::swap);
    return done;
  }
  const auto next = [&] {
    each_local([](Binding& own, Binding& list) { list.items.push_back(std::exchange(own, {})); });
    const bool done = elements(index, given.subspan(1), lists, rest);
    each_local([](Binding& own, Binding& list) {
      own = std::move(list.items.back());
      list.items.pop_back();
    });
    return done;
  };
  const size_t first_test = postponed_.size();
  return value(slot(index).children.front(), given.front(),
               [&] { return end_item(index, first_test, next); });
}

}  // namespace tenon
