#include "tools/report/optimize_report.h"

namespace tenon {

void ModelRun::optimize(Model& subject, const RuleSet& rules, const OptimizeOptions& options,
                        bool strict, const Notify& warn) {
  report = tenon::optimize(subject, rules, options);
  finding = finding_of(report, strict).value_or("");
  for (const std::string& warning : warnings_of(report)) warn(warning);
  for (const std::string& hint : hints_of(report, subject)) options.notify(hint);
  cost_before = estimate_cost(report.original);
  cost_after = estimate_cost(subject.graph);
}

}  // namespace tenon
