#include "engine/ops/infer.h"

#include <algorithm>

#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/merging.h"
#include "engine/ops/function.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

/// Symbols that were made inside a function mean nothing outside it.
void forget_symbols_outside(const std::set<std::string>& visible, std::optional<Dims>& dims) {
  if (!dims) return;
  for (Dim& dim : *dims) {
    std::set<std::string> used;
    dim.collect_symbols(used);
    if (!std::ranges::includes(visible, used)) dim = Dim::unknown();
  }
}

std::vector<Type> function_results(const Graph& graph, NodeId call) {
  const Graph instance = instantiate(graph, call);
  std::set<std::string> visible;
  for (const ValueId input : instance.inputs()) instance[input].type.collect_symbols(visible);
  std::vector<Type> types;
  for (const ValueId output : instance.outputs()) {
    Type& type = types.emplace_back(instance[output].type);
    forget_symbols_outside(visible, type.shape);
    forget_symbols_outside(visible, type.values);
  }
  return types;
}

std::optional<std::string> mismatch_of(Inference& call, bool with_results) {
  if (!call.schema()) return std::nullopt;
  static const Type unknown;
  std::vector<const Type*> inputs(call.input_count()), outputs(call.output_count(), &unknown);
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = call.has_input(i) ? &call.type(i) : nullptr;
  for (size_t i = 0; with_results && i < outputs.size(); ++i) outputs[i] = &call.output(i);
  return signature_mismatch(*call.schema(), call.node().attributes, inputs, outputs);
}

/// Adds `learnt` to what is known of a value.
bool learn(Graph& graph, ValueId id, Type learnt) {
  Type type = identical(graph[id].type, {}) ? std::move(learnt) : refine(graph[id].type, learnt);
  if (type.shape && type.shape->size() > limits::kRank) {
    fail<LimitExceeded>("its result has rank {}; the limit is {}", type.shape->size(),
                        limits::kRank);
  }
  for (size_t i = 0; type.shape && i < type.shape->size(); ++i) {
    Dim& dim = (*type.shape)[i];
    if (!dim.is_known()) dim = graph.fresh_symbol();
    if (dim.is_number() && dim.number() < 0) {
      fail<InvalidOp>("its result would have the shape {}", to_string(*type.shape));
    }
  }
  if (type.shape) require_countable(*type.shape);
  const bool tracks_values = type.values && type.static_shape() &&
                             product(*type.shape) == std::ssize(*type.values) &&
                             std::ssize(*type.values) <= Type::kMaxValues;
  if (!tracks_values) type.values.reset();
  if (identical(type, graph[id].type)) return false;
  graph.edit(id).type = std::move(type);
  return true;
}

/// What a body declares of its inputs' shapes often holds for one iteration only, so it is dropped.
/// Where an unknown op gives the inputs, their declared ranks count, as do those of its results.
void infer_body(Graph& graph, BlockId body, const std::vector<Type>& given,
                const NodeVisitor& prepare) {
  for (size_t i = 0; i < std::min(graph.inputs(body).size(), given.size()); ++i) {
    const ValueId input = graph.inputs(body)[i];
    const Type::Kind kind = graph[input].type.kind;
    graph.edit(input).type = {graph[input].type.dtype};
    learn(graph, input, given[i]);
    if (kind != Type::Kind::tensor) graph.edit(input).type.kind = kind;
  }
  for (size_t i = given.size(); i < graph.inputs(body).size(); ++i) {
    std::optional<Dims>& shape = graph.edit(graph.inputs(body)[i]).type.shape;
    if (!shape) continue;
    for (Dim& extent : *shape) {
      if (extent.is_number()) extent = graph.fresh_symbol();
    }
  }
  infer_types(graph, body, prepare);
}

/// Guesses that carried values keep their first shapes, and forgets what the body does not hand on,
/// until the rest is proved by induction. Guesses multiply with depth, so they are few.
void infer_repeated_body(Graph& graph, const Call& call, BlockId body, const NodeVisitor& prepare) {
  std::vector<Type> assumed = call.definition()->body_inputs(call);
  const std::span<Type> carried =
      std::span(assumed).last(call.definition()->carried_results(call).size());
  int guesses = 3;
  for (BlockId outer = graph[body].parent; outer != BlockId::main; outer = graph[outer].parent) {
    --guesses;
  }
  for (; guesses > 0; --guesses) {
    Graph::Transaction guess(graph);
    infer_body(graph, body, assumed, prepare);
    const std::vector<ValueId> results = call.definition()->carried_results(call);
    bool holds = true;
    for (size_t i = 0; i < carried.size(); ++i) {
      const Type guessed = carried[i];
      carried[i].shape = either(guessed, graph[results[i]].type).shape;
      holds &= identical(guessed, carried[i]);
    }
    if (holds) return guess.commit();
  }
  for (Type& type : carried) type.shape.reset();
  infer_body(graph, body, assumed, prepare);
}

void infer_bodies(Graph& graph, const Call& call, const Node& node, const NodeVisitor& prepare) {
  const OpDefinition* definition = call.definition();
  for (const BlockId body : node.bodies) {
    if (definition && definition->carried_results) {
      infer_repeated_body(graph, call, body, prepare);
    } else {
      const bool seeds = definition && definition->body_inputs;
      infer_body(graph, body, seeds ? definition->body_inputs(call) : std::vector<Type>(), prepare);
    }
  }
}

/// Declared shapes are often stale, as after a batch axis was made dynamic by hand, or hold only
/// for the input that was traced. So no declared extent counts, and a rank only for an op that
/// Tenon does not know.
Type with_declared(Type type, const Value& value, bool op_is_known) {
  if (!value.declared) return type;
  const Type& declared = *value.declared;
  if (type.dtype == DType::undefined && type.kind == Type::Kind::tensor) {
    type.dtype = declared.dtype;
    type.kind = declared.kind;
  }
  if (!op_is_known && !type.shape && type.kind == Type::Kind::tensor && declared.shape)
    type.shape = Dims(declared.shape->size());
  return type;
}

/// Small operands may be known in full before they have been folded.
bool has_implementation_defined_values(Inference& call) {
  if (!call.output().values || !call.definition()->is_implementation_defined) return false;
  std::vector<Tensor> operands(call.input_count());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!call.has_input(i)) continue;
    operands[i] = call.constant(i) ? *call.constant(i) : call.type(i).as_constant();
    if (!operands[i]) return false;
  }
  const std::vector<Datum> data = as_data(operands);
  Evaluation actual(call.node(), data, call.output_count());
  return is_implementation_defined(actual);
}

/// Whether the op, or the function that it calls, is known well enough to say.
Result<bool> apply_shape_rule(const Graph& graph, NodeId id, Inference& call) {
  if (has_references(graph[id])) return false;
  const Result<bool> applied = refusable([&] {
    if (callee(graph, graph[id])) {
      const std::vector<Type> types = function_results(graph, id);
      for (size_t i = 0; i < types.size(); ++i) call.output(i) = types[i];
      return true;
    }
    if (!call.definition()) return false;
    call.definition()->infer(call);
    if (auto mismatch = mismatch_of(call, true)) throw InvalidOp(*mismatch);
    if (has_implementation_defined_values(call))
      call.output().values.reset();  // or they would be folded
    return true;
  });
  return applied.is_refused_for(Refusal::Cause::unsupported) ? false : applied;
}

/// A new node must be sound, a model's may be irregular, and a body may never run at all.
enum class Tolerated : uint8_t { nothing, irregular, anything };

bool is_tolerated(const Refusal& refusal, Tolerated tolerated) {
  return tolerated == Tolerated::anything
             ? refusal.is_invalid_op()
             : tolerated == Tolerated::irregular && refusal.cause == Refusal::Cause::irregular;
}

bool learn_results(Graph& graph, NodeId id, Inference& call, bool is_known) {
  const Node& node = graph[id];
  const OpDefinition* definition = is_known ? call.definition() : nullptr;

  bool changed = false;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Value& value = graph[node.outputs[i]];
    changed |=
        learn(graph, node.outputs[i], with_declared(std::move(call.output(i)), value, is_known));
  }
  const bool is_literal = definition && node.inputs.empty() && definition->has(Trait::exact);
  if (is_literal && call.schema()->inputs.empty() &&
      graph[node.outputs[0]].type.kind == Type::Kind::tensor) {
    graph.edit(node.outputs[0]).constant = std::get<Tensor>(evaluate(node, {}, 1).front());
  }
  return changed;
}

bool is_pure_block(const Graph& graph, BlockId block) {
  return std::ranges::all_of(graph[block].members,
                             [&](NodeId id) { return !graph[id].alive || is_pure(graph, id); });
}

Result<bool> try_infer(Graph& graph, NodeId id, const NodeVisitor& prepare, Tolerated tolerated) {
  const auto refuse = [&](const Refusal& refusal) {
    return Refusal{refusal.cause, describe(graph, id) + ": " + refusal.reason};
  };
  Inference call({graph, id});
  // No specification says what a vendor's op refuses, and some of its runtimes may accept more.
  const bool is_vendors =
      tolerated != Tolerated::nothing && call.schema() && !call.schema()->is_standard();
  if (is_vendors) tolerated = Tolerated::anything;
  if (const auto misfit = is_vendors ? std::nullopt : mismatch_of(call, false))
    return refuse({Refusal::Cause::operands, *misfit});
  const Result<> bodies = refusable([&] { infer_bodies(graph, call, graph[id], prepare); });
  if (!bodies) return refuse(bodies.refusal());

  const Result<bool> is_known = apply_shape_rule(graph, id, call);
  if (!is_known) {
    if (!is_tolerated(is_known.refusal(), tolerated)) return refuse(is_known.refusal());
    for (size_t i = 0; i < call.output_count(); ++i)
      call.output(i) = {.dtype = call.output(i).dtype, .kind = call.output(i).kind};
  }
  const Result<bool> changed =
      refusable([&] { return learn_results(graph, id, call, is_known && *is_known); });
  return changed ? changed : refuse(changed.refusal());
}

void forget_results(Graph& graph, NodeId id) {
  if (!graph[id].alive) return;
  for (const ValueId output : graph[id].outputs) {
    Type& type = graph.edit(output).type;
    type = {.dtype = type.dtype, .kind = type.kind};
  }
  for (const BlockId body : graph[id].bodies) {
    for (const NodeId member : graph[body].members) forget_results(graph, member);
  }
}

}  // namespace

Result<bool> try_infer_node(Graph& graph, NodeId id, const NodeVisitor& prepare) {
  if (graph[id].is_sink()) return false;
  if (prepare) {
    if (const Result<> prepared = refusable([&] { prepare(id); }); !prepared)
      return prepared.refusal();
  }
  const bool in_body = graph[id].block != BlockId::main;
  return try_infer(graph, id, prepare, in_body ? Tolerated::anything : Tolerated::irregular);
}

bool infer_node(Graph& graph, NodeId id, const NodeVisitor& prepare) {
  return try_infer_node(graph, id, prepare).or_raise();
}

Result<bool> try_infer_new_node(Graph& graph, NodeId id) {
  return try_infer(graph, id, {}, Tolerated::nothing);
}

void infer_types(Graph& graph, BlockId block, const NodeVisitor& prepare) {
  for (const NodeId id : order(graph, block)) infer_node(graph, id, prepare);
}

void forget_shapes(Graph& graph) {
  for (const NodeId id : graph[BlockId::main].members) forget_results(graph, id);
}

void reinfer_types(Graph& graph) {
  for (const NodeId id : order(graph)) reinfer_node(graph, id);
}

void reinfer_node(Graph& graph, NodeId id) {
  forget_results(graph, id);
  if (!try_infer_node(graph, id)) forget_results(graph, id);
}

bool has_references(const NodeInfo& node) {
  return std::ranges::any_of(node.attributes, [](const auto& entry) {
    return std::holds_alternative<AttributeRef>(entry.second);
  });
}

bool is_pure(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (callee(graph, node))
    return node.bodies.empty() && is_pure_block(instantiate(graph, id), BlockId::main);
  const OpDefinition* definition = find_definition(graph, node);
  if (!definition || (definition->is_random && definition->is_random({graph, id}))) return false;
  return std::ranges::all_of(node.bodies, [&](BlockId body) { return is_pure_block(graph, body); });
}

}  // namespace tenon
