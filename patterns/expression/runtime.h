#pragma once

#include <algorithm>

#include "patterns/expression/scope.h"

// What compiled calls, lists and comprehensions do at run time.
namespace tenon {

/// A list's elements or a call's positional arguments.
class Items {
 public:
  void add(Code code, bool unpacked) { items_.emplace_back(std::move(code), unpacked); }
  size_t fixed_count() const { return std::ranges::count(items_, false, &Item::second); }
  bool is_open_ended() const { return fixed_count() < items_.size(); }

  /// Nothing if a list to unpack is unknown.
  std::optional<List> evaluate(Frame& frame) const {
    List terms;
    terms.reserve(items_.size());
    for (const auto& [code, unpacked] : items_) {
      if (!unpacked) {
        terms.push_back(code(frame));
        continue;
      }
      const std::optional<List> more = frame.context.items(code(frame));
      if (!more) return std::nullopt;
      terms.insert(terms.end(), more->begin(), more->end());
    }
    frame.context.spend(std::ssize(terms));
    return terms;
  }

 private:
  using Item = std::pair<Code, bool>;
  std::vector<Item> items_;
};

/// `name=value`, or `**value` if the name is empty.
using Keywords = std::vector<std::pair<std::string, Code>>;

Term call_op(Frame& frame, const Term& op, const Items& arguments, const Keywords& keywords,
             int opset);

/// The `for` and `if` clauses of a comprehension. A condition has no `names`.
struct LoopClause {
  Code code;
  size_t names = 0;
  bool unpacks = false;
};

/// Appends to `results`. False if something that decides their number is unknown.
bool run_loops(Frame& frame, std::span<const LoopClause> clauses, const Code& element,
               List& results);

}  // namespace tenon
