#include "engine/rewrite/draft.h"

#include <algorithm>

#include "engine/ops/opset.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/rewrite/folding.h"
#include "engine/support/error.h"

namespace tenon {
namespace {

void decline_unless_allowed(const Schema* schema, size_t index, DType dtype, Type::Kind kind) {
  const Parameter* parameter = schema ? schema->input(index) : nullptr;
  if (parameter && dtype != DType::undefined && !parameter->allows(dtype, kind)) {
    throw Declined{
        fmt::format("{} does not take {} as '{}'", schema->op, name_of(dtype), parameter->name),
        Veto::dtype};
  }
}

void require_fitting_tensors(const Schema* schema, const NodeInfo& info,
                             const std::vector<Tensor>& inputs, size_t output_count) {
  if (!schema) return;
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> given(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    decline_unless_allowed(schema, i, types[i].dtype = inputs[i].dtype(), Type::Kind::tensor);
    given[i] = &types[i];
  }
  if (auto mismatch = signature_mismatch(*schema, info.attributes, given,
                                         std::vector<const Type*>(output_count))) {
    throw InvalidOp(*mismatch);
  }
}

}  // namespace

Draft::Draft(Graph& graph, BlockId block, int64_t spare_bytes, bool lenient, int opset)
    : Builder(graph, block),
      spare_bytes_(std::max<int64_t>(spare_bytes, 1 << 16)),
      lenient_(lenient),
      opset_(opset) {}

Draft::~Draft() = default;

void Draft::set_match(const std::vector<NodeId>& matched) {
  replaces_constants_ = std::ranges::all_of(matched, [&](NodeId id) {
    const Node& node = graph()[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == ValueId::none) continue;
      const Value& input = graph()[node.inputs[i]];
      if (input.constant || std::ranges::find(matched, input.producer) != matched.end()) continue;
      const OpDefinition* definition = find_definition(node);
      if (!definition || definition->reads_elements_of(i)) return false;
    }
    return true;
  });
}

std::vector<Tensor> Draft::fold_tensors(const NodeInfo& info, std::vector<Tensor> inputs,
                                        size_t output_count) {
  constexpr double kTinyBytes = Type::kMaxValues * sizeof(int32_t);
  const double room = replaces_constants_ ? kTinyBytes
                                          : static_cast<double>(total_bytes(inputs)) +
                                                static_cast<double>(spare_bytes_);
  const Result<> fits = refusable(
      [&] { require_fitting_tensors(find_schema(graph(), info), info, inputs, output_count); });
  Result<Fold> done = fits ? fold(info, std::move(inputs), output_count, room) : fits.refusal();
  if (done.is_refused_for(Refusal::Cause::kernels_disagree)) done.refusal().raise();
  if (!done && done.refusal().is_invalid_op() && !lenient_)
    fail<InvalidOp>("{}: {}", info.op, done.refusal().reason);
  if (!done) return {};
  const bool too_large = overflows(*done);
  if (too_large || underflows_entirely(*done)) {
    throw Declined{fmt::format("folding {} {}flows {}", info.op, too_large ? "over" : "under",
                               name_of(done->results.front().dtype())),
                   Veto::overflow};
  }
  constexpr size_t kUsualFolds = 16;
  folds_.reserve(kUsualFolds);
  return folds_.emplace_back(std::move(*done)).results;
}

ValueId Draft::op(std::string op, std::vector<ValueId> inputs, Attributes attributes, int opset) {
  const int version = version_for(op, opset);
  return node({.op = std::move(op), .attributes = std::move(attributes), .version = version},
              std::move(inputs), 1)
      .front();
}

std::vector<ValueId> Draft::node(NodeInfo info, std::vector<ValueId> inputs, size_t output_count) {
  const auto is_given = [&](ValueId id) { return id == ValueId::none || graph()[id].constant; };
  if (std::ranges::all_of(inputs, is_given)) {
    std::vector<Tensor> constants(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != ValueId::none) constants[i] = graph()[inputs[i]].constant;
    }
    std::vector<ValueId> results;
    for (Tensor& result : fold_tensors(info, std::move(constants), output_count)) {
      results.push_back(constant(std::move(result)));
    }
    if (!results.empty()) return results;
  } else {
    const Schema* schema = find_schema(graph(), info);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == ValueId::none) continue;
      const Type& type = graph()[inputs[i]].type;
      decline_unless_allowed(schema, i, type.dtype, type.kind);
    }
  }
  const auto id = static_cast<NodeId>(graph().node_slots());
  const auto add = [&] { return Builder::node(std::move(info), std::move(inputs), output_count); };
  if (!lenient_) return add();
  auto added = refusable(add);
  return added ? *added : graph()[id].outputs;
}

void Draft::tag(ValueId value) {
  if (graph()[value].constant) return;
  const NodeId producer = graph()[value].producer;
  if (producer == NodeId::none) throw Declined{"only the result of a node can be tagged"};
  graph().edit(producer).tagged = true;
  tagged_.push_back(producer);
}

bool Draft::underflowed() const { return std::ranges::any_of(folds_, underflows); }

}  // namespace tenon
