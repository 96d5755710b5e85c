#pragma once

#include <algorithm>
#include <set>

#include "kernels/function_ref.h"
#include "patterns/match/matcher.h"
#include "patterns/match/pattern_node.h"

namespace tenon {

/// Backtracking in continuation-passing style: each step binds what it can, calls the rest, and
/// unbinds.
class Matcher::Search {
  /// What is left to match. It returns true to end the search, and false to backtrack.
  using Rest = kernels::FunctionRef<bool()>;
  using Kind = PatternNode::Kind;
  using State = Binding::State;
  using Inputs = std::span<const ValueId>;
  using Slots = std::span<const uint32_t>;
  /// A `~` or a `derived`, and the value that it is to hold for.
  struct Test {
    uint32_t slot;
    ValueId value;
  };

 public:
  Search(const Matcher& matcher, const Graph& graph, NodeId at, NearMiss* miss);
  bool run(const std::function<bool(const Match&)>& visit);

 private:
  template <class T>
  static bool holds(const std::vector<T>& items, T item) {
    return std::ranges::find(items, item) != items.end();
  }
  template <class T>
  static void append_from(const std::vector<T>& items, size_t first, std::vector<T>& to) {
    to.insert(to.end(), items.begin() + static_cast<std::ptrdiff_t>(first), items.end());
  }

  const Slot& slot(uint32_t index) const { return matcher_.slots_[index]; }
  Binding& binding(uint32_t index) { return match_.bindings_[index]; }

  /// Of two misses at one depth, a node of the wrong op says more than an operand that is no node.
  template <class Reason>
  bool miss(uint32_t index, Reason reason, bool lacks_node = false) {
    if (miss_ && std::pair(static_cast<int>(taken_.size()), !lacks_node) >
                     std::pair(miss_->nodes_matched, !miss_lacks_node_)) {
      miss_lacks_node_ = lacks_node;
      const std::string& name = slot(index).pattern->name;
      *miss_ = {static_cast<int>(taken_.size()), (name.empty() ? "" : name + ": ") + reason()};
    }
    return false;
  }

  // One value, node or root: search.cc
  bool expected(uint32_t index, std::string_view wanted, ValueId found);
  bool root_at(size_t root, NodeId id, Rest rest);
  /// The next root is looked for downstream of a value that it shares with those already matched.
  bool further_roots(Rest rest);
  ValueId anchor_for(size_t root);
  std::set<NodeId> downstream(ValueId start, int reach);
  bool is_same(ValueId a, ValueId b) const;
  void spend_step();
  bool value(uint32_t index, ValueId v, Rest rest);
  /// For a pattern that only wraps another, and stands for the same node.
  bool through(uint32_t index, uint32_t child, ValueId v, Rest rest);
  bool fit(uint32_t index, ValueId v, Rest rest);
  bool is_graph_input(ValueId v) const;
  /// A match keeps to one block, or it would move work into a loop.
  const Node* producer(ValueId v) const;
  bool omitted(uint32_t index, Rest rest);
  bool take(std::span<const NodeId> nodes, Rest rest);
  bool shared(uint32_t index, ValueId v, Rest rest);
  bool op(uint32_t index, ValueId v, Rest rest);
  /// At the root, an optional op is left out only if it does not follow, so that the longer match
  /// wins.
  bool skip_op(uint32_t index, ValueId v, Rest rest);
  bool output(uint32_t index, ValueId v, Rest rest);
  bool diamond(uint32_t index, ValueId v, Rest rest);

  // The inputs of an op, and lists of them: search_lists.cc
  bool inputs(uint32_t op, Slots patterns, Inputs given, Rest rest);
  bool takes_anything(uint32_t repeated) const;
  bool repeated(uint32_t index, Inputs given, Rest rest);
  /// Matches one input after another, moving what each binds locally onto `lists`.
  bool elements(uint32_t index, Inputs given, std::vector<Binding>& lists, Rest rest);

  // `all_users`: search_users.cc
  /// With the first member of `all_users` matched. Each other joins in the first way that it
  /// matches, and the search never goes on without it.
  bool further_members(uint32_t index, Rest rest);
  /// Among very many users, only the first member leads, or a rule that refuses would cost their
  /// number squared.
  bool is_tried_at_other_member(uint32_t member, ValueId source);
  /// Of the nodes downstream of `start`, the last first, so that the longer match wins.
  std::vector<ValueId> results_near(ValueId start, int reach);
  /// Matches, and keeps what was bound and taken. No recursion, since members may be thousands.
  bool join(uint32_t member, ValueId v);

  // What is tested and binds nothing: search_lookahead.cc
  /// Whether it matches, with nothing left bound.
  bool peek(uint32_t index, ValueId v);
  /// `~` and `derived` wait for the names that they share, so that the order of operands does not
  /// matter.
  bool test(uint32_t index, ValueId v, Rest rest);
  bool passes(Test test);
  bool pass_postponed_tests(size_t first);
  /// At the end of an item of a list, the tests that need what is local to it can wait no longer.
  bool end_item(uint32_t list, size_t first_test, Rest rest);
  bool is_derived(uint32_t source, uint32_t step, ValueId from);

  const Matcher& matcher_;
  const Graph& graph_;
  NodeId at_;
  NearMiss* miss_;
  Match match_;
  std::vector<NodeId> taken_;
  /// The value of each root pattern, the further members of `all_users`, and the replaced parts.
  std::vector<ValueId> roots_, members_, replaced_;
  bool sharing_ = false, miss_lacks_node_ = false;
  std::vector<Test> postponed_;
  /// `untried_` counts the times that a part failed only for its size.
  int64_t steps_ = 0, untried_ = 0;
};

}  // namespace tenon
