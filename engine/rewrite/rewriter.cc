#include "engine/rewrite/rewriter.h"

#include <algorithm>

#include "engine/check/equivalence.h"
#include "engine/graph/copy.h"
#include "engine/graph/order.h"
#include "engine/ops/opset.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/rewrite/deferred_checks.h"
#include "engine/rewrite/folding.h"
#include "engine/support/hash.h"

namespace tenon {
namespace {

using Checking = AttemptOptions::Checking;
using Status = Attempt::Status;

/// One proposal on its way into the graph. The caller holds the transaction.
class Operation {
 public:
  Operation(Graph& graph, const Proposal& proposal, const AttemptOptions& options, Attempt& result)
      : graph_(graph),
        matched_(proposal.nodes),
        options_(options),
        result_(result),
        first_node_(static_cast<NodeId>(graph.node_slots())),
        first_value_(static_cast<ValueId>(graph.value_slots())),
        draft_(graph, graph[matched_.front()].block, options.spare_bytes,
               options.checking == Checking::off_and_lenient, options.opset) {
    draft_.set_match(matched_);
  }

  void perform(const Proposal& proposal) {
    for (const auto& [from, to] : proposal.build(draft_)) {
      if (from == to) continue;
      before_.outputs.push_back(from);
      after_.outputs.push_back(to);
    }
    result_.tagged = draft_.tagged();
    result_.reason = draft_.refusal().reason;
    result_.veto = draft_.refusal().veto;
    result_.clause = draft_.refusal().clause;
    if (!result_.reason.empty() || (before_.outputs.empty() && result_.tagged.empty())) return;
    result_.place = describe(graph_, matched_.front());
    discard_scraps();
    if (before_.outputs.empty()) {
      result_.change.cost_model = options_.cost_model;
      result_.status = Status::tagged;
      return;
    }
    decline_if_pointless();
    decline_if_cyclic();
    find_boundary();
    if (options_.snapshots) take_snapshots();
    if (options_.checking != Checking::off_and_lenient && !options_.is_lowering)
      decline_if_illegal();
    judge();
    if (result_.took_effect()) install();
  }

 private:
  bool is_new(ValueId id) const { return id >= first_value_; }

  /// Guards and local definitions may have built nodes and constants that the replacement does not
  /// use.
  void discard_scraps() {
    const auto is_wanted = [&](ValueId id) {
      return !graph_[id].uses.empty() ||
             std::ranges::find(after_.outputs, id) != after_.outputs.end();
    };
    for (size_t i = graph_.node_slots(); i-- > index_of(first_node_);) {
      const auto id = static_cast<NodeId>(i);
      const Node& node = graph_[id];
      if (!node.alive || node.block != draft_.block()) continue;
      if (std::ranges::any_of(node.outputs, is_wanted)) {
        result_.change.added.push_back(id);
      } else {
        graph_.remove_node(id);
      }
    }
    std::ranges::reverse(result_.change.added);
    for (size_t i = index_of(first_value_); i < graph_.value_slots(); ++i) {
      const auto id = static_cast<ValueId>(i);
      if (!graph_[id].constant) continue;
      if (is_wanted(id)) {
        result_.change.bytes_added += std::ssize(graph_[id].constant.bytes());
      } else {
        graph_.remove_constant(id);
      }
    }
  }

  bool is_block_output(ValueId id) const {
    return std::ranges::any_of(graph_[id].uses,
                               [&](Use use) { return use.node == graph_[draft_.block()].sink; });
  }

  /// Outputs keep their names. Where the replacement cannot take one, the writer would put a copy
  /// back.
  void decline_if_pointless() const {
    if (matched_.size() != 1 || !has_trait(graph_[matched_.front()], Trait::copies)) return;
    const ValueId to = after_.outputs.front();
    const Value& value = graph_[to];
    const bool can_be_renamed =
        value.constant ||
        (value.producer != NodeId::none && value.block == draft_.block() && !is_block_output(to));
    if (is_block_output(before_.outputs.front()) && !can_be_renamed) {
      throw Declined{"the copy is needed to give an output its name"};
    }
  }

  /// Whether one node gives all that is replaced, and every other matched node leads to it.
  bool replaces_only_the_last_node() const {
    const NodeId last = graph_[before_.outputs.front()].producer;
    const auto is_inner = [&](NodeId id) {
      return std::ranges::any_of(graph_[id].outputs, [&](ValueId output) {
        return std::ranges::any_of(graph_[output].uses,
                                   [&](Use use) { return std::ranges::count(matched_, use.node); });
      });
    };
    return std::ranges::all_of(before_.outputs,
                               [&](ValueId id) { return graph_[id].producer == last; }) &&
           std::ranges::all_of(matched_, [&](NodeId id) { return id == last || is_inner(id); });
  }

  /// Elsewhere a replacement may need a value that is computed from one that is being replaced.
  void decline_if_cyclic() const {
    if (replaces_only_the_last_node()) return;
    std::vector<NodeId> starts;
    for (const ValueId to : after_.outputs) {
      if (graph_[to].producer != NodeId::none) starts.push_back(graph_[to].producer);
    }
    const auto is_replaced = [&](ValueId id) {
      return std::ranges::find(before_.outputs, id) != before_.outputs.end();
    };
    for (const NodeId id : order_from(graph_, starts, [](NodeId) { return true; })) {
      if (id < first_node_ && std::ranges::any_of(operands(graph_, id), is_replaced)) {
        throw Declined{
            "a replacement is computed from a replaced value, so the result would be a cycle"};
      }
    }
  }

  /// Why some new node may not stand in a model of `opset`.
  std::optional<std::string> objection_at(int opset) const {
    std::vector<NodeId> predecessors = matched_;
    for (const NodeId id : result_.change.added) {
      std::optional<std::string> reason = why_illegal(graph_, id, opset, options_.legality);
      if (!reason) continue;
      const auto illegal_twin = std::ranges::find_if(predecessors, [&](NodeId old) {
        return graph_[old].op == graph_[id].op && options_.binds_all_rules &&
               why_illegal(graph_, old, opset, options_.legality) == reason;
      });
      if (illegal_twin == predecessors.end()) return reason;
      predecessors.erase(illegal_twin);
    }
    return std::nullopt;
  }

  void decline_if_illegal() {
    std::optional<std::string> reason = objection_at(options_.opset);
    if (!reason) return;
    for (int opset = options_.opset + 1; opset <= kOpset && result_.needed_opset == 0; ++opset) {
      if (!objection_at(opset)) result_.needed_opset = opset;
    }
    throw Declined{std::move(*reason), Veto::opset};
  }

  void find_boundary() {
    std::vector<NodeId> inner = matched_;
    inner.insert(inner.end(), result_.change.added.begin(), result_.change.added.end());
    std::vector<ValueId> needed = after_.outputs;
    for (const NodeId id : inner) {
      for (const ValueId operand : operands(graph_, id)) {
        if (!graph_[operand].constant) needed.push_back(operand);
      }
    }
    std::ranges::sort(inner);
    std::ranges::sort(needed);
    needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
    std::erase_if(needed, [&](ValueId id) {
      return graph_[id].constant || std::ranges::binary_search(inner, graph_[id].producer);
    });
    before_.inputs = after_.inputs = needed;
  }

  void take_snapshots() {
    result_.boundary = before_.inputs;
    result_.before = std::make_shared<Graph>(extract(graph_, before_.inputs, before_.outputs));
    Graph after = extract(graph_, after_.inputs, after_.outputs);
    for (size_t i = 0; i < before_.outputs.size(); ++i)
      after.edit_port(i).name = graph_[before_.outputs[i]].name;
    result_.after = std::make_shared<Graph>(std::move(after));
  }

  bool is_covered_by_proof() const {
    const auto is_within = [&](size_t count) {
      return std::cmp_less_equal(count, options_.proved_rank);
    };
    const auto has_proved_rank = [&](ValueId id) {
      if (id == ValueId::none) return true;
      const Type& type = graph_[id].type;
      return type.shape && is_within(type.shape->size());
    };
    return options_.proved_rank > 0 && is_within(before_.outputs.size()) &&
           std::ranges::all_of(matched_, [&](NodeId id) {
             const Node& node = graph_[id];
             const Schema* schema = find_schema(node);
             return schema &&
                    (node.inputs.size() <= schema->inputs.size() ||
                     is_within(node.inputs.size())) &&
                    is_within(node.outputs.size()) &&
                    std::ranges::all_of(node.inputs, has_proved_rank) &&
                    std::ranges::all_of(node.outputs, has_proved_rank);
           });
  }

  void judge() {
    result_.status = Status::unchecked;
    result_.is_proved = is_covered_by_proof();
    if (options_.checking == Checking::off_and_lenient) return;
    for (size_t i = 0; i < before_.outputs.size(); ++i) {
      const Type &was = graph_[before_.outputs[i]].type, &now = graph_[after_.outputs[i]].type;
      if (contradict(was, now))
        fail<InvalidOp>("it is {}, and should be {}", to_string(now), to_string(was));
    }
    if (options_.checking == Checking::off) return;
    if (options_.is_step && result_.is_proved) {  // the move's own trials have tried the rounding
      result_.status = Status::checked;
      return;
    }

    const CheckOptions check{.seed = mix(options_.seed, index_of(matched_.front())),
                             .budget = {.starts_shrunk = options_.is_step || result_.is_proved},
                             .tolerance = options_.tolerance,
                             .steps = options_.steps,
                             .surroundings = surroundings_of(before_, options_),
                             .domain = options_.domain,
                             .is_proved = result_.is_proved,
                             .verdicts = options_.verdicts};
    // What may yet be declined for its growth must not count towards the rule's largest error.
    const bool fits = result_.change.bytes_added <= std::max<int64_t>(options_.spare_bytes, 0);
    if (options_.deferred && fits && !options_.domain &&
        options_.deferred->add(options_.rule, before_, after_, check)) {
      result_.status = Status::checked;
      return;
    }
    settle(result_, check_equivalence(before_, after_, check), options_.checking);
    if (result_.status == Status::rejected && draft_.underflowed())
      throw Declined{"a folded constant underflows enough to matter", Veto::overflow};
  }

  void install() {
    result_.matched = matched_;
    Change& change = result_.change;
    for (size_t i = 0; i < before_.outputs.size(); ++i) {
      const ValueId from = before_.outputs[i], to = after_.outputs[i];
      if (is_new(to) && graph_[to].name.empty()) inherit(graph_, from, to);
      redirect(graph_, from, to, change, first_node_);
    }
    if (needs_impossible_copy(graph_, after_.outputs, options_.opset))
      throw Declined{"an output would need a copy that the opset cannot make", Veto::opset};
    for (const NodeId id : change.added) {
      if (!inexpressible(graph_, id, options_.opset)) graph_.edit(id).fits_opset = options_.opset;
    }
    change.cost_model = options_.cost_model;
    for (size_t i = 0; change.cost_model && i < change.added.size(); ++i)
      change.cost_added += (*change.cost_model)(graph_, change.added[i]);
    sweep(graph_, before_.outputs, change);
    if (change.bytes_added > std::max<int64_t>(options_.spare_bytes, 0)) {
      throw Declined{fmt::format("it would add {} bytes of constants, past the limit on growth",
                                 change.bytes_added)};
    }
    hand_on_names();
  }

  /// A new node succeeds a removed one of the same op, or else the root.
  void hand_on_names() {
    std::vector<NodeId> gone = matched_;
    std::erase_if(gone, [&](NodeId id) { return graph_[id].alive; });
    for (const NodeId id : result_.change.added) {
      const auto same_op =
          std::ranges::find_if(gone, [&](NodeId old) { return graph_[old].op == graph_[id].op; });
      if (same_op == gone.end()) continue;
      NodeInfo& info = graph_.edit(id);
      info.name = graph_[*same_op].name;
      info.origin = graph_[*same_op].origin;
      gone.erase(same_op);
    }
    const NodeId last = graph_[after_.outputs.front()].producer;
    const bool root_has_no_heir = !gone.empty() && gone.front() == matched_.front();
    if (root_has_no_heir && last != NodeId::none && last >= first_node_ &&
        graph_[last].name.empty()) {
      graph_.edit(last).name = graph_[matched_.front()].name;
    }
    for (const NodeId id : result_.change.added) name_constants(graph_[id]);
  }

  void name_constants(const Node& node) {
    const Schema* schema = find_schema(node);
    const std::string& stem = node.name.empty() ? graph_[node.outputs.front()].name : node.name;
    for (size_t i = 0; schema && !stem.empty() && i < node.inputs.size(); ++i) {
      const ValueId input = node.inputs[i];
      if (input == ValueId::none || !is_new(input) || !graph_[input].constant || !schema->input(i))
        continue;
      if (graph_[input].name.empty()) graph_.edit(input).name = stem + "_" + schema->input(i)->name;
    }
  }

  Graph& graph_;
  const std::vector<NodeId>& matched_;
  const AttemptOptions& options_;
  Attempt& result_;
  NodeId first_node_;
  ValueId first_value_;
  Draft draft_;
  Region before_{&graph_}, after_{&graph_};
};

}  // namespace

std::optional<std::string> why_illegal(const Graph& graph, NodeId id, int opset,
                                       const Legality* legality) {
  std::optional<std::string> reason = inexpressible(graph, id, opset);
  return reason || !legality ? reason : (*legality)(graph, id, opset);
}

Surroundings surroundings_of(const Region& region, const AttemptOptions& options) {
  return options.survey ? options.survey->surroundings(region)
                        : Survey(*region.graph).surroundings(region);
}

void settle(Attempt& attempt, Verdict verdict, Checking checking) {
  const Status unchecked = checking == Checking::required ? Status::skipped : Status::unchecked;
  const Status failed = verdict.is_edge_case ? Status::unsafe : Status::rejected;
  attempt.status = verdict.passed() ? Status::checked : verdict.failed() ? failed : unchecked;
  attempt.reason = verdict.passed() ? "" : explanation(verdict);
  attempt.verdict = std::move(verdict);
}

Attempt attempt(Graph& graph, const Proposal& proposal, const AttemptOptions& options) {
  Attempt result;
  const auto end = [&](Status status, std::string reason) {
    result.status = status;
    result.reason = std::move(reason);
    result.place = describe(graph, proposal.nodes.front());
  };
  Graph::Transaction transaction(graph);
  try {
    const Result<> done =
        refusable([&] { Operation(graph, proposal, options, result).perform(proposal); });
    if (done.is_refused_for(Refusal::Cause::kernels_disagree)) {
      end(Status::rejected, done.refusal().reason);
    } else if (!done) {
      if (!done.refusal().is_invalid_op()) done.refusal().raise();
      end(Status::rejected, "the replacement is ill-formed: " + done.refusal().reason);
    }
  } catch (Declined& declined) {
    end(Status::declined, std::move(declined.reason));
    result.veto = declined.veto;
  }
  if (result.took_effect()) {
    transaction.commit();
  } else {
    result.change = {};
    result.tagged.clear();
  }
  return result;
}

}  // namespace tenon
