#include "engine/optimize/optimize.h"

#include <algorithm>
#include <numeric>

#include "engine/formats/model_file.h"
#include "engine/formats/onnx/ports.h"
#include "engine/graph/order.h"
#include "engine/interpreter/inputs.h"
#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "engine/optimize/error_budget.h"
#include "engine/optimize/final_check.h"
#include "engine/optimize/inferred_types.h"
#include "engine/optimize/legality.h"
#include "engine/optimize/output_slices.h"
#include "engine/optimize/preparation.h"
#include "engine/optimize/regions.h"
#include "engine/rewrite/driver.h"
#include "engine/rewrite/rule_index.h"

namespace tenon {
namespace {

void set_opset(Model& model, int opset) {
  if (opset < kOldestOpset || opset > kOpset)
    fail("the opset can be set from {} up to {}, but not to {}", kOldestOpset, kOpset, opset);
  const bool is_lower = opset < model.opset();
  model.opsets[""] = opset;
  // The writer raises it to what the result needs. Before IR 4, each weight must be an input.
  if (is_lower) model.ir_version = std::min<int64_t>(model.ir_version, 4);
  if (!is_lower) replace_outdated_nodes(model.graph, opset);
}

/// Rewrites a model, as often as it takes to find and leave out what makes the final check fail.
class Optimizer {
 public:
  Optimizer(Model& model, const RuleSet& rules, const OptimizeOptions& options,
            OptimizeReport& report)
      : model_(model),
        rules_(rules),
        options_(options),
        report_(report),
        opsets_(model.opsets),
        final_check_(report.original, rules, options) {}

  void run(const RewriteOptions& how) {
    constexpr size_t kMostLeftOut = 16;
    rewrite_and_check(how);
    RewriteOptions quiet = how;
    std::tie(quiet.on_event, quiet.snapshots) = std::pair(nullptr, false);
    std::vector<Event> culprits;
    while (report_.end_to_end.failed() && culprits.size() < kMostLeftOut) {
      std::optional<Event> culprit = bisect(quiet);
      if (culprit) culprits.push_back(std::move(*culprit));
      rewrite_anew(quiet);
      if (!culprit) break;
    }
    for (Event& culprit : culprits) report_.rewrites.record(std::move(culprit), how);
  }

  void list_illegal_nodes(int former_opset) {
    const int asked = report_.opset_asked.value_or(model_.opset());
    while (model_.opset() < former_opset &&
           !illegal_nodes(model_.graph, model_.opset(), {}).empty())
      ++model_.opsets[""];
    // The writer may add a copy, to give an output its name.
    Graph written = as_written(model_, options_.format).graph;
    declare_ops(written, rules_.ops);
    report_.illegal = illegal_nodes(written, asked, rules_.target.legality);
  }

 private:
  void rewrite_and_check(RewriteOptions how) {
    if (options_.keep.empty() && options_.rename.empty() && !report_.opset_asked)
      how.original = &report_.original;
    for (const std::string& name : options_.keep) keep_value(model_.graph, name);
    rename_interface(model_.graph, options_.rename);
    const int former_opset = model_.opset();
    if (report_.opset_asked) set_opset(model_, *report_.opset_asked);
    report_.rewrites = rewrite(model_, rules_, how);
    if (rules_.target.legality || model_.opset() < former_opset) list_illegal_nodes(former_opset);
    if (options_.partition) partition();
    report_.end_to_end = report_.rewrites.unsettled.empty()
                             ? final_check_(model_, report_.rewrites)
                             : Verdict{.reason = "the rules did not settle"};
  }

  void partition() {
    const Graph& graph = model_.graph;
    const auto is_legal = [&](NodeId id) {
      return graph[id].bodies.empty() &&
             !why_illegal(graph, id, model_.opset(), &rules_.target.legality);
    };
    report_.partitions = partition_regions(model_, is_legal, rules_.target.name);
  }

  void rewrite_anew(const RewriteOptions& how) {
    std::tie(model_.graph, model_.opsets) = std::tie(report_.original, opsets_);
    rewrite_and_check(how);
  }

  /// Forbids the first edit after which the check fails. Nothing if it fails before any.
  std::optional<Event> bisect(RewriteOptions& how) {
    constexpr int kMostPerRule = 3;
    RewriteOptions cut_short = how;
    cut_short.observer = nullptr;
    std::optional<Event> culprit;
    Edit edit;
    for (int64_t passing = -1, failing = report_.rewrites.edits + 1; failing - passing > 1;) {
      cut_short.max_edits = std::midpoint(passing, failing);
      if (options_.on_check)
        options_.on_check(fmt::format(
            "the final check failed; looking among {} edits for the cause", failing - passing));
      rewrite_anew(cut_short);
      const Verdict& verdict = report_.end_to_end;
      (verdict.failed() ? failing : passing) = cut_short.max_edits;
      if (!verdict.failed()) continue;
      if (failing == 0) return std::nullopt;
      edit = report_.rewrites.last_edit;
      culprit = {
          edit.rule,
          "",
          {Attempt::Status::rejected, "the whole model fails with it: " + explanation(verdict),
           Veto::other, verdict, edit.place}};
    }
    if (!culprit) return std::nullopt;
    if (std::ranges::count(how.forbidden, edit.rule, &Edit::rule) + 1 == kMostPerRule) {
      edit.root = NodeId::none;
      culprit->attempt.reason += "; the rule is left out everywhere";
    }
    how.forbidden.push_back(std::move(edit));
    return culprit;
  }

  Model& model_;
  const RuleSet& rules_;
  const OptimizeOptions& options_;
  OptimizeReport& report_;
  const Opsets opsets_;
  FinalCheck final_check_;
};

/// The nodes at which some rule would fire at once, were the initializers bound.
int64_t count_blocked(const Model& model, const RuleSet& rules, const Legality& legality) {
  const auto has_default = [&](ValueId input) { return bool(model.graph[input].fallback); };
  if (std::ranges::none_of(model.graph.inputs(), has_default)) return 0;
  Model bound = model;
  // Defaults that do not fit are no fault of a model that is given other values.
  if (!refusable([&] { bind_initializers(bound); })) return 0;
  RuleIndex index;
  for (const Rule& rule : rules.rules) {
    if (!rule.is_lowering) index.add(rule);
  }
  int64_t blocked = 0;
  for (const NodeId id : order_with_bodies(bound.graph)) {
    const Graph::Transaction undone(bound.graph);
    index.try_at(
        bound.graph, id,
        {.checking = AttemptOptions::Checking::off,
         .opset = model.opset(),
         .legality = legality ? &legality : nullptr},
        [](const Rule&) { return true; },
        [&](const Rule&, const Attempt& attempt) { blocked += attempt.took_effect(); });
  }
  return blocked;
}

bool has_user_rules(const RuleSet& set) {
  const auto any_of = [](const std::vector<Rule>& rules) {
    return !std::ranges::all_of(rules, &Rule::is_shipped);
  };
  return any_of(set.rules) || std::ranges::any_of(set.moves, [&](const Move& move) {
           return any_of(move.starts) || any_of(move.steps);
         });
}

}  // namespace

size_t node_total(const OptimizeReport::OpCounts& ops) {
  size_t total = 0;
  for (const auto& [op, count] : ops) total += count;
  return total;
}

OptimizeReport optimize(Model& model, const RuleSet& all_rules, const OptimizeOptions& options) {
  RuleSet rules = all_rules;
  const std::vector<Rule> approximate = take_budgeted_rules(rules, options);
  if (options.partition && !approximate.empty())
    fail("partition the model after it has been approximated");
  OptimizeReport report{.ops_before = written_ops(model.graph),
                        .all_ops_before = written_ops_with_subgraphs(model.graph)};
  const Target& target = rules.target;
  if (options.partition && !target.legality) fail("partitioning needs a target that lists its ops");
  report.target = target.name;
  report.is_budget_idle = options.max_error && approximate.empty();
  report.opset_asked = options.opset ? options.opset : target.opset;
  bind_inputs(model, options.bind, options.notify);
  if (options.bind_initializers) bind_initializers(model);
  drop_outputs(model.graph, options.drop_outputs);
  set_input_shapes(model.graph, options.shapes);
  for (const std::string& slice : options.slices) slice_output(model.graph, slice);
  declare_ops(model.graph, rules.ops);
  report.original = model.graph;
  const int original_opset = model.opset();
  RewriteOptions how = options.rewriting;
  if (target.legality) how.legality = target.legality;
  // A body is legal or not only as the nodes of its callers.
  how.inline_functions |= target.legality || report.opset_asked.value_or(kOpset) < original_opset;
  const bool is_for_onnxruntime = !how.legality && is_onnx_path(options.format);
  if (is_for_onnxruntime) how.legality = default_legality(report.original);
  Optimizer optimizer(model, rules, options, report);
  optimizer.run(how);
  if (!approximate.empty() && report.is_sound()) {
    spend_error_budget(model, approximate, rules, options, how, report);
    if (target.legality) optimizer.list_illegal_nodes(model.opset());
  }
  if (is_for_onnxruntime && (report.opset_asked || has_user_rules(rules)))
    report.stops_loading = what_stops_loading(report.original, original_opset, model);
  report.opset = model.opset();
  if (!is_onnx_path(options.format) || target.opset) report.rewrites.needing_opset.clear();
  report.ops_after = written_ops(model.graph);
  report.all_ops_after = written_ops_with_subgraphs(model.graph);
  if (report.is_sound() && report.rewrites.problems.empty() &&
      report.rewrites.applied() < options.rewriting.max_rewrites && !options.rewriting.once) {
    report.blocked_by_inputs = count_blocked(model, rules, how.legality);
  }
  if (report.is_sound()) declare_inferred_types(model);
  return report;
}

}  // namespace tenon
