#include "engine/formats/relay/seeded_weights.h"

#include <cmath>

#include "engine/support/error.h"
#include "engine/support/random.h"

namespace tenon::relay {
namespace {

/// If the value is a weight, how many of its elements go into one element of the result.
std::optional<Dim> fan_in(const Graph& graph, ValueId value) {
  while (!graph[value].uses.empty()) {
    const Use use = graph[value].uses.front();
    const Node& user = graph[use.node];
    if (use.index == 1 && (user.op == "Conv" || user.op == "Gemm" || user.op == "MatMul")) {
      const Dims& shape = *graph[value].type.shape;
      return user.op == "MatMul" ? shape.end()[-2] : floor_div(product(shape), shape[0]);
    }
    if (use.index == 1 && user.op == "ConvTranspose") {
      const Dims& shape = *graph[value].type.shape;
      return floor_div(product(shape), shape[1]);
    }
    if (user.op != "Transpose" && user.op != "Reshape") break;
    value = user.outputs[0];
  }
  return std::nullopt;
}

}  // namespace

Tensor seeded_weight(const Graph& graph, ValueId absent) {
  const Value& value = graph[absent];
  const std::optional<Shape> shape = value.type.static_shape();
  if (!shape)
    fail<Unsupported>("{} is {}, which has no stand-in", value.name, to_string(value.type));
  // Weights keep the variance of their input. The rest are positive, as a variance or a divisor
  // must be.
  const std::optional<int64_t> terms = fan_in(graph, absent).value_or(Dim()).as_number();
  const double high = terms ? std::sqrt(3.0 / static_cast<double>(*terms)) : 1.25;
  Random random(mix(0, value.name));
  const Tensor drawn = Tensor::uninitialized(DType::float32, *shape);
  for (float& element : drawn.writable<float>()) {
    element = is_integer(value.type.dtype)
                  ? static_cast<float>(random.integer(1, 2))
                  : static_cast<float>(random.uniform(terms ? -high : 0.25, high));
  }
  return drawn.cast(value.type.dtype);
}

}  // namespace tenon::relay
