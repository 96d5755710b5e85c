#include "engine/rewrite/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "engine/check/verdict_cache.h"
#include "engine/graph/order.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/rewrite/declared_extents.h"
#include "engine/rewrite/deferred_checks.h"
#include "engine/rewrite/functions.h"
#include "engine/rewrite/lineage.h"
#include "engine/rewrite/lowering.h"
#include "engine/rewrite/move.h"
#include "engine/rewrite/never_fired.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/run_observer.h"
#include "engine/rewrite/worklist.h"
#include "engine/support/error.h"
#include "engine/support/interrupt.h"
#include "engine/support/limits.h"
#include "kernels/threads.h"

namespace tenon {
namespace {

int64_t default_growth(const Graph& graph) {
  int64_t bytes = 0;
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Tensor& constant = graph[static_cast<ValueId>(i)].constant;
    if (constant) bytes += std::ssize(constant.bytes());
  }
  return std::max(int64_t{1} << 20, bytes / 10);
}

/// Within a phase, work comes in stages: inference, the passes, the rules of each priority, each
/// move, the lowering of illegal nodes. A stage runs only while all before it have nothing to do.
class Driver {
 public:
  Driver(Model& model, const RuleSet& rules, const RewriteOptions& options, VerdictCache& verdicts,
         DeferredChecks* deferred = nullptr)
      : graph_(model.graph), rules_(rules), options_(options), passes_(graph_, options, report_) {
    how_ = {.checking = options.allow_unchecked ? AttemptOptions::Checking::if_possible
                                                : AttemptOptions::Checking::required,
            .opset = model.opset(),
            .seed = options.seed,
            .spare_bytes = options.max_growth.value_or(default_growth(graph_)),
            .snapshots = options.snapshots,
            .survey = &survey_,
            .verdicts = &verdicts,
            .deferred = deferred,
            .legality = options.legality ? &options.legality : nullptr};
    how_.binds_all_rules = bool(rules.target.legality);
    if (how_.binds_all_rules) how_.legality = &rules.target.legality;
  }

  RewriteReport run() {
    if (options_.observer) options_.observer->begin(graph_, options_, how_);
    const Change dead = options_.passes ? passes_.remove_dead_code() : Change();
    how_.spare_bytes -= dead.bytes_added;
    const std::vector<NodeId> nodes = order_with_bodies(graph_);
    if (options_.observer && !dead.removed.empty())
      options_.observer->changed("the removal of dead code", dead, nodes);
    rewrite_limit_ = limits::kRewrites + limits::kRewritesPerNode * std::ssize(nodes);
    if (options_.passes) to_simplify_.add(nodes);
    if (options_.passes && !must_stop() && may_edit("merging weights", graph_[BlockId::main].sink))
      absorb("the merging of weights", passes_.merge_weights(how_));
    for (const std::string& phase : rules_.phases) run_phase(phase);
    report_.never_fired = never_fired(rules_, fired_, report_);
    return std::move(report_);
  }

 private:
  struct RuleStage {
    RuleIndex rules;
    Worklist pending;
  };
  struct MoveStage {
    struct Stuck {
      StuckMove record;
      int64_t revision;
    };
    MoveRunner runner;
    Worklist pending;
    std::map<NodeId, Stuck> stuck;
  };

  void enter(const std::string& phase) {
    rule_stages_.clear();
    move_stages_.clear();
    lowering_.reset();
    needing_opset_.clear();
    for (const Rule& rule : rules_.rules) {
      if (!rule.phases.contains(phase)) continue;
      if (rule.is_lowering && !lowering_) lowering_.emplace();
      (rule.is_lowering ? *lowering_ : rule_stages_[rule.priority]).rules.add(rule);
    }
    for (const Move& move : rules_.moves) {
      if (move.phases.contains(phase)) move_stages_.push_back({MoveRunner(move)});
    }
    const std::vector<NodeId> nodes = order_with_bodies(graph_);
    reach_ = 1;
    for (auto& [priority, stage] : rule_stages_) {
      reach_ = std::max(reach_, stage.rules.reach());
      stage.pending.add(nodes);
    }
    for (MoveStage& stage : move_stages_) {
      reach_ = std::max(reach_, stage.runner.starts().reach());
      stage.pending.add(nodes);
    }
    if (lowering_) lowering_->pending.add(nodes);
  }

  void run_phase(const std::string& phase) {
    enter(phase);
    while (!must_stop() && (work_once() || admit_wide_nodes() || retry_stuck_moves()))
      poll_interrupt();
    for (MoveStage& stage : move_stages_) {
      std::erase_if(report_.stuck,
                    [&](const StuckMove& earlier) { return earlier.move == stage.runner.name(); });
      for (auto& [id, stuck] : stage.stuck) {
        if (graph_[id].alive) report_.stuck.push_back(std::move(stuck.record));
      }
    }
    std::map<std::pair<int, const Rule*>, int64_t> counts;
    for (const auto& [place, need] : needing_opset_) {
      if (graph_[place.second].alive)
        report_.needing_opset[need.first][need.second->name] = ++counts[need];
    }
  }

  bool must_stop() const {
    return !report_.unsettled.empty() || report_.edits >= options_.max_edits ||
           (how_.deferred && how_.deferred->has_doubts());
  }

  /// Whether an edit may be made. An edit without a root forbids its rule everywhere.
  bool may_edit(std::string_view rule, NodeId id) {
    if (report_.edits + 1 == options_.max_edits)
      report_.last_edit = {std::string(rule), id, describe(graph_, id)};
    return std::ranges::none_of(options_.forbidden, [&](const Edit& edit) {
      return edit.rule == rule && (edit.root == id || edit.root == NodeId::none);
    });
  }

  void simplify(NodeId id) {
    if (!may_edit("folding and merging", id)) return;
    const int64_t folded = report_.folded, inlined = report_.inlined;
    const Change change = passes_.simplify(id, how_);
    absorb(report_.inlined > inlined ? "inlining"
           : report_.folded > folded ? "constant folding"
                                     : "the merging of equal values",
           change);
  }

  bool work_once() {
    const auto serve = [&](Worklist& pending, auto work) {
      if (pending.is_empty()) return false;
      const std::optional<NodeId> id = pending.take(graph_);
      if (id) work(*id);
      return id.has_value();
    };
    if (serve(to_infer_, [&](NodeId id) { infer(id); })) return true;
    if (serve(to_simplify_, [&](NodeId id) { simplify(id); })) return true;
    if (passes_.has_waiting_chain() && may_edit("folding chains", graph_[BlockId::main].sink)) {
      absorb("constant folding", passes_.fold_waiting_chain(how_));
      return true;
    }
    if (report_.applied() >= options_.max_rewrites) return false;
    for (auto& entry : rule_stages_) {
      RuleStage& stage = entry.second;
      if (serve(stage.pending, [&](NodeId id) { try_rules(stage.rules, id); })) return true;
    }
    for (MoveStage& stage : move_stages_) {
      if (serve(stage.pending, [&](NodeId id) { try_move(stage, id); })) return true;
    }
    return lowering_ && serve(lowering_->pending, [&](NodeId id) { lower(id); });
  }

  /// The narrowest of those that wait, in all stages at once so that their order holds.
  bool admit_wide_nodes() {
    std::vector<Worklist*> lists = {&to_infer_, &to_simplify_};
    for (auto& [priority, stage] : rule_stages_) lists.push_back(&stage.pending);
    for (MoveStage& stage : move_stages_) lists.push_back(&stage.pending);
    if (lowering_) lists.push_back(&lowering_->pending);
    size_t least = SIZE_MAX;
    for (const Worklist* list : lists) least = std::min(least, list->least_width());
    if (least == SIZE_MAX) return false;
    for (Worklist* list : lists) list->admit(least);
    return true;
  }

  /// What blocked a move may be far from where it starts, so any change is a reason to try again.
  bool retry_stuck_moves() {
    if (options_.once || report_.applied() >= options_.max_rewrites) return false;
    bool any = false;
    for (MoveStage& stage : move_stages_) {
      for (auto entry = stage.stuck.rbegin(); entry != stage.stuck.rend(); ++entry) {
        if (!graph_[entry->first].alive || entry->second.revision == report_.edits) continue;
        stage.pending.add(entry->first);
        any = true;
      }
    }
    return any;
  }

  void infer(NodeId id) {
    // If better types show that the node never could run, that is for the final check to say.
    if (!try_infer_node(graph_, id).value_or(false)) return;
    std::vector<NodeId> changed = {id};
    for (const ValueId output : graph_[id].outputs) {
      for (const Use use : graph_[output].uses) {
        changed.push_back(use.node);
        to_infer_.add(op_for(use.node));
      }
    }
    revisit("shape inference", {}, changed);
  }

  void try_rules(const RuleIndex& rules, NodeId id) {
    const auto has_not_failed = [&](const Rule& rule) {
      return !failed_.contains({&rule, id}) && may_edit(rule.name, id);
    };
    needing_opset_.erase({&rules, id});
    rules.try_at(graph_, id, how_, has_not_failed, [&](const Rule& rule, Attempt attempt) {
      if (attempt.needed_opset != 0)
        needing_opset_.try_emplace({&rules, id}, attempt.needed_opset, &rule);
      record(rule, id, std::move(attempt));
    });
  }

  void record(const Rule& rule, NodeId id, Attempt attempt) {
    if (options_.observer) options_.observer->tried_rule(rule, id, attempt);
    if (attempt.status == Attempt::Status::declined) return;
    if (attempt.took_effect()) {
      report_.add_tolerance_of(rule);
      fired_.insert(&rule);
      settle(rule.name, id, attempt.change);
    } else {
      failed_.emplace(&rule, id);
    }
    report_.record({rule.name, "", std::move(attempt)}, options_);
  }

  /// A plan that fails a check is undone, and the next cheapest is tried.
  void lower(NodeId id) {
    std::set<const Rule*> failing;
    const auto is_wanted = [&](const Rule& rule) {
      return !failing.contains(&rule) && !failed_.contains({&rule, id}) && may_edit(rule.name, id);
    };
    for (;;) {
      const std::vector<LoweringStep> plan =
          plan_lowering(graph_, id, lowering_->rules, how_, rules_.target.cost, is_wanted);
      if (std::ssize(plan) > options_.max_rewrites - report_.applied()) return;
      std::vector<Attempt> attempts = carry_out(plan);
      if (attempts.empty() || attempts.back().took_effect()) {
        for (size_t i = 0; i < plan.size(); ++i)
          record(*plan[i].rule, plan[i].node, std::move(attempts[i]));
        return;
      }
      const Rule& culprit = *plan[attempts.size() - 1].rule;
      failing.insert(&culprit);
      record(culprit, id, std::move(attempts.back()));
    }
  }

  /// All steps take effect, or else none, and the last attempt is the one that failed.
  std::vector<Attempt> carry_out(const std::vector<LoweringStep>& plan) {
    std::vector<Attempt> attempts;
    Graph::Transaction transaction(graph_);
    for (const LoweringStep& step : plan) {
      attempts.push_back(apply_lowering(graph_, step, lowering_->rules, how_));
      if (!attempts.back().took_effect()) return attempts;
    }
    transaction.commit();
    return attempts;
  }

  void try_move(MoveStage& stage, NodeId id) {
    if (!stage.runner.starts().has_rules_for(graph_[id]) || !may_edit(stage.runner.name(), id))
      return;
    MoveResult result =
        stage.runner.run(graph_, id, how_, options_.max_rewrites - report_.applied());
    if (options_.observer) options_.observer->tried_move(stage.runner.name(), id, result);
    stage.stuck.erase(id);
    if (result.committed) {
      Change whole;
      for (const Event& event : result.events) whole.append(event.attempt.change);
      // Nodes that the move both made and removed say nothing of its ancestry.
      const std::unordered_set<NodeId> made(whole.added.begin(), whole.added.end());
      std::erase_if(whole.removed, [&](NodeId gone) { return made.contains(gone); });
      for (const Rule* step : result.rules) report_.add_tolerance_of(*step);
      settle(stage.runner.name(), id, whole);
    } else if (result.started) {
      stage.stuck[id] = {std::move(result.stuck), report_.edits};
    }
    if (result.committed ||
        (!result.events.empty() && failed_.emplace(&stage.runner.name(), id).second)) {
      for (Event& event : result.events) report_.record(std::move(event), options_);
    }
  }

  void settle(const std::string& rule, NodeId root, const Change& change) {
    if (!lineage_.record(rule, root, change) || report_.applied() >= rewrite_limit_) {
      const bool grew = net_nodes_added_ > limits::kRewriteGenerations / 4;
      report_.unsettled = fmt::format("these rules {} without end: {} (stopped after {} rewrites)",
                                      grew ? "grow the graph" : "cycle",
                                      fmt::join(lineage_.culprits(), ", "), report_.applied() + 1);
    }
    net_nodes_added_ = std::max<int64_t>(
        0, net_nodes_added_ + std::ssize(change.added) - std::ssize(change.removed));
    absorb(rule, change);
  }

  /// Queues what a change may have made rewritable.
  void absorb(std::string_view cause, const Change& change) {
    how_.spare_bytes -= change.bytes_added;
    if (change.added.empty() && change.removed.empty() && change.rewired.empty()) return;
    ++report_.edits;
    for (const NodeId id : change.rewired) to_infer_.add(op_for(id));
    std::vector<NodeId> changed = change.added;
    changed.insert(changed.end(), change.rewired.begin(), change.rewired.end());
    for (const ValueId id : change.relieved) {
      // Its remaining users may now be all within one match, or free to fold it.
      constexpr size_t kFewUses = 16;
      const Value& value = graph_[id];
      if (value.uses.size() > (value.producer == NodeId::none ? 1 : kFewUses)) continue;
      if (value.producer != NodeId::none) changed.push_back(value.producer);
      for (const Use use : value.uses) changed.push_back(use.node);
    }
    revisit(cause, change, changed);
  }

  /// A body's sink stands for the node that owns the body.
  NodeId op_for(NodeId id) const {
    return graph_[id].is_sink() ? graph_[graph_[id].block].owner : id;
  }

  void revisit(std::string_view cause, const Change& change, std::vector<NodeId> changed) {
    for (NodeId& id : changed) id = op_for(id);
    std::erase_if(changed, [&](NodeId id) { return id == NodeId::none || !graph_[id].alive; });
    if (options_.observer) options_.observer->changed(cause, change, changed);
    vicinity_.explore(graph_, changed, reach_);
    if (options_.passes) to_simplify_.add(vicinity_.within(1));
    if (options_.once) return;
    for (auto& [priority, stage] : rule_stages_)
      stage.pending.add(vicinity_.within(stage.rules.reach()));
    for (MoveStage& stage : move_stages_)
      stage.pending.add(vicinity_.within(stage.runner.starts().reach()));
    if (lowering_) lowering_->pending.add(vicinity_.within(1));
  }

  Graph& graph_;
  const RuleSet& rules_;
  const RewriteOptions& options_;
  const Survey survey_{graph_};
  RewriteReport report_;
  Passes passes_;
  AttemptOptions how_;
  Worklist to_infer_, to_simplify_;
  std::map<int, RuleStage, std::greater<>> rule_stages_;
  std::vector<MoveStage> move_stages_;
  std::optional<RuleStage> lowering_;
  int reach_ = 1;
  Vicinity vicinity_;
  /// Rules and moves that were rejected or skipped at a node, so that each is reported once.
  std::set<std::pair<const void*, NodeId>> failed_;
  /// For the latest try of a stage at a node: the opset that a rule would have needed.
  std::map<std::pair<const RuleIndex*, NodeId>, std::pair<int, const Rule*>> needing_opset_;
  std::set<const Rule*> fired_;
  Lineage lineage_;
  int64_t rewrite_limit_ = 0;
  int64_t net_nodes_added_ = 0;
};

using Run = std::function<RewriteReport(DeferredChecks*)>;

/// Runs ahead of the checks. Nearly always they all pass, and the result is the one that waiting
/// for each would have given. Otherwise this gives nothing, and the model is as it was.
std::optional<RewriteReport> run_ahead(Model& model, const RewriteOptions& options,
                                       const Run& run) {
  constexpr size_t kManyNodes = 1000;
  if (options.on_event || options.observer || kernels::thread_count() == 1 ||
      model.graph.node_slots() < kManyNodes)
    return std::nullopt;
  std::optional<Graph> copy;
  if (!options.original) copy = model.graph;
  const Graph& original = copy ? *copy : *options.original;
  try {
    DeferredChecks checks;
    RewriteReport report = run(&checks);
    if (const auto errors = checks.finish()) {
      for (auto& [rule, tally] : report.rules) {
        if (errors->contains(rule))
          tally.largest_error = std::max(tally.largest_error, errors->at(rule));
      }
      return report;
    }
  } catch (const Error&) {  // it may have come of a wrong rewrite, so the second run decides
  } catch (...) {
    model.graph = original;
    throw;
  }
  model.graph = original;
  return std::nullopt;
}

RewriteReport rewrite_with(Model& model, const RuleSet& rules, const RewriteOptions& options,
                           bool trusts_names) {
  VerdictCache verdicts(options.seed);
  const Run run = [&](DeferredChecks* deferred) {
    declare_ops(model.graph, rules.ops);
    if (trusts_names) return Driver(model, rules, options, verdicts, deferred).run();
    const UntiedAxes untied(model.graph);
    const DeclaredExtents declared(model.graph);
    RewriteReport report = Driver(model, rules, options, verdicts, deferred).run();
    declared.withdraw_where_exposed(model.graph);
    return report;
  };
  std::optional<RewriteReport> report = run_ahead(model, options, run);
  if (!report) report = run(nullptr);
  tidy_functions(model, options.inline_functions);
  return std::move(*report);
}

}  // namespace

RewriteReport rewrite(Model& model, const RuleSet& rules, const RewriteOptions& options) {
  return rewrite_with(model, rules, options, false);
}

RewriteReport rewrite_trusting_names(Model& model, const RuleSet& rules,
                                     const RewriteOptions& options) {
  return rewrite_with(model, rules, options, true);
}

}  // namespace tenon
