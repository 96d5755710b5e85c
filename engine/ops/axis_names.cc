#include "engine/ops/axis_names.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/graph/order.h"
#include "engine/graph/polynomial.h"
#include "engine/ops/equal_extents.h"
#include "engine/ops/function.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

/// The named axes of a graph's inputs, in classes that are known to be equal.
class AxisClasses {
 public:
  explicit AxisClasses(const Graph& graph) {
    std::unordered_map<std::string, size_t> first_named;
    for (const ValueId input : graph.inputs()) {
      const std::optional<Dims>& shape = graph[input].type.shape;
      const bool holds_data = !std::ranges::all_of(graph[input].uses, [&](Use use) {
        return has_trait(graph[use.node], Trait::reads_shape);
      });
      for (size_t position = 0; shape && position < shape->size(); ++position) {
        const std::optional<std::string> name = (*shape)[position].as_symbol();
        if (!name || is_anonymous(*name)) continue;
        const size_t own = axes_.size();
        axes_.push_back(
            {input, position, first_named.try_emplace(*name, own).first->second, own, holds_data});
      }
    }
    open_claims_ = axes_.size() - first_named.size();
  }

  bool has_open_claims() const { return open_claims_ > 0; }

  /// Infers the graph with a symbol for each class, and joins those that a node needs to be equal.
  void find_ties(Graph& graph) {
    // A tie can make earlier types more precise, and those can show further ties.
    constexpr int kMaxRounds = 4;
    const Graph::Transaction undone(graph);
    for (size_t i = 0; i < axes_.size(); ++i) {
      axis_with_symbol_[symbol_of(i)] = i;
      set_extent(graph, axes_[i], Dim::symbol(symbol_of(i)));
    }
    for (int round = 0; round < kMaxRounds && has_open_claims(); ++round) {
      const size_t before = open_claims_;
      visit_graph(graph);
      if (open_claims_ == before) break;
    }
  }

  void rename_later_classes(Graph& graph) {
    std::unordered_map<size_t, Dim> fresh;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const size_t leader = class_of(i);
      if (leader == axes_[i].first_of_name) continue;
      if (leader == i) fresh[leader] = graph.fresh_symbol();
      set_extent(graph, axes_[i], fresh.at(leader));
    }
  }

 private:
  struct Axis {
    ValueId input;
    size_t position;
    size_t first_of_name;
    /// Toward the first axis of its class.
    size_t parent;
    /// Of a class. Callers do pass data of size 1 to be broadcast, such as one row of positions for
    /// a whole batch. An input whose elements are never read has none to broadcast.
    bool holds_data;
  };
  /// A class, and the first of a node's inputs whose type depends on it.
  struct Mention {
    size_t axis;
    size_t operand;
  };

  static std::string symbol_of(size_t axis) { return fmt::format("axis {}", axis); }

  static void set_extent(Graph& graph, const Axis& axis, const Dim& extent) {
    graph.edit(axis.input).type.shape.value()[axis.position] = extent;
  }

  size_t class_of(size_t axis) {
    while (axes_[axis].parent != axis) {
      axis = axes_[axis].parent = axes_[axes_[axis].parent].parent;
    }
    return axis;
  }

  /// A runtime may skip a node that no output needs, so such a node shows nothing.
  void visit_graph(Graph& graph) {
    for (const NodeId id : order_between(graph, graph.inputs(), graph.outputs())) {
      poll_interrupt();
      rename_operands(graph, id);
      const size_t before = open_claims_;
      visit_node(graph, id);
      if (!has_open_claims()) return;
      if (open_claims_ != before) rename_operands(graph, id);
      reinfer_node(graph, id);
    }
  }

  /// Types that were inferred before a tie still have both its symbols.
  void rename_operands(Graph& graph, NodeId id) {
    const polynomial::SymbolValues leader = [&](const std::string& symbol) -> std::optional<Dim> {
      const auto found = axis_with_symbol_.find(symbol);
      if (found == axis_with_symbol_.end()) return std::nullopt;
      return Dim::symbol(symbol_of(class_of(found->second)));
    };
    for (const ValueId operand : operands(graph, id)) {
      const auto is_outdated = [&](size_t axis) { return class_of(axis) != axis; };
      if (std::ranges::none_of(axes_in(graph[operand].type), is_outdated)) continue;
      Type& type = graph.edit(operand).type;
      for (auto* dims : {&type.shape, &type.values}) {
        if (!*dims) continue;
        for (Dim& dim : **dims) dim = polynomial::substitute(dim, leader);
      }
    }
  }

  std::set<size_t> axes_in(const Type& type) const {
    std::set<std::string> symbols;
    type.collect_symbols(symbols);
    std::set<size_t> axes;
    for (const std::string& symbol : symbols) {
      const auto found = axis_with_symbol_.find(symbol);
      if (found != axis_with_symbol_.end()) axes.insert(found->second);
    }
    return axes;
  }

  /// For each name of which the node's inputs have several classes.
  std::map<size_t, std::vector<Mention>> rival_classes(const Graph& graph, const Node& node) const {
    std::map<size_t, std::vector<Mention>> by_name;
    std::unordered_set<size_t> seen;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == ValueId::none) continue;
      for (const size_t axis : axes_in(graph[node.inputs[i]].type)) {
        if (seen.insert(axis).second) by_name[axes_[axis].first_of_name].push_back({axis, i});
      }
    }
    std::erase_if(by_name, [](const auto& entry) { return entry.second.size() < 2; });
    return by_name;
  }

  void visit_node(Graph& graph, NodeId id) {
    // Keeps a Concat of thousands of inputs from costing a probe for each pair.
    constexpr size_t kMaxCandidates = 8;
    const Node& node = graph[id];
    const auto rivals = rival_classes(graph, node);
    if (rivals.empty() || has_references(node)) return;
    if (callee(graph, node)) return visit_callee(graph, id);
    for (const auto& [name, mentions] : rivals) {
      std::vector<Mention> candidates;
      for (const Mention& mention : mentions) {
        const auto equal = std::ranges::find_if(candidates, [&](const Mention& candidate) {
          return demands_equal_sizes(
              node, operands_for(graph, node, candidate, mention), symbol_of(candidate.axis),
              symbol_of(mention.axis),
              axes_[candidate.axis].holds_data && axes_[mention.axis].holds_data);
        });
        if (equal != candidates.end()) {
          join(equal->axis, mention.axis);
        } else if (candidates.size() < kMaxCandidates) {
          candidates.push_back(mention);
        }
      }
    }
  }

  /// Only an op that takes a list has many inputs, and it refuses a list if it refuses two of them.
  static std::vector<const Value*> operands_for(const Graph& graph, const Node& node,
                                                const Mention& a, const Mention& b) {
    constexpr size_t kManyInputs = 16;
    if (node.inputs.size() > kManyInputs)
      return {&graph[node.inputs[a.operand]], &graph[node.inputs[b.operand]]};
    std::vector<const Value*> all(node.inputs.size());
    std::ranges::transform(node.inputs, all.begin(), [&](ValueId input) {
      return input == ValueId::none ? nullptr : &graph[input];
    });
    return all;
  }

  void visit_callee(const Graph& graph, NodeId call) {
    if (auto instance = refusable([&] { return instantiate(graph, call); })) visit_graph(*instance);
  }

  void join(size_t a, size_t b) {
    const size_t one = class_of(a), other = class_of(b);
    axes_[std::max(one, other)].parent = std::min(one, other);
    axes_[std::min(one, other)].holds_data = axes_[one].holds_data || axes_[other].holds_data;
    --open_claims_;
  }

  std::vector<Axis> axes_;
  std::unordered_map<std::string, size_t> axis_with_symbol_;
  /// How many more classes there are than names.
  size_t open_claims_ = 0;
};

}  // namespace

bool has_shared_axis_names(const Graph& graph) { return AxisClasses(graph).has_open_claims(); }

bool untie_axes(Graph& graph) {
  AxisClasses classes(graph);
  if (classes.has_open_claims()) classes.find_ties(graph);
  if (!classes.has_open_claims()) return false;
  classes.rename_later_classes(graph);
  reinfer_types(graph);
  return true;
}

UntiedAxes::UntiedAxes(Graph& graph) : graph_(graph) {
  for (const ValueId input : graph.inputs()) declared_.emplace_back(input, graph[input].type);
  if (!untie_axes(graph)) declared_.clear();
}

UntiedAxes::~UntiedAxes() {
  for (auto& [input, type] : declared_) graph_.edit(input).type = std::move(type);
}

}  // namespace tenon
