#include "engine/rewrite/deferred_checks.h"

#include "engine/check/equivalence.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

TEST_CASE("a deferred check has the trials of an immediate one, those for used indices too") {
  const Graph graph = model_from(R"(g (float[1,1,4] x) => (a, b, n) <float c = {1.1}> {
      a = Div(x, c)  r = Reciprocal(c)  b = Mul(x, r)
      m, i = MaxPool <kernel_shape = [2]> (x)  n = Neg(i) })")
                          .graph;
  const ValueId indices = graph[first_node(graph, "MaxPool")].outputs[1];
  const Region before{&graph, graph.inputs(), {graph.outputs()[0], indices}};
  const Region after{&graph, graph.inputs(), {graph.outputs()[1], indices}};
  for (uint64_t seed = 0; seed < 64; ++seed) {
    DeferredChecks checks;
    REQUIRE(checks.add("R", before, after, {.seed = seed}));
    CHECK(checks.finish().value().at("R") ==
          check_equivalence(before, after, {.seed = seed}).error);
  }
}

}  // namespace
}  // namespace tenon
