#include "engine/check/features.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/precision.h"
#include "engine/ops/function.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/overloaded.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

constexpr size_t kFewNodes = 32;
constexpr int64_t kShortConstant = 16;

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
    const auto same_bound = [&](ValueId a, ValueId b) {
      if (a == ValueId::none || b == ValueId::none) return a == b;
      const Tensor &x = (*graph)[a].constant, &y = (*other.graph)[b].constant;
      return x && y ? x == y : !x && !y;
    };
    return node->op == other.node->op && identical(node->attributes, other.node->attributes) &&
           std::ranges::equal(node->inputs, other.node->inputs, same_bound);
  }
};

/// Adds one side to the features.
class FeatureReader {
 public:
  FeatureReader(Features& features, uint32_t& bits, const Program& program)
      : features_(features), bits_(bits), region_(program.region()) {
    const Graph& graph = program.graph();
    for (const ValueId input : region_.inputs) graph[input].type.collect_symbols(input_symbols_);
    for (const ValueId input : region_.inputs) add_type(graph[input].type);
    for (const NodeId id : program.nodes()) add_node(graph, id);
  }

  const std::vector<Selection>& selections() const { return selections_; }
  /// The bits of the narrowest float that an op rounds to, Casts aside.
  int precision() const { return precision_; }

 private:
  void note(Feature feature, bool holds) { bits_ |= holds ? Features::bit(feature) : 0; }

  template <class T>
  static void remember(std::set<T>& set, T value) {
    constexpr size_t kMaxRemembered = 64;
    if (set.size() < kMaxRemembered) set.insert(value);
  }

  void add_node(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const bool elementwise = has_trait(node, Trait::elementwise);
    const bool exact = has_trait(node, Trait::exact), jumps = may_jump(graph, id);
    // Ops that only move or measure take any dtype.
    const bool selects = exact && !has_trait(node, Trait::any_dtype | Trait::reads_shape);
    note(Feature::mixes, !elementwise);
    note(Feature::sums, !elementwise && !exact);
    note(Feature::jumps, jumps);
    note(Feature::selects, selects || !node.bodies.empty());
    note(Feature::pools, selects && !elementwise);
    note(Feature::bends, elementwise && !exact && !jumps && node.inputs.size() == 1);
    note(Feature::explodes, has_trait(node, Trait::explodes));
    note(Feature::partial, has_trait(node, Trait::partial));
    note(Feature::tests_finiteness, is_finiteness_test(node));
    note(Feature::sized_by_data, !node.bodies.empty());
    if (selects || !node.bodies.empty()) selections_.push_back({&graph, &node});
    if (!node.outputs.empty()) add_dtypes(graph, node, exact, jumps);
    if (!elementwise) add_indexed_extents(graph, node);
    for (const ValueId input : node.inputs) {
      if (input == ValueId::none || !graph[input].constant) continue;
      add_constant(graph[input].constant, exact);
      if (elementwise && (exact || jumps)) add_extremes(graph[input].constant);
    }
    for (const ValueId output : node.outputs) add_type(graph[output].type);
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

  void add_dtypes(const Graph& graph, const Node& node, bool exact, bool jumps) {
    const DType to = graph[node.outputs.front()].type.dtype;
    if (!exact && !jumps && is_float(to)) precision_ = std::min(precision_, bit_width(to));
    note(Feature::float16_inside, to == DType::float16 && !exact &&
                                      std::ranges::count(region_.outputs, node.outputs[0]) == 0);
    if (node.input(0) == ValueId::none) return;
    const DType from = graph[node.inputs.front()].type.dtype;
    note(Feature::converts_integers,
         is_integer(from) && bit_width(from) < 64 && to != from && to != DType::boolean);
    // An extent that is cast to a narrow dtype is lost past the last number that this counts to.
    const std::optional<Dims>& extents = graph[node.inputs.front()].type.values;
    if (extents && !to_numbers(*extents) && is_computable(to) && to != DType::boolean &&
        significant_bits(to) <= 16)
      features_.integers.insert(int64_t{1} << significant_bits(to));
  }

  void add_indexed_extents(const Graph& graph, const Node& node) {
    const auto is_index = [&](ValueId id) {
      return id != ValueId::none && !graph[id].constant && is_integer(graph[id].type.dtype);
    };
    if (node.input(0) == ValueId::none || !graph[node.inputs[0]].type.shape ||
        std::none_of(node.inputs.begin() + 1, node.inputs.end(), is_index))
      return;
    for (const Dim& dim : *graph[node.inputs[0]].type.shape) {
      if (dim.is_number()) remember(features_.indexed_extents, dim.number());
    }
  }

  void add_landmark(double value) {
    note(Feature::epsilon, value != 0 && std::abs(value) < 1e-2);
    note(Feature::infinity, std::isinf(value));
    if (std::isfinite(value)) remember(features_.landmarks, value);
  }

  void add_integer(int64_t value) {
    if (value > -Dim::kMaxSymbol && value < Dim::kMaxSymbol)
      remember(features_.integers, std::abs(value));
  }

  /// Each element of a short constant is a landmark to an op that selects or compares.
  void add_constant(const Tensor& tensor, bool by_element) {
    note(Feature::weights, holds_weights(tensor));
    note(Feature::infinity, std::isinf(extreme_element(tensor)));
    for (const int64_t extent : tensor.shape()) remember(features_.constant_extents, extent);
    if (!is_computable(tensor.dtype()) || tensor.size() > kShortConstant) return;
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

  void add_type(const Type& type) {
    for (const Dim& dim : type.shape.value_or(Dims(1))) {
      if (dim.is_number()) continue;
      std::set<std::string> symbols;
      dim.collect_symbols(symbols);
      const bool is_told = dim.is_known() && std::ranges::all_of(symbols, [&](const auto& name) {
                             return input_symbols_.contains(name);
                           });
      note(Feature::sized_by_data, !is_told);
      note(Feature::piecewise, !is_told || !dim.is_polynomial());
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

  Features& features_;
  uint32_t& bits_;
  const Region& region_;
  std::vector<Selection> selections_;
  int precision_ = 64;
  std::set<std::string> input_symbols_;
  std::set<const Function*> functions_;
};

uint32_t features_of_input(const Value& input) {
  const Type& type = input.type;
  if (is_known_in_full(type)) return 0;
  if (input.fallback) return Features::bit(Feature::input_with_default);
  using enum Type::Kind;
  const bool floats = is_float(type.dtype) || type.dtype == DType::undefined;
  uint32_t bits = Features::bit(floats ? Feature::float_input : Feature::integer_input);
  if (type.kind == sequence || type.kind == optional_sequence)
    bits |= Features::bit(Feature::sequence_input);
  if (type.kind == optional_tensor || type.kind == optional_sequence)
    bits |= Features::bit(Feature::optional_input);
  return bits;
}

}  // namespace

Features Features::of(const Program& before, const Program& after) {
  Features features;
  const FeatureReader original(features, features.original, before);
  const FeatureReader replacement(features, features.replacement, after);
  if (replacement.precision() < original.precision()) features.replacement |= bit(Feature::narrows);
  if (original.selections().size() > kFewNodes ||
      !std::ranges::is_permutation(original.selections(), replacement.selections(),
                                   [](const auto& a, const auto& b) { return a == b; }))
    features.replacement |= bit(Feature::changes_selection);
  for (size_t i = 0; i < before.region().inputs.size(); ++i) {
    if (reads_elements(before, i) || reads_elements(after, i)) {
      features.original |= features_of_input(before.graph()[before.region().inputs[i]]);
    } else {
      features.unread_inputs.insert(i);
    }
  }
  return features;
}

void Features::adopt_nodes_of(const Features& other) {
  constexpr uint32_t kOfNodes = bit(Feature::float_input) - 1;
  original |= other.original & kOfNodes;
  replacement |= other.replacement & kOfNodes;
  std::tie(landmarks, integers, indexed_extents) =
      std::tie(other.landmarks, other.integers, other.indexed_extents);
}

double Features::smallest_landmark() const {
  double smallest = 1;
  for (const double landmark : landmarks) {
    if (landmark != 0) smallest = std::min(smallest, std::abs(landmark));
  }
  return smallest;
}

double extreme_element(const Tensor& tensor) {
  constexpr int64_t kEnd = 1 << 13, kSamples = 16;
  if (!is_float(tensor.dtype()) || tensor.size() == 0) return 0;
  const auto is_finite = [](const Tensor& part) { return kernels::all_finite(part.in()); };
  if (tensor.size() <= kEnd ? !is_finite(tensor)
                            : !is_finite(tensor.flat_slice(0, kEnd)) ||
                                  !is_finite(tensor.flat_slice(tensor.size() - kEnd, kEnd)))
    return INFINITY;
  double extreme = 0;
  for (int64_t i = 0; i < tensor.size(); i += tensor.size() / kSamples | 1)
    extreme = std::max(extreme, tensor.at(i),
                       [](double a, double b) { return std::abs(a) < std::abs(b); });
  tensor.page_out();  // each sample may have mapped megabytes
  return extreme;
}

bool is_known_in_full(const Type& type) {
  return type.values && std::ranges::all_of(*type.values, &Dim::is_known);
}

bool holds_weights(const Tensor& constant) {
  if (!constant || !is_float(constant.dtype()) || constant.size() <= kShortConstant) return false;
  std::set<double> irregular;
  for (int64_t i = 0; i < constant.size(); i += constant.size() / kShortConstant | 1) {
    const double element = constant.at(i);
    if (element * 256 != std::trunc(element * 256)) irregular.insert(element);
    if (irregular.size() > 2) return true;
  }
  return false;
}

bool may_leave_finite_range(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!find_definition(node) || !node.bodies.empty() || has_trait(node, Trait::explodes))
    return true;
  if (!has_trait(node, Trait::partial)) return false;
  const bool divides = has_trait(node, Trait::elementwise) && node.inputs.size() == 2;
  const Tensor& divisor = graph[node.inputs[divides ? 1 : 0]].constant;
  return !divides || !divisor || std::ranges::count(divisor.to_doubles(), 0.0) > 0;
}

bool is_finiteness_test(const Node& node) {
  const bool compares_with_itself = node.inputs.size() == 2 && node.inputs[0] == node.inputs[1];
  return has_trait(node, Trait::tests_finiteness) ||
         (compares_with_itself && has_trait(node, Trait::jumps));
}

}  // namespace tenon
