#pragma once

#include "patterns/authoring/explain.h"
#include "patterns/authoring/trial.h"
#include "patterns/match/matcher.h"

namespace tenon {

/// What a rule would do at one node of the graph as it is now.
struct Prospect {
  Explanation explanation;
  /// Those that it rests on, the root first.
  std::vector<NodeId> nodes;
};

bool is_nearer(const Explanation& a, const Explanation& b);

/// Tries one rule without the numeric check, and leaves the graph as it was.
class Probe {
 public:
  explicit Probe(const RuleDefinition& definition);

  /// Nothing if the pattern does not come near.
  std::optional<Prospect> at(Graph& graph, NodeId id, AttemptOptions options) const;

  const RuleDefinition& definition() const { return definition_; }
  const Rule& rule() const { return rule_; }

 private:
  std::optional<Prospect> near_miss(const Graph& graph, NodeId id) const;

  const RuleDefinition& definition_;
  Rule rule_;
  Matcher matcher_;
  std::optional<Matcher> with_any_root_;
};

}  // namespace tenon
