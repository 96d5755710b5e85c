#include "patterns/expression/op_call.h"

#include <algorithm>
#include <bit>

#include "engine/graph/polynomial.h"
#include "engine/ops/opset.h"

namespace tenon {
namespace {

/// Lists may hold tensors of one element, as in [axes[0], -1].
Term without_tensors(Context& context, const Term& term) {
  const List* list = term.as<List>();
  if (!list) return context.scalar(term);
  List items;
  for (const Term& item : *list) items.push_back(without_tensors(context, item));
  return items;
}

/// The computed inputs of the match, whose shapes can supply symbolic extents at run time.
std::vector<ValueId> shape_sources(const Context& context) {
  std::vector<ValueId> sources;
  const std::vector<NodeId>& matched = context.match.nodes();
  for (const NodeId id : matched) {
    for (const ValueId input : context.graph[id].inputs) {
      if (input == ValueId::none || !context.graph[input].type.shape) continue;
      if (std::ranges::count(matched, context.graph[input].producer) == 0) sources.push_back(input);
    }
  }
  return sources;
}

ValueId compute_polynomial(Context& context, const Dim& extent, const Shape& result_shape);

ValueId compute_extent(Context& context, const Dim& extent, const Shape& result_shape) {
  Draft& draft = context.draft;
  if (extent.is_number())
    return draft.constant(Tensor::ints({extent.number()}).reshaped(result_shape));
  for (const ValueId source : shape_sources(context)) {
    const Dims& shape = *context.graph[source].type.shape;
    const auto axis = std::ranges::find(shape, extent) - shape.begin();
    if (axis == std::ssize(shape)) continue;
    return draft.op("Gather",
                    {draft.op("Shape", {source}), compute_extent(context, axis, result_shape)});
  }
  for (const ValueId source : shape_sources(context)) {
    const Type& type = context.graph[source].type;
    if (!type.values || type.rank() != 1 || type.dtype != DType::int64) continue;
    const auto item = std::ranges::find(*type.values, extent) - type.values->begin();
    if (item < std::ssize(*type.values))
      return draft.op("Gather", {source, compute_extent(context, item, result_shape)});
  }
  if (extent.as_symbol() || !extent.is_known())
    throw Declined{fmt::format("no input of the match has the extent {}", to_string(extent))};
  return compute_polynomial(context, extent, result_shape);
}

ValueId compute_atom(Context& context, const polynomial::Atom& atom, const Shape& result_shape) {
  using Kind = polynomial::Atom::Kind;
  Draft& draft = context.draft;
  const auto computed = [&](const Dim& dim) { return compute_extent(context, dim, result_shape); };
  const ValueId a = computed(atom.a), b = computed(atom.b);
  switch (atom.kind) {
    case Kind::min: return draft.op("Min", {a, b});
    case Kind::max: return draft.op("Max", {a, b});
    case Kind::broadcast: return draft.op("Where", {draft.op("Equal", {a, computed(1)}), b, a});
    case Kind::floor_mod: return draft.op("Mod", {a, b});
    default: return draft.op("Div", {draft.op("Sub", {a, draft.op("Mod", {a, b})}), b});
  }
}

ValueId compute_polynomial(Context& context, const Dim& extent, const Shape& result_shape) {
  if (const polynomial::Atom* atom = polynomial::lone_atom(extent);
      atom && polynomial::of(*atom) == extent)
    return compute_atom(context, *atom, result_shape);
  const auto combine = [&](const char* op, ValueId& total, const Dim& part) {
    const ValueId value = compute_extent(context, part, result_shape);
    total = total == ValueId::none ? value : context.draft.op(op, {total, value});
  };
  ValueId sum = ValueId::none;
  for (const auto& [factors, coefficient] : polynomial::variable_terms(extent)) {
    ValueId term = ValueId::none;
    for (const polynomial::AtomPtr& factor : factors) combine("Mul", term, polynomial::of(*factor));
    if (coefficient != 1) combine("Mul", term, polynomial::number(coefficient));
    sum = sum == ValueId::none ? term : context.draft.op("Add", {sum, term});
  }
  if (const int64_t constant = polynomial::constant_term(extent)) combine("Add", sum, constant);
  return sum;
}

/// Nodes that compute a number or list with symbolic extents in it.
ValueId compute_literal(Context& context, const Term& literal) {
  if (const auto* extent = literal.as<Dim>()) return compute_extent(context, *extent, {});
  const std::optional<Dims> extents = literal.is<List>() && Literal(literal).shape.size() == 1
                                          ? context.dims(literal)
                                          : std::nullopt;
  if (!extents) throw Declined{"the replacement depends on something that is not known"};
  for (const ValueId source : shape_sources(context)) {
    if (context.graph[source].type.shape == extents) return context.draft.op("Shape", {source});
  }
  std::vector<ValueId> parts;
  for (const Dim& extent : *extents) parts.push_back(compute_extent(context, extent, {1}));
  return parts.size() == 1 ? parts.front()
                           : context.draft.op("Concat", parts, {{"axis", int64_t{0}}});
}

/// That of a tensor with the same type variable; else the only one allowed; else what suits the
/// numbers.
DType expected_dtype(const Context& context, const Schema* schema, const List& inputs,
                     size_t index) {
  const Parameter* parameter = schema ? schema->input(index) : nullptr;
  DType first = DType::undefined;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = context.dtype(inputs[i]);
    if (dtype == DType::undefined) continue;
    if (parameter && schema->input(i) &&
        schema->input(i)->type_variable == parameter->type_variable)
      return dtype;
    if (first == DType::undefined) first = dtype;
  }
  if (parameter && parameter->only_dtype() != DType::undefined) return parameter->only_dtype();
  const bool has_fractions = Literal(inputs[index]).has<Real>();
  const bool takes_first =
      is_float(first) && (parameter ? parameter->allows(first) : has_fractions);
  if (takes_first) return first;
  return !parameter || has_fractions || parameter->allows(DType::int64) ? DType::undefined
         : parameter->allows(DType::int32)                              ? DType::int32
                                                                        : DType::float32;
}

bool is_literal(const Term& term) { return !is_tensor_like(term) && !term.is<None>(); }

Term results_term(List results, bool as_list) {
  return as_list ? Term(std::move(results)) : std::move(results.front());
}

}  // namespace

ValueId to_value(Context& context, const Term& term, DType literal_dtype) {
  if (const auto* value = term.as<GraphValue>()) return value->id;
  if (const auto* tensor = term.as<Tensor>()) return context.draft.constant(*tensor);
  if (term.is<None>()) throw Declined{"the replacement needs an input that is absent"};
  const Term literal = without_tensors(context, term);
  if (Tensor tensor = literal_tensor(literal, literal_dtype))
    return context.draft.constant(std::move(tensor));
  const ValueId computed = compute_literal(context, literal);
  if (literal_dtype == DType::int64 || literal_dtype == DType::undefined) return computed;
  return context.draft.op("Cast", {computed}, {{"to", static_cast<int64_t>(literal_dtype)}});
}

Term apply(Context& context, OpCall call) {
  context.spend(16);
  NodeInfo info = op_named(call.op);
  info.attributes = std::move(call.attributes);
  if (info.domain.empty()) info.version = version_for(info.op, call.opset);
  const Schema* schema =
      info.domain.empty() ? find_schema(call.op, call.opset) : find_schema(context.graph, info);
  if (!schema && info.domain.empty()) mistake("'{}' is not an op", call.op);
  List& inputs = call.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Parameter* parameter = schema ? schema->input(i) : nullptr;
    if (inputs[i].is<None>() && parameter && parameter->arity != Parameter::Arity::optional)
      return None();
    if (is_literal(inputs[i])) inputs[i] = without_tensors(context, inputs[i]);
  }
  std::vector<Tensor> constants(inputs.size());
  bool all_constant = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_literal(inputs[i])) {
      if (Literal(inputs[i]).has<Unknown>()) return {};
      const DType dtype = expected_dtype(context, schema, inputs, i);
      Tensor tensor = literal_tensor(inputs[i], dtype);
      inputs[i] =
          tensor ? Term(std::move(tensor)) : Term(GraphValue{to_value(context, inputs[i], dtype)});
    }
    constants[i] = context.constant(inputs[i]);
    all_constant &= constants[i] || inputs[i].is<None>();
  }

  const size_t count = call.outputs.value_or(1);
  List results;
  if (all_constant) {
    for (Tensor& result : context.draft.fold_tensors(info, std::move(constants), count))
      results.emplace_back(std::move(result));
    if (!results.empty()) return results_term(std::move(results), call.outputs.has_value());
  }
  std::vector<ValueId> operands;
  for (const Term& input : inputs)
    operands.push_back(input.is<None>() ? ValueId::none
                                        : to_value(context, input, DType::undefined));
  for (const ValueId result : context.draft.node(std::move(info), std::move(operands), count)) {
    results.emplace_back(GraphValue{result, context.graph[result].producer});
  }
  return results_term(std::move(results), call.outputs.has_value());
}

}  // namespace tenon
