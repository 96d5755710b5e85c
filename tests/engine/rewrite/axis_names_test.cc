#include "engine/ops/axis_names.h"

#include <fmt/format.h>

#include "engine/interpreter/interpreter.h"
#include "engine/ops/infer.h"
#include "engine/optimize/optimize.h"
#include "engine/rewrite/driver.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

/// "ab ac": a letter for each class of symbolic axes, and a word for each input.
std::string classes_of(const Graph& graph) {
  Dims seen;
  std::string text;
  for (const ValueId input : graph.inputs()) {
    if (!text.empty()) text += ' ';
    for (const Dim& extent : graph[input].type.shape.value()) {
      if (extent.is_number()) continue;
      if (std::ranges::count(seen, extent) == 0) seen.push_back(extent);
      text += static_cast<char>('a' + (std::ranges::find(seen, extent) - seen.begin()));
    }
  }
  return text;
}

std::string untied_classes(const std::string& text) {
  Model model = model_from(text);
  const std::string before = classes_of(model.graph);
  const bool changed = untie_axes(model.graph);
  CHECK(changed == (classes_of(model.graph) != before));
  CHECK_FALSE(untie_axes(model.graph));
  return classes_of(model.graph);
}

std::string untied_classes(const char* inputs, const char* nodes) {
  return untied_classes(fmt::format(
      "g ({}) => (y) <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[1] far = {{512}}, "
      "int64[1] rest = {{-1}}, float[1] one = {{1}}, float[96] table = {{...}}> {{ {} }}",
      inputs, nodes));
}

TEST_CASE("axes of one name stay tied where a node needs them to be equal") {
  const char* pair = "float[N] p, float[N] q";
  CHECK(untied_classes(pair, "y = MatMul(p, q)") == "a a");
  CHECK(untied_classes(pair, "s = Shape(q) y = Reshape(p, s)") == "a a");
  CHECK(untied_classes(pair, "s = Shape(q) z = ConstantOfShape(s) y = Add(p, z)") == "a a");
  CHECK(untied_classes("float[N,N] p, float[N,N] q", "y = MatMul(p, q)") == "ab bc");
  CHECK(untied_classes("float[N,N] p, float[N,N] q", "y = Concat <axis = 1> (p, q)") == "ab ac");
  CHECK(untied_classes("float[N,N] p", "y = MatMul(p, p)") == "aa");
  CHECK(untied_classes("float[S] p, float[S] q, float[S] u, float[S] v",
                       "e = MatMul(p, u) d = MatMul(q, v) y = Add(e, d)") == "a b a b");
  CHECK(untied_classes(
            "float[P] p, float[P] q, float[T] t",
            "k = Concat <axis = 0> (p, t) v = Concat <axis = 0> (q, t) y = MatMul(k, v)") ==
        "a a b");
}

TEST_CASE("axes of one name are untied where some different sizes run") {
  const char* nodes = GENERATE(
      "y = Concat <axis = 0> (p, q)", "y = Add(p, q)", "y = com.example.Op(p, q)",
      "unused = MatMul(p, q) y = Neg(p)",
      "u = Slice(p, zero, far) v = Slice(q, zero, far) y = MatMul(u, v)",
      "v = Slice(q, zero, far) y = MatMul(p, v)",
      "u = Slice(p, zero, rest, zero, two) v = Slice(q, zero, rest, zero, two) y = MatMul(u, v)",
      "c = Concat <axis = 0> (p, q) y = MatMul(c, table)",
      "n = Shape(q) s = Concat <axis = 0> (n, rest) y = Reshape(p, s)",
      "u = Concat <axis = 0> (p, one) v = Concat <axis = 0> (q, one) n = Shape(v) "
      "s = Concat <axis = 0> (n, rest) y = Reshape(u, s)");
  INFO(nodes);
  CHECK(untied_classes("float[N] p, float[N] q", nodes) == "a b");
}

TEST_CASE("other axes may make up for a difference") {
  CHECK(untied_classes(
            "float[N] p, float[N] q, float[A] u, float[B] v",
            "k = Concat <axis = 0> (p, u) w = Concat <axis = 0> (q, v) y = MatMul(k, w)") ==
        "a b c d");
  CHECK(untied_classes("float[N,A] p, float[N,B] q", "s = Shape(q) y = Reshape(p, s)") == "ab cd");
}

TEST_CASE("a function ties axes, and a branch that may not run does not") {
  CHECK(untied_classes(R"(<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
    g (float[N] p, float[N] q) => (y) { y = local.Plus(p, q) }
    <domain: "local", opset_import: ["" : 18]> Plus (a, b) => (c) { c = MatMul(a, b) })") == "a a");
  CHECK(untied_classes("float[N] p, float[N] q, bool[1] c", R"(y = If(c)
    <then_branch = t () => (u) { u = MatMul(p, q) }, else_branch = e () => (v) { v = Neg(p) }>)") ==
        "a b ");
}

TEST_CASE("a node with thousands of inputs ties each in a few probes") {
  constexpr int kInputs = 2000;
  std::string inputs = "float[N,N] x0", names = "x0";
  for (int i = 1; i < kInputs; ++i) {
    inputs += fmt::format(", float[N,N] x{}", i);
    names += fmt::format(", x{}", i);
  }
  Graph graph =
      model_from(fmt::format("g ({}) => (y) {{ y = Concat <axis = 0> ({}) }}", inputs, names))
          .graph;
  REQUIRE(untie_axes(graph));
  const Dims first = graph[graph.inputs().front()].type.shape.value();
  const Dims last = graph[graph.inputs().back()].type.shape.value();
  CHECK(first[0] != last[0]);
  CHECK(first[1] == last[1]);
}

TEST_CASE("inferring again forgets old shapes, and passes over a node that does not fit") {
  Graph graph =
      model_from("g (float[2] p, float[2] q) => (s, y) { s = Add(p, q) y = Neg(q) }").graph;
  graph.edit(graph.inputs()[1]).type.shape = Dims{3};
  reinfer_types(graph);
  CHECK(to_string(graph[graph.outputs()[0]].type) == "float32[...]");
  CHECK(to_string(graph[graph.outputs()[1]].type) == "float32[3]");
}

constexpr const char* kLengthGap = R"(g (float[L] p, float[L] q) => (int64[1] y) {
  m = Shape(p) n = Shape(q) y = Sub(m, n) })";

TEST_CASE("rewriting does not rely on a shared name, and gives it back") {
  Model model = model_from(kLengthGap);
  const NamedTensors inputs = {{"p", Tensor::zeros(DType::float32, {5})},
                               {"q", Tensor::zeros(DType::float32, {2})}};
  CHECK(optimize(model, {}, {.inputs = inputs}).is_sound());
  CHECK(std::get<Tensor>(run(model.graph, inputs).at(0)).at(0) == 3);
  CHECK_THAT(print_model(model), contains("float[L] p, float[L] q"));

  rewrite_trusting_names(model = model_from(kLengthGap), {});
  CHECK(ops_of(model.graph).empty());
}

TEST_CASE("a fixed shape reaches the other uses of a name, unless the name is given two sizes") {
  const auto with = [](const std::map<std::string, Dims>& shapes) {
    Model model = model_from(
        "g (float[L] p, float[L] q, float[L] r) => (y) { y = Concat <axis = 0> (p, q, r) }");
    CHECK(optimize(model, {}, {.shapes = shapes}).is_sound());
    return print_model(model);
  };
  CHECK_THAT(with({{"p", {2}}}), contains("float[2] p, float[2] q, float[2] r"));
  CHECK_THAT(with({{"p", {2}}, {"q", {3}}}), contains("float[2] p, float[3] q, float[L] r"));
}

TEST_CASE("a model is read although axes of one name can never be equal") {
  Model model = model_from(R"(g (float[L] p, float[L] q) => (y) <float[1] one = {1}> {
    longer = Concat <axis = 0> (p, one) y = MatMul(longer, q) })");
  CHECK(classes_of(model.graph) == "a a");
  rewrite(model, {});
  CHECK(ops_of(model.graph) == "Concat MatMul");
}

}  // namespace
}  // namespace tenon
