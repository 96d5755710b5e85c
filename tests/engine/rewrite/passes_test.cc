#include "tests/engine/rewrite/passes.h"

#include "engine/rewrite/folding.h"
#include "kernels/random.h"

namespace tenon {
namespace {

TEST_CASE("constants and known shapes are folded, and dead code goes") {
  CHECK(after_passes("float c = {4}", "r = Sqrt(c) dead = Exp(x) y = Mul(x, r)") == "Mul");
  CHECK(after_passes("int64 last = {1}", "s = Shape(x) y = Gather(s, last)").empty());
  CHECK(after_passes("int64 first = {0}", "s = Shape(x) y = Gather(s, first)") == "Shape Gather");
}

TEST_CASE("folding leaves alone what must not be folded") {
  CHECK(after_passes("float[2] c = {1, 2}", "r = RandomUniformLike(c) y = Add(x, r)") ==
        "RandomUniformLike Add");
  CHECK(after_passes("int8[2] q = {1, 2}, float s = {0.5}",
                     "w = DequantizeLinear(q, s) y = Mul(x, w)") == "DequantizeLinear Mul");
  CHECK(after_passes("float c = {1e6}", "h = Cast<to = 10>(c) f = Cast<to = 1>(h) y = Min(x, f)") ==
        "Cast Cast Min");
  CHECK(after_passes("int64 a = {0}, int64 b = {100}, int64 c = {1}",
                     "r = Range(a, b, c) y = Div(c, r)") == "Div");
}

TEST_CASE("folding does not inflate a file past the limit") {
  const char *constants = "int64[3] extents = {200000, 1, 2}",
             *nodes = "c = ConstantOfShape(extents) y = Add(x, c)";
  CHECK(after_passes(constants, nodes) == "ConstantOfShape Add");
  CHECK(after_passes(constants, nodes, {.max_growth = 2'000'000}) == "Add");
  const char* tied = "t = Transpose(w) a = MatMul(x, t) y = MatMul(a, w)";
  CHECK(after_passes("float[100,2] w = {...}", tied, {.max_growth = 100}) ==
        "Transpose MatMul MatMul");
  CHECK(after_passes("float[100,2] w = {...}", tied) == "MatMul MatMul");
  CHECK(after_passes("float[1000,2] w = {...}", tied) == "Transpose MatMul MatMul");
}

TEST_CASE("a fill is written out only if it is small") {
  const std::pair<const char*, const char*> fills[] = {
      {"ConstantOfShape", "c = ConstantOfShape(extents)"},
      {"Expand", "c = Expand(one, extents)"},
      {"Tile", "c = Tile(one, extents)"}};
  for (const auto& [op, fill] : fills) {
    const auto filled = [nodes = fill + std::string(" y = Add(x, c)")](int rows) {
      const std::string constants =
          fmt::format("float[1,1,1] one = {{1}}, int64[3] extents = {{{}, 1, 2}}", rows);
      return after_passes(constants.c_str(), nodes.c_str());
    };
    CHECK(filled(500) == "Add");
    CHECK(filled(5000) == op + std::string(" Add"));
  }
}

TEST_CASE("narrow weights are not widened") {
  for (const std::string dtype : {"float16", "bfloat16", "int8"}) {
    const std::string constants = dtype + "[100,2] h = {...}, float s = {2}";
    CHECK(after_passes(constants.c_str(),
                       "w = Cast<to = 1>(h) v = Mul(w, s) t = Transpose(v) y = MatMul(x, t)") ==
          "Cast Mul Transpose MatMul");
    CHECK(after_passes(constants.c_str(),
                       "t = Transpose(h) w = Cast<to = 1>(t) y = MatMul(x, w)") == "Cast MatMul");
  }
  CHECK(after_passes("float16[2] h = {...}", "w = Cast<to = 1>(h) y = Mul(x, w)") == "Mul");
}

TEST_CASE("a chain of folds is judged by its end result") {
  const char* constants =
      "float[2000,1,1] a = {...}, float[50,1] b = {...}, int64[1] axis = {1}, int64[4] wide = {9, "
      "1, 1, 1}";
  const auto after_table = [&](const std::string& nodes) {
    return after_passes(constants,
                        ("t = Mul(a, b) c = Cos(t) s = Sin(t) p = Mul(c, s) " + nodes).c_str());
  };
  CHECK(after_table("v = ReduceMax(x) y = Add(v, p)") == "Mul Cos Sin Mul ReduceMax Add");
  CHECK(after_table("r = ReduceSum(p, axis) y = Add(x, r)") == "Add");
  CHECK(after_table("r = ReduceSum(p, axis) e = Expand(r, wide) y = Add(x, e)") == "Expand Add");
  CHECK(after_passes("float16[4000,1,1] h = {...}, float k = {2}",
                     "w = Cast<to = 1>(h) v = Mul(w, k) n = Cast<to = 10>(v) m = Cast<to = 10>(x) "
                     "y = Add(m, n)") == "Cast Add");
}

TEST_CASE("a chain is folded if its nodes take more than its result") {
  std::string nodes = "v0 = ConstantOfShape(extents) y = Add(x, v200)";
  for (int i = 0; i < 200; ++i) nodes += fmt::format(" v{} = Cos(v{})", i + 1, i);
  CHECK(after_passes("int64[3] extents = {1000, 1, 2}", nodes.c_str()) == "Add");
}

TEST_CASE("the folds that share a weight are judged together") {
  const char* constants =
      "float[4000,1,1] w = {...}, int64[1] first = {0}, int64[1] half = {2000}, int64[1] last = "
      "{4000}";
  const std::string halves =
      "a = Slice(w, first, half) b = Slice(w, half, last) p = Mul(x, a) q = Add(p, b) ";
  CHECK(after_passes(constants, (halves + "y = Neg(q)").c_str()) == "Mul Add Neg");
  CHECK(after_passes(constants, (halves + "r = Mul(x, w) y = Concat<axis = 0>(q, r)").c_str()) ==
        "Slice Slice Mul Add Mul Concat");
}

TEST_CASE("a chain is not begun if its end cannot be folded") {
  CHECK(after_passes("int64[1] n = {5000}",
                     "c = ConstantOfShape<value = int32[1] {3}>(n) l = ReduceL2(c) y = Neg(l)") ==
        "ConstantOfShape ReduceL2 Neg");
  CHECK(after_passes("int64[1] n = {5000}",
                     "c = ConstantOfShape<value = int32[1] {3}>(n) l = ReduceL2(c) m = "
                     "ReduceMax(c) y = Add(l, m)") == "ConstantOfShape ReduceL2 Add");
}

TEST_CASE("only nodes that surely give the same are merged") {
  CHECK(after_passes("float a = {2}, float b = {2}", "p = Mul(x, a) q = Mul(b, x) y = Sub(p, q)") ==
        "Mul Sub");
  CHECK(after_passes("float a = {0.0}, float b = {-0.0}",
                     "p = Div(x, a) q = Div(x, b) y = Max(p, q)") == "Div Div Max");
  CHECK(after_passes("", "p = RandomNormalLike(x) q = RandomNormalLike(x) y = Sub(p, q)") ==
        "RandomNormalLike RandomNormalLike Sub");
  CHECK(after_passes("", "p = com.example.Tick(x) q = com.example.Tick(x) y = Sub(p, q)") ==
        "Tick Tick Sub");
  CHECK(after_passes("",
                     "a, b = Split<axis = 1, num_outputs = 2>(x) c, d = Split<axis = 1, "
                     "num_outputs = 2>(x) y = Sub(a, d)") == "Split Sub");
}

TEST_CASE("an extent is worked out once") {
  const char* constants = "int64 first = {0}, int64 last = {-1}";
  CHECK(after_passes(constants, R"(t = Transpose(x) s = Shape(x) u = Shape(t)
    m = Gather(s, first) n = Gather(u, last) y = Mul(m, n))") == "Shape Gather Mul");
  CHECK(after_passes("", "s = Shape(x) t = Cast<to = 6>(s) y = Cast<to = 7>(t)") == "Shape");
  CHECK(after_passes("", "t = Transpose(x) s = Shape(x) u = Shape(t) y = Sub(s, u)") ==
        "Transpose Shape Shape Sub");
}

TEST_CASE("known values are checked where two symbols have to broadcast") {
  Model model = model_from(R"(g (float[N,2] a, float[M,2] b) => (y) <int64 last = {1}> {
    t = Add(a, b) s = Shape(t) y = Gather(s, last) })");
  CHECK(optimize(model, {}, {}).rewrites.skipped == 0);
  CHECK(ops_of(model.graph).empty());
}

TEST_CASE("a loop over constants is folded, unless it is long or random") {
  const auto loop = [](int trips, const char* op) {
    return after_passes(
        fmt::format(R"(g (float[2] x) => (y) <int64 n = {{{}}}, float[2] c = {{1, 2}}> {{
      none = SequenceEmpty()
      last, all = Loop(n, "", c, none) <body = b (int64 i, bool go, float[2] v, seq(float[2]) s) => (bool on, float[2] w, seq(float[2]) t) {{
        on = Identity(go) w = {}(v) t = SequenceInsert(s, c)
      }}>
      y = Add(x, last) }})",
                    trips, op));
  };
  CHECK(loop(3, "Neg") == "Add");
  CHECK(loop(3000, "Neg").find("Loop") != std::string::npos);
  CHECK(loop(3, "RandomUniformLike").find("Loop") != std::string::npos);
}

TEST_CASE("decided branches are inlined, and functions on request") {
  CHECK(after_passes("int64 two = {2}, int64 last = {1}",
                     R"(s = Shape(x) n = Gather(s, last) go = Equal(n, two)
    y = If(go) <then_branch = t () => (p) { p = Tanh(x) }, else_branch = e () => (q) { q = Neg(x) }>)") ==
        "Tanh");
  const std::string calls = R"(<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
    g (float[2] x) => (float[2] y) { y = local.Twice(x) }
    <domain: "local", opset_import: ["" : 18]> Twice (a) => (b) { b = Add(a, a) })";
  CHECK(after_passes(calls) == "Twice");
  CHECK(after_passes(calls, {.inline_functions = true}) == "Add");
}

TEST_CASE("a function whose default is a graph is not inlined") {
  CHECK(
      after_passes(
          R"(<opset_import: ["" : 18, "local" : 1]> g (float[2] x) => (float[2] y) { y = local.F(x) }
    <domain: "local"> F <step: graph = t (float a) => (float p) { p = Neg(a) }> (s) => (b) {
      b = Scan(s) <body: graph = @step, num_scan_inputs = 1> })",
          {.inline_functions = true}) == "F");
}

TEST_CASE("an optional is not folded to its content") {
  CHECK(after_passes("float[2] c = {1, 2}", "y = Optional(c)") == "Optional");
}

TEST_CASE("outputs are merged only where the opset can copy them") {
  const auto twins = [](int opset) {
    return after_passes(fmt::format(R"(<opset_import: ["" : {}]> g (float[2] x) => (y, z) {{
      y = SequenceConstruct(x, x) z = SequenceConstruct(x, x) }})",
                                    opset));
  };
  CHECK(twins(13) == "SequenceConstruct SequenceConstruct");
  CHECK(twins(14) == "SequenceConstruct");
}

TEST_CASE("a branch gives a constant only through an op that the opset allows") {
  Model model =
      model_from(R"(<ir_version: 3, opset_import: ["" : 8]> g (float[2] x, bool c) => (y) {
    y = If(c) <then_branch = t () => (p) { p = Shape(x) }, else_branch = e () => (q) { q = Size(x) }> })");
  CHECK(optimize(model, {}, {}).is_sound());
  CHECK(ops_of(model_from(print_model(model)).graph) == "Identity Identity If");
}

TEST_CASE("what the body of an unknown op captures may change") {
  for (const char* body : {"dead = Neg(s) o = Relu(x)", "o = Add(s, k)"}) {
    const std::string nodes =
        fmt::format("s = Sin(x) k = Neg(c) y = com.example.Op(x) <b = b () => (o) {{ {} }}>", body);
    CHECK_THAT(after_passes("float c = {2}", nodes.c_str()), !contains("Neg"));
  }
}

TEST_CASE("a large fold is compared with the scalar kernels") {
  const Tensor big = Tensor::uninitialized(DType::float32, {512, 512});
  kernels::fill_normal(big.out(), 1);
  Fold product = fold({"Mul"}, {big, Tensor::scalar(DType::float32, 3)}, 1, 1 << 20).or_raise();
  CHECK(agrees_with_reference(product));
  product.results =
      fold({"Mul"}, {big, Tensor::scalar(DType::float32, 3.003)}, 1, 1 << 20).or_raise().results;
  CHECK(!agrees_with_reference(product));
}

}  // namespace
}  // namespace tenon
