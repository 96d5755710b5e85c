#pragma once

#include "engine/optimize/optimize.h"
#include "patterns/yaml/pack.h"

namespace tenon {

/// What a rule or move did at one node, or the nearest that it came to firing there.
struct Explanation {
  /// The nearest to firing first.
  enum class Outcome : uint8_t {
    fires,
    fails_check,
    /// The pattern matches and the guards hold, but the run did not apply it.
    matches,
    /// Of the step of a move: the move was made without it.
    not_needed,
    stuck,
    refused,
    differs,
  };

  Outcome outcome;
  /// Within an outcome: the nodes matched, the guards passed or the steps taken.
  int progress = 0;
  std::string place, reason;
  /// "expression = value", for the parts of a guard that did not hold.
  std::vector<std::string> values;
  /// If the graph changed there afterwards: the rule, move or pass that changed it, what that did,
  /// and what stands in the way since, if the node is still there.
  std::string changed_by, change, reason_since;
};

struct RuleExplanation {
  std::string name;
  /// If the run does not hold the rule: why, and how to add it.
  std::string left_out;
  /// Where it fired, in the order of the run, and then the nearest miss first.
  std::vector<Explanation> places;

  size_t fired() const;
};

struct ExplainedRun {
  std::vector<RuleExplanation> rules;
  OptimizeReport report;
};

/// Optimises `model` with the selected rules of `packs`, and follows the rules and moves `names`
/// through that run. A name may also be that of a shipped rule which the run does not hold. With
/// no names, it follows all that do not come with Tenon.
ExplainedRun explain(Model model, const Packs& packs, std::vector<std::string> names,
                     const Selection& selection = {}, OptimizeOptions options = {});

/// The rules and moves of the pack itself, and the steps that it adds to the moves of others.
std::vector<std::string> own_names(const Pack& pack);

std::string_view to_string(Explanation::Outcome outcome);
std::string to_string(const Explanation& explanation);

}  // namespace tenon
