#include "tests/engine/rewrite/passes.h"

namespace tenon {
namespace {

TEST_CASE("a declared rank counts only for an unknown op") {
  const auto rank_of = [](const std::string& op) {
    return after_passes("g (float[N,4] x) => (y) <float[4] r> { r = " + op +
                        "(x) s = Shape(r) y = Size(s) }");
  };
  CHECK(rank_of("Squeeze") == "Squeeze Shape Size");
  CHECK(rank_of("com.example.Op").empty());
}

TEST_CASE("no declared extent counts for what an unknown op gives") {
  Model model = model_from(R"(g (float[N,4] x) => (y) <float[1,4] r> {
    r = com.example.Op(x) y = Shape(r) })");
  CHECK(optimize(model, {}).is_sound());
  CHECK(ops_of(model.graph) == "Op Shape");
  CHECK_THAT(print_model(model), contains("float[1,4] r"));

  CHECK(after_passes(
            "g (float[N,4] x) => (float[1,4] r, y) { r = com.example.Op(x) y = Shape(r) }") ==
        "Op Shape");
  CHECK(after_passes(R"(<ir_version: 10, opset_import: ["" : 18, "local" : 1, "com.example" : 1]>
    g (float[N,4] x) => (y) { r = local.Wrap(x) y = Shape(r) }
    <domain: "local", opset_import: ["" : 18, "com.example" : 1]>
    Wrap (a) => (b) <float[1,4] b> { b = com.example.Op(a) })") == "Wrap Shape");
}

TEST_CASE("no declared extent counts for the inputs of a body") {
  Model model = model_from(R"(g (float[N,4] x) => (y) {
    y = com.example.Repeat(x) <body = b (float[1,4] a) => (int64[2] s) { s = Shape(a) }> })");
  CHECK(optimize(model, {}).is_sound());
  CHECK(ops_of(model.graph) == "Shape Repeat");
  CHECK_THAT(print_model(model), contains("float[1,4] a"));

  CHECK(after_passes(R"(g (float[3,N] x) => (y) {
    y = Scan <num_scan_inputs = 1, body = b (float[1] a) => (int64[1] s) { s = Shape(a) }> (x) })") ==
        "Shape Scan");
  CHECK(after_passes(R"(g (float[N] x) => (last, y) <int64 trips = {2}> {
    last, y = Loop(trips, "", x) <body = b (int64 i, bool c, float[1] a) =>
      (bool c, float[1] next, int64[1] s) { next = Neg(a) s = Shape(a) }> })") == "Neg Shape Loop");
}

TEST_CASE("a doubtful declared extent is withdrawn only where a rewrite leads a Shape to it") {
  const auto written = [](const std::string& rest) {
    Model model = model_from("g (float[N,4] x) => " + rest);
    CHECK(optimize(model, {}).is_sound());
    return print_model(model);
  };
  const std::string twins = "{ y = Relu(x) t = Relu(x) e = Exp(t) ";
  CHECK_THAT(written("(float[1,4] y, z) " + twins + "z = Shape(e) }"), contains("float[?,4] y"));
  CHECK_THAT(written("(float[1,4] y, z) " + twins + "z = Neg(e) }"), contains("float[1,4] y"));
  CHECK_THAT(written("(w, z) <float[1,4] y> " + twins + "w = Neg(y) z = Shape(e) }"),
             contains("float[N,4] y"));
  CHECK_THAT(written("(float[1,4] y, z) { y = Relu(x) z = Shape(y) }"), contains("float[1,4] y"));
}

TEST_CASE("a fixed shape reaches what branches declare") {
  Model model = model_from(R"(g (float[N] x, bool c) => (y) { y = If(c)
    <then_branch = t () => (float[1] p) { p = Neg(x) }, else_branch = e () => (float[N] q) { q = Abs(x) }> })");
  CHECK(optimize(model, {}, {.shapes = {{"x", {3}}}}).is_sound());
  CHECK_THAT(print_model(model), contains("(float[3] p)") && contains("(float[3] q)"));
}

TEST_CASE("the symbols that a function declares say nothing of its calls") {
  for (const std::string body :
       {"<float[N] t> { t = com.example.Op(a) b = Relu(t) }",
        R"({ b = If(c) <then_branch = t () => (float[N] p) { p = com.example.Op(a) },
                           else_branch = e () => (float[N] q) { q = com.example.Op(a) }> })"}) {
    Model model = model_from(R"(g (float[M] x, float[N] z, bool c) => (y) {
        u = local.F(x, c) v = local.F(z, c) s = Shape(u) t = Shape(v) y = Sub(s, t) }
      <domain: "local"> F (a, c) => (b) )" +
                             body);
    CHECK(optimize(model, {}, {{.inline_functions = true}}).is_sound());
    CHECK(ops_of(model.graph).ends_with("Sub"));
    const std::string text = print_model(model);
    CHECK(text.find("[N]") == text.rfind("[N]"));
  }
}

TEST_CASE("the tensors of a sequence need not share a symbol's size") {
  CHECK(after_passes(R"(g (seq(float[N]) s) => (y) <int64 i = {0}, int64 j = {1}> {
    a = SequenceAt(s, i) b = SequenceAt(s, j) m = Shape(a) n = Shape(b) y = Sub(m, n) })") ==
        "SequenceAt SequenceAt Shape Shape Sub");
}

}  // namespace
}  // namespace tenon
