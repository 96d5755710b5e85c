#include "engine/formats/relay/translation.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/relay/tokens.h"
#include "engine/ops/evaluation.h"

namespace tenon::relay {
namespace {

/// How far back to look: the wrapping of two nodes is four steps.
constexpr int kLongestWrapping = 8;

/// What the producer of a value does, if it only rearranges its first operand.
std::optional<Step> step_to(const Graph& graph, ValueId value) {
  const NodeId id = graph[value].producer;
  if (id == NodeId::none || !graph[id].domain.empty()) return std::nullopt;
  const std::string& op = graph[id].op;
  const bool reshapes = op == "Reshape" || op == "Squeeze" || op == "Unsqueeze" || op == "Flatten";
  if (!reshapes && op != "Transpose") return std::nullopt;
  if (!graph[value].type.shape || !graph[graph[id].inputs[0]].type.shape) return std::nullopt;
  return Step{*graph[value].type.shape, reshapes ? Ints() : Call(graph, id).integers("perm")};
}

Dims without_leading_ones(const Dims& shape) {
  return {std::ranges::find_if(shape, [](const Dim& extent) { return extent != 1; }), shape.end()};
}

Steps joined(Steps first, const Steps& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

}  // namespace

void Translation::define(ValueId value, Ref ref, const Steps& packing) {
  Stored entry{ref, graph_[value].type.shape.value_or(Dims())};
  for (const Step& step : packing) {
    entry.unpacking.insert(entry.unpacking.begin(), {entry.shape, inverse_of(step.perm)});
    entry.shape = step.shape;
  }
  stored_.insert_or_assign(value, std::move(entry));
}

const Translation::Stored& Translation::stored(ValueId value) {
  if (!stored_.contains(value)) define(value, listing_.constant(graph_[value].constant));
  return stored_.at(value);
}

Ref Translation::get(ValueId value, const Steps& steps, bool is_broadcast) {
  if (steps.empty() && stored(value).unpacking.empty()) return stored(value).ref;
  std::pair<ValueId, std::string> key{value, is_broadcast ? "broadcast" : ""};
  for (const Step& step : steps) key.second += to_string(step.shape) + to_string(step.perm);
  if (const auto found = rearranged_.find(key); found != rearranged_.end()) return found->second;

  std::optional<Ref> ref = find_in_order(value, steps, is_broadcast, false);
  if (!ref && !graph_[value].constant) ref = find_in_order(value, steps, is_broadcast, true);
  return rearranged_[key] = ref ? *ref : rearrange(value, steps, is_broadcast);
}

std::optional<Ref> Translation::restored(ValueId value) {
  Steps steps;
  for (int i = 0; i < kLongestWrapping; ++i) {
    const std::optional<Step> last = step_to(graph_, value);
    if (!last) break;
    steps.insert(steps.begin(), *last);
    value = graph_[graph_[value].producer].inputs[0];
    const Stored& source = stored(value);
    if (!source.unpacking.empty() && source.shape == steps.back().shape &&
        keeps_order(source.shape, joined(source.unpacking, steps))) {
      return source.ref;
    }
  }
  return std::nullopt;
}

/// The earliest expression, among the value and those it is rearranged from, whose elements are
/// already in the order wanted.
std::optional<Ref> Translation::find_in_order(ValueId value, const Steps& steps, bool is_broadcast,
                                              bool reshapes) {
  const Dims wanted = steps.empty() ? *graph_[value].type.shape : steps.back().shape;
  const auto has_the_shape = [&](const Dims& shape) {
    if (!is_broadcast || shape.size() > wanted.size()) return shape == wanted;
    return without_leading_ones(shape) == without_leading_ones(wanted);
  };
  const Stored* earliest = nullptr;
  Steps remaining = steps;
  for (int i = 0; i <= kLongestWrapping; ++i) {
    const Stored& source = stored(value);
    if ((reshapes ? reshape_operand(source.shape, wanted).has_value()
                  : has_the_shape(source.shape)) &&
        keeps_order(source.shape, joined(source.unpacking, remaining))) {
      earliest = &source;
    }
    const std::optional<Step> step = step_to(graph_, value);
    if (!step) break;
    remaining.insert(remaining.begin(), *step);
    value = graph_[graph_[value].producer].inputs[0];
  }
  if (earliest == nullptr) return std::nullopt;
  return reshapes ? reshape(earliest->ref, earliest->shape, wanted) : earliest->ref;
}

Ref Translation::rearrange(ValueId value, const Steps& steps, bool is_broadcast) {
  if (Tensor tensor = graph_[value].constant) {
    for (const Step& step : steps) {
      tensor = step.perm.empty() ? tensor.reshaped(*to_numbers(step.shape))
                                 : apply_op("Transpose", {tensor}, {{"perm", step.perm}});
    }
    const Dims shape = to_dims(tensor.shape());
    return listing_.constant(
        is_broadcast ? tensor.reshaped(*to_numbers(without_leading_ones(shape))) : tensor);
  }
  const Stored& source = stored(value);
  Ref ref = source.ref;
  Dims shape = source.shape;
  for (const Step& step : joined(source.unpacking, steps)) {
    ref = step.perm.empty() ? reshape(ref, shape, step.shape)
                            : listing_.call("transpose", {ref}, {keyword("axes", step.perm)});
    shape = step.shape;
  }
  return ref;
}

Ref Translation::reshape(Ref ref, const Dims& from, const Dims& to) {
  if (from == to) return ref;
  const std::optional<Ints> operand = reshape_operand(from, to);
  if (!operand) fail<Unsupported>("the shape {} has too many unknown extents", to_string(to));
  return listing_.call("reshape", {ref}, {keyword("newshape", *operand)});
}

std::string keyword(std::string_view name, const Ints& numbers) {
  std::vector<std::string> items;
  for (int64_t number : numbers) {
    number = std::max(number, kLowestLiteral);  // only the bound or step of a slice is so low
    items.push_back(
        fmt::format("{}{}", number, number == static_cast<int32_t>(number) ? "" : "i64"));
  }
  return fmt::format("{}=[{}]", name, fmt::join(items, ", "));
}

}  // namespace tenon::relay
