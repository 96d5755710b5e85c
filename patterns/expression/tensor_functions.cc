#include <algorithm>
#include <cstring>

#include "engine/graph/precision.h"
#include "engine/ops/cost.h"
#include "engine/ops/decomposition/decomposition.h"
#include "engine/ops/defs/einsum.h"
#include "engine/ops/evaluation.h"
#include "engine/ops/function.h"
#include "engine/rewrite/storage.h"
#include "patterns/expression/functions.h"
#include "patterns/expression/op_call.h"

namespace tenon {
namespace {

std::optional<Dims> shape_of(Context& context, const Term& term) {
  if (const auto* value = term.as<GraphValue>()) {
    const Type& type = context.graph[value->id].type;
    std::optional<Dims> shape = type.kind == Type::Kind::tensor ? type.shape : std::nullopt;
    for (size_t axis = 0; context.dynamic_extent && shape && axis < shape->size(); ++axis) {
      const double extent =
          estimate((*shape)[axis], [&](const std::string&) { return context.dynamic_extent; });
      (*shape)[axis] = extent < 0x1p62 ? static_cast<int64_t>(extent) : *context.dynamic_extent;
    }
    return shape;
  }
  if (const auto* tensor = term.as<Tensor>()) return to_dims(tensor->shape());
  if (term.is<Unknown>() || term.is<None>()) return std::nullopt;
  mistake("expected a tensor, found {}", context.describe(term));
}

/// Of a tensor, or by its name.
std::optional<DType> dtype_of_term(Context& context, const Term& term) {
  if (const auto* name = term.as<std::string>()) {
    if (!dtype_named(*name)) mistake("\"{}\" is not a dtype", *name);
    return dtype_named(*name);
  }
  shape_of(context, term);
  const DType dtype = context.dtype(term);
  return dtype == DType::undefined ? std::nullopt : std::optional(dtype);
}

template <bool (*Test)(DType)>
Term dtype_test(Context& context, const List& arguments) {
  const std::optional<DType> dtype = dtype_of_term(context, arguments[0]);
  return dtype ? Term(Test(*dtype)) : Term();
}

Term holds_every_value(Context& context, const List& arguments) {
  const std::optional<DType> from = dtype_of_term(context, arguments[0]),
                             to = dtype_of_term(context, arguments[1]);
  return from && to ? Term(can_cast(*from, *to)) : Term();
}

bool is_static(Context& context, const Term& term) {
  if (const auto* list = term.as<List>()) {
    return std::ranges::all_of(*list, [&](const Term& item) { return is_static(context, item); });
  }
  if (is_tensor_like(term)) return context.type(term)->static_shape().has_value();
  return !term.is<Unknown>() && (!term.is<Dim>() || term.as<Dim>()->is_number());
}

Term flat_values(Context& context, const List& arguments) {
  if (const Tensor tensor = context.constant(arguments[0]))
    return context.plain(tensor.reshaped({tensor.size()}));
  const std::optional<Dims> shape = shape_of(context, arguments[0]);
  if (!shape) return arguments[0].is<None>() ? arguments[0] : Term();
  const Type type = *context.type(arguments[0]);
  if (type.values) return to_term(*type.values);
  const int64_t count = product(*shape).as_number().value_or(INT64_MAX);
  return count <= Type::kMaxValues ? Term(List(count)) : Term();
}

Term make_tensor(Context& context, const List& arguments) {
  const std::optional<DType> dtype = dtype_of_term(context, arguments[1]);
  const Tensor tensor = dtype && !arguments[0].is<None>()
                            ? literal_tensor(context.plain(arguments[0]), *dtype)
                            : Tensor();
  return tensor ? Term(tensor) : Term();
}

/// The smallest tensor of the same rank that broadcasts to the given one.
Term compact(Context& context, const List& arguments) {
  Tensor tensor = context.constant(arguments[0]);
  if (!tensor || !is_computable(tensor.dtype())) return {};
  for (int64_t axis = 0; axis < tensor.rank() && tensor.size() > 0; ++axis) {
    const auto extent = static_cast<size_t>(tensor.shape()[axis]);
    const size_t slab =
        element_count(std::span(tensor.shape()).subspan(axis + 1)) * bit_width(tensor.dtype()) / 8;
    const std::span<const std::byte> bytes = tensor.bytes();
    bool uniform = extent > 1;
    for (size_t start = 0; uniform && start < bytes.size(); start += extent * slab) {
      uniform = std::memcmp(&bytes[start], &bytes[start + slab], (extent - 1) * slab) == 0;
    }
    if (uniform) tensor = apply_op("Gather", {tensor, Tensor::ints({0})}, {{"axis", axis}});
  }
  return tensor;
}

Term broadcast_shapes(Context& context, const List& arguments) {
  Dims result;
  for (const Term& argument : arguments) {
    const std::optional<Dims> shape = context.dims(argument);
    if (!shape) return {};
    result = broadcast(result, *shape);
  }
  return to_term(result);
}

/// The shortest runs of axes that hold the same elements in two shapes of one size: for [2, 3, 4]
/// and [6, 2, 2], the pairs ([0, 1], [0]) and ([2], [1, 2]).
Term axis_groups(Context& context, const List& arguments) {
  const std::optional<Dims> a = context.dims(arguments[0]), b = context.dims(arguments[1]);
  if (!a || !b) return {};
  const auto run = [](size_t begin, size_t end) {
    List axes;
    for (size_t axis = begin; axis < end; ++axis)
      axes.emplace_back(Dim(static_cast<int64_t>(axis)));
    return Term(std::move(axes));
  };
  const auto size = [](const Dims& shape, size_t begin, size_t end) {
    return product(Dims(shape.begin() + static_cast<ptrdiff_t>(begin),
                        shape.begin() + static_cast<ptrdiff_t>(end)));
  };
  List groups;
  for (size_t i = 0, j = 0; i < a->size() || j < b->size();) {
    // If no shorter runs are provably alike, the rest of one shape holds the rest of the other.
    std::pair ends(a->size(), b->size());
    for (size_t p = i + 1; p <= a->size(); ++p) {
      for (size_t q = j + 1; q <= b->size() && p + q < ends.first + ends.second; ++q) {
        context.spend(static_cast<int64_t>(p - i + q - j));
        if (size(*a, i, p) == size(*b, j, q) && size(*a, i, p) != 0) ends = {p, q};
      }
    }
    groups.emplace_back(List{run(i, ends.first), run(j, ends.second)});
    std::tie(i, j) = ends;
  }
  return groups;
}

/// One entry for each use. An output of a block, or a node without results, is None.
Term users(Context& context, const List& arguments) {
  if (!is_tensor_like(arguments[0]) && !shape_of(context, arguments[0]))
    return arguments[0].is<None>() ? Term(List()) : Term();
  List found;
  if (const auto* value = arguments[0].as<GraphValue>()) {
    for (const Use use : context.graph[value->id].uses) {
      const std::vector<ValueId>& results = context.graph[use.node].outputs;
      found.push_back(results.empty() ? Term(None()) : Term(GraphValue{results.front(), use.node}));
    }
  }
  context.spend(std::ssize(found));
  return found;
}

Term is_stored_sparse(Context& context, const List& arguments) {
  const auto* value = arguments[0].as<GraphValue>();
  return value && is_sparse(context.graph, value->id);
}

NodeId node_of(Context& context, const Term& term) {
  const auto* value = term.as<GraphValue>();
  if (!value || value->node == NodeId::none)
    mistake("expected the name of an op's pattern, found {}", context.describe(term));
  return value->node;
}

template <double (*Count)(const Graph&, NodeId, int64_t)>
Term count_of_node(Context& context, const List& arguments) {
  return Real{Count(context.graph, node_of(context, arguments[0]),
                    context.dynamic_extent.value_or(Cost::kLargeExtent))};
}

Term decomposed(Context& context, const List& arguments) {
  const NodeId id = node_of(context, arguments[0]);
  Draft& draft = context.draft;
  const auto results = refusable([&] {
    return callee(context.graph, context.graph[id]) ? copy_callee(draft.graph(), id)
                                                    : decompose(draft, id, draft.opset());
  });
  if (!results) throw Declined{results.refusal().reason};
  List values;
  for (const ValueId result : *results) values.emplace_back(GraphValue{result});
  return values.size() == 1 ? values.front() : Term(std::move(values));
}

Term einsum_axes(Context& context, const List& arguments) {
  const auto terms = einsum_labels(context.graph, node_of(context, arguments[0]));
  if (!terms) return {};
  List lists;
  for (const std::vector<int>& labels : *terms)
    lists.push_back(to_term(Dims(labels.begin(), labels.end())));
  return lists;
}

Term tag(Context& context, const List& arguments) {
  if (const auto* value = arguments[0].as<GraphValue>()) context.draft.tag(value->id);
  return arguments[0];
}

}  // namespace

void add_tensor_functions(Builtins& functions) {
  using C = Context&;
  using A = const List&;
  functions.insert({
      {"shape",
       {1, 1,
        [](C c, A a) {
          const std::optional<Dims> shape = shape_of(c, a[0]);
          return shape ? to_term(*shape) : Term();
        }}},
      {"rank",
       {1, 1,
        [](C c, A a) {
          const std::optional<Dims> shape = shape_of(c, a[0]);
          return shape ? Term(Dim(std::ssize(*shape))) : Term();
        }}},
      {"numel",
       {1, 1,
        [](C c, A a) {
          const std::optional<Dims> shape = shape_of(c, a[0]);
          return shape ? to_term(product(*shape)) : Term();
        }}},
      {"dtype",
       {1, 1,
        [](C c, A a) {
          const std::optional<DType> dtype = dtype_of_term(c, a[0]);
          return dtype ? Term(std::string(name_of(*dtype))) : Term();
        }}},
      {"is_float", {1, 1, dtype_test<is_float>}},
      {"is_integer", {1, 1, dtype_test<is_integer>}},
      {"is_unsigned", {1, 1, dtype_test<is_unsigned_integer>}},
      {"can_cast", {2, 2, holds_every_value}},
      {"is_constant", {1, 1, [](C c, A a) { return Term(bool(c.constant(a[0]))); }}},
      {"is_static", {1, 1, [](C c, A a) { return Term(is_static(c, a[0])); }}},
      {"is_sparse", {1, 1, is_stored_sparse}},
      {"users", {1, 1, users}},
      {"values", {1, 1, flat_values}},
      {"tensor", {2, 2, make_tensor}},
      {"compact", {1, 1, compact}},
      {"broadcast", {2, SIZE_MAX, broadcast_shapes}},
      {"axis_groups", {2, 2, axis_groups}},
      {"work", {1, 1, count_of_node<work_of>}},
      {"multiply_adds", {1, 1, count_of_node<multiply_adds_of>}},
      {"decomposed", {1, 1, decomposed}},
      {"einsum_axes", {1, 1, einsum_axes}},
      {"tagged", {1, 1, tag}},
  });
}

}  // namespace tenon
