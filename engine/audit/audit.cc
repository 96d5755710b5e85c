#include "engine/audit/audit.h"

#include "engine/audit/inquiry.h"
#include "engine/audit/interface.h"
#include "engine/check/campaign.h"
#include "engine/check/closeness.h"
#include "engine/interpreter/inputs.h"
#include "engine/support/error.h"
#include "engine/support/words.h"

namespace tenon {
namespace {

/// Conducts each trial: first value by value, and then, unless that settles it, end to end.
class Auditor {
 public:
  Auditor(const Comparison& comparison, const AuditOptions& options)
      : comparison_(comparison), options_(options) {}

  Comparison::Trial conduct(const std::vector<Datum>& inputs, uint64_t seed, bool mixed) {
    const bool is_given = !options_.inputs.empty() && trials_++ == 0;
    if (looks_inside()) inquire(inputs, seed);
    if (finding_ && finding_->is_conclusive)
      return {{.outcome = Verdict::Outcome::different, .reason = headline(), .inputs = inputs}};

    Comparison::Trial trial = comparison_.on(inputs, seed, mixed);
    if (trial.verdict.failed() && !looks_inside()) inquire(inputs, seed);
    if (!trial.verdict.failed()) finding_.reset();
    if (is_given && trial.verdict.outcome == Verdict::Outcome::unchecked && options_.notify)
      options_.notify("the given inputs show nothing: " + trial.verdict.reason);
    return trial;
  }

  std::optional<Divergence> divergence() const {
    return finding_ ? std::optional(finding_->divergence) : std::nullopt;
  }

 private:
  bool looks_inside() const { return !options_.outputs_only && options_.tolerance == 0; }

  void inquire(const std::vector<Datum>& inputs, uint64_t seed) {
    try {
      finding_ =
          find_divergence(comparison_.before(), comparison_.after(), inputs, seed, looks_inside());
    } catch (const Error&) {
      finding_.reset();  // the comparison meets the same obstacle, and classifies it
    }
  }

  std::string headline() const {
    switch (finding_->reach) {
      case Finding::Reach::outputs: return "the difference reaches the outputs";
      case Finding::Reach::value:
        return "the difference fades before it reaches the outputs, on these inputs";
      case Finding::Reach::node: break;
    }
    return "a node was changed, though these inputs do not bring it out";
  }

  const Comparison& comparison_;
  const AuditOptions& options_;
  std::optional<Finding> finding_;
  int trials_ = 0;
};

std::string summarise(const Verdict& verdict) {
  if (verdict.passed()) {
    return fmt::format("equivalent in {}, max error {:.2g}", counted(verdict.trials, "trial"),
                       verdict.error);
  }
  if (verdict.failed()) return "different: " + verdict.reason;
  return "nothing could be compared: " + (verdict.reason.empty()
                                              ? "no inputs were found on which the first model runs"
                                              : verdict.reason);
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
  const Region aligned = align_interfaces(first, second, options);
  CheckOptions check{.scope = CheckOptions::Scope::model,
                     .seed = options.seed,
                     .tolerance = options.tolerance,
                     .thorough = true};
  if (!options.inputs.empty())
    check.inputs = arrange_inputs(first.graph, options.inputs, options.notify);
  const Comparison comparison(Region::whole(first.graph), aligned, check);
  Auditor auditor(comparison, options);
  const Verdict verdict =
      run_trials(comparison, check, std::bind_front(&Auditor::conduct, &auditor));

  Audit result{verdict.outcome, summarise(verdict), verdict.error, verdict.trials,
               auditor.divergence()};
  for (size_t i = 0; i < verdict.inputs.size(); ++i) {
    if (const auto* tensor = std::get_if<Tensor>(&verdict.inputs[i]))
      result.inputs.emplace(first.graph[first.graph.inputs()[i]].name, *tensor);
  }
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
  for (const auto& [name, tensor] : audit.inputs)
    text += fmt::format("input          '{}' = {}\n", name, to_string(tensor, 4));
  return text;
}

}  // namespace tenon
