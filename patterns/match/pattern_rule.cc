#include "patterns/match/pattern_rule.h"

#include <algorithm>

#include "engine/graph/footprint.h"
#include "engine/support/error.h"
#include "patterns/match/index_keys.h"
#include "patterns/match/matcher.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

/// Whether every other use of the matched nodes' results is inside the match; if not, says so.
bool is_closed(const Match& match, const std::vector<ValueId>& replaced, Draft& draft) {
  const std::optional<Match::OutsideUse> use = match.outside_use(replaced);
  if (use) {
    draft.refuse(
        fmt::format("outside user: {} is also used by {}", describe(match.graph(), use->inner),
                    describe(match.graph(), use->user)),
        Veto::outside_user);
  }
  return !use;
}

std::vector<Replacement> build_if_closed(const Match& match, const MultiCallback& callback,
                                         Draft& draft) {
  const Graph& graph = match.graph();
  // Which of a node's outputs are replaced is known only afterwards, so at first all are excused.
  std::vector<ValueId> replaced;
  for (const auto* values : {&match.roots(), &match.replaced_inside()}) {
    for (const ValueId value : *values) {
      const std::vector<ValueId>& outputs = graph[graph[value].producer].outputs;
      replaced.insert(replaced.end(), outputs.begin(), outputs.end());
    }
  }
  if (!is_closed(match, replaced, draft)) return {};
  const auto first_new = static_cast<NodeId>(graph.node_slots());
  std::vector<Replacement> replacements =
      within_memory_limit([&] { return callback(match, draft); });
  for (const ValueId output : replaced) {
    if (replacements.empty() || std::ranges::count(replacements, output, &Replacement::from) > 0)
      continue;
    for (const Use use : graph[output].uses) {
      if (use.node >= first_new || std::ranges::count(match.nodes(), use.node) > 0) continue;
      draft.refuse(fmt::format("outside user: another output of {} is used by {}",
                               describe(graph, graph[output].producer), describe(graph, use.node)),
                   Veto::outside_user);
    }
  }
  return replacements;
}

}  // namespace

Rule make_rule(std::string name, std::vector<Pattern> roots, MultiCallback callback) {
  Rule rule{.name = name, .index_keys = index_keys_of(roots)};
  rule.source = std::make_shared<const RuleSource>(RuleSource{roots, std::move(callback)});
  const auto matcher = std::make_shared<const Matcher>(std::move(roots));
  rule.reach = matcher->reach();
  rule.propose = [name = std::move(name), matcher, source = rule.source](
                     const Graph& graph, NodeId at, const Offer& offer) {
    try {
      matcher->search(graph, at, [&](const Match& match) {
        return offer({match.nodes(), [&](Draft& draft) {
                        return build_if_closed(match, source->callback, draft);
                      }});
      });
    } catch (const LimitExceeded& error) {
      fail<LimitExceeded>("rule {}: {}", name, error.what());
    }
  };
  return rule;
}

Rule make_rule(std::string name, const Pattern& pattern, Callback callback) {
  return make_rule(std::move(name), std::vector{pattern},
                   [callback = std::move(callback)](const Match& match, Draft& draft) {
                     std::vector<Replacement> replacements;
                     if (const auto result = callback(match, draft))
                       replacements.push_back({match.roots().front(), *result});
                     return replacements;
                   });
}

RewriteReport rewrite(Model& model, const Pattern& pattern, Callback callback,
                      const RewriteOptions& options) {
  return rewrite(model, {{make_rule(to_string(pattern), pattern, std::move(callback))}}, options);
}

}  // namespace tenon
