#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/graph/describe.h"
#include "engine/graph/order.h"
#include "engine/ops/registry.h"
#include "engine/support/assume.h"
#include "engine/support/limits.h"
#include "kernels/function_ref.h"
#include "patterns/match/conditions.h"
#include "patterns/match/dominance.h"
#include "patterns/match/matcher.h"

namespace tenon {
namespace {

/// What is left to match. It returns true to end the search, and false to backtrack.
using Rest = kernels::FunctionRef<bool()>;

}  // namespace

/// Backtracking in continuation-passing style: each step binds what it can, calls the rest, and
/// unbinds.
class Matcher::Search {
  using Kind = PatternNode::Kind;
  using State = Binding::State;
  using Inputs = std::span<const ValueId>;
  using Slots = std::span<const uint32_t>;
  /// A `~` or a `derived`, and the value that it is to hold for.
  struct Test {
    uint32_t slot;
    ValueId value;
  };

 public:
  Search(const Matcher& matcher, const Graph& graph, NodeId at, NearMiss* miss)
      : matcher_(matcher), graph_(graph), at_(at), miss_(miss) {
    match_.graph_ = &graph;
    match_.bindings_.resize(matcher.slots_.size());
    roots_.resize(matcher.roots_.size(), ValueId::none);
  }

  bool run(const std::function<bool(const Match&)>& visit) {
    const auto complete = [&] {
      if (!pass_postponed_tests(0)) return false;
      match_.slots_ = matcher_.slot_of_;
      match_.nodes_ = {at_};
      for (const NodeId id : taken_) {
        if (std::ranges::find(match_.nodes_, id) == match_.nodes_.end())
          match_.nodes_.push_back(id);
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

 private:
  template <class T>
  static bool holds(const std::vector<T>& items, T item) {
    return std::ranges::find(items, item) != items.end();
  }
  template <class T>
  static void append_from(const std::vector<T>& items, size_t first, std::vector<T>& to) {
    to.insert(to.end(), items.begin() + static_cast<std::ptrdiff_t>(first), items.end());
  }

  const Slot& slot(uint32_t index) const { return matcher_.slots_[index]; }
  Binding& binding(uint32_t index) { return match_.bindings_[index]; }

  /// Of two misses at one depth, a node of the wrong op says more than an operand that is no node.
  template <class Reason>
  bool miss(uint32_t index, Reason reason, bool lacks_node = false) {
    if (miss_ && std::pair(static_cast<int>(taken_.size()), !lacks_node) >
                     std::pair(miss_->nodes_matched, !miss_lacks_node_)) {
      miss_lacks_node_ = lacks_node;
      const std::string& name = slot(index).pattern->name;
      *miss_ = {static_cast<int>(taken_.size()), (name.empty() ? "" : name + ": ") + reason()};
    }
    return false;
  }
  bool expected(uint32_t index, std::string_view wanted, ValueId found) {
    return miss(index, [&] {
      return fmt::format("expected {}, found {}", wanted, describe(graph_, found));
    });
  }

  bool root_at(size_t root, NodeId id, Rest rest) {
    for (const ValueId output : graph_[id].outputs) {
      if (holds(roots_, output) || holds(members_, output)) continue;
      const Assume chosen(roots_[root], output);
      if (value(matcher_.root_slots_[root], output, [&] { return further_roots(rest); }))
        return true;
    }
    return false;
  }

  /// The next root is looked for downstream of a value that it shares with those already matched.
  bool further_roots(Rest rest) {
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
      return miss(index, [&] {
        return "no other node that uses " + describe(graph_, anchor) + " matches";
      });
    }
    return complete && rest();
  }

  ValueId anchor_for(size_t root) {
    ValueId anchor = ValueId::none;
    for (uint32_t part = 0; part < matcher_.slots_.size(); ++part) {
      const ValueId bound = matcher_.root_parts_[root][part] ? binding(part).value : ValueId::none;
      if (bound == ValueId::none) continue;
      if (anchor == ValueId::none || graph_[bound].uses.size() < graph_[anchor].uses.size())
        anchor = bound;
    }
    return anchor;
  }

  std::set<NodeId> downstream(ValueId start, int reach) {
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

  bool is_same(ValueId a, ValueId b) const {
    if (a == b || a == ValueId::none || b == ValueId::none) return a == b;
    return graph_[a].constant && graph_[a].constant == graph_[b].constant;
  }

  void spend_step() {
    if (++steps_ <= limits::kMatchSteps) return;
    fail<LimitExceeded>("matching at {} takes more than {} steps", describe(graph_, at_),
                        limits::kMatchSteps);
  }

  bool value(uint32_t index, ValueId v, Rest rest) {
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

  /// For a pattern that only wraps another, and stands for the same node.
  bool through(uint32_t index, uint32_t child, ValueId v, Rest rest) {
    return value(child, v, [&] {
      const NodeId inner = binding(child).node;
      const Assume node(binding(index).node, inner == NodeId::none ? binding(index).node : inner);
      return rest();
    });
  }

  /// Whether it matches, with nothing left bound.
  bool peek(uint32_t index, ValueId v) {
    const Assume quiet(miss_, static_cast<NearMiss*>(nullptr));
    const size_t first = postponed_.size();
    return value(index, v, [&] { return pass_postponed_tests(first); });
  }

  /// `~` and `derived` wait for the names that they share, so that the order of operands does not
  /// matter.
  bool test(uint32_t index, ValueId v, Rest rest) {
    const auto is_unbound = [&](uint32_t part) { return binding(part).state == State::unbound; };
    if (std::ranges::none_of(slot(index).awaited, is_unbound)) return passes({index, v}) && rest();
    postponed_.push_back({index, v});
    const bool done = rest();
    postponed_.pop_back();
    return done;
  }

  bool passes(Test test) {
    const std::vector<uint32_t>& children = slot(test.slot).children;
    if (slot(test.slot).pattern->kind == Kind::derived) {
      return is_derived(children.front(), children.back(), test.value) ||
             expected(test.slot, "a value derived from its source", test.value);
    }
    // What was too long to try may have matched.
    const int64_t before = untried_;
    return (!peek(children.front(), test.value) && untried_ == before) ||
           expected(test.slot, "anything else", test.value);
  }

  bool pass_postponed_tests(size_t first) {
    for (size_t i = first; i < postponed_.size(); ++i) {
      if (!passes(postponed_[i])) return false;
    }
    return true;
  }

  /// At the end of an item of a list, the tests that need what is local to it can wait no longer.
  bool end_item(uint32_t list, size_t first_test, Rest rest) {
    if (postponed_.size() == first_test) return rest();
    std::vector<Test> waiting;
    for (size_t i = 0; i < postponed_.size(); ++i) {
      const std::vector<uint32_t>& awaited = slot(postponed_[i].slot).awaited;
      if (i < first_test ||
          std::ranges::find_first_of(awaited, slot(list).locals) == awaited.end()) {
        waiting.push_back(postponed_[i]);
      } else if (!passes(postponed_[i])) {
        return false;
      }
    }
    const Assume fewer(postponed_, std::move(waiting));
    return rest();
  }

  bool fit(uint32_t index, ValueId v, Rest rest) {
    const PatternNode& pattern = *slot(index).pattern;
    const std::vector<uint32_t>& children = slot(index).children;
    const auto child = [&] { return through(index, children.front(), v, rest); };
    switch (pattern.kind) {
      case Kind::wildcard: return rest();
      case Kind::constant:
        if (!graph_[v].constant) return expected(index, "a constant", v);
        if (has_value(pattern, graph_[v].constant)) return rest();
        return miss(index, [&] {
          return fmt::format("expected {}, found {}", to_string(pattern.value),
                             describe(graph_, v));
        });
      case Kind::input:
        return is_graph_input(v) ? rest() : expected(index, "an input of the graph", v);
      case Kind::op:
        return op(index, v, rest) || (pattern.ops.skippable && skip_op(index, v, rest));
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

  bool is_graph_input(ValueId v) const {
    const Value& info = graph_[v];
    return info.producer == NodeId::none && !info.constant && info.block == BlockId::main;
  }

  /// A match keeps to one block, or it would move work into a loop.
  const Node* producer(ValueId v) const {
    const NodeId id = graph_[v].producer;
    return id != NodeId::none && graph_[id].block == graph_[at_].block ? &graph_[id] : nullptr;
  }

  bool omitted(uint32_t index, Rest rest) {
    if (binding(index).value != ValueId::none)
      return expected(index, "it to be given here too", ValueId::none);
    const Assume absent(binding(index), {State::single});
    return rest();
  }

  bool take(std::span<const NodeId> nodes, Rest rest) {
    taken_.insert(taken_.end(), nodes.begin(), nodes.end());
    if (sharing_)
      match_.shared_nodes_.insert(match_.shared_nodes_.end(), nodes.begin(), nodes.end());
    const bool done = rest();
    taken_.resize(taken_.size() - nodes.size());
    if (sharing_) match_.shared_nodes_.resize(match_.shared_nodes_.size() - nodes.size());
    return done;
  }

  bool shared(uint32_t index, ValueId v, Rest rest) {
    const bool outer = sharing_;
    const Assume inside(sharing_, true);
    return through(index, slot(index).children.front(), v, [&] {
      const Assume outside(sharing_, outer);
      return rest();
    });
  }

  bool op(uint32_t index, ValueId v, Rest rest) {
    const PatternNode& pattern = *slot(index).pattern;
    const Node* node = producer(v);
    if (!node || !has_op(pattern.ops, graph_, graph_[v].producer) || node->outputs.front() != v) {
      return miss(
          index,
          [&] {
            return fmt::format(
                "expected {}, found {}{}",
                pattern.ops.ops.empty() ? "an op"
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

  /// At the root, an optional op is left out only if it does not follow, so that the longer match
  /// wins.
  bool skip_op(uint32_t index, ValueId v, Rest rest) {
    const std::vector<Use>& uses = graph_[v].uses;
    const bool follows = taken_.empty() && uses.size() == 1 &&
                         !graph_[uses.front().node].is_sink() &&
                         has_op(slot(index).pattern->ops, graph_, uses.front().node);
    return !follows && value(slot(index).children.front(), v, rest);
  }

  bool output(uint32_t index, ValueId v, Rest rest) {
    const size_t wanted = slot(index).pattern->output;
    const Node* node = producer(v);
    if (node && wanted < node->outputs.size() && node->outputs[wanted] == v) {
      return through(index, slot(index).children.front(), node->outputs.front(), rest);
    }
    return miss(index, [&] {
      return fmt::format("expected output {} of a node, found {}", wanted, describe(graph_, v));
    });
  }

  bool inputs(uint32_t op, Slots patterns, Inputs given, Rest rest) {
    if (patterns.empty()) {
      return given.empty() ? rest() : miss(op, [&] {
        return fmt::format("{} has {} more input(s) than the pattern",
                           describe(graph_, binding(op).node), given.size());
      });
    }
    const auto after = [&](size_t used) {
      return inputs(op, patterns.subspan(1), given.subspan(std::min(used, given.size())), rest);
    };
    if (slot(patterns.front()).pattern->kind != Kind::repeated_input) {
      return value(patterns.front(), given.empty() ? ValueId::none : given.front(),
                   [&] { return after(1); });
    }
    for (size_t count = patterns.size() == 1 ? given.size() : 0; count <= given.size(); ++count) {
      const auto run = [&](Rest then) {
        return repeated(patterns.front(), given.first(count), then);
      };
      // A run that takes anything is listed last, so that an input which does not fit costs little.
      if (takes_anything(patterns.front())
              ? inputs(op, patterns.subspan(1), given.subspan(count), [&] { return run(rest); })
              : run([&] { return after(count); }))
        return true;
    }
    return false;
  }

  bool takes_anything(uint32_t repeated) const {
    return slot(slot(repeated).children.front()).pattern->kind == Kind::wildcard &&
           slot(repeated).locals.size() == 1;
  }

  bool repeated(uint32_t index, Inputs given, Rest rest) {
    spend_step();
    if (binding(index).state == State::list) {
      return std::ranges::equal(binding(index).items, given, {}, &Binding::value) && rest();
    }
    constexpr size_t kMaxElements = 256;  // each one deepens the stack
    if (given.size() > kMaxElements && !takes_anything(index)) {
      ++untried_;
      return false;
    }
    Binding all{State::list};
    all.items.reserve(given.size());
    for (const ValueId v : given) all.items.push_back({State::single, v});
    const Assume bound(binding(index), all);
    if (takes_anything(index)) {
      const Assume listed(binding(slot(index).children.front()), std::move(all));
      return rest();
    }
    std::vector<Binding> lists(slot(index).locals.size(), {State::list});
    return elements(index, given, lists, rest);
  }

  /// Matches one input after another, moving what each binds locally onto `lists`.
  bool elements(uint32_t index, Inputs given, std::vector<Binding>& lists, Rest rest) {
    const std::vector<uint32_t>& locals = slot(index).locals;
    const auto each_local = [&](auto act) {
      for (size_t i = 0; i < locals.size(); ++i) act(binding(locals[i]), lists[i]);
    };
    if (given.empty()) {
      each_local(std::ranges::swap);
      const bool done = rest();
      each_local(std::ranges::swap);
      return done;
    }
    const auto next = [&] {
      each_local([](Binding& own, Binding& list) { list.items.push_back(std::exchange(own, {})); });
      const bool done = elements(index, given.subspan(1), lists, rest);
      each_local([](Binding& own, Binding& list) {
        own = std::move(list.items.back());
        list.items.pop_back();
      });
      return done;
    };
    const size_t first_test = postponed_.size();
    return value(slot(index).children.front(), given.front(),
                 [&] { return end_item(index, first_test, next); });
  }

  /// With the first member of `all_users` matched. Each other joins in the first way that it
  /// matches, and the search never goes on without it.
  bool further_members(uint32_t index, Rest rest) {
    const std::vector<uint32_t>& locals = slot(index).locals;
    const uint32_t member = slot(index).children.back();
    const ValueId source = binding(slot(index).children.front()).value;
    const std::vector<Binding> bound = match_.bindings_;
    const Assume taken(taken_, taken_), shared_nodes(match_.shared_nodes_, match_.shared_nodes_);
    const Assume replaced(replaced_, replaced_), members(members_, members_);

    std::vector<std::pair<Binding, std::vector<Binding>>> found;
    const auto set_aside = [&] {
      auto& [whole, parts] = found.emplace_back();
      whole = binding(member);
      for (const uint32_t local : locals) parts.push_back(std::exchange(binding(local), {}));
    };
    set_aside();
    if (source != ValueId::none && is_tried_at_other_member(member, source)) {
      std::ranges::copy(bound, match_.bindings_.begin());
      return false;
    }
    std::unordered_set<NodeId> inside(taken_.begin(), taken_.end());
    for (const ValueId v : source == ValueId::none ? std::vector<ValueId>()
                                                   : results_near(source, slot(member).reach)) {
      const size_t taken_before = taken_.size();
      if (holds(roots_, v) || inside.contains(graph_[v].producer) || !join(member, v)) continue;
      inside.insert(taken_.begin() + static_cast<std::ptrdiff_t>(taken_before), taken_.end());
      members_.push_back(v);
      set_aside();
    }
    std::sort(found.begin() + 1, found.end(),
              [](const auto& a, const auto& b) { return a.first.value < b.first.value; });
    binding(index) = {State::list};
    for (const uint32_t local : locals) binding(local) = {State::list};
    for (auto& [whole, parts] : found) {
      binding(index).items.push_back(std::move(whole));
      for (size_t i = 0; i < locals.size(); ++i)
        binding(locals[i]).items.push_back(std::move(parts[i]));
    }
    const bool done = rest();
    std::ranges::copy(bound, match_.bindings_.begin());
    return done;
  }

  /// Among very many users, only the first member leads, or a rule that refuses would cost their
  /// number squared.
  bool is_tried_at_other_member(uint32_t member, ValueId source) {
    constexpr size_t kManyUsers = 64;
    if (graph_[source].uses.size() <= kManyUsers) return false;
    for (const Use use : graph_[source].uses) {
      if (holds(taken_, use.node)) break;
      const std::vector<ValueId>& results = graph_[use.node].outputs;
      if (!results.empty() && peek(member, results.front())) return true;
    }
    return false;
  }

  /// Of the nodes downstream of `start`, the last first, so that the longer match wins.
  std::vector<ValueId> results_near(ValueId start, int reach) {
    std::set<NodeId> near = downstream(start, reach);
    std::erase_if(near,
                  [&](NodeId id) { return graph_[id].is_sink() || id == graph_[start].producer; });
    const std::vector<NodeId> nodes = order_from(graph_, {near.begin(), near.end()},
                                                 [&](NodeId id) { return near.contains(id); });
    std::vector<ValueId> results;
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id)
      append_from(graph_[*id].outputs, 0, results);
    return results;
  }

  /// Matches, and keeps what was bound and taken. No recursion, since members may be thousands.
  bool join(uint32_t member, ValueId v) {
    const Assume quiet(miss_, static_cast<NearMiss*>(nullptr));
    const size_t old_taken = taken_.size(), old_shared = match_.shared_nodes_.size(),
                 old_replaced = replaced_.size();
    const size_t first_test = postponed_.size();
    Match own;
    const bool matches = value(member, v, [&] {
      if (!pass_postponed_tests(first_test)) return false;
      own = {};
      own.graph_ = &graph_;
      append_from(taken_, old_taken, own.nodes_);
      append_from(match_.shared_nodes_, old_shared, own.shared_nodes_);
      append_from(replaced_, old_replaced, own.replaced_inside_);
      std::vector<ValueId> given = graph_[graph_[v].producer].outputs;
      append_from(own.replaced_inside_, 0, given);
      // Such a member would get the whole match refused.
      if (own.outside_use(given)) return false;
      own.bindings_ = match_.bindings_;
      return true;
    });
    if (!matches) return false;
    std::ranges::move(own.bindings_, match_.bindings_.begin());
    append_from(own.nodes_, 0, taken_);
    append_from(own.shared_nodes_, 0, match_.shared_nodes_);
    append_from(own.replaced_inside_, 0, replaced_);
    return true;
  }

  bool is_derived(uint32_t source, uint32_t step, ValueId from) {
    constexpr size_t kMostValues = 1000;  // or a long chain would cost its length squared
    std::unordered_set<ValueId> seen = {from};
    for (std::vector<ValueId> pending = {from}; !pending.empty();) {
      const ValueId v = pending.back();
      pending.pop_back();
      if (peek(source, v)) continue;
      if (!producer(v) || !peek(step, v)) return false;
      if (seen.size() > kMostValues) {
        ++untried_;
        return false;
      }
      for (const ValueId input : producer(v)->inputs) {
        if (input != ValueId::none && !graph_[input].constant && seen.insert(input).second)
          pending.push_back(input);
      }
    }
    return true;
  }

  bool diamond(uint32_t index, ValueId v, Rest rest) {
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

  const Matcher& matcher_;
  const Graph& graph_;
  NodeId at_;
  NearMiss* miss_;
  Match match_;
  std::vector<NodeId> taken_;
  /// The value of each root pattern, the further members of `all_users`, and the replaced parts.
  std::vector<ValueId> roots_, members_, replaced_;
  bool sharing_ = false, miss_lacks_node_ = false;
  std::vector<Test> postponed_;
  /// `untried_` counts the times that a part failed only for its size.
  int64_t steps_ = 0, untried_ = 0;
};

bool Matcher::search(const Graph& graph, NodeId at, const std::function<bool(const Match&)>& visit,
                     NearMiss* miss) const {
  return Search(*this, graph, at, miss).run(visit);
}

}  // namespace tenon
