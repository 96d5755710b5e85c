#include "patterns/fuzz/test_case.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/check/generator.h"
#include "engine/graph/order.h"
#include "engine/ops/builder.h"
#include "engine/ops/infer.h"
#include "engine/support/error.h"
#include "engine/support/hash.h"
#include "engine/support/overloaded.h"

namespace tenon::fuzzer {
namespace {

std::string symbol_name(size_t number) {
  constexpr std::string_view kLetters = "NMKLPQRS";
  return number < kLetters.size() ? std::string(1, kLetters[number]) : fmt::format("N{}", number);
}

uint64_t mix_attribute(uint64_t hash, const Attribute& attribute) {
  std::visit(Overloaded{[&](int64_t number) { hash = mix(hash, number); },
                        [&](float number) { hash = mix(hash, std::bit_cast<uint32_t>(number)); },
                        [&](const std::string& text) { hash = mix(hash, text); },
                        [&](const std::vector<int64_t>& numbers) {
                          for (const int64_t number : numbers) hash = mix(hash, number);
                        },
                        [&](const auto&) { hash = mix(hash, to_string(attribute)); }},
             attribute);
  return hash;
}

Leaf leaf_of(const Value& value, Recipe& recipe) {
  constexpr int64_t kSizes[] = {2, 3, 4, 5};
  Leaf leaf{.name = value.name, .data = value.constant, .constant = bool(value.constant)};
  leaf.open = false;
  if (leaf.constant) {
    leaf.structural = leaf.data.dtype() == DType::int64 && leaf.data.rank() <= 1;
    return leaf;
  }
  for (size_t axis = 0; axis < value.type.shape->size(); ++axis) {
    const Dim& extent = (*value.type.shape)[axis];
    leaf.symbolic[axis] = !extent.is_number();
    if (const auto symbol = extent.as_symbol())
      recipe.sizes.try_emplace(*symbol, kSizes[recipe.sizes.size() % std::size(kSizes)]);
  }
  leaf.data = std::get<Tensor>(draw_value(value.type, recipe, {}, mix(0, value.name)));
  return leaf;
}

}  // namespace

Wire TestCase::add(Leaf leaf) {
  leaves.push_back(std::move(leaf));
  return {.index = static_cast<int>(leaves.size()) - 1};
}

Wire TestCase::add(Step step) {
  steps.push_back(std::move(step));
  return {static_cast<int>(steps.size()) - 1, 0};
}

Instance::Instance(const TestCase& test_case, const Functions& functions)
    : leaves(test_case.leaves.size(), ValueId::none), steps(test_case.steps.size(), NodeId::none) {
  for (const auto& function : functions) graph.add_function(function);
}

ValueId Instance::operator[](Wire wire) const {
  if (wire.is_omitted()) return ValueId::none;
  return wire.is_leaf() ? leaves[wire.index] : graph[steps[wire.step]].outputs[wire.index];
}

std::optional<std::string> Instance::add(const TestCase& test_case, size_t index, bool concrete) {
  const Step& step = test_case.steps[index];
  std::vector<ValueId> inputs;
  inputs.reserve(step.inputs.size());
  for (const Wire wire : step.inputs) {
    if (wire.is_leaf() && leaves[wire.index] == ValueId::none)
      leaves[wire.index] = add_leaf(test_case, wire.index, concrete);
    inputs.push_back((*this)[wire]);
  }
  while (!inputs.empty() && inputs.back() == ValueId::none) inputs.pop_back();
  steps[index] = graph.add_node(step.node, std::move(inputs), step.output_count);
  const Result<bool> inferred = try_infer_new_node(graph, steps[index]);
  return inferred ? std::nullopt : std::optional(inferred.refusal().reason);
}

ValueId Instance::add_leaf(const TestCase& test_case, size_t index, bool concrete) {
  const Leaf& leaf = test_case.leaves[index];
  if (leaf.constant || (concrete && leaf.structural))
    return graph.add_constant(leaf.data, leaf.name);
  if (leaf.structural && leaf.either) {
    if (const ValueId computed = computed_from_shapes(test_case, leaf.data);
        computed != ValueId::none)
      return computed;
  }
  Dims dims = to_dims(leaf.data.shape());
  for (size_t axis = 0; !concrete && axis < dims.size(); ++axis) {
    if (!leaf.symbolic[axis] || dims[axis] == 0) continue;
    uint64_t key = dims[axis].number();
    if (test_case.symbols != TestCase::Symbols::all) key = mix(key, dims.size() - axis);
    if (test_case.symbols == TestCase::Symbols::none) key = mix(key, index);
    const size_t number = std::ranges::find(symbol_keys_, key) - symbol_keys_.begin();
    if (number == symbol_keys_.size()) symbol_keys_.push_back(key);
    dims[axis] = Dim::symbol(symbol_name(number));
  }
  return graph.add_input(leaf.name, {leaf.data.dtype(), std::move(dims)});
}

/// As exporters do it: each number that is the extent of a symbolic axis is read from that axis.
ValueId Instance::computed_from_shapes(const TestCase& test_case, const Tensor& numbers) {
  if (numbers.dtype() != DType::int64 || numbers.rank() != 1) return ValueId::none;
  Builder builder(graph);
  const auto read = [&](int64_t number) {
    for (size_t i = 0; i < leaves.size(); ++i) {
      const Leaf& leaf = test_case.leaves[i];
      for (int64_t axis = 0; leaves[i] != ValueId::none && axis < leaf.data.rank(); ++axis) {
        if (leaf.symbolic[axis] && leaf.data.shape()[axis] == number)
          return builder.op("Gather", {builder.op("Shape", {leaves[i]}), builder.ints({axis})});
      }
    }
    return ValueId::none;
  };
  std::vector<ValueId> parts;
  for (const int64_t number : numbers.data<int64_t>()) parts.push_back(read(number));
  if (std::ranges::count(parts, ValueId::none) == std::ssize(parts)) return ValueId::none;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] == ValueId::none) parts[i] = builder.ints({numbers.data<int64_t>()[i]});
  }
  return builder.op("Concat", parts, {{"axis", int64_t{0}}});
}

void Instance::add_outputs(const TestCase& test_case) {
  for (const Wire wire : test_case.outputs) {
    const size_t count = graph.outputs().size();
    graph.add_output((*this)[wire], {count == 0 ? "out" : fmt::format("out{}", count)});
  }
}

std::vector<Datum> Instance::samples(const TestCase& test_case) const {
  std::vector<Datum> data;
  for (const ValueId input : graph.inputs())
    data.emplace_back(test_case.leaves[std::ranges::find(leaves, input) - leaves.begin()].data);
  return data;
}

std::optional<TestCase> test_case_of(const Graph& graph) {
  TestCase test_case;
  std::map<ValueId, Wire> wires = {{ValueId::none, {}}};
  Recipe recipe{.integers = Recipe::Integers::bits};
  for (const NodeId id : order(graph)) {
    const Node& node = graph[id];
    if (!node.bodies.empty()) return std::nullopt;
    if (node.outputs.empty() || graph[node.outputs.front()].constant) continue;
    Step step{.node = {node.op, node.attributes, node.domain, node.version}, .open = false};
    step.node.tagged = node.tagged;
    step.name = graph[node.outputs.front()].name;
    step.output_count = node.outputs.size();
    for (const ValueId input : node.inputs) {
      if (!wires.contains(input)) {
        const Type& type = graph[input].type;
        if (type.kind != Type::Kind::tensor || !type.shape || !is_computable(type.dtype))
          return std::nullopt;
        wires[input] = test_case.add(leaf_of(graph[input], recipe));
      }
      step.inputs.push_back(wires[input]);
    }
    Wire wire = test_case.add(std::move(step));
    for (const ValueId output : node.outputs) wires[output] = {wire.step, wire.index++};
  }
  for (const ValueId output : graph.outputs()) {
    if (wires.contains(output)) test_case.outputs.push_back(wires[output]);
  }
  if (test_case.leaves.empty() || test_case.outputs.empty()) return std::nullopt;
  test_case.shape = test_case.leaves.front().data.shape();
  test_case.dtype = test_case.leaves.front().data.dtype();
  return test_case;
}

uint64_t fingerprint(const TestCase& test_case) {
  uint64_t hash = test_case.opset;
  for (const Leaf& leaf : test_case.leaves) {
    hash = mix(mix(hash, index_of(leaf.data.dtype())), leaf.constant ? leaf.data.hash() : 0);
    hash = mix(hash, leaf.symbolic.to_ullong());
    for (const int64_t extent : leaf.data.shape()) hash = mix(hash, extent);
  }
  for (const Step& step : test_case.steps) {
    hash = mix(hash, step.node.op);
    for (const Wire wire : step.inputs) hash = mix(mix(hash, wire.step), wire.index);
    for (const auto& [name, value] : step.node.attributes)
      hash = mix_attribute(mix(hash, name), value);
  }
  return hash;
}

Tensor stretched(const Tensor& tensor, const Shape& shape) {
  // A tensor that would grow too large to be worth running stays as it is.
  constexpr double kMaxElements = 1 << 13;
  const auto bulk = [](const Shape& extents) {
    double product = 1;
    for (const int64_t extent : extents)
      product *= static_cast<double>(std::max<int64_t>(extent, 1));
    return product;
  };
  if (tensor.shape() == shape || bulk(shape) > std::max(kMaxElements, bulk(tensor.shape())))
    return tensor;
  if (tensor.size() == 0) return Tensor::zeros(tensor.dtype(), shape);
  Tensor result = Tensor::uninitialized(tensor.dtype(), shape);
  const size_t width = tensor.bytes().size() / tensor.size();
  auto* to = static_cast<std::byte*>(result.out().data);
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t from = 0, stride = 1, rest = i;
    for (size_t back = 1; back <= std::min(shape.size(), tensor.shape().size()); ++back) {
      const int64_t extent = shape.end()[-back], old_extent = tensor.shape().end()[-back];
      from += rest % extent % old_extent * stride;
      stride *= old_extent;
      rest /= extent;
    }
    to = std::copy_n(tensor.bytes().data() + from * width, width, to);
  }
  return result;
}

Tensor retyped(const Tensor& tensor, DType dtype) {
  if (dtype != DType::float16) return tensor.cast(dtype);
  constexpr double kLargest = 65504;
  std::vector<double> numbers = tensor.to_doubles();
  for (double& x : numbers) x = std::isfinite(x) ? std::clamp(x, -kLargest, kLargest) : x;
  return Tensor::from_doubles(dtype, tensor.shape(), numbers);
}

void change_dtype(TestCase& test_case, DType from, DType to) {
  if (test_case.dtype == from) test_case.dtype = to;
  for (Leaf& leaf : test_case.leaves) {
    if (leaf.structural || leaf.data.dtype() != from) continue;
    leaf.data = leaf.literal ? leaf.literal->value.cast(to) : retyped(leaf.data, to);
  }
  for (Step& step : test_case.steps) {
    const auto target = step.node.attributes.find("to");
    if (target != step.node.attributes.end() &&
        target->second == Attribute(static_cast<int64_t>(from)))
      target->second = static_cast<int64_t>(to);
  }
}

void change_extent(TestCase& test_case, int64_t from, int64_t to, bool in_numbers) {
  std::ranges::replace(test_case.shape, from, to);
  for (Leaf& leaf : test_case.leaves) {
    Shape shape = leaf.data.shape();
    if (leaf.literal) continue;
    if (!leaf.structural) {
      std::ranges::replace(shape, from, to);
      leaf.data = stretched(leaf.data, shape);
    } else if (in_numbers && is_integer(leaf.data.dtype())) {
      std::vector<int64_t> numbers = leaf.data.to_ints();
      std::ranges::replace(numbers, from, to);
      leaf.data = Tensor::from_ints(leaf.data.dtype(), shape, numbers);
    }
  }
}

void drop_axis(TestCase& test_case, size_t from_end) {
  const auto without = [&](Shape shape) {
    if (from_end < shape.size()) shape.erase(shape.end() - 1 - static_cast<int64_t>(from_end));
    return shape;
  };
  test_case.shape = without(test_case.shape);
  for (Step& step : test_case.steps) {
    const auto found = step.node.attributes.find("perm");
    Shape* order =
        found == step.node.attributes.end() ? nullptr : std::get_if<Shape>(&found->second);
    if (!order || from_end >= order->size()) continue;
    const auto gone = static_cast<int64_t>(order->size() - 1 - from_end);
    // Whatever went to the dropped axis now goes where that axis went.
    const int64_t heir = (*order)[gone];
    std::ranges::replace(*order, gone, heir);
    order->erase(order->begin() + gone);
    for (int64_t& axis : *order) axis -= axis > gone ? 1 : 0;
  }
  for (Leaf& leaf : test_case.leaves) {
    if (leaf.structural || leaf.literal || from_end >= leaf.data.shape().size()) continue;
    Shape thin = leaf.data.shape();
    thin.end()[-1 - static_cast<int64_t>(from_end)] = 1;
    leaf.data = stretched(leaf.data, thin).reshaped(without(thin));
  }
}

}  // namespace tenon::fuzzer
