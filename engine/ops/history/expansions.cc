#include "engine/ops/history/expansions.h"

#include <algorithm>

#include "engine/ops/builder.h"
#include "engine/ops/infer.h"
#include "engine/ops/schema.h"

namespace tenon {
namespace {

using ValueIds = std::vector<ValueId>;

/// Builds what stands for the `old` node. Ops on constants are computed at once.
class Expander : public Builder {
 public:
  Expander(Graph& graph, BlockId block, const Call& old, ValueIds inputs, int opset,
           kernels::Path path)
      : Builder(graph, block), old(old), inputs(std::move(inputs)), opset_(opset), path_(path) {}

  const Call& old;
  const ValueIds inputs;

  ValueIds node(NodeInfo info, ValueIds operands, size_t output_count) override {
    std::vector<Datum> data(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] == ValueId::none) continue;
      const Tensor& known = graph()[operands[i]].constant;
      if (!known) return add(std::move(info), std::move(operands), output_count);
      data[i] = known;
    }
    ValueIds results;
    for (Datum& result : evaluate(info, data, output_count, {.path = path_})) {
      results.push_back(constant(std::get<Tensor>(std::move(result))));
    }
    return results;
  }

  /// Today's op of the old node's name.
  ValueIds successor(ValueIds operands, Attributes attributes) {
    return node({.op = old.node().op, .attributes = std::move(attributes), .name = old.node().name},
                std::move(operands), old.output_count());
  }

  ValueId extent(ValueId x, int64_t axis) { return op("Gather", {op("Shape", {x}), ints({axis})}); }

  ValueId in_shape_of_input(ValueId x) {
    Attributes exact_zeros;
    if (find_schema("Reshape", opset_)->attributes.contains("allowzero")) {
      exact_zeros["allowzero"] = int64_t{1};
    }
    return op("Reshape", {x, op("Shape", {inputs[0]})}, std::move(exact_zeros));
  }

  /// Omitted if the attribute is.
  ValueId in_dtype_of_input(std::string_view attribute) {
    if (!old.has_attribute(attribute)) return ValueId::none;
    return op("CastLike",
              {constant(Tensor::scalar(DType::float32, old.real(attribute))), inputs[0]});
  }

 protected:
  virtual ValueIds add(NodeInfo info, ValueIds operands, size_t output_count) {
    return Builder::node(std::move(info), std::move(operands), output_count);
  }

 private:
  int opset_;
  kernels::Path path_;
};

/// For a graph that is thrown away. It names no unknown extent, as the name might be taken outside.
class ScratchExpander : public Expander {
 public:
  using Expander::Expander;

 private:
  ValueIds add(NodeInfo info, ValueIds operands, size_t output_count) override {
    const NodeId id = graph().add_node(std::move(info), std::move(operands), output_count);
    const ValueIds& results = graph()[id].outputs;
    Inference call({graph(), id});
    call.definition()->infer(call);
    for (size_t i = 0; i < results.size(); ++i) graph().edit(results[i]).type = call.output(i);
    return results;
  }
};

/// It worked on the input flattened to a matrix at `axis`.
ValueIds expand_softmax(Expander& e) {
  const ValueId matrix = e.op("Flatten", e.inputs, e.old.node().attributes);
  return {e.in_shape_of_input(e.successor({matrix}, {})[0])};
}

/// Unless `spatial`, each position of a sample has statistics of its own. Some exporters say so,
/// and still give one for each channel.
ValueIds expand_batch_norm(Expander& e) {
  if (e.old.output_count() > 1) fail<Unsupported>("the interpreter lacks its training outputs");
  const Attributes attributes = {{"epsilon", e.old.real("epsilon")}};
  if (e.old.integer("spatial") != 0 || e.old.type(1).rank() == 1) {
    return e.successor(e.inputs, attributes);
  }
  ValueIds flat = {e.op("Flatten", {e.inputs[0]})};
  for (size_t i = 1; i <= 4; ++i) flat.push_back(e.op("Reshape", {e.inputs[i], e.ints({-1})}));
  return {e.in_shape_of_input(e.successor(flat, attributes)[0])};
}

/// Scale and bias were per group.
ValueIds expand_group_norm(Expander& e) {
  const int64_t groups = e.old.integer("num_groups");
  const ValueId group_size = e.op("Div", {e.extent(e.inputs[0], 1), e.ints({groups})});
  const auto per_channel = [&](ValueId per_group) {
    const ValueId column = e.op("Reshape", {per_group, e.ints({groups, 1})});
    return e.op("Reshape", {e.op("Expand", {column, group_size}), e.ints({-1})});
  };
  return e.successor({e.inputs[0], per_channel(e.inputs[1]), per_channel(e.inputs[2])},
                     e.old.node().attributes);
}

/// It rounded up along axes that shrink, and down along those that grow.
ValueIds expand_resize(Expander& e) {
  const DType dtype = is_float(e.old.dtype(1)) ? e.old.dtype(1) : DType::float32;
  const ValueId scales = e.inputs[1], one = e.constant(Tensor::scalar(dtype, 1));
  const auto how = [&](std::string rounding) {
    return Attributes{{"mode", e.old.text("mode")},
                      {"coordinate_transformation_mode", std::string("asymmetric")},
                      {"nearest_mode", std::move(rounding)}};
  };
  const ValueId shrunk =
      e.op("Resize", {e.inputs[0], ValueId::none, e.op("Min", {scales, one})}, how("ceil"));
  return e.successor({shrunk, ValueId::none, e.op("Max", {scales, one})}, how("floor"));
}

ValueIds expand_clip(Expander& e) {
  return e.successor({e.inputs[0], e.in_dtype_of_input("min"), e.in_dtype_of_input("max")}, {});
}

ValueIds expand_pad(Expander& e) {
  return e.successor({e.inputs[0], e.ints(e.old.integers("pads")), e.in_dtype_of_input("value")},
                     {{"mode", e.old.text("mode")}});
}

/// The mask was broadcast along the keys too.
ValueIds expand_attention(Expander& e) {
  constexpr size_t kKey = 1, kMask = 3, kPastKey = 4;
  ValueIds operands = e.inputs;
  if (e.old.has_input(kMask)) {
    ValueId keys = e.extent(operands[kKey], -2);
    if (e.old.has_input(kPastKey)) keys = e.op("Add", {keys, e.extent(operands[kPastKey], -2)});
    operands[kMask] = e.op("Expand", {operands[kMask], keys});
  }
  return e.successor(operands, e.old.node().attributes);
}

struct Expansion {
  std::string_view op;
  /// The opset that changed the op.
  int until;
  ValueIds (*build)(Expander&);
};

constexpr Expansion kExpansions[] = {
    {"Attention", 24, expand_attention},
    {"BatchNormalization", 9, expand_batch_norm},
    {"Clip", 11, expand_clip},
    {"GroupNormalization", 21, expand_group_norm},
    {"Hardmax", 13, expand_softmax},
    {"LogSoftmax", 13, expand_softmax},
    {"Pad", 11, expand_pad},
    {"Resize", 11, expand_resize},
    {"Softmax", 13, expand_softmax},
};

const Expansion* expansion_of(const NodeInfo& node) {
  for (const Expansion& expansion : kExpansions) {
    if (expansion.op == node.op && node.version != 0 && node.version < expansion.until) {
      return find_schema(node) ? &expansion : nullptr;
    }
  }
  return nullptr;
}

/// Expands a call in `scratch`, where only the operands of up to `max_elements` are constants.
ValueIds expand_in_scratch(const Call& call, Graph& scratch, int64_t max_elements,
                           kernels::Path path = {}) {
  const size_t required = call.schema()->min_inputs;
  ValueIds inputs(std::max(call.input_count(), required), ValueId::none);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* known = call.constant(i);
    if (known && known->size() <= max_elements) {
      inputs[i] = scratch.add_constant(*known);
    } else if (call.has_input(i) || i < required) {
      inputs[i] = scratch.add_input({}, call.type(i));
    }
  }
  ScratchExpander expander(scratch, BlockId::main, call, std::move(inputs), kOpset, path);
  return expansion_of(call.node())->build(expander);
}

void infer_by_expansion(Inference& call) {
  Graph scratch;
  try {
    const ValueIds results = expand_in_scratch(call, scratch, Type::kMaxValues);
    for (size_t i = 0; i < results.size(); ++i) {
      call.output(i) = {scratch[results[i]].type.dtype, scratch[results[i]].type.shape};
    }
  } catch (const InvalidOp& misfit) {  // runtimes were lax about these forms, so it passes through
    fail<Unsupported>("it does not fit opset {}: {}", call.node().version, misfit.what());
  }
}

void evaluate_by_expansion(Evaluation& call) {
  Graph scratch;
  const ValueIds results = expand_in_scratch(call, scratch, INT64_MAX, call.whole_path());
  for (size_t i = 0; i < results.size(); ++i) call.set(i, scratch[results[i]].constant);
}

}  // namespace

const OpDefinition* definition_by_expansion(const NodeInfo& node) {
  static const Registry definitions = [] {
    Registry ops;
    for (const Expansion& expansion : kExpansions) {
      ops[expansion.op] = {infer_by_expansion, evaluate_by_expansion,
                           find_definition(expansion.op)->traits};
    }
    return ops;
  }();
  return expansion_of(node) ? &definitions.at(node.op) : nullptr;
}

std::vector<ValueId> expand(Graph& graph, NodeId id, int opset) {
  const Node& node = graph[id];
  const Expansion* expansion = expansion_of(node);
  if (!expansion || has_references(node)) return {};
  const Call old(graph, id);
  Expander expander(graph, node.block, old, node.inputs, opset, {.reference = true});
  try {
    return expansion->build(expander);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace tenon
