#include "engine/ops/cost.h"

#include "tests/catch.h"
#include "tests/engine/ops/harness.h"

namespace tenon::testing {
namespace {

NodeCost cost_of_result(const std::string& nodes) {
  const Graph graph = model_of(nodes).graph;
  return cost_of(graph, graph[graph.outputs().front()].producer);
}

TEST_CASE("multiply-adds are counted over the symbols of the shapes") {
  const Dim n = Dim::symbol("N"), m = Dim::symbol("M");
  const std::pair<const char*, Dim> cases[] = {
      {"y = MatMul(t, matrix)", n * m * 6 * 4},
      {"y = MatMul(t, six)", n * m * 6},
      {"y = Gemm <transA = 1> (m, m)", m * n * m},
      {"y = Gemm <transB = 1> (m, m)", n * m * n},
      {"y = MatMulInteger(bytes, signs)", 3 * 600 * 2},
      {"y = Conv <group = 2, pads = [1, 1, 1, 1]> (image, w)", n * m * 2 * 6 * 2 * 3 * 3},
      {"y = ConvTranspose <strides = [2, 2]> (image, spread)", n * m * 2 * 4 * 3 * 2 * 2},
      {"y = Einsum <equation = \"abi,ij->abj\"> (t, matrix)", n * m * 6 * 4},
      {"y = Einsum <equation = \"abi,ij,j->ab\"> (t, matrix, four)", n * m * (6 * 4 + 4)},
      {"y = Attention(image, image, image)", n * n * m * 2 * 4 * 2},
      {"y = LSTM <hidden_size = 2> (t, gates, feedback)", n * m * 8 * (6 + 2)},
  };
  for (const auto& [nodes, expected] : cases) {
    const NodeCost cost = cost_of_result(nodes);
    INFO(nodes << " has " << to_string(cost.multiply_adds));
    CHECK(cost.multiply_adds == expected);
    CHECK(cost.other_operations == 0);
  }
}

TEST_CASE("the cost of other ops follows from their traits") {
  const Dim elements = Dim::symbol("N") * Dim::symbol("M");
  CHECK(cost_of_result("y = Relu(m)").other_operations == elements);
  CHECK(cost_of_result("y = ReduceSum(x)").other_operations == 240);
  const NodeCost moved = cost_of_result("y = Transpose(m)");
  CHECK(moved.multiply_adds + moved.other_operations == 0);
  CHECK(moved.result_bytes == 4 * elements);
  CHECK(!cost_of_result("y = MatMul(anything, matrix)").multiply_adds.is_known());
}

}  // namespace
}  // namespace tenon::testing
