#include "engine/ops/call.h"

#include <algorithm>
#include <bit>

#include "engine/graph/footprint.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

std::vector<Call::Operand> operands_in(const Graph& graph, NodeId id) {
  std::vector<Call::Operand> operands(graph[id].inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (graph[id].inputs[i] == ValueId::none) continue;
    const Value& value = graph[graph[id].inputs[i]];
    operands[i] = {&value.type, value.constant ? &value.constant : nullptr};
  }
  return operands;
}

/// That of an input with the same type variable, or the only one allowed.
DType implied_dtype(const Call& call, const Parameter& output) {
  if (output.type_variable.empty()) return DType::undefined;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Parameter* input = call.schema()->input(i);
    if (input && call.has_input(i) && input->type_variable == output.type_variable &&
        call.dtype(i) != DType::undefined) {
      return call.dtype(i);
    }
  }
  return output.only_dtype();
}

}  // namespace

Call::Call(const NodeInfo& node, std::vector<Operand> operands, size_t output_count,
           const Graph* graph)
    : node_(node),
      operands_(std::move(operands)),
      output_count_(output_count),
      graph_(graph),
      definition_(graph ? find_definition(*graph, node) : find_definition(node)),
      schema_(graph ? find_schema(*graph, node) : find_schema(node)) {}

Call::Call(const Graph& graph, NodeId id)
    : Call(graph[id], operands_in(graph, id), graph[id].outputs.size(), &graph) {}

void Call::refuse_omitted(size_t i) { fail<InvalidOp>("input {} is missing", i); }

std::optional<Dims> Call::values(size_t i) const {
  if (!has_input(i)) return std::nullopt;
  if (type(i).values) return type(i).values;
  if (const Tensor* tensor = constant(i)) {
    if (!has_room_for(static_cast<double>(tensor->size()) * (sizeof(int64_t) + sizeof(Dim))))
      refuse_as_too_large(fmt::format("input {}, as a list,", i));
    return to_dims(tensor->to_ints());
  }
  const int64_t count = shape(i) ? product(*shape(i)).as_number().value_or(-1) : -1;
  return count >= 0 && count <= Type::kMaxValues ? std::optional(Dims(count)) : std::nullopt;
}

std::optional<std::vector<int64_t>> Call::numbers(size_t i) const {
  if (const Tensor* tensor = constant(i)) return tensor->to_ints();
  const std::optional<Dims> elements = values(i);
  return elements ? to_numbers(*elements) : std::nullopt;
}

std::optional<Attribute> Call::find_attribute(std::string_view name) const {
  if (const auto own = node_.attributes.find(name); own != node_.attributes.end()) {
    return own->second;
  }
  const AttributeSchema* formal = nullptr;
  if (schema_) {
    const auto found = schema_->attributes.find(name);
    if (found != schema_->attributes.end()) formal = &found->second;
  }
  // Defaults are computed from the required attributes, which therefore have none.
  if (formal && formal->required) return std::nullopt;
  if (definition_ && definition_->computed_default) {
    if (auto computed = definition_->computed_default(*this, name)) return computed;
  }
  return formal ? formal->fallback : std::nullopt;
}

template <class T>
T Call::attribute(std::string_view name) const {
  std::optional<Attribute> value = find_attribute(name);
  if (!value) fail<InvalidOp>("the attribute '{}' is missing", name);
  if (T* typed = std::get_if<T>(&*value)) return std::move(*typed);
  fail<InvalidOp>("the attribute '{}' cannot be {}", name, to_string(*value));
}

int64_t Call::integer(std::string_view name) const { return attribute<int64_t>(name); }
float Call::real(std::string_view name) const { return attribute<float>(name); }
std::string Call::text(std::string_view name) const { return attribute<std::string>(name); }
BlockId Call::body(std::string_view name) const { return attribute<BlockId>(name); }
std::vector<int64_t> Call::integers(std::string_view name) const {
  return attribute<std::vector<int64_t>>(name);
}
std::vector<float> Call::reals(std::string_view name) const {
  return attribute<std::vector<float>>(name);
}
std::vector<std::string> Call::texts(std::string_view name) const {
  return attribute<std::vector<std::string>>(name);
}

std::optional<std::string> widened_signature_mismatch(const Call& call) {
  static const Type unknown;
  std::vector<const Type*> inputs(call.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!call.has_input(i)) continue;
    const Parameter* parameter = call.schema()->input(i);
    const bool is_widened = call.dtype(i) == DType::float64 && parameter &&
                            !parameter->allows(DType::float64) && parameter->allows(DType::float32);
    inputs[i] = is_widened ? &unknown : &call.type(i);
  }
  return signature_mismatch(*call.schema(), call.node().attributes, inputs,
                            std::vector(call.output_count(), &unknown));
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    fail<InvalidOp>("axis {} is out of range for rank {}", axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<int64_t> normalize_axes(std::vector<int64_t> axes, int64_t rank) {
  if (rank > limits::kRank) {
    fail<LimitExceeded>("a tensor has rank {}; the limit is {}", rank, limits::kRank);
  }
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = normalize_axis(*axis, rank);
    if (std::find(axes.begin(), axis, *axis) != axis) {
      fail<InvalidOp>("axis {} is named twice", *axis);
    }
  }
  return axes;
}

Inference::Inference(Call call) : Call(std::move(call)) {
  outputs_.resize(std::max(output_count(), schema() ? schema()->outputs.size() : 1));
  for (size_t i = 0; schema() && i < outputs_.size() && schema()->output(i); ++i) {
    outputs_[i].dtype = implied_dtype(*this, *schema()->output(i));
  }
}

Type& Inference::output(size_t i) {
  if (i >= outputs_.size()) fail<InvalidOp>("it has {} outputs, and needs more", output_count());
  return outputs_[i];
}

}  // namespace tenon
