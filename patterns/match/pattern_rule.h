#pragma once

#include "engine/rewrite/driver.h"
#include "patterns/match/match.h"

namespace tenon {

/// Builds the replacement of a match's root. Giving nothing leaves the match alone, and the matcher
/// goes on to the next.
using Callback = std::function<std::optional<ValueId>(const Match&, Draft&)>;
/// The same, for several roots, a node's several outputs, or parts that are `replaced`.
using MultiCallback = std::function<std::vector<Replacement>(const Match&, Draft&)>;

struct RuleSource {
  std::vector<Pattern> roots;
  MultiCallback callback;
};

/// It does not fire where an inner node has users outside the match, unless that part is `shared`
/// or `replaced`.
Rule make_rule(std::string name, const Pattern& pattern, Callback callback);
Rule make_rule(std::string name, std::vector<Pattern> roots, MultiCallback callback);

/// Rewrites with one rule, and without the engine's own passes unless `options` asks for them.
RewriteReport rewrite(Model& model, const Pattern& pattern, Callback callback,
                      const RewriteOptions& options = {.passes = false});

}  // namespace tenon
