#include "engine/check/audit.h"

#include <algorithm>
#include <cmath>

#include "engine/check/causes.h"
#include "engine/check/closeness.h"
#include "engine/check/interface.h"
#include "engine/check/judge.h"
#include "engine/check/model_check.h"
#include "engine/interpreter/inputs.h"
#include "engine/support/words.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;

Audit audit_of(const Graph& graph, const Verdict& verdict) {
  Audit result{verdict.outcome, "different: " + explanation(verdict), verdict.error,
               verdict.trials};
  result.nodes_not_run = verdict.nodes_not_run;
  for (size_t i = 0; i < verdict.inputs.size(); ++i) {
    const Value& input = graph[graph.inputs()[i]];
    const auto* tensor = std::get_if<Tensor>(&verdict.inputs[i]);
    if (tensor && !(*tensor == input.fallback)) result.inputs.emplace(input.name, *tensor);
  }
  return result;
}

void conclude(Audit& result, const CheckResult& runs) {
  if (!result.undecided.empty()) {
    result.outcome = Outcome::unchecked;
    result.message =
        fmt::format("undecided: {} neither explained nor shown",
                    result.undecided.size() == 1 ? "a difference is" : "differences are");
    return;
  }
  result.outcome = Outcome::equivalent;
  result.message = fmt::format("equivalent in {}, max error {:.2g}",
                               counted(result.trials, "trial"), result.error);
  if (runs.nodes_not_run > 0)
    result.message +=
        fmt::format("; {} not run: {}", counted(runs.nodes_not_run, "node"), runs.reason);
}

std::vector<Audit::Distance> distances_on(const Miter& miter,
                                          const std::vector<std::vector<Datum>>& samples) {
  const Program first(miter.model(0)), second(miter.model(1));
  std::vector<Audit::Distance> distances(first.region().outputs.size());
  for (const std::vector<Datum>& sample : samples) {
    const std::vector<Datum> expected = first.run(sample), actual = second.run(sample);
    for (size_t i = 0; i < distances.size(); ++i) {
      auto& [output, absolute, error] = distances[i];
      output = miter.graph()[BlockId::main].ports[i].name;
      const auto *a = std::get_if<Tensor>(&expected[i]), *b = std::get_if<Tensor>(&actual[i]);
      if (!a || !b || !is_computable(a->dtype())) continue;
      const bool are_alike = a->dtype() == b->dtype() && a->shape() == b->shape();
      error = std::max<double>(
          error, are_alike ? measure(*a, *b, Yardstick::tensor, true).error : INFINITY);
      for (int64_t k = 0; are_alike && k < a->size(); ++k)
        absolute = std::fmax(absolute, std::abs(a->at(k) - b->at(k)));
      if (!std::isfinite(error)) absolute = INFINITY;
    }
  }
  return distances;
}

Audit audit_on_samples(const Miter& miter, ModelCheckOptions& options) {
  if (options.samples.empty()) fail("only the given inputs are to be compared, and none are given");
  for (std::vector<Datum>& sample : options.samples)
    sample = with_defaults(miter.graph(), std::move(sample));
  const CheckResult runs = check_equivalence(miter.model(0), miter.model(1),
                                             {.seed = options.seed,
                                              .budget = {.work = 0, .trials = 0},
                                              .tolerance = options.tolerance,
                                              .samples = options.samples});
  Audit result = audit_of(miter.graph(), runs);
  if (!runs.failed() && (!runs.passed() || !runs.barren_sample.empty() || runs.nodes_not_run > 0)) {
    result.outcome = Outcome::unchecked;
    result.message = "nothing could be compared: " +
                     (runs.barren_sample.empty() ? runs.reason : runs.barren_sample);
    return result;
  }
  if (runs.passed()) conclude(result, runs);
  if (runs.passed() || runs.actual) result.distances = distances_on(miter, options.samples);
  return result;
}

std::string mismatch_text(const Divergence& divergence) {
  const Tensor &expected = divergence.expected, &actual = divergence.actual;
  if (!expected || !actual) return "";
  if (divergence.element < 0) {
    return fmt::format("type           {}, and should be {}\n", to_string(type_of(actual)),
                       to_string(type_of(expected)));
  }
  return fmt::format("worst element  {} of {} is {}, and should be {}\n",
                     position_text(expected.shape(), divergence.element),
                     to_string(type_of(expected)), element_text(actual, divergence.element),
                     element_text(expected, divergence.element));
}

}  // namespace

Audit audit(Model first, Model second, const AuditOptions& options) {
  if (!std::isfinite(options.tolerance) || options.tolerance < 0)
    fail("a tolerance is a finite number from 0 up, not {}", options.tolerance);
  const Pairing pairing = pair_interfaces(first, second, options);
  ModelCheckOptions check{.seed = options.seed,
                          .tolerance = options.tolerance,
                          .domain = options.domain,
                          .outputs_only = options.outputs_only || options.tolerance > 0,
                          .searches = true,
                          .notify = options.notify,
                          .on_progress = options.on_progress};
  if (!options.inputs.empty())
    check.samples.push_back(arrange_inputs(first.graph, options.inputs, options.notify));
  for (const NamedTensors& sample : options.more_inputs)
    check.samples.push_back(arrange_inputs(first.graph, sample, options.notify));
  Miter miter(first.graph, std::move(second.graph), pairing.second);
  if (options.inputs_only) return audit_on_samples(miter, check);

  const auto [runs, alignment] = check_models(miter, check);
  Audit result = audit_of(miter.graph(), runs);
  result.trials += alignment.trials;
  std::vector<Difference> differences = alignment.unexplained;
  // An earlier difference may need other inputs than those that were found.
  const auto shows = [&, &found = runs](const Difference& difference) {
    return bool(describe_divergence(miter, difference.original, difference.changed, found.inputs,
                                    options.seed)
                    .actual);
  };
  if (runs.failed() && differences.size() > 1) {
    const auto first_shown = std::ranges::find_if(differences, shows);
    if (first_shown != differences.end()) differences.erase(differences.begin(), first_shown);
  }
  for (const Difference& difference : differences) {
    // A value that is wrong on the models' own inputs has been shown to differ, as an output has.
    const auto a = runs.signatures.find(difference.original),
               b = runs.signatures.find(difference.changed);
    const bool may_fade = difference.verdict.outcome == Outcome::different &&
                          !difference.verdict.is_edge_case && a != runs.signatures.end() &&
                          b != runs.signatures.end() && a->second.shape() == b->second.shape() &&
                          a->second.distance(b->second) > 0;
    if (runs.failed() || may_fade) {
      const Divergence place = describe_divergence(miter, difference.original, difference.changed,
                                                   runs.inputs, options.seed);
      if (runs.failed() || place.actual) {
        result.outcome = Outcome::different;
        result.divergence = place;
        if ((runs.actual && runs.is_at_output) || !runs.failed())
          result.message = runs.failed() ? "different: the difference reaches the outputs"
                                         : "different: the difference fades before it reaches the "
                                           "outputs, on these inputs";
        return result;
      }
    }
    result.undecided.push_back(to_string(miter, difference));
  }
  if (runs.failed()) return result;
  result.inputs.clear();
  if (check.outputs_only && (!runs.passed() || runs.is_partial))
    result.undecided.push_back(runs.reason);
  if (!check.outputs_only && !pairing.changed_default.empty())
    result.undecided.push_back(
        fmt::format("the input '{}' has another default", pairing.changed_default));
  conclude(result, runs);
  return result;
}

std::string to_string(const Audit& audit) {
  std::string text = audit.message + "\n";
  if (const std::optional<Divergence>& place = audit.divergence) {
    text += fmt::format("first at       '{}'\nnode           {}\n", place->value, place->node);
    if (place->original_value != place->value || place->original_node != place->node) {
      text += fmt::format("in the first   '{}'{}\n", place->original_value,
                          place->original_node.empty() ? "" : ", from " + place->original_node);
    }
    text += mismatch_text(*place);
    for (const std::string& cause : place->causes) text += "cause          " + cause + "\n";
  }
  for (const std::string& place : audit.undecided) text += "undecided at   " + place + "\n";
  for (const auto& [output, absolute, error] : audit.distances)
    text += fmt::format("output         '{}' is off by at most {:.3g}, error {:.3g}\n", output,
                        absolute, error);
  for (const auto& [name, tensor] : audit.inputs)
    text += fmt::format("input          '{}' = {}\n", name, to_string(tensor, 4));
  return text;
}

}  // namespace tenon
