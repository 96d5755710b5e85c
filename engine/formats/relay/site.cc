#include "engine/formats/relay/site.h"

#include <algorithm>

#include "engine/formats/relay/tokens.h"

namespace tenon::relay {

Site::Site(const Graph& graph, NodeId id, const Layouts* layouts, Listing& listing,
           Translation& values)
    : Call(graph, id),
      graph_node_(graph[id]),
      layouts_(layouts),
      listing_(listing),
      values_(values) {}

std::optional<Call> Site::producer(size_t i, std::string_view op) const {
  const NodeId id = graph()[input(i)].producer;
  if (id == NodeId::none || graph()[id].qualified_op() != op) return std::nullopt;
  return Call(graph(), id);
}

const Dims& Site::dims(ValueId value) const {
  require(graph()[value].type.shape.has_value(), "a rank is unknown");
  return *graph()[value].type.shape;
}

Ints Site::known_numbers(size_t i) const {
  std::optional<Ints> known = numbers(i);
  require(known.has_value(), fmt::format("input {} is not a constant", i + 1));
  return std::move(*known);
}

const Layouts& Site::layouts() const {
  require(has_layouts(), "it must have 1 to 3 spatial axes");
  return *layouts_;
}

Steps Site::broadcast_packing(size_t i) const {
  if (!has_layouts()) return {};
  Dims padded = dims(input(i));
  padded.insert(padded.begin(), layouts_->data.plain_rank() - padded.size(), 1);
  std::optional<Steps> steps = layouts_->data.packing(padded, true);
  require(steps.has_value(), "the blocks of its layout do not divide an operand");
  if (padded.size() != dims(input(i)).size()) steps->insert(steps->begin(), {padded});
  return *steps;
}

Ref Site::operand(size_t i) const {
  if (!has_layouts() || dims(input(i)).empty()) return plain(i);
  const bool is_broadcast = dims(input(i)) != dims(output());
  const bool is_whole_elsewhere = std::ranges::any_of(graph_node_.inputs, [&](ValueId other) {
    return other != ValueId::none && graph()[other].type.shape == dims(output());
  });
  return values_.get(input(i), broadcast_packing(i), is_broadcast && is_whole_elsewhere);
}

std::optional<std::pair<Ref, int64_t>> Site::along_axis(size_t i) const {
  if (!shape(0) || !shape(i) || *shape(0) != dims(output())) return std::nullopt;
  Steps steps = broadcast_packing(i);
  const Steps data_steps = broadcast_packing(0);
  const Dims own = steps.empty() ? *shape(i) : steps.back().shape;
  const Dims data = data_steps.empty() ? *shape(0) : data_steps.back().shape;
  const auto varies = [](const Dim& extent) { return extent != 1; };
  if (std::ranges::count_if(own, varies) != 1) return std::nullopt;
  const auto extent = std::ranges::find_if(own, varies);
  const int64_t axis = std::ssize(data) - (own.end() - extent);
  if (data[axis] != *extent) return std::nullopt;
  steps.push_back({{*extent}});
  return std::pair(values_.get(input(i), steps), axis);
}

Ref Site::cast(Ref ref, DType from, DType to) const {
  require(is_computable(to), fmt::format("it has no type {}", name_of(to)));
  return from == to ? ref : emit("cast", {ref}, {text_keyword("dtype", name_of(to))});
}

Ref Site::clip(Ref ref, double low, double high) const {
  return emit("clip", {ref},
              {real_keyword("a_min", low, dtype(0)), real_keyword("a_max", high, dtype(0))});
}

std::vector<Ref> Site::qnn_operands(Ref data, Ref weight) const {
  const auto zero_point = [&](size_t i) {
    if (!has_input(i)) return listing_.constant(Tensor::scalar(DType::int32, 0));
    const Dims& own = dims(input(i));
    const bool is_single = product(own) == 1;
    require(is_single || (i == 3 && own.size() == 1), "its data has more than one zero point");
    if (const Tensor* known = constant(i)) {
      return listing_.constant((is_single ? known->reshaped({}) : *known).cast(DType::int32));
    }
    return cast(values_.reshape(plain(i), own, is_single ? Dims() : own), dtype(i), DType::int32);
  };
  const Ref one = listing_.constant(Tensor::scalar(DType::float32, 1));
  return {data, weight, zero_point(2), zero_point(3), one, one};
}

void Site::define(Ref ref, size_t i) const {
  values_.define(output(i), ref, has_layouts() ? *layouts_->out.packing(dims(output(i))) : Steps());
}

std::string keyword(std::string_view name, int64_t number) {
  return fmt::format("{}={}", name, number);
}

std::string real_keyword(std::string_view name, double number, DType dtype) {
  return fmt::format("{}={}", name, print_real(number, dtype));
}

std::string text_keyword(std::string_view name, std::string_view text) {
  return fmt::format("{}=\"{}\"", name, text);
}

std::string flag_keyword(std::string_view name, bool is_set) {
  return is_set ? fmt::format("{}=True", name) : "";
}

}  // namespace tenon::relay
