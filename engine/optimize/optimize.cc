#include "engine/optimize/optimize.h"

#include <algorithm>

#include "engine/check/equivalence.h"
#include "engine/formats/model_file.h"
#include "engine/formats/onnx/ports.h"
#include "engine/graph/order.h"
#include "engine/interpreter/inputs.h"
#include "engine/ops/opset.h"
#include "engine/optimize/preparation.h"
#include "engine/rewrite/driver.h"
#include "engine/rewrite/functions.h"
#include "engine/rewrite/rule_index.h"

namespace tenon {
namespace {

void raise_opset(Model& model, int opset) {
  if (opset < model.opset() || opset > kOpset) {
    fail("the opset can be raised from the model's {} up to {}, but not set to {}", model.opset(),
         kOpset, opset);
  }
  model.opsets[""] = opset;
  replace_outdated_nodes(model.graph, opset);
}

Verdict check_as_written(const Graph& original, const Model& result, const RuleSet& rules,
                         const std::filesystem::path& format, const CheckOptions& options) {
  Model written = as_written(result, format);
  declare_ops(written.graph, rules.ops);
  return check_equivalence(Region::whole(original), Region::whole(written.graph), options);
}

/// The nodes at which some rule would fire at once, were the initializers bound.
int64_t count_blocked(const Model& model, const RuleSet& rules) try {
  const auto has_default = [&](ValueId input) { return bool(model.graph[input].fallback); };
  if (std::ranges::none_of(model.graph.inputs(), has_default)) return 0;
  Model bound = model;
  bind_initializers(bound);
  RuleIndex index;
  for (const Rule& rule : rules.rules) index.add(rule);
  int64_t blocked = 0;
  for (const NodeId id : order_with_bodies(bound.graph)) {
    const Graph::Transaction undone(bound.graph);
    index.try_at(
        bound.graph, id, {AttemptOptions::Checking::off, model.opset()},
        [](const Rule&) { return true; },
        [&](const Rule&, const Attempt& attempt) { blocked += attempt.took_effect(); });
  }
  return blocked;
} catch (const Error&) {
  return 0;  // the defaults do not fit, which is no fault of a model that is given other values
}

}  // namespace

size_t node_total(const OptimizeReport::OpCounts& ops) {
  size_t total = 0;
  for (const auto& [op, count] : ops) total += count;
  return total;
}

OptimizeReport optimize(Model& model, const RuleSet& rules, const OptimizeOptions& options) {
  OptimizeReport report{.ops_before = written_ops(model.graph)};
  bind_inputs(model, options.bind, options.notify);
  if (options.bind_initializers) bind_initializers(model);
  fix_shapes(model.graph, options.shapes);
  declare_ops(model.graph, rules.ops);
  CheckOptions check{.scope = CheckOptions::Scope::model, .seed = options.rewriting.seed};
  if (!options.inputs.empty())
    check.inputs = arrange_inputs(model.graph, options.inputs, options.notify);
  report.original = model.graph;

  for (const std::string& name : options.keep) keep_value(model.graph, name);
  if (options.opset) raise_opset(model, *options.opset);
  report.rewrites = rewrite(model, rules, options.rewriting);
  report.ops_after = written_ops(model.graph);
  if (!report.rewrites.unsettled.empty()) {
    report.end_to_end.reason = "the rules did not settle";
    return report;
  }
  if (options.on_final_check) options.on_final_check();
  check.tolerance = report.rewrites.tolerance;
  report.end_to_end = check_as_written(report.original, model, rules, options.format, check);
  if (report.rewrites.problems.empty() &&
      report.rewrites.applied() < options.rewriting.max_rewrites && !options.rewriting.once) {
    report.blocked_by_inputs = count_blocked(model, rules);
  }
  return report;
}

}  // namespace tenon
