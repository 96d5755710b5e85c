#include "engine/interpreter/interpreter.h"

#include "engine/interpreter/inputs.h"
#include "engine/support/error.h"
#include "engine/support/interrupt.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

Tensor numbers(DType dtype, const std::vector<double>& elements) {
  return Tensor::from_doubles(dtype, {std::ssize(elements)}, elements);
}

std::vector<double> first_result(const Model& model, const NamedTensors& inputs) {
  return std::get<Tensor>(run(model.graph, inputs).front()).to_doubles();
}

TEST_CASE("loops capture outer values, and functions take attributes") {
  const Model model = model_from(R"(<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
    g (float[N] x) => (float[N] y) <int64 trips = {3}, bool go = {1}> {
      step = local.Leak <slope = 0.5> (x)
      y = Loop(trips, go, x) <body = b (int64 i, bool c, float[N] sum) => (bool more, float[N] next) {
        more = Identity(c)
        next = Add(sum, step)
      }>
    }
    <domain: "local", opset_import: ["" : 18]>
    Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) })");
  CHECK(first_result(model, {{"x", numbers(DType::float32, {1, -2})}}) ==
        std::vector<double>{4, -5});
}

TEST_CASE("inputs are matched by name, and must fit") {
  const Model model = model_from(
      "g (float[N] left, float[N] right, float gain = {2}) => (float[N] y) { s = Add(left, right) "
      "y = Mul(s, gain) }");
  const Tensor two = numbers(DType::float32, {1, 2}), three = numbers(DType::float32, {1, 2, 3});
  CHECK(first_result(model, {{"left", two}, {"right", two}}) == std::vector<double>{4, 8});
  CHECK_THROWS_WITH(run(model.graph, {{"left", two}}),
                    contains("no value is given for the input 'right'"));
  CHECK_THROWS_WITH(run(model.graph, {{"lift", two}}), contains("did you mean 'left'?"));
  CHECK_THROWS_WITH(run(model.graph, {{"left", two}, {"right", three}}),
                    contains("do not broadcast"));
  CHECK_THROWS_WITH(run(model.graph, {{"left", two.reshaped({1, 2})}}),
                    contains("cannot have the shape [1,2]"));
  CHECK_THROWS_WITH(run(model.graph, {{"left", numbers(DType::float64, {NAN, 1e300})}}),
                    contains("do not convert"));

  std::string note;
  arrange_inputs(model.graph, {{"left", numbers(DType::float64, {0.1})}},
                 [&](const std::string& text) { note = text; });
  CHECK_THAT(note, contains("converted from float64 to float32"));
}

TEST_CASE("axes of one name may be given different sizes") {
  const Model model =
      model_from("g (float[N] a, float[N] b) => (y) { y = Concat <axis = 0> (a, b) }");
  CHECK(first_result(
            model, {{"a", numbers(DType::float32, {1})}, {"b", numbers(DType::float32, {2, 3})}}) ==
        std::vector<double>{1, 2, 3});
}

TEST_CASE("an op refuses a dtype that inference could not see") {
  CHECK_THROWS_WITH(
      run(model_from("g (x) => (y) { y = Not(x) }").graph, {{"x", numbers(DType::float32, {1})}}),
      contains("does not take float32"));
}

TEST_CASE("failures name the node and the cause") {
  const auto failure = [](const std::string& constants, const std::string& nodes) {
    return model_from("g () => (float[?] y) <" + constants + "> {" + nodes + "}").graph;
  };
  CHECK_THROWS_WITH(
      run(failure("int64[1] a = {1}, int64[1] b = {0}", "[cut] q = Div(a, b) y = Cast<to = 1>(q)"),
          {}),
      contains("Div 'cut'") && contains("zero"));
  CHECK_THROWS_AS(run(failure("float[1] a = {1}", "y = com.example.Mystery(a)"), {}), Unsupported);
  CHECK_THROWS_AS(run(failure("int64[1] n = {250000000000}", "y = ConstantOfShape(n)"), {}),
                  LimitExceeded);
}

TEST_CASE("an endless loop can be interrupted") {
  const Model model = model_from(R"(g () => (float y) <bool go = {1}, float x = {1}> {
    y = Loop("", go, x) <body = b (int64 i, bool c, float a) => (bool more, float next) { more = Identity(c) next = Neg(a) }>
  })");
  const std::atomic<bool> stop = true;
  const InterruptScope scope(&stop);
  CHECK_THROWS_AS(run(model.graph, {}), Interrupted);
}

}  // namespace
}  // namespace tenon
