#include "engine/formats/relay/placement.h"

#include <algorithm>
#include <bit>

#include "engine/formats/relay/same_ops.h"
#include "engine/ops/call.h"

namespace tenon::relay {
namespace {

bool takes_layout(const Node& node) {
  return node.domain.empty() && (convolution_of(node.op) != nullptr || node.op == "Resize" ||
                                 node.op == "BatchNormalization" || node.op.ends_with("Pool"));
}

/// The layout in which `perm` puts the axes of `split`, which are those of `whole` with blocks cut
/// from the first two.
std::optional<Layout> spelled_layout(const std::string& plain, const Dims& whole, const Dims& split,
                                     const Ints& perm) {
  if (whole.size() != plain.size()) return std::nullopt;
  for (const int blocked_axes : {0b00, 0b10, 0b01, 0b11}) {
    if (split.size() != whole.size() + std::popcount<unsigned>(blocked_axes)) continue;
    Ints blocks(whole.size());
    for (size_t axis = 0, at = 0; axis < 2; ++axis, ++at) {
      if (blocked_axes >> axis & 1) {
        blocks[axis] = std::clamp<int64_t>(split[++at].as_number().value_or(1), 1, Dim::kMaxSymbol);
      }
    }
    Layout layout = Layout::from_perm(plain, blocks, perm);
    const std::optional<Steps> steps = layout.packing(whole);
    if (steps && (!layout.is_blocked() || steps->front().shape == split)) return layout;
  }
  return std::nullopt;
}

class Placer {
 public:
  explicit Placer(const Graph& graph) : graph_(graph) {}

  Placement place(const std::vector<NodeId>& order,
                  const std::function<bool(const Node&)>& is_elementwise) && {
    for (const NodeId id : order) {
      if (takes_layout(graph_[id])) place_anchor(id);
      if (is_elementwise(graph_[id])) follow(id, layout_of_operands(id));
    }
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
      if (is_elementwise(graph_[*id])) follow(*id, layout_of_users(*id));
    }
    return std::move(placement_);
  }

 private:
  /// A shape that is not known fits no layout.
  Dims shape(ValueId value) const { return graph_[value].type.shape.value_or(Dims()); }

  const Node* producer(ValueId value, std::string_view op) const {
    const NodeId id = graph_[value].producer;
    return id != NodeId::none && graph_[id].qualified_op() == op ? &graph_[id] : nullptr;
  }

  const Node* only_user(ValueId value, std::string_view op) const {
    const std::vector<Use>& uses = graph_[value].uses;
    return uses.size() == 1 && graph_[uses[0].node].qualified_op() == op ? &graph_[uses[0].node]
                                                                         : nullptr;
  }

  Ints perm_of(const Node& transpose) const {
    return Call(graph_, graph_[transpose.outputs[0]].producer).integers("perm");
  }

  Layout layout_before(ValueId value, const std::string& plain) const {
    const Node* reshape = producer(value, "Reshape");
    const ValueId split = reshape != nullptr ? reshape->inputs[0] : value;
    const Node* transpose = producer(split, "Transpose");
    if (transpose == nullptr || shape(split).empty()) return {plain, plain};
    const Ints inverse = inverse_of(perm_of(*transpose));
    return spelled_layout(plain, shape(value), shape(split), inverse)
        .value_or(Layout(plain, plain));
  }

  std::optional<Layout> layout_after(ValueId value, const std::string& plain) const {
    const Node* reshape = only_user(value, "Reshape");
    const ValueId split = reshape != nullptr ? reshape->outputs[0] : value;
    const Node* transpose = only_user(split, "Transpose");
    if (transpose == nullptr || shape(split).empty()) return std::nullopt;
    return spelled_layout(plain, shape(value), shape(split), perm_of(*transpose));
  }

  Layouts spelled_layouts(NodeId id, const std::string& plain) const {
    const Node& node = graph_[id];
    Layout data = layout_before(node.inputs[0], plain);
    if (node.op == "BatchNormalization") {
      data = layout_of_operands(id).value_or(data);
      if (data.is_blocked()) data = Layout(plain, plain);
    }
    Layouts layouts(data, data);
    if (const Convolution* kind = convolution_of(node.op)) {
      layouts.out = layout_after(node.outputs[0], plain).value_or(Layout(plain, plain));
      layouts.kernel =
          layout_before(node.inputs[1], plain_kernel_layout(plain.size() - 2, kind->is_transposed));
    }
    return layouts;
  }

  void place_anchor(NodeId id) {
    const Node& node = graph_[id];
    const Dims data = shape(node.inputs[0]);
    if (data.size() < 3 || data.size() > 5) return;
    const std::string plain = plain_data_layout(data.size() - 2);
    const auto* read = dynamic_cast<const Layouts*>(node.origin.get());
    Layouts layouts = read != nullptr ? *read : spelled_layouts(id, plain);
    // A rewrite may have changed the extents that the blocks divided.
    if (!layouts.data.packing(data) || !layouts.out.packing(shape(node.outputs[0]))) {
      layouts.data = layouts.out = Layout(plain, plain);
    }
    const Convolution* kind = convolution_of(node.op);
    if (kind != nullptr &&
        !kernel_packing(layouts, shape(node.inputs[1]), Call(graph_, id).integer("group"))) {
      const std::string kernel = plain_kernel_layout(data.size() - 2, kind->is_transposed);
      layouts.kernel = Layout(kernel, kernel);
      layouts.has_multiplier_axis = false;
    }
    placement_.emplace(id, std::move(layouts));
  }

  std::optional<Layout> layout_of_operands(NodeId id) const {
    for (const ValueId input : graph_[id].inputs) {
      if (input == ValueId::none || shape(input) != shape(graph_[id].outputs[0])) continue;
      const auto found = placement_.find(graph_[input].producer);
      if (found != placement_.end() && !found->second.out.is_plain()) return found->second.out;
    }
    return std::nullopt;
  }

  std::optional<Layout> layout_of_users(NodeId id) const {
    std::optional<Layout> wanted;
    for (const Use& use : graph_[graph_[id].outputs[0]].uses) {
      const auto found = placement_.find(use.node);
      if (found == placement_.end()) return std::nullopt;
      const bool is_kernel = convolution_of(graph_[use.node].op) != nullptr && use.index == 1;
      const Layout& layout = is_kernel ? found->second.kernel : found->second.data;
      if (wanted && *wanted != layout) return std::nullopt;
      wanted = layout;
    }
    return wanted;
  }

  void follow(NodeId id, const std::optional<Layout>& layout) {
    const Dims result = shape(graph_[id].outputs[0]);
    if (!layout || layout->is_plain() || !layout->packing(result)) return;
    bool has_whole_operand = false;  // without one, broadcasting would not give the result its rank
    for (const ValueId input : graph_[id].inputs) {
      if (input == ValueId::none) continue;
      if (!graph_[input].type.shape) return;
      has_whole_operand |= shape(input) == result;
    }
    if (has_whole_operand) placement_.try_emplace(id, *layout, *layout);
  }

  const Graph& graph_;
  Placement placement_;
};

}  // namespace

Placement place_layouts(const Graph& graph, const std::vector<NodeId>& order,
                        const std::function<bool(const Node&)>& is_elementwise) {
  return Placer(graph).place(order, is_elementwise);
}

std::optional<Steps> kernel_packing(const Layouts& layouts, const Dims& weight, int64_t groups) {
  if (!layouts.has_multiplier_axis) return layouts.kernel.packing(weight);
  if (weight.size() != 4 || weight[1] != 1 || groups == 1) return std::nullopt;
  const Dims regrouped{groups, floor_div(weight[0], groups), weight[2], weight[3]};
  std::optional<Steps> steps = layouts.kernel.packing(regrouped);
  if (steps) steps->insert(steps->begin(), {regrouped});
  return steps;
}

}  // namespace tenon::relay
