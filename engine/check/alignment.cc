#include "engine/check/alignment.h"

#include <algorithm>

#include "engine/check/closeness.h"
#include "engine/check/counterparts.h"
#include "engine/check/strategies.h"
#include "engine/check/sync_points.h"
#include "engine/check/verdict_cache.h"
#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/interpreter/inputs.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"
#include "engine/support/assume.h"
#include "engine/support/hash.h"
#include "engine/support/interrupt.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

/// In nodes: the largest region that is tried before the outputs, and the largest that may explain
/// a difference which a smaller one has shown.
constexpr size_t kLargestRegion = 256, kLargestExplanation = 64;

/// How much there is to say for two values being equal.
enum class Claim : uint8_t {
  /// Nothing but their place: only the structure is compared.
  none,
  /// A name, a signature or their users: worth a trial.
  likely,
  /// They are outputs. If they are not equal, that is a difference.
  required,
};

class Aligner {
 public:
  Aligner(Miter& miter, const Signatures& signatures, const AlignmentOptions& options)
      : miter_(miter), graph_(miter.graph()), counterparts_(miter, signatures), options_(options) {}

  Alignment run() && {
    const std::vector<NodeId>& nodes = graph_[BlockId::main].members;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (miter_.is_in_first(nodes[i])) continue;
      if (options_.on_progress && i % 16 == 0)
        options_.on_progress(
            fmt::format("accounting for differences, {} nodes to go", nodes.size() - i));
      visit(nodes[i]);
    }
    const Region first = miter_.model(0), second = miter_.model(1);
    for (size_t i = 0; i < first.outputs.size(); ++i)
      prove(first.outputs[i], second.outputs[i], Claim::required);
    return std::move(result_);
  }

 private:
  /// A region that failed, which a wider one may yet explain.
  struct Failure {
    Difference difference;
    size_t size;
    /// Its values agreed in the run, not by chance, and differ by far more than rounding.
    bool is_real;
  };

  bool is_done() const { return result_.unexplained.size() >= (options_.only_locates ? 1U : 8U); }
  bool are_merged(ValueId a, ValueId b) const { return miter_.find(a) == miter_.find(b); }

  bool merge(ValueId a, ValueId b) {
    counterparts_.note_equal(a, b);
    miter_.merge(a, b);
    return true;
  }

  /// Goes on as if the two were equal, to find what else differs.
  bool give_up(Difference difference) {
    miter_.merge(difference.original, difference.changed);
    tried_.clear();
    result_.unexplained.push_back(std::move(difference));
    return true;
  }

  void visit(NodeId id) {
    constexpr int kMostTrials = 3;
    poll_interrupt();
    counterparts_.propagate_drift(id);
    for (const ValueId b : graph_[id].outputs) {
      if (is_done() || graph_[b].constant || miter_.find(b) != b || graph_[b].uses.empty())
        continue;
      const auto is_twin = [&](ValueId a) { return prove_by_structure(a, b, claim_for(a, b)); };
      // Most values keep their names, and then no search for others is needed.
      const auto is_settled = [&](ValueId a) { return is_twin(a) || merge_if_routine(a, b); };
      if (std::ranges::any_of(counterparts_.namesakes(b), is_settled)) continue;
      const std::vector<ValueId> others = counterparts_.of(b);
      if (std::ranges::any_of(others, is_twin)) continue;
      int trials = 0;
      for (const ValueId a : others) {
        if (claim_for(a, b) == Claim::likely &&
            (trials++ == kMostTrials || prove(a, b, Claim::likely)))
          break;
      }
    }
  }

  Claim claim_for(ValueId a, ValueId b) const {
    const Truth agree = counterparts_.agree(a, b);
    const bool is_likely =
        agree != false && (counterparts_.are_namesakes(a, b) ||
                           (agree == true && counterparts_.signature(b)->is_distinctive()));
    return is_likely ? Claim::likely : Claim::none;
  }

  /// Merges two values if they can be shown to be equal, or must be and cannot.
  bool prove(ValueId a, ValueId b, Claim claim) {
    if (are_merged(a, b) || is_done()) return are_merged(a, b);
    const Value &x = graph_[miter_.find(a)], &y = graph_[miter_.find(b)];
    if (x.constant && x.constant == y.constant) return true;
    const bool is_refuted = counterparts_.agree(a, b) == false || contradict(x.type, y.type);
    if (claim != Claim::required) {
      if (x.constant && y.constant) return false;
      if (is_refuted) claim = Claim::none;
      if (!tried_.emplace(miter_.find(a), miter_.find(b), claim).second) return false;
    }
    if (is_known_in_full(x.type) && identical(x.type, y.type) && !is_refuted) return merge(a, b);
    return prove_by_structure(a, b, claim) ||
           (claim != Claim::none && prove_by_trials(a, b, claim));
  }

  /// The pairs of operands of the nodes that give two values, if those are the same op.
  std::optional<std::vector<std::pair<ValueId, ValueId>>> operand_pairs(ValueId a,
                                                                        ValueId b) const {
    if (graph_[a].producer == NodeId::none || graph_[b].producer == NodeId::none)
      return std::nullopt;
    const Node &x = graph_[graph_[a].producer], &y = graph_[graph_[b].producer];
    if (!same_call(x, y) || y.outputs[std::ranges::find(x.outputs, a) - x.outputs.begin()] != b)
      return std::nullopt;
    const bool is_swapped =
        x.inputs.size() == 2 && y.inputs.size() == 2 && has_trait(x, Trait::commutative) &&
        !are_merged(x.inputs[0], y.inputs[0]) && !are_merged(x.inputs[1], y.inputs[1]) &&
        (are_merged(x.inputs[0], y.inputs[1]) || are_merged(x.inputs[1], y.inputs[0]));
    std::vector<std::pair<ValueId, ValueId>> pairs;
    for (size_t i = 0; i < std::max(x.inputs.size(), y.inputs.size()); ++i) {
      const ValueId p = x.input(i), q = y.input(is_swapped ? 1 - i : i);
      if ((p == ValueId::none) != (q == ValueId::none)) return std::nullopt;
      if (p != ValueId::none && !are_merged(p, q)) pairs.emplace_back(p, q);
    }
    // Constants first: they are quick to compare, and save the trials of the others.
    std::stable_partition(pairs.begin(), pairs.end(), [&](const auto& pair) {
      return graph_[pair.first].constant && graph_[pair.second].constant;
    });
    return pairs;
  }

  bool prove_by_structure(ValueId a, ValueId b, Claim claim) {
    const auto pairs = operand_pairs(a, b);
    if (!pairs || depth_ > limits::kNesting || are_merged(a, b)) return are_merged(a, b);
    const NodeId x = graph_[a].producer, y = graph_[b].producer;
    // Two draws of one model are not one draw, nor are two calls of an unknown op.
    const bool is_repeatable = is_pure(graph_, x);
    if (!is_repeatable && (miter_.is_in_first(x) == miter_.is_in_first(y) || claimed_.contains(x)))
      return false;
    const Assume deeper(depth_, depth_ + 1);
    const Claim of_operands = std::min(claim, Claim::likely);
    const auto are_equal = [&](const auto& pair) {
      return prove(pair.first, pair.second, of_operands);
    };
    if (!std::ranges::all_of(*pairs, are_equal)) return false;
    const bool are_meant_equal =
        claim != Claim::none || (options_.only_locates && counterparts_.are_namesakes(a, b));
    if (!graph_[x].bodies.empty() &&
        !miter_.tentatively([&] { return prove_bodies(graph_[x], graph_[y], are_meant_equal); }))
      return false;
    if (!is_repeatable) claimed_.insert(x);
    for (size_t i = 0; i < graph_[x].outputs.size(); ++i)
      merge(graph_[x].outputs[i], graph_[y].outputs[i]);
    return true;
  }

  /// With their inputs taken as equal, which for a loop is a proof by induction.
  bool prove_bodies(const Node& x, const Node& y, bool are_meant_equal) {
    for (size_t k = 0; k < x.bodies.size(); ++k) {
      const BlockId p = x.bodies[k], q = y.bodies[k];
      if (graph_.inputs(p).size() != graph_.inputs(q).size() ||
          graph_.outputs(p).size() != graph_.outputs(q).size())
        return false;
      for (size_t i = 0; i < graph_.inputs(p).size(); ++i)
        miter_.merge(graph_.inputs(p)[i], graph_.inputs(q)[i]);
      for (const NodeId id : graph_[q].members) visit(id);
      for (size_t i = 0; i < graph_.outputs(p).size(); ++i) {
        if (!prove(graph_.outputs(p)[i], graph_.outputs(q)[i],
                   are_meant_equal ? Claim::required : Claim::likely))
          return false;
      }
    }
    return true;
  }

  /// The earliest failure within a cut for which `wanted` holds.
  template <class Wanted>
  const Failure* failure_in(const Cut& cut, Wanted wanted) const {
    for (const NodeId id : cut.nodes[1]) {
      for (const ValueId value : graph_[id].outputs) {
        const auto found = failures_.find(value);
        if (found != failures_.end() && miter_.find(value) == value && wanted(found->second))
          return &found->second;
      }
    }
    return nullptr;
  }

  bool prove_by_trials(ValueId a, ValueId b, Claim claim) {
    const bool is_required = claim == Claim::required;
    const std::optional<Cut> cut = miter_.cut(a, b, is_required ? SIZE_MAX : kLargestRegion);
    if (!cut || is_done()) return false;
    if (counterparts_.agree(a, b) == true && is_past_budget(*cut)) {
      const bool is_exact = counterparts_.signature(a)->distance(*counterparts_.signature(b)) == 0;
      return (is_exact || is_required || counterparts_.are_namesakes(a, b)) && merge(a, b);
    }
    if (blame_small_operand(a, b, claim)) return true;
    const Failure* real = failure_in(*cut, [](const Failure& f) { return f.is_real; });
    // Regions that keep failing are tried at ever longer intervals.
    const auto is_recent = [&](const Failure& f) {
      return f.size > 8 && 2 * cut->size() < 3 * f.size;
    };
    const bool may_explain = !real || cut->size() <= kLargestExplanation;
    if (may_explain && !is_required && failure_in(*cut, is_recent)) return false;

    Difference found{a, b, {.reason = "their results differ"}};
    const bool is_settled =
        options_.only_locates && is_required && counterparts_.agree(a, b) != true;
    if (may_explain && !is_settled && explain(*cut, real, found)) return true;
    // Under one name and with the same elements in the run, they are meant to be equal.
    const bool is_meant = found.verdict.failed() && counterparts_.agree(a, b) == true &&
                          counterparts_.are_namesakes(a, b) && is_float(graph_[b].type.dtype);
    if (real && (is_required || is_meant || !may_explain)) {
      give_up(real->difference);
      for (const NodeId id : cut->nodes[1]) visit(id);
      return prove(a, b, claim);
    }
    if (is_required || is_meant) {
      const Failure* first = failure_in(*cut, [](const Failure&) { return true; });
      if (const auto place = counterparts_.first_disagreement(cut->nodes[1])) {
        std::tie(found.original, found.changed) = *place;
      } else if (first && first->difference.verdict.failed() == found.verdict.failed()) {
        std::tie(found.original, found.changed) =
            std::pair(first->difference.original, first->difference.changed);
      }
      give_up(std::move(found));
      miter_.merge(a, b);
      return true;
    }
    const bool is_real =
        found.verdict.failed() && (found.verdict.element < 0 || found.verdict.error > 1e-4) &&
        counterparts_.agree(a, b) == true && counterparts_.signature(b)->is_distinctive();
    const auto earlier = failures_.find(b);
    if (earlier == failures_.end() || (is_real && !earlier->second.is_real))
      failures_.insert_or_assign(b, Failure{found, cut->size(), is_real});
    return false;
  }

  bool is_past_budget(const Cut& cut) const {
    double work = 0;
    for (const NodeId id : cut.nodes[cut.nodes[0].empty() ? 1 : 0]) {
      for (const ValueId operand : operands(graph_, id)) {
        const Signature* signature =
            graph_[operand].constant ? nullptr : counterparts_.signature(operand);
        work += std::max(estimated_elements(graph_[operand].type, 0),
                         signature ? static_cast<double>(element_count(signature->shape())) : 0);
      }
    }
    return options_.budget.work < INT64_MAX && work > static_cast<double>(options_.budget.work);
  }

  uint64_t hash_of_ops(const Cut& cut) const {
    uint64_t hash = cut.nodes[0].size();
    for (const std::vector<NodeId>& side : cut.nodes) {
      for (const NodeId id : side) hash = mix(hash, graph_[id].op);
    }
    return hash;
  }

  /// On a small budget, the run speaks for a region once many of the same ops have passed their
  /// trials. It says too little of range for that to hold in float16.
  bool merge_if_routine(ValueId a, ValueId b) {
    constexpr int kMany = 16;
    if (options_.budget.work == INT64_MAX || result_.trials < kMany ||
        counterparts_.agree(a, b) != true || !counterparts_.signature(b)->is_distinctive())
      return false;
    const std::optional<Cut> cut = miter_.cut(a, b, kLargestExplanation);
    const auto is_narrow = [&](NodeId id) {
      return bit_width(graph_[graph_[id].outputs.front()].type.dtype) == 16;
    };
    return cut && passes_by_ops_[hash_of_ops(*cut)] >= kMany &&
           std::ranges::none_of(cut->nodes[1], is_narrow) && merge(a, b);
  }

  /// A sum with a much larger term drowns a difference in any trial, but cannot make up for it.
  bool blame_small_operand(ValueId a, ValueId b, Claim claim) {
    const auto pairs = operand_pairs(a, b);
    if (!pairs || pairs->size() != 1 ||
        (claim != Claim::required && !counterparts_.are_namesakes(a, b)))
      return false;
    const Node& node = graph_[graph_[a].producer];
    const auto [p, q] = pairs->front();
    const Signature *term = counterparts_.signature(p), *sum = counterparts_.signature(a);
    if (!has_trait(node, Trait::elementwise) || has_trait(node, Trait::exact | Trait::jumps) ||
        node.inputs.size() < 2 || graph_[p].constant || graph_[q].constant || !term || !sum ||
        term->shape() != sum->shape() || !(64 * term->magnitude() < sum->magnitude()))
      return false;
    return prove(p, q, Claim::required) && prove_by_structure(a, b, claim);
  }

  /// Checks a cut, and then ever wider ones. `found` gets what the first showed. Says whether the
  /// two values are merged.
  bool explain(const Cut& narrowest, const Failure* within, Difference& found) {
    const ValueId a = found.original, b = found.changed;
    const bool changes_constant = !narrowest.boundary.empty() && changes_one_constant(a, b);
    std::optional<Cut> cut = narrowest;
    for (const int levels : {0, 1, 3, 12}) {
      if (levels > 0 && !(cut = miter_.widened(*cut, levels))) return false;
      Difference tried = check(*cut, within);
      std::tie(tried.original, tried.changed) = std::pair(a, b);
      const Verdict& verdict = tried.verdict;
      const bool holds = verdict.passed() || verdict.strategy == kEmptyAxes;
      if (holds && changes_constant)
        tried.verdict = {.reason = "a constant was changed, and no trial reached the change"};
      const bool sees_last_bit = verdict.is_edge_case && verdict.strategy.empty();
      const bool is_gross = verdict.error > 1e-2 && counterparts_.agree(a, b) == true;
      if (sees_last_bit || (changes_constant && (holds || is_gross)))
        return give_up(std::move(tried));
      if (holds) {
        result_.trials += verdict.trials;
        passes_by_ops_[hash_of_ops(*cut)] += verdict.passed();
        if (!verdict.passed()) result_.differ_when_empty.push_back(std::move(tried));
        return merge(a, b);
      }
      // A wider cut could not replay a failure within it, nor be sure to reach each row of a table.
      const bool reads_table =
          tried.features.has(Feature::weights) && !tried.features.indexed_extents.empty();
      const bool is_last = within || (reads_table && verdict.failed());
      if (levels == 0 || (found.is_untested && !tried.is_untested)) found = std::move(tried);
      if (is_last) break;
    }
    return false;
  }

  /// With all else the same, nothing can make up for that. The small integers of an op that moves
  /// or reduces are another matter: there are many ways to spell one shape or axis.
  bool changes_one_constant(ValueId a, ValueId b) const {
    const auto pairs = operand_pairs(a, b);
    if (!pairs) return false;
    const Node& node = graph_[graph_[a].producer];
    const bool takes_numbers = has_trait(node, Trait::elementwise | Trait::control_flow);
    int changed = 0;
    for (const auto& [p, q] : *pairs) {
      const Tensor &x = graph_[miter_.find(p)].constant, &y = graph_[miter_.find(q)].constant;
      if (!x || !y || x.shape() != y.shape() || x.dtype() != y.dtype()) return false;
      // Two optimisers round the same folded weights differently.
      if (x == y || (holds_weights(x) && bit_width(x.dtype()) > 16 &&
                     measure(x, y, Yardstick::channel).close))
        continue;
      changed += is_float(x.dtype()) || takes_numbers || x.size() > Type::kMaxValues ? 1 : 2;
    }
    return changed == 1;
  }

  Difference check(const Cut& cut, const Failure* within) {
    const Graph part = miter_.extract(cut);
    const Region before{&part, part.inputs(), {part.outputs()[0]}},
        after{&part, part.inputs(), {part.outputs()[1]}};
    Difference found{.boundary = cut.inputs()};
    CheckOptions options{
        .seed = mix(options_.seed, index_of(cut.results[1])),
        .budget = options_.budget,
        .surroundings = survey_.surroundings({&graph_, found.boundary, {cut.results[0]}}),
        .domain = {.no_broadcast = options_.no_broadcast},
        .synchronises = true,
        .verdicts = &verdicts_};
    SymbolSizes sizes;
    std::vector<Datum> replay(found.boundary.size());
    for (size_t i = 0; i < found.boundary.size(); ++i) {
      const ValueId input = found.boundary[i];
      if (const Signature* signature = counterparts_.signature(input))
        bind_symbols(graph_[input].type, signature->shape(), sizes);
      // A wider region must cope with the very values on which a narrower one failed.
      for (size_t k = 0; within && k < within->difference.verdict.inputs.size(); ++k) {
        if (within->difference.boundary[k] == input)
          replay[i] = within->difference.verdict.inputs[k];
      }
    }
    if (within) options.samples = {std::move(replay)};
    options.sizes = {std::move(sizes)};
    const CheckResult result = check_equivalence(before, after, options);
    found.verdict = result;
    found.is_untested = !result.passed() && !result.failed();
    if (result.passed() && !result.barren_sample.empty())
      found.verdict = {.reason = result.barren_sample};
    const NodeId branching = result.passed() ? untried_branch(part, result.entered) : NodeId::none;
    if (branching != NodeId::none) {
      found.verdict = {.reason = "no trial took each branch of " + describe(part, branching)};
      // On a small budget, the rewrites that decided the condition have had their own trials.
      found.is_untested = options_.budget.work < INT64_MAX;
    }
    if (!found.verdict.passed()) found.features = Features::of(Program(before), Program(after));
    return found;
  }

  static NodeId untried_branch(const Graph& part, const std::set<BlockId>& entered) {
    const auto is_computed = [&](ValueId id) {
      return id != ValueId::none && part[id].producer == NodeId::none && !part[id].constant;
    };
    for (size_t slot = 1; slot < part.block_slots(); ++slot) {
      const Block& body = part[static_cast<BlockId>(slot)];
      const bool owner_ran = body.parent == BlockId::main || entered.contains(body.parent);
      if (entered.contains(static_cast<BlockId>(slot)) || !owner_ran) continue;
      // A condition that comes from constants alone has one value.
      const std::vector<ValueId>& conditions = part[body.owner].inputs;
      const auto reads_input = [&](NodeId id) {
        return std::ranges::any_of(operands(part, id), is_computed);
      };
      if (std::ranges::any_of(conditions, is_computed) ||
          std::ranges::any_of(order_between(part, {}, conditions), reads_input))
        return body.owner;
    }
    return NodeId::none;
  }

  Miter& miter_;
  const Graph& graph_;
  Counterparts counterparts_;
  const Survey survey_{graph_};
  const AlignmentOptions& options_;
  Alignment result_;
  VerdictCache verdicts_{options_.seed};
  std::unordered_map<uint64_t, int> passes_by_ops_;
  std::set<std::tuple<ValueId, ValueId, Claim>> tried_;
  std::map<ValueId, Failure> failures_;
  /// Nodes of the first model that are not repeatable, and have their twin.
  std::set<NodeId> claimed_;
  int depth_ = 0;
};

}  // namespace

Alignment align(Miter& miter, const Signatures& signatures, const AlignmentOptions& options) {
  return Aligner(miter, signatures, options).run();
}

}  // namespace tenon
