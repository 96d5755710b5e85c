#pragma once

#include "engine/rewrite/run_observer.h"
#include "engine/rewrite/worklist.h"
#include "patterns/authoring/probe.h"

namespace tenon {

/// Follows one rule or move through a run. For each node it keeps the nearest that the rule came to
/// firing there, and the change that put an end to that. The driver says what it tried; a probe
/// after each change finds the matches that it never got to.
class RuleHistory : public RunObserver {
 public:
  /// `starts` are the rule itself, or the starts of the move. If `step` is not empty, the move
  /// counts as firing only where it takes that step.
  RuleHistory(const std::vector<const RuleDefinition*>& starts, std::string step);

  void begin(Graph& graph, const RewriteOptions& options, const AttemptOptions& how) override;
  void tried_rule(const Rule& rule, NodeId root, const Attempt& attempt) override;
  void tried_move(const std::string& move, NodeId start, const MoveResult& result) override;
  void changed(std::string_view cause, const Change& change,
               const std::vector<NodeId>& touched) override;

  /// Once the run has ended. `why_untried` is the reason for the matches that it left untried.
  std::vector<Explanation> explanations(const std::string& why_untried) const;

 private:
  using Outcome = Explanation::Outcome;

  struct Record : Prospect {
    /// It is the driver's verdict, which a probe without the check cannot overrule.
    bool is_verdict = false;
  };

  std::optional<Prospect> probe(NodeId id) const;
  void update(NodeId id, std::string_view cause, const Change& change);
  void pass_to_successor(NodeId gone, const Change& change);
  void keep(NodeId id, Record record);
  void keep_verdict(NodeId id, Explanation explanation);
  void keep_firing(NodeId id, Explanation explanation);
  std::string change_text(const Record& record, const Change& change) const;

  std::vector<Probe> probes_;
  /// Of the rule or the move.
  std::string name_;
  std::string step_;
  int reach_ = 1;

  // Of the current run.
  Graph* graph_ = nullptr;
  const RewriteOptions* options_ = nullptr;
  const AttemptOptions* how_ = nullptr;
  NodeId first_new_ = NodeId::none;
  std::vector<Explanation> firings_;
  std::map<NodeId, Record> records_;
  /// For a node, the roots of the records that have rested on it.
  std::map<NodeId, std::set<NodeId>> dependents_;
  /// The nodes that the rule made, in words. That it does not match them is no news.
  std::set<std::string> own_results_;
  bool is_own_change_ = false;
  Vicinity vicinity_;
};

}  // namespace tenon
