#include "engine/ops/cost.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/polynomial.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

Dim count_multiply_adds(const Graph& graph, NodeId id, const OpDefinition& definition) {
  Inference call(Call(graph, id));
  // A model may hold a node that does not fit its op.
  if (!refusable([&] { definition.infer(call); })) return Dim::unknown();
  // The graph has symbols for extents that the shape rule leaves unknown.
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Type& known = graph[graph[id].outputs[i]].type;
    if (known.shape) call.output(i) = known;
  }
  return refusable([&] { return definition.multiply_adds(call); }).value_or(Dim::unknown());
}

}  // namespace

double estimate(const Dim& dim,
                const std::function<std::optional<int64_t>(const std::string&)>& size_of) {
  using Kind = polynomial::Atom::Kind;
  const auto value_of = [&](const polynomial::Atom& atom) -> double {
    if (atom.kind == Kind::symbol) {
      const std::optional<int64_t> size = size_of(atom.text);
      return size ? static_cast<double>(*size) : NAN;
    }
    const double a = estimate(atom.a, size_of), b = estimate(atom.b, size_of);
    if (std::isnan(a + b)) return NAN;
    if (atom.kind == Kind::floor_div) return std::floor(a / b);
    if (atom.kind == Kind::floor_mod) return a - b * std::floor(a / b);
    return atom.kind == Kind::min ? std::min(a, b) : std::max(a, b);
  };
  if (!dim.is_known()) return NAN;
  auto total = static_cast<double>(polynomial::constant_term(dim));
  for (const auto& [factors, coefficient] : polynomial::variable_terms(dim)) {
    auto term = static_cast<double>(coefficient);
    for (const polynomial::AtomPtr& factor : factors) term *= value_of(*factor);
    total += term;
  }
  return total;
}

NodeCost cost_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  NodeCost cost;
  for (const ValueId output : node.outputs) {
    const Type& type = graph[output].type;
    const int64_t bits = bit_width(type.dtype);
    cost.result_bytes = cost.result_bytes + (bits % 8 == 0 ? elements_of(type) * (bits / 8)
                                                           : ceil_div(elements_of(type) * bits, 8));
  }
  if (node.outputs.empty() ||
      has_trait(node, Trait::copies | Trait::reads_shape | Trait::control_flow))
    return cost;
  const OpDefinition* definition = find_definition(node);
  const Dim results = elements_of(graph[node.outputs.front()].type);
  if (definition && definition->multiply_adds) {
    cost.multiply_adds = count_multiply_adds(graph, id, *definition);
  } else if (has_trait(node, Trait::elementwise)) {
    cost.other_operations = results;
  } else if (!has_trait(node, Trait::exact)) {
    const ValueId data = node.input(0);
    cost.other_operations =
        data == ValueId::none ? results : max(results, elements_of(graph[data].type));
  }
  return cost;
}

}  // namespace tenon
