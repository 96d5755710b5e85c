#include "tools/report/json.h"
#include "tools/report/optimize_report.h"

namespace tenon {
namespace {

Json budget_json(const BudgetReport& budget) {
  Json left_out = Json::array();
  for (const auto& [rule, node, reason] : budget.left_out)
    left_out.push_back({{"rule", rule}, {"node", node}, {"reason", reason}});
  return {{"max_error", budget.max_error ? Json(*budget.max_error) : Json()},
          {"error", budget.error},
          {"runs", budget.runs},
          {"kept", budget.kept},
          {"left_out", left_out}};
}

Json report_json(const OptimizeReport& report) {
  const RewriteReport& rewrites = report.rewrites;
  Json rules = Json::array(), problems = Json::array(), stuck = Json::array();
  for (const auto& [name, tally] : rewrites.rules) {
    rules.push_back(
        {{"name", name}, {"applied", tally.applied}, {"largest_error", tally.largest_error}});
  }
  for (const auto& [rule, move, attempt] : rewrites.problems) {
    problems.push_back({{"rule", rule},
                        {"node", attempt.place},
                        {"status", status_word(attempt.status)},
                        {"reason", attempt.reason}});
  }
  for (const StuckMove& move : rewrites.stuck) {
    stuck.push_back({{"move", move.move}, {"node", move.start}, {"reason", move.reason}});
  }
  Json held_back = Json::array();
  for (const auto& [opset, counts] : rewrites.needing_opset) {
    for (const auto& [rule, count] : counts)
      held_back.push_back({{"rule", rule}, {"opset", opset}, {"count", count}});
  }
  Json illegal = Json::array();
  for (const auto& [op, node, reason] : report.illegal)
    illegal.push_back({{"op", op}, {"node", node}, {"reason", reason}});
  return {
      {"nodes_before", node_total(report.ops_before)},
      {"nodes_after", node_total(report.ops_after)},
      {"all_nodes_before", node_total(report.all_ops_before)},
      {"all_nodes_after", node_total(report.all_ops_after)},
      {"end_to_end", end_to_end_word(report.end_to_end)},
      {"end_to_end_error", report.end_to_end.error},
      {"end_to_end_reason", report.end_to_end.reason},
      {"nodes_not_run", report.end_to_end.nodes_not_run},
      {"rewrites",
       {{"applied", rewrites.applied()},
        {"checked", rewrites.checked},
        {"unchecked", rewrites.unchecked},
        {"skipped", rewrites.skipped},
        {"rejected", rewrites.rejected},
        {"unsafe", rewrites.unsafe}}},
      {"passes",
       {{"folded", rewrites.folded},
        {"merged", rewrites.merged},
        {"dead", rewrites.dead},
        {"inlined", rewrites.inlined}}},
      {"tolerance", rewrites.tolerance},
      {"budget", report.budget ? budget_json(*report.budget) : Json()},
      {"ops_before", report.ops_before},
      {"ops_after", report.ops_after},
      {"all_ops_before", report.all_ops_before},
      {"all_ops_after", report.all_ops_after},
      {"rules", rules},
      {"never_fired", rewrites.never_fired},
      {"problems", problems},
      {"stuck_moves", stuck},
      {"held_back", held_back},
      {"stops_loading", report.stops_loading},
      {"target", report.target.empty() ? Json() : Json(report.target)},
      {"opset", report.opset},
      {"illegal", illegal},
      {"partitions", report.partitions.value_or(0)},
      {"needs_non_empty", rewrites.needing_non_empty},
      {"needs_no_broadcast", rewrites.needing_no_broadcast},
  };
}

Json run_json(const ModelRun& run) {
  Json json = {{"model", run.model},
               {"output", run.output.empty() ? Json() : Json(run.output)},
               {"status", run.status()},
               {"message", run.error.empty() ? run.finding : run.error}};
  if (run.error.empty()) {
    json["bytes_before"] = run.bytes_before;
    json["bytes_after"] = run.report.is_sound() ? Json(run.bytes_after) : Json();
    for (const auto& [when, cost] :
         {std::pair("before", run.cost_before), {"after", run.cost_after}}) {
      json[std::string("cost_") + when] = !run.report.is_sound()
                                              ? Json()
                                              : Json{{"multiply_adds", cost.multiply_adds},
                                                     {"computed_bytes", cost.computed_bytes},
                                                     {"uncounted_nodes", cost.uncounted}};
    }
    json.update(report_json(run.report));
  }
  json["seconds"] = run.seconds;
  return json;
}

}  // namespace

std::string to_json(const ModelRun& run) { return json_text(run_json(run)); }

std::string to_json(std::span<const ModelRun> runs, double seconds) {
  Json models = Json::array();
  for (const ModelRun& run : runs) models.push_back(run_json(run));
  return json_text({{"models", models}, {"never_fired", never_fired(runs)}, {"seconds", seconds}});
}

}  // namespace tenon
