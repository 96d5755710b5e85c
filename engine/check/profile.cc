#include "engine/check/profile.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/function.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/overloaded.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

constexpr size_t kFewNodes = 32;

/// Whether a zero operand, constant or computed, makes the op infinite where the others are 1.
bool has_pole_at_zero(const Graph& graph, const Node& node) {
  const auto is_real = [&](ValueId id) {
    return id != ValueId::none && is_float(graph[id].type.dtype);
  };
  if (!has_trait(node, Trait::elementwise) || !node.attributes.empty() ||
      !std::ranges::all_of(node.inputs, is_real))
    return false;
  return std::ranges::any_of(node.inputs, [&](ValueId zero) {
    const Tensor& constant = graph[zero].constant;
    if (constant && std::ranges::count(constant.to_doubles(), 0.0) == 0) return false;
    std::vector<Tensor> operands;
    for (const ValueId input : node.inputs)
      operands.push_back(Tensor::scalar(graph[input].type.dtype, input != zero));
    return std::isinf(apply_op(node.op, operands).at(0));
  });
}

bool reads_elements(const Program& program, size_t position) {
  const ValueId input = program.region().inputs.at(position);
  const auto reads = [&](NodeId id) {
    const Node& node = program.graph()[id];
    const OpDefinition* definition = find_definition(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == input && (!definition || definition->reads_elements_of(i))) return true;
    }
    return !node.bodies.empty();
  };
  return program.nodes().size() > kFewNodes || std::ranges::any_of(program.nodes(), reads) ||
         std::ranges::count(program.region().outputs, input) > 0;
}

/// An op that chooses or compares, in the graph that holds it.
struct Selection {
  const Graph* graph;
  const Node* node;

  bool operator==(const Selection& other) const {
    const auto same_attribute = [](const auto& a, const auto& b) {
      return a.first == b.first && identical(a.second, b.second);
    };
    const auto same_bound = [&](ValueId a, ValueId b) {
      if (a == ValueId::none || b == ValueId::none) return a == b;
      const Tensor &x = (*graph)[a].constant, &y = (*other.graph)[b].constant;
      return x && y ? x == y : !x && !y;
    };
    return node->op == other.node->op &&
           std::ranges::equal(node->attributes, other.node->attributes, same_attribute) &&
           std::ranges::equal(node->inputs, other.node->inputs, same_bound);
  }
};

/// A mask shows it in its first or last row, and weights are too large to read for this.
bool seems_to_hold_infinity(const Tensor& tensor) {
  constexpr int64_t kEnd = 1 << 13;
  if (!is_float(tensor.dtype()) || tensor.size() < 2) return false;
  const std::array count = {std::min(tensor.size(), kEnd)};
  const auto has_infinity_from = [&](int64_t first) {
    const std::byte* start = &tensor.bytes()[first * bit_width(tensor.dtype()) / 8];
    if (kernels::all_finite({tensor.dtype(), count, start})) return false;
    int64_t i = 0;
    while (i < count[0] && !std::isinf(tensor.at(first + i))) ++i;
    return i < count[0];
  };
  return has_infinity_from(0) || (tensor.size() > kEnd && has_infinity_from(tensor.size() - kEnd));
}

/// What is held against the other side.
struct Side {
  std::vector<Selection> selections;
  double smallest_landmark = 1;
  /// The bits of the narrowest float that an op rounds to, Casts aside.
  int precision = 64;
};

/// Adds one side to a profile.
class Profiler {
 public:
  Profiler(Profile& profile, const Region& region) : profile_(profile) {
    for (const ValueId input : region.inputs) {
      const Type& type = (*region.graph)[input].type;
      type.collect_symbols(input_symbols_);
      resizable_ |= !type.shape || !input_symbols_.empty();
    }
    for (const ValueId input : region.inputs) add_value((*region.graph)[input], true);
  }

  Side side() && { return std::move(side_); }

  void add_node(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const OpDefinition* definition = find_definition(node);
    const bool elementwise = definition && definition->has(Trait::elementwise);
    const bool exact = definition && definition->has(Trait::exact);
    profile_.elementwise &= elementwise;
    profile_.accumulates |= !elementwise && !exact;
    const bool jumps = may_jump(graph, id);
    profile_.jumps |= jumps;
    profile_.explodes |= definition && definition->has(Trait::explodes);
    profile_.random |= !definition || definition->is_random != nullptr;
    profile_.sized_by_data |= !node.bodies.empty();
    // Ops that only move or measure take any dtype.
    const bool selects = exact && !definition->has(Trait::any_dtype | Trait::reads_shape);
    if (selects || !node.bodies.empty()) side_.selections.push_back({&graph, &node});
    profile_.pools |= selects && !elementwise;
    profile_.bends |= elementwise && !exact && !jumps && node.inputs.size() == 1;
    if (!node.outputs.empty()) add_dtypes(graph, node, !exact && !jumps);
    if (!elementwise) add_indexed_extents(graph, node);
    for (const ValueId input : node.inputs) {
      if (input == ValueId::none || !graph[input].constant) continue;
      add_value(graph[input], exact);
      if (elementwise && (exact || jumps)) add_extremes(graph[input].constant);
    }
    for (const ValueId output : node.outputs) add_value(graph[output], exact);
    for (const auto& [name, attribute] : node.attributes) add_attribute(attribute);
    if (const Schema* schema = find_schema(node)) {
      for (const auto& [name, formal] : schema->attributes) {
        if (formal.fallback && !node.attributes.contains(name)) add_attribute(*formal.fallback);
      }
    }
    for (const BlockId body : node.bodies) add_block(graph, body);
    const Function* function = callee(graph, node);
    if (function && functions_.insert(function).second) add_block(function->body, BlockId::main);
  }

 private:
  template <class T>
  static void remember(std::set<T>& set, T value) {
    constexpr size_t kMaxRemembered = 64;
    if (set.size() < kMaxRemembered) set.insert(value);
  }

  void add_dtypes(const Graph& graph, const Node& node, bool rounds) {
    const DType to = graph[node.outputs.front()].type.dtype;
    if (rounds && is_float(to)) side_.precision = std::min(side_.precision, bit_width(to));
    if (node.inputs.empty() || node.inputs.front() == ValueId::none) return;
    const DType from = graph[node.inputs.front()].type.dtype;
    profile_.converts_integers |=
        is_integer(from) && bit_width(from) < 64 && to != from && to != DType::boolean;
  }

  void add_indexed_extents(const Graph& graph, const Node& node) {
    if (node.inputs.size() < 2 || node.inputs[0] == ValueId::none ||
        node.inputs[1] == ValueId::none)
      return;
    const Value &data = graph[node.inputs[0]], &indices = graph[node.inputs[1]];
    if (indices.constant || !is_integer(indices.type.dtype) || !data.type.shape) return;
    for (const Dim& dim : *data.type.shape) {
      if (dim.is_number()) remember(profile_.indexed_extents, dim.number());
    }
  }

  void add_landmark(double value) {
    if (value != 0) side_.smallest_landmark = std::min(side_.smallest_landmark, std::abs(value));
    profile_.has_infinity |= std::isinf(value);
    if (std::isfinite(value)) remember(profile_.landmarks, value);
  }

  void add_integer(int64_t value) {
    if (value > -Dim::kMaxSymbol && value < Dim::kMaxSymbol)
      remember(profile_.integers, std::abs(value));
  }

  /// Each element of a short constant is a landmark to an op that selects or compares.
  void add_constant(const Tensor& tensor, bool by_element) {
    constexpr int64_t kShort = 16;
    profile_.has_infinity |= seems_to_hold_infinity(tensor);
    if (!is_computable(tensor.dtype()) || tensor.size() > kShort) return;
    if (is_integer(tensor.dtype())) {
      for (const int64_t element : tensor.to_ints()) add_integer(element);
    } else if (tensor.size() == 1 || by_element) {
      for (const double element : tensor.to_doubles()) add_landmark(element);
    }
  }

  /// Bounds that differ from channel to channel are too many to try each.
  void add_extremes(const Tensor& tensor) {
    constexpr int64_t kSamples = 256;
    if (!is_computable(tensor.dtype()) || tensor.size() < 2) return;
    std::vector<double> sample;
    for (int64_t i = 0; i < tensor.size(); i += tensor.size() / kSamples + 1)
      sample.push_back(tensor.at(i));
    std::erase_if(sample, [](double element) { return !std::isfinite(element); });
    if (sample.empty()) return;
    for (const double extreme : {std::ranges::min(sample), std::ranges::max(sample)})
      add_constant(Tensor::scalar(tensor.dtype(), extreme), true);
  }

  void add_value(const Value& value, bool by_element) {
    if (value.constant) add_constant(value.constant, by_element);
    profile_.piecewise |= !value.type.shape;
    profile_.sized_by_data |= !value.type.shape;
    if (!value.type.shape) return;
    for (const Dim& dim : *value.type.shape) {
      if (dim.is_number()) {
        if (resizable_) remember(profile_.extents, dim.number());
        continue;
      }
      std::set<std::string> symbols;
      dim.collect_symbols(symbols);
      const bool is_told = dim.is_known() && std::ranges::includes(input_symbols_, symbols);
      profile_.sized_by_data |= !is_told;
      profile_.piecewise |= !is_told || !dim.is_polynomial();
    }
  }

  void add_attribute(const Attribute& attribute) {
    std::visit(Overloaded{
                   [&](const float& value) { add_landmark(value); },
                   [&](const int64_t& value) { add_integer(value); },
                   [&](const std::vector<int64_t>& values) {
                     for (const int64_t value : values) add_integer(value);
                   },
                   [&](const Tensor& tensor) { add_constant(tensor, false); },
                   [](const auto&) {},
               },
               attribute);
  }

  void add_block(const Graph& graph, BlockId block) {
    for (const NodeId id : graph[block].members) {
      if (graph[id].alive) add_node(graph, id);
    }
  }

  Profile& profile_;
  Side side_;
  std::set<std::string> input_symbols_;
  bool resizable_ = false;
  std::set<const Function*> functions_;
};

}  // namespace

double Profile::smallest_landmark() const {
  double smallest = 1;
  for (const double landmark : landmarks) {
    if (landmark != 0) smallest = std::min(smallest, std::abs(landmark));
  }
  return smallest;
}

bool has_pole(const Program& program) {
  const Graph& graph = program.graph();
  return std::ranges::any_of(program.nodes(),
                             [&](NodeId id) { return has_pole_at_zero(graph, graph[id]); });
}

Profile Profile::of(const Program& before, const Program& after) {
  Profile profile;
  const auto add = [&](const Program& program) {
    Profiler profiler(profile, program.region());
    for (const NodeId id : program.nodes()) profiler.add_node(program.graph(), id);
    return std::move(profiler).side();
  };
  const Side original = add(before);
  const bool has_infinity = profile.has_infinity;
  profile.explodes = false;
  const Side replacement = add(after);
  profile.has_infinity = has_infinity;
  profile.explodes |= replacement.precision < original.precision;
  profile.selects = !original.selections.empty() || !replacement.selections.empty();
  profile.changes_selection =
      original.selections.size() > kFewNodes ||
      !std::ranges::is_permutation(original.selections, replacement.selections,
                                   [](const auto& a, const auto& b) { return a == b; });
  profile.changes_epsilon = original.smallest_landmark != replacement.smallest_landmark;
  profile.replacement_has_epsilon = replacement.smallest_landmark < kSmall;
  for (size_t i = 0; i < before.region().inputs.size(); ++i) {
    if (!reads_elements(before, i) && !reads_elements(after, i)) profile.unread_inputs.insert(i);
  }
  return profile;
}

}  // namespace tenon
