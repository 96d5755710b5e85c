#pragma once

#include <unordered_map>

#include "patterns/match/pattern.h"

namespace tenon {

/// What one part of a pattern stands for.
struct Binding {
  enum class State : uint8_t { unbound, single, list };
  State state = State::unbound;
  /// None for an omitted input, or a part of an alternative that was not taken.
  ValueId value = ValueId::none;
  /// The node that an op's pattern matched. None if an optional op was skipped.
  NodeId node = NodeId::none;
  std::vector<Binding> items;
};

/// One way in which a pattern fits a graph. It holds while the graph does not change.
class Match {
 public:
  const Graph& graph() const { return *graph_; }

  /// These throw Error for a pattern that is no part of the one matched.
  const Binding& binding(const Pattern& part) const;
  ValueId operator[](const Pattern& part) const { return binding(part).value; }
  /// For `all_users` or a repeated input, and their parts.
  std::vector<ValueId> list(const Pattern& part) const;
  /// These also throw if the part is absent.
  const Value& value(const Pattern& part) const;
  const Node& node(const Pattern& part) const;

  /// The value of each root pattern, and then the further members of `all_users`.
  const std::vector<ValueId>& roots() const { return roots_; }
  /// The results of matched nodes that the parts marked as `replaced` stand for.
  const std::vector<ValueId>& replaced_inside() const { return replaced_inside_; }
  /// Each once, starting with the node at which the search began.
  const std::vector<NodeId>& nodes() const { return nodes_; }

  struct OutsideUse {
    NodeId inner, user;
  };
  /// A use, from outside the match, of a result that is neither `replaced` nor allowed to be
  /// shared.
  std::optional<OutsideUse> outside_use(const std::vector<ValueId>& replaced) const;

 private:
  friend class Matcher;

  const Graph* graph_ = nullptr;
  std::shared_ptr<const std::unordered_map<const PatternNode*, uint32_t>> slots_;
  std::vector<Binding> bindings_;
  std::vector<ValueId> roots_, replaced_inside_;
  std::vector<NodeId> nodes_, shared_nodes_;
};

/// Every node at which `pattern` matches, in graph order, with the first match at each.
std::vector<Match> match(const Graph& graph, const Pattern& pattern);

}  // namespace tenon
