#include "engine/optimize/final_check.h"

#include <map>

#include "engine/check/model_check.h"
#include "engine/formats/model_file.h"
#include "engine/interpreter/inputs.h"
#include "engine/ops/function.h"

namespace tenon {

FinalCheck::FinalCheck(const Graph& original, const RuleSet& rules, const OptimizeOptions& options)
    : original_(original), rules_(rules), options_(options) {
  if (!options.inputs.empty())
    samples_ = {arrange_inputs(original, options.inputs, options.notify)};
}

Verdict FinalCheck::operator()(const Model& result, const RewriteReport& rewrites) const {
  const double tolerance = rewrites.tolerance;
  if (options_.on_final_check) options_.on_final_check();
  Graph written = as_written(result, options_.format).graph;
  declare_ops(written, rules_.ops);
  if (written.inputs().size() != original_.inputs().size())
    return {Verdict::Outcome::different, "the numbers of inputs differ"};
  std::map<std::string_view, ValueId> inputs;
  for (const ValueId input : written.inputs()) inputs.emplace(written[input].name, input);
  Region interface;
  for (const ValueId input : original_.inputs()) {
    const std::string& name = original_[input].name;
    const auto twin = inputs.find(options_.rename.contains(name) ? options_.rename.at(name) : name);
    if (twin == inputs.end())
      return {Verdict::Outcome::different, fmt::format("input '{}' is lost", name)};
    interface.inputs.push_back(twin->second);
  }
  for (size_t i = 0; i < written.outputs().size(); ++i) {
    if (!written[BlockId::main].ports[i].internal)
      interface.outputs.push_back(written.outputs()[i]);
  }
  Miter miter(original_, std::move(written), interface);
  const auto [runs, alignment] = check_models(miter, {.seed = options_.rewriting.seed,
                                                      .tolerance = tolerance,
                                                      .steps = rewrites.steps,
                                                      .domain = rewrites.domain,
                                                      .samples = samples_,
                                                      .outputs_only = tolerance > 0,
                                                      .region_budget = Budget::recheck(),
                                                      .notify = options_.notify,
                                                      .on_progress = options_.on_check});
  Verdict verdict = runs;
  if (verdict.failed()) return verdict;
  verdict.inputs.clear();
  for (const Difference& difference : alignment.unexplained) {
    if (!difference.is_untested) return {Verdict::Outcome::different, to_string(miter, difference)};
    if (verdict.reason.empty()) verdict.reason = to_string(miter, difference);
  }
  return verdict;
}

}  // namespace tenon
