#include "patterns/authoring/rule_history.h"

#include <algorithm>
#include <utility>

#include "engine/graph/order.h"

namespace tenon {

RuleHistory::RuleHistory(const std::vector<const RuleDefinition*>& starts, std::string step)
    : name_(starts.at(0)->move.empty() ? starts[0]->name : starts[0]->move),
      step_(std::move(step)) {
  for (const RuleDefinition* start : starts)
    reach_ = std::max(reach_, probes_.emplace_back(*start).rule().reach);
}

void RuleHistory::begin(Graph& graph, const RewriteOptions& options, const AttemptOptions& how) {
  graph_ = &graph;
  options_ = &options;
  how_ = &how;
  first_new_ = static_cast<NodeId>(graph.node_slots());
  firings_.clear();
  records_.clear();
  dependents_.clear();
  own_results_.clear();
  for (const NodeId id : order_with_bodies(graph)) update(id, "", {});
}

void RuleHistory::tried_rule(const Rule& rule, NodeId root, const Attempt& attempt) {
  const RuleDefinition& own = probes_.front().definition();
  if (!own.move.empty() || rule.name != name_ || rule.is_shipped != own.is_shipped) return;
  if (attempt.took_effect()) return keep_firing(root, {Outcome::fires, 0, attempt.place});
  const std::string place = describe(*graph_, root);
  if (attempt.status != Attempt::Status::declined)
    return keep_verdict(root, {Outcome::fails_check, 0, place, fault_text(attempt)});
  // The probe knows each refusal but those that come of the check itself.
  const auto known = records_.find(root);
  if (known == records_.end() || attempt.veto == Veto::clause) return;
  const Explanation& expected = known->second.explanation;
  if (expected.outcome != Outcome::matches || !expected.changed_by.empty()) return;
  const RefusedMatch refusal = refusal_of(own, attempt);
  keep_verdict(root, {Outcome::refused, static_cast<int>(refusal.progress), place, refusal.reason});
}

void RuleHistory::tried_move(const std::string& move, NodeId start, const MoveResult& result) {
  if (move != probes_.front().definition().move) return;
  const std::string place = describe(*graph_, start);
  if (result.committed) {
    const bool takes_step =
        step_.empty() || std::ranges::any_of(result.events, [&](const Event& event) {
          return event.rule == step_ && event.attempt.took_effect();
        });
    keep_firing(start, {takes_step ? Outcome::fires : Outcome::not_needed, 0, place});
  } else if (!result.events.empty()) {
    const Event& fault = result.events.front();
    keep_verdict(start,
                 {Outcome::fails_check, 0, place, fault.rule + ": " + fault_text(fault.attempt)});
  } else if (result.started) {
    keep_verdict(start, {Outcome::stuck, result.stuck.steps, place, result.stuck.reason});
  }
}

void RuleHistory::changed(std::string_view cause, const Change& change,
                          const std::vector<NodeId>& touched) {
  const Graph& graph = *graph_;
  vicinity_.explore(graph, touched, reach_);
  const std::span<const NodeId> near = vicinity_.within(reach_);
  std::set<NodeId> roots(near.begin(), near.end());
  const auto add_dependents = [&](NodeId id) {
    if (const auto found = dependents_.find(id); found != dependents_.end())
      roots.insert(found->second.begin(), found->second.end());
  };
  std::ranges::for_each(touched, add_dependents);
  for (const NodeId gone : change.removed) {
    add_dependents(gone);
    for (const BlockId body : graph[gone].bodies)
      std::ranges::for_each(graph[body].members, add_dependents);
    if (!is_own_change_) pass_to_successor(gone, change);
  }
  for (const NodeId id : change.added) {
    if (is_own_change_) own_results_.insert(describe(graph, id));
  }
  for (const NodeId id : roots) update(id, cause, change);
  is_own_change_ = false;
}

std::vector<Explanation> RuleHistory::explanations(const std::string& why_untried) const {
  std::vector<Explanation> all = firings_;
  for (const auto& [id, record] : records_) {
    Explanation explanation = record.explanation;
    if (explanation.outcome == Outcome::differs && own_results_.contains(explanation.place))
      continue;
    if (explanation.outcome == Outcome::matches && explanation.changed_by.empty())
      explanation.reason = why_untried;
    all.push_back(std::move(explanation));
  }
  std::ranges::stable_sort(all, is_nearer);
  return all;
}

std::optional<Prospect> RuleHistory::probe(NodeId id) const {
  std::optional<Prospect> best;
  for (const Probe& probe : probes_) {
    std::optional<Prospect> own;
    try {
      own = probe.at(*graph_, id, *how_);
    } catch (const Error& error) {  // the run itself may never ask the rule here
      own = {{Outcome::fails_check, 0, describe(*graph_, id),
              fmt::format("the rule cannot be evaluated: {}", error.what())},
             {id}};
    }
    if (own && (!best || is_nearer(own->explanation, best->explanation))) best = std::move(own);
  }
  const auto forbids = [&](const Edit& edit) {
    return edit.rule == name_ && (edit.root == id || edit.root == NodeId::none);
  };
  if (best && best->explanation.outcome == Outcome::matches &&
      std::ranges::any_of(options_->forbidden, forbids)) {
    best->explanation.outcome = Outcome::fails_check;
    best->explanation.reason =
        "the rewrite is left out, since the whole model fails its check with it";
  }
  return best;
}

void RuleHistory::update(NodeId id, std::string_view cause, const Change& change) {
  std::optional<Prospect> now = (*graph_)[id].alive ? probe(id) : std::nullopt;
  const auto known = records_.find(id);
  if (known != records_.end()) {
    Record& record = known->second;
    Explanation& before = record.explanation;
    if (record.is_verdict && now && now->explanation.outcome == Outcome::matches) {
      before.changed_by = before.change = before.reason_since = "";
      return;
    }
    const bool was_nearer = !now || is_nearer(before, now->explanation);
    // A node that came and went, and only ever resembled the pattern, is of no interest.
    const bool is_passing = !now && id >= first_new_ && before.outcome == Outcome::differs &&
                            record.nodes.front() == id;
    const bool is_own_doing = is_own_change_ && before.changed_by.empty();
    if (was_nearer && !is_passing && !is_own_doing) {
      if (before.changed_by.empty()) {
        before.changed_by = cause;
        before.change = change_text(record, change);
      }
      before.reason_since = now ? now->explanation.reason : "";
      return;
    }
    records_.erase(known);
  }
  if (now) keep(id, {std::move(*now)});
}

/// A new node that a user would take for the old one is the same place.
void RuleHistory::pass_to_successor(NodeId gone, const Change& change) {
  const auto known = records_.find(gone);
  if (known == records_.end()) return;
  const Graph& graph = *graph_;
  const auto successor = std::ranges::find_if(change.added, [&](NodeId id) {
    return graph[id].alive && !records_.contains(id) &&
           describe(graph, id) == known->second.explanation.place;
  });
  if (successor == change.added.end()) return;
  keep(*successor, std::move(known->second));
  records_.erase(known);
}

void RuleHistory::keep(NodeId id, Record record) {
  dependents_[id].insert(id);
  for (const NodeId member : record.nodes) dependents_[member].insert(id);
  records_.insert_or_assign(id, std::move(record));
}

void RuleHistory::keep_verdict(NodeId id, Explanation explanation) {
  const auto known = records_.find(id);
  keep(id,
       {{std::move(explanation), known == records_.end() ? std::vector{id} : known->second.nodes},
        true});
}

void RuleHistory::keep_firing(NodeId id, Explanation explanation) {
  firings_.push_back(std::move(explanation));
  records_.erase(id);
  is_own_change_ = true;
}

std::string RuleHistory::change_text(const Record& record, const Change& change) const {
  const Graph& graph = *graph_;
  const char* verb = change.added.empty() && change.rewired.empty() ? "removed" : "rewrote";
  for (const NodeId id : record.nodes) {
    if (graph[id].alive) continue;
    return fmt::format("{} {}", verb,
                       id == record.nodes.front() ? "that node" : describe(graph, id));
  }
  if (!change.removed.empty())
    return fmt::format("{} {}", verb, describe(graph, change.removed.front()));
  return "changed its operands";
}

}  // namespace tenon
