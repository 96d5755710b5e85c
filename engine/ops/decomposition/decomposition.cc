#include "engine/ops/decomposition/decomposition.h"

#include <mutex>

#include "engine/ops/decomposition/execution.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"

namespace tenon {

using decomposition::Emitter;
using decomposition::Symbolic;
using decomposition::Terms;

struct Decomposition::State {
  const char *text = "", *library = "";
  std::once_flag parsed;
  decomposition::Script script;
};

Decomposition::Decomposition(const char* text, const char* library)
    : state_(std::make_shared<State>()) {
  state_->text = text;
  state_->library = library;
}

Decomposition::Decomposition(const Source& text, const Schema& schema)
    : state_(std::make_shared<State>()) {
  parse_script(Source("", ""), text, schema, state_->script);
  std::call_once(state_->parsed, [] {});
}

const decomposition::Script& Decomposition::script(const Schema& schema) const {
  std::call_once(state_->parsed, [&] {
    parse_script(Source(schema.op, state_->library), Source(schema.op, state_->text), schema,
                 state_->script);
  });
  return state_->script;
}

namespace {

const Decomposition& decomposition_of(const Call& call) {
  const OpDefinition& definition = *call.definition();
  return call.is_older_than(definition.older.until) ? definition.older.decomposition
                                                    : definition.decomposition;
}

Terms run_decomposition(Emitter& emitter, Terms inputs) {
  const Call& call = emitter.call;
  return execute(decomposition_of(call).script(*call.schema()), emitter, std::move(inputs));
}

/// Conditions and unused results leave nodes and constants behind.
void remove_unused(Graph& graph, size_t first_node, size_t first_value,
                   const std::vector<ValueId>& results) {
  const auto is_unused = [&](ValueId id) {
    return graph[id].uses.empty() && std::ranges::count(results, id) == 0;
  };
  for (size_t i = graph.node_slots(); i-- > first_node;) {
    const auto id = static_cast<NodeId>(i);
    if (std::ranges::all_of(graph[id].outputs, is_unused)) graph.remove_node(id);
  }
  for (size_t i = first_value; i < graph.value_slots(); ++i) {
    const auto id = static_cast<ValueId>(i);
    if (graph[id].alive && graph[id].producer == NodeId::none && is_unused(id))
      graph.remove_constant(id);
  }
}

}  // namespace

void infer_by_decomposition(Inference& call) {
  Terms inputs(call.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* known = call.constant(i);
    if (known && known->size() <= Type::kMaxValues) {
      inputs[i] = *known;
    } else if (call.has_input(i)) {
      inputs[i] = Symbolic{call.type(i)};
    }
  }
  Emitter emitter = Emitter::inferring(call);
  const Terms results = run_decomposition(emitter, std::move(inputs));
  for (size_t i = 0; i < results.size(); ++i) {
    Type type = results[i].type();
    call.output(i) = {type.dtype == DType::undefined ? call.output(i).dtype : type.dtype,
                      std::move(type.shape)};
  }
}

void evaluate_by_decomposition(Evaluation& call) {
  Terms inputs(call.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (call.has_input(i)) inputs[i] = at_least_float32(call.input(i));
  }
  Emitter emitter = Emitter::evaluating(call, call.whole_path());
  const Terms results = run_decomposition(emitter, std::move(inputs));
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = *results[i].as<Tensor>();
    const DType dtype = call.output(i).dtype;
    call.set(i, result.dtype() == dtype ? result : result.cast(dtype));
  }
}

std::vector<ValueId> decompose(Builder& builder, NodeId id, int opset) {
  Graph& graph = builder.graph();
  const Node& node = graph[id];
  const Call call(graph, id);
  if (!call.definition() || !decomposition_of(call) || has_references(node))
    fail<Unsupported>("{} has no decomposition", node.qualified_op());
  if (const auto mismatch = widened_signature_mismatch(call)) throw Unsupported(*mismatch);
  Terms inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (call.constant(i)) {
      inputs[i] = *call.constant(i);
    } else if (call.has_input(i)) {
      inputs[i] = Symbolic{call.type(i), node.inputs[i]};
    }
  }
  const size_t first_node = graph.node_slots(), first_value = graph.value_slots();
  Emitter emitter = Emitter::building(call, builder, opset, node.inputs);
  std::vector<ValueId> results;
  for (const decomposition::Term& result : run_decomposition(emitter, std::move(inputs))) {
    const ValueId value = emitter.value(result);
    const bool is_taken = index_of(value) < first_value || std::ranges::count(results, value) > 0;
    results.push_back(is_taken ? builder.op("Identity", {value}) : value);
  }
  remove_unused(graph, first_node, first_value, results);
  return results;
}

}  // namespace tenon
