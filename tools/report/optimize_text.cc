#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/support/words.h"
#include "tools/report/optimize_report.h"
#include "tools/report/shell.h"

namespace tenon {
namespace {

class SummaryTable {
 public:
  void add(std::string label, std::string first = "", std::string second = "") {
    rows_.push_back({std::move(label), std::move(first), std::move(second)});
  }

  std::string text() const {
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row[0].size());
    std::string all;
    for (const auto& [label, first, second] : rows_) {
      all +=
          label.empty() ? "\n" : fmt::format("{:<{}}  {:>9}  {:>9}\n", label, width, first, second);
    }
    return all;
  }

 private:
  std::vector<std::array<std::string, 3>> rows_;
};

void add_op_rows(SummaryTable& table, const OptimizeReport& report) {
  std::map<std::string, std::pair<size_t, size_t>> ops;
  for (const auto& [op, count] : report.all_ops_before) ops[op].first = count;
  for (const auto& [op, count] : report.all_ops_after) ops[op].second = count;
  table.add("op", "before", "after");
  for (const auto& [op, counts] : ops) {
    if (counts.first != counts.second)
      table.add(op, std::to_string(counts.first), std::to_string(counts.second));
  }
  table.add("all nodes", std::to_string(node_total(report.all_ops_before)),
            std::to_string(node_total(report.all_ops_after)));
}

std::string count_text(double count) {
  if (count < 1e4) return fmt::format("{:.0f}", count);
  if (count < 1e6) return fmt::format("{:.1f} k", count / 1e3);
  return count < 1e9 ? fmt::format("{:.1f} M", count / 1e6) : fmt::format("{:.2f} G", count / 1e9);
}

void add_cost_rows(SummaryTable& table, const ModelRun& run) {
  const ModelCost &before = run.cost_before, &after = run.cost_after;
  // A sum that leaves nodes out is only a lower bound.
  const auto bound = [](const ModelCost& cost) { return cost.uncounted > 0 ? ">" : ""; };
  const auto bytes = [&](const ModelCost& cost) {
    return bound(cost) + size_text(static_cast<int64_t>(std::min(cost.computed_bytes, 0x1p62)));
  };
  table.add("multiply-adds", bound(before) + count_text(before.multiply_adds),
            bound(after) + count_text(after.multiply_adds));
  table.add("computed", bytes(before), bytes(after));
  table.add("size", size_text(run.bytes_before), size_text(run.bytes_after));
}

/// A line for each kind of illegal node, with the first few of its nodes.
std::string illegal_text(const std::vector<IllegalNode>& nodes) {
  constexpr size_t kShown = 3;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> kinds;
  for (const IllegalNode& node : nodes) kinds[{node.op, node.reason}].push_back(node.node);
  std::string text;
  for (const auto& [kind, places] : kinds) {
    const size_t shown = std::min(places.size(), kShown);
    text += fmt::format("not legal    {} {}, since {}: {}{}\n", places.size(), kind.first,
                        kind.second, fmt::join(std::span(places).first(shown), ", "),
                        shown < places.size() ? ", and more that --report lists" : "");
  }
  return text;
}

std::string budget_text(const BudgetReport& budget) {
  constexpr size_t kShown = 5;
  std::string text = fmt::format(
      "approximate  error {:.2g} on the given inputs{}; {} kept and {} left out, in {}\n",
      budget.error, budget.max_error ? fmt::format(", within {:g}", *budget.max_error) : "",
      budget.kept, budget.left_out.size(), counted(budget.runs, "run"));
  for (const auto& [rule, node, reason] :
       std::span(budget.left_out).first(std::min(budget.left_out.size(), kShown)))
    text += fmt::format("left out     {} at {}: {}\n", rule, node, reason);
  return text +
         (budget.left_out.size() > kShown ? "             and more that --report lists\n" : "");
}

/// ", 2 skipped, 1 rejected": those that are not zero.
std::string counts_text(std::initializer_list<std::pair<int64_t, std::string_view>> counts) {
  std::string text;
  for (const auto& [count, what] : counts)
    text += count == 0 ? "" : fmt::format(", {} {}", count, what);
  return text;
}

std::string rule_counts_text(const std::map<std::string, int64_t>& rules) {
  std::vector<std::string> counts;
  counts.reserve(rules.size());
  for (const auto& [rule, count] : rules) counts.push_back(fmt::format("{} ({})", rule, count));
  return fmt::to_string(fmt::join(counts, ", "));
}

std::string problem_text(const Event& event) {
  using Status = Attempt::Status;
  const Attempt& attempt = event.attempt;
  const char* fate = attempt.status == Status::rejected  ? "was rejected and undone"
                     : attempt.status == Status::skipped ? "was skipped, since it cannot be checked"
                                                         : "was applied unchecked";
  return fmt::format("{} at {} {}: {}", event.rule, attempt.place, fate, attempt.reason);
}

std::string final_check_text(const Verdict& verdict, bool is_approximate) {
  if (!verdict.passed()) return fmt::format("{}: {}", end_to_end_word(verdict), verdict.reason);
  std::string figures =
      fmt::format("{}, max error {:.2g}", counted(verdict.trials, "trial"), verdict.error);
  if (verdict.error > 0.05 && !is_approximate)
    figures += ", since the model amplifies rounding; each changed region passed on its own";
  if (verdict.reason.empty()) return "passed " + figures;
  const std::string gap = verdict.nodes_not_run > 0
                              ? counted(verdict.nodes_not_run, "node") + " not run"
                              : "not all compared";
  return fmt::format("passed in part ({}), {}: {}", gap, figures, verdict.reason);
}

}  // namespace

std::string_view end_to_end_word(const Verdict& verdict) {
  return verdict.passed() ? "passed" : verdict.failed() ? "failed" : "not run";
}

std::string_view status_word(Attempt::Status status) {
  constexpr std::array kWords = {"declined", "tagged",   "checked", "unchecked",
                                 "skipped",  "rejected", "unsafe"};
  return kWords.at(index_of(status));
}

std::vector<std::string> warnings_of(const OptimizeReport& report) {
  constexpr int kShownPerRule = 3;
  std::vector<std::string> warnings;
  std::map<std::string, int> counts;
  for (const Event& event : report.rewrites.problems) {
    if (event.attempt.status == Attempt::Status::unsafe) continue;  // no fault of anyone's
    if (++counts[event.rule] <= kShownPerRule) warnings.push_back(problem_text(event));
  }
  for (const auto& [rule, count] : counts) {
    if (count > kShownPerRule)
      warnings.push_back(fmt::format("{} had {} more such problems; --report lists them", rule,
                                     count - kShownPerRule));
  }
  warnings.insert(warnings.end(), report.stops_loading.begin(), report.stops_loading.end());
  if (report.end_to_end.outcome == Verdict::Outcome::unchecked && report.is_sound()) {
    warnings.emplace_back(
        "the whole model could not be checked; if it needs particular values or sizes, give them "
        "with --inputs");
  }
  return warnings;
}

std::string never_fired_hint(std::span<const std::string> names) {
  const size_t shown = std::min<size_t>(names.size(), 5);
  return fmt::format("{}{} never fired; \"tenon explain {} MODEL\" with the same flags says why",
                     fmt::join(names.first(shown), ", "),
                     names.size() > shown ? fmt::format(" and {} more", names.size() - shown) : "",
                     shell_word(names.front()));
}

std::string size_text(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e3) return fmt::format("{} B", bytes);
  if (size < 1e6) return fmt::format("{:.1f} kB", size / 1e3);
  return size < 1e9 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.2f} GB", size / 1e9);
}

std::vector<std::string> hints_of(const OptimizeReport& report, const Model& result) {
  std::vector<std::string> hints;
  if (report.blocked_by_inputs > 0) {
    hints.push_back(
        fmt::format("weights that are also listed as inputs block {} or more rewrites; "
                    "--bind-initializers makes them constants",
                    report.blocked_by_inputs));
  }
  if (report.is_budget_idle)
    hints.emplace_back(
        "no rule of this run is approximate, so --max-error changed nothing; try --rules default "
        "--rules float16");
  if (!result.absent_constants.empty()) {
    hints.push_back(
        fmt::format("no data is given for {}, so nothing was folded there; --bind gives data, and "
                    "--stand-ins seeded values",
                    counted(result.absent_constants.size(), "constant")));
  }
  return hints;
}

std::optional<std::string> finding_of(const OptimizeReport& report, bool strict) {
  if (!report.is_sound()) {
    const std::string& unsettled = report.rewrites.unsettled;
    return (unsettled.empty() ? "the result differs from the original: " + report.end_to_end.reason
                              : unsettled) +
           "; nothing was written";
  }
  if (report.opset != report.opset_asked.value_or(report.opset)) {
    return fmt::format("opset {} cannot express all nodes, so the result has opset {}",
                       *report.opset_asked, report.opset);
  }
  if (!report.illegal.empty() && !report.partitions) {
    std::set<std::string> ops;
    for (const IllegalNode& node : report.illegal) ops.insert(node.op);
    return fmt::format("the result holds {} that the target {} does not take: {}",
                       counted(std::ssize(report.illegal), "node"), report.target,
                       fmt::join(ops, ", "));
  }
  if (strict && report.rewrites.rejected > 0) return "--strict: a rewrite was rejected";
  if (strict && !report.end_to_end.passed()) return "--strict: the final check could not run";
  return std::nullopt;
}

std::string summary_text(const ModelRun& run) {
  const OptimizeReport& report = run.report;
  const RewriteReport& rewrites = report.rewrites;
  SummaryTable table;
  add_op_rows(table, report);
  if (report.is_sound()) add_cost_rows(table, run);
  table.add("");
  if (!rewrites.rules.empty()) {
    table.add("rule", "fired", "max error");
    for (const auto& [name, tally] : rewrites.rules) {
      table.add(name, std::to_string(tally.applied), fmt::format("{:.2g}", tally.largest_error));
    }
    table.add("");
  }
  std::string text = table.text();
  text +=
      fmt::format("rewrites     {} applied, {} checked{}\n", rewrites.applied(), rewrites.checked,
                  counts_text({{rewrites.unchecked, "unchecked"},
                               {rewrites.skipped, "skipped"},
                               {rewrites.rejected, "rejected"},
                               {rewrites.unsafe, "left out as unsafe"}}));
  const std::string passes = counts_text({{rewrites.folded, "folded"},
                                          {rewrites.merged, "merged"},
                                          {rewrites.dead, "dead"},
                                          {rewrites.inlined, "inlined"}});
  if (!passes.empty()) text += fmt::format("other nodes  {}\n", passes.substr(2));
  if (rewrites.tolerance > 0)
    text += fmt::format("approximate  by design, with tolerances that add up to {:.2g}\n",
                        rewrites.tolerance);
  if (!rewrites.needing_non_empty.empty()) {
    text += fmt::format("domain       the result is not meant for empty tensors, because of {}\n",
                        rule_counts_text(rewrites.needing_non_empty));
  }
  if (!rewrites.needing_no_broadcast.empty()) {
    text += fmt::format(
        "domain       the result may refuse inputs whose dynamic axes agree only by broadcasting, "
        "because of {}\n",
        rule_counts_text(rewrites.needing_no_broadcast));
  }
  for (const auto& [opset, rules] : rewrites.needing_opset)
    text += fmt::format("held back    --opset {} would allow {}\n", opset, rule_counts_text(rules));
  if (report.budget && report.is_sound()) text += budget_text(*report.budget);
  text += illegal_text(report.illegal);
  if (report.partitions)
    text += fmt::format("partitions   {} for {}\n", counted(*report.partitions, "function"),
                        report.target);
  text += fmt::format(
      "whole model  {}{}\n", final_check_text(report.end_to_end, rewrites.tolerance > 0),
      report.budget && report.is_sound() ? ", before the approximate rewrites" : "");
  return text + fmt::format("time         {:.2f} s\n", run.seconds);
}

}  // namespace tenon
