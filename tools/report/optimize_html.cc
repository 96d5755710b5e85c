#include "tools/report/optimize_html.h"
#include "patterns/yaml/pack.h"
#include "tools/report/cost.h"
#include "tools/report/optimize_report.h"
#include "tools/report/page.h"

namespace tenon {
namespace {

PageData cost_data(const ModelCost& cost) {
  return {{"flops", cost.flops},
          {"constant_bytes", cost.constant_bytes},
          {"computed_bytes", cost.computed_bytes},
          {"uncounted", cost.uncounted}};
}

}  // namespace

void Gallery::attach(RewriteOptions& options) {
  options.snapshots = true;
  options.on_event = [this, next = std::move(options.on_event)](const Event& event) {
    const Attempt& attempt = event.attempt;
    const auto drawn = [](const auto& graph) { return graph ? draw(*graph) : Drawing(); };
    exhibits_.push_back({event.rule, event.move, attempt.place, attempt.reason, attempt.status,
                         attempt.verdict.error, drawn(attempt.before), drawn(attempt.after)});
    if (next) next(event);
  };
}

std::string to_html(const ModelRun& run, const OptimizeContext& context) {
  const OptimizeReport& report = run.report;
  PageData data = PageData::parse(to_json(run));
  // Pages are passed around, so they hold no local paths.
  data.erase("model");
  data.erase("output");
  data["title"] = std::filesystem::path(run.model).filename().string();
  data["cost_before"] = cost_data(run.cost_before);
  data["cost_after"] = cost_data(run.cost_after);
  data["finding"] = run.finding;
  data["hints"] = hints_of(report, context.result);
  data["docs"] = PageData::array();
  for (const auto& pack : with_includes(context.packs)) {
    for (const RuleDefinition* rule : pack->all_rules()) {
      if (report.rewrites.rules.contains(rule->name))
        data["docs"].push_back(PageData::array({rule->name, rule->doc}));
    }
  }
  PageData& exhibits = data["exhibits"] = PageData::array();
  for (const Gallery::Exhibit& exhibit : context.gallery.exhibits()) {
    exhibits.push_back({{"rule", exhibit.rule},
                        {"move", exhibit.move},
                        {"place", exhibit.place},
                        {"status", status_word(exhibit.status)},
                        {"reason", exhibit.reason},
                        {"error", exhibit.error},
                        {"before", drawing_data(exhibit.before)},
                        {"after", drawing_data(exhibit.after)}});
  }
  return assemble_page("optimize.js", data);
}

}  // namespace tenon
