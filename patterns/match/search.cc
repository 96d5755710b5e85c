#include "patterns/match/search.h"

#include <fmt/format.h>

#include <utility>

#include "engine/graph/describe.h"
#include "engine/ops/registry.h"
#include "engine/support/assume.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "patterns/match/conditions.h"
#include "patterns/match/dominance.h"

namespace tenon {

Matcher::Search::Search(const Matcher& matcher, const Graph& graph, NodeId at, NearMiss* miss)
    : matcher_(matcher), graph_(graph), at_(at), miss_(miss) {
  match_.graph_ = &graph;
  match_.bindings_.resize(matcher.slots_.size());
  roots_.resize(matcher.roots_.size(), ValueId::none);
}

bool Matcher::Search::run(const std::function<bool(const Match&)>& visit) {
  const auto complete = [&] {
    if (!pass_postponed_tests(0)) return false;
    match_.slots_ = matcher_.slot_of_;
    match_.nodes_ = {at_};
    for (const NodeId id : taken_) {
      if (std::ranges::find(match_.nodes_, id) == match_.nodes_.end()) match_.nodes_.push_back(id);
    }
    match_.roots_ = roots_;
    match_.roots_.insert(match_.roots_.end(), members_.begin(), members_.end());
    match_.replaced_inside_ = replaced_;
    std::erase_if(match_.replaced_inside_,
                  [&](ValueId v) { return !holds(taken_, graph_[v].producer); });
    return visit(match_);
  };
  for (size_t root = 0; root < roots_.size(); ++root) {
    if (root_at(root, at_, complete)) return true;
  }
  return false;
}

bool Matcher::Search::expected(uint32_t index, std::string_view wanted, ValueId found) {
  return miss(
      index, [&] { return fmt::format("expected {}, found {}", wanted, describe(graph_, found)); });
}

bool Matcher::Search::root_at(size_t root, NodeId id, Rest rest) {
  for (const ValueId output : graph_[id].outputs) {
    if (holds(roots_, output) || holds(members_, output)) continue;
    const Assume chosen(roots_[root], output);
    if (value(matcher_.root_slots_[root], output, [&] { return further_roots(rest); })) return true;
  }
  return false;
}

bool Matcher::Search::further_roots(Rest rest) {
  bool complete = true;
  for (size_t root = 0; root < roots_.size(); ++root) {
    if (roots_[root] != ValueId::none) continue;
    complete = false;
    const ValueId anchor = anchor_for(root);
    if (anchor == ValueId::none) continue;
    const uint32_t index = matcher_.root_slots_[root];
    for (const NodeId id : downstream(anchor, slot(index).reach)) {
      if (root_at(root, id, rest)) return true;
    }
    return miss(index,
                [&] { return "no other node that uses " + describe(graph_, anchor) + " matches"; });
  }
  return complete && rest();
}

ValueId Matcher::Search::anchor_for(size_t root) {
  ValueId anchor = ValueId::none;
  for (uint32_t part = 0; part < matcher_.slots_.size(); ++part) {
    const ValueId bound = matcher_.root_parts_[root][part] ? binding(part).value : ValueId::none;
    if (bound == ValueId::none) continue;
    if (anchor == ValueId::none || graph_[bound].uses.size() < graph_[anchor].uses.size())
      anchor = bound;
  }
  return anchor;
}

std::set<NodeId> Matcher::Search::downstream(ValueId start, int reach) {
  std::set<NodeId> found;
  if (graph_[start].producer != NodeId::none) found.insert(graph_[start].producer);
  std::vector<ValueId> frontier = {start};
  for (; reach > 0; --reach) {
    for (const ValueId from : std::exchange(frontier, {})) {
      for (const Use use : graph_[from].uses) {
        const Node& user = graph_[use.node];
        if (user.block != graph_[at_].block || !found.insert(use.node).second) continue;
        frontier.insert(frontier.end(), user.outputs.begin(), user.outputs.end());
      }
    }
  }
  return found;
}

bool Matcher::Search::is_same(ValueId a, ValueId b) const {
  if (a == b || a == ValueId::none || b == ValueId::none) return a == b;
  return graph_[a].constant && graph_[a].constant == graph_[b].constant;
}

void Matcher::Search::spend_step() {
  if (++steps_ <= limits::kMatchSteps) return;
  fail<LimitExceeded>("matching at {} takes more than {} steps", describe(graph_, at_),
                      limits::kMatchSteps);
}

bool Matcher::Search::value(uint32_t index, ValueId v, Rest rest) {
  spend_step();
  if (binding(index).state != State::unbound) {
    if (is_same(binding(index).value, v)) return rest();
    return miss(index, [&] {
      return fmt::format("it is both {} and {}", describe(graph_, binding(index).value),
                         describe(graph_, v));
    });
  }
  const Assume bound(binding(index), {State::single, v});
  if (v == ValueId::none && slot(index).pattern->kind != Kind::optional_input)
    return expected(index, "an input", v);
  if (v == ValueId::none || !slot(index).pattern->is_replaced) return fit(index, v, rest);
  return fit(index, v, [&] {
    if (binding(index).node == NodeId::none) return rest();  // an optional op was skipped
    replaced_.push_back(v);
    const bool done = rest();
    replaced_.pop_back();
    return done;
  });
}

bool Matcher::Search::through(uint32_t index, uint32_t child, ValueId v, Rest rest) {
  return value(child, v, [&] {
    const NodeId inner = binding(child).node;
    const Assume node(binding(index).node, inner == NodeId::none ? binding(index).node : inner);
    return rest();
  });
}

bool Matcher::Search::fit(uint32_t index, ValueId v, Rest rest) {
  const PatternNode& pattern = *slot(index).pattern;
  const std::vector<uint32_t>& children = slot(index).children;
  const auto child = [&] { return through(index, children.front(), v, rest); };
  switch (pattern.kind) {
    case Kind::wildcard: return rest();
    case Kind::constant:
      if (!graph_[v].constant) return expected(index, "a constant", v);
      if (has_value(pattern, graph_[v].constant)) return rest();
      return miss(index, [&] {
        return fmt::format("expected {}, found {}", to_string(pattern.value), describe(graph_, v));
      });
    case Kind::input:
      return is_graph_input(v) ? rest() : expected(index, "an input of the graph", v);
    case Kind::op: return op(index, v, rest) || (pattern.ops.skippable && skip_op(index, v, rest));
    case Kind::output: return output(index, v, rest);
    case Kind::either:
      return std::ranges::any_of(children,
                                 [&](uint32_t way) { return through(index, way, v, rest); });
    case Kind::both:
      return through(index, children.front(), v,
                     [&] { return through(index, children.back(), v, rest); });
    case Kind::negation:
    case Kind::derived: return test(index, v, rest);
    case Kind::optional_input:
      return v == ValueId::none ? omitted(children.front(), rest) : child();
    case Kind::repeated_input: return false;  // only `inputs` can give it a run of values
    case Kind::constraint:
      if (meets_constraint(pattern, graph_, v)) return child();
      return miss(index, [&] {
        return fmt::format("expected {}, found {}", constraint_text(pattern),
                           to_string(graph_[v].type));
      });
    case Kind::tagged:
      return producer(v) && producer(v)->tagged ? child() : expected(index, "the tagged node", v);
    case Kind::shared: return shared(index, v, rest);
    case Kind::dominates:
      return through(index, children.back(), v, [&] { return diamond(index, v, rest); });
    case Kind::all_users: {
      const size_t first_test = postponed_.size();
      return value(children.back(), v, [&] {
        return end_item(index, first_test, [&] { return further_members(index, rest); });
      });
    }
  }
  return false;
}

bool Matcher::Search::is_graph_input(ValueId v) const {
  const Value& info = graph_[v];
  return info.producer == NodeId::none && !info.constant && info.block == BlockId::main;
}

const Node* Matcher::Search::producer(ValueId v) const {
  const NodeId id = graph_[v].producer;
  return id != NodeId::none && graph_[id].block == graph_[at_].block ? &graph_[id] : nullptr;
}

bool Matcher::Search::omitted(uint32_t index, Rest rest) {
  if (binding(index).value != ValueId::none)
    return expected(index, "it to be given here too", ValueId::none);
  const Assume absent(binding(index), {State::single});
  return rest();
}

bool Matcher::Search::take(std::span<const NodeId> nodes, Rest rest) {
  taken_.insert(taken_.end(), nodes.begin(), nodes.end());
  if (sharing_) match_.shared_nodes_.insert(match_.shared_nodes_.end(), nodes.begin(), nodes.end());
  const bool done = rest();
  taken_.resize(taken_.size() - nodes.size());
  if (sharing_) match_.shared_nodes_.resize(match_.shared_nodes_.size() - nodes.size());
  return done;
}

bool Matcher::Search::shared(uint32_t index, ValueId v, Rest rest) {
  const bool outer = sharing_;
  const Assume inside(sharing_, true);
  return through(index, slot(index).children.front(), v, [&] {
    const Assume outside(sharing_, outer);
    return rest();
  });
}

bool Matcher::Search::op(uint32_t index, ValueId v, Rest rest) {
  const PatternNode& pattern = *slot(index).pattern;
  const Node* node = producer(v);
  if (!node || !has_op(pattern.ops, graph_, graph_[v].producer) || node->outputs.front() != v) {
    return miss(
        index,
        [&] {
          return fmt::format("expected {}, found {}{}",
                             pattern.ops.ops.empty()
                                 ? "an op"
                                 : fmt::to_string(fmt::join(pattern.ops.ops, " or ")),
                             describe(graph_, v),
                             node ? version_mismatch(pattern.ops, graph_, graph_[v].producer) : "");
        },
        !node);
  }
  const NodeId id = graph_[v].producer;
  const Assume matched(binding(index).node, id);
  return take({&id, 1}, [&] {
    if (const auto* unmet = unmet_attribute(pattern, graph_, id)) {
      return miss(index, [&] {
        return fmt::format("{} does not have {} = {}", describe(graph_, id), unmet->first,
                           to_string(unmet->second));
      });
    }
    const Inputs given = node->given_inputs();
    if (inputs(index, slot(index).children, given, rest)) return true;
    const bool in_order = std::ranges::any_of(slot(index).children, [&](uint32_t child) {
      return slot(child).pattern->kind == Kind::repeated_input;
    });
    if (in_order || given.size() != 2 || given[0] == given[1] ||
        !has_trait(*node, Trait::commutative))
      return false;
    const ValueId swapped[] = {given[1], given[0]};
    return inputs(index, slot(index).children, swapped, rest);
  });
}

bool Matcher::Search::skip_op(uint32_t index, ValueId v, Rest rest) {
  const std::vector<Use>& uses = graph_[v].uses;
  const bool follows = taken_.empty() && uses.size() == 1 && !graph_[uses.front().node].is_sink() &&
                       has_op(slot(index).pattern->ops, graph_, uses.front().node);
  return !follows && value(slot(index).children.front(), v, rest);
}

bool Matcher::Search::output(uint32_t index, ValueId v, Rest rest) {
  const size_t wanted = slot(index).pattern->output;
  const Node* node = producer(v);
  if (node && wanted < node->outputs.size() && node->outputs[wanted] == v) {
    return through(index, slot(index).children.front(), node->outputs.front(), rest);
  }
  return miss(index, [&] {
    return fmt::format("expected output {} of a node, found {}", wanted, describe(graph_, v));
  });
}

bool Matcher::Search::diamond(uint32_t index, ValueId v, Rest rest) {
  const std::vector<uint32_t>& children = slot(index).children;
  if (!producer(v)) return false;
  const auto on_path = [&](NodeId id) { return peek(children[1], graph_[id].outputs.front()); };
  for (const Diamond& found : diamonds_closing_at(graph_, graph_[v].producer, on_path)) {
    const ValueId parent = graph_[found.parent].outputs.front();
    if (take(found.between, [&] { return value(children[0], parent, rest); })) return true;
  }
  return miss(index, [&] {
    return "no node that fits the parent reaches the outputs only along the path and through " +
           describe(graph_, v);
  });
}

bool Matcher::search(const Graph& graph, NodeId at, const std::function<bool(const Match&)>& visit,
                     NearMiss* miss) const {
  return Search(*this, graph, at, miss).run(visit);
}

}  // namespace tenon
