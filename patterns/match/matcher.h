#pragma once

#include "patterns/match/match.h"

namespace tenon {

/// The failure that a search met after matching the most nodes.
struct NearMiss {
  /// -1 until there is a failure.
  int nodes_matched = -1;
  std::string reason;
};

/// Patterns, prepared for searching. Several roots must be connected by the parts that they share.
class Matcher {
 public:
  explicit Matcher(std::vector<Pattern> roots);

  /// Shows `visit` each match that has a root at `at`, backtracking until it returns true.
  /// Throws LimitExceeded if that takes too many steps.
  bool search(const Graph& graph, NodeId at, const std::function<bool(const Match&)>& visit,
              NearMiss* miss = nullptr) const;

  const std::vector<Pattern>& roots() const { return roots_; }
  /// The most nodes on a path from a root upstream that a match may depend on.
  int reach() const { return reach_; }
  /// The number of parts.
  size_t size() const { return slots_.size(); }

 private:
  struct Slot {
    const PatternNode* pattern;
    std::vector<uint32_t> children;
    /// For a repeated input or `all_users`: the parts that appear nowhere else, and so are bound
    /// anew for each item.
    std::vector<uint32_t> locals;
    /// For `~` and `derived`, which bind nothing: the parts that are bound elsewhere.
    std::vector<uint32_t> awaited;
    int reach = 0;
  };
  class Search;

  uint32_t add_slot(const Pattern& pattern);
  std::vector<bool> reachable(const std::vector<uint32_t>& from) const;
  void require_connected_roots() const;

  std::vector<Pattern> roots_;
  std::vector<uint32_t> root_slots_;
  std::vector<std::vector<bool>> root_parts_;
  std::vector<Slot> slots_;
  std::shared_ptr<std::unordered_map<const PatternNode*, uint32_t>> slot_of_;
  int reach_ = 1;
};

}  // namespace tenon
