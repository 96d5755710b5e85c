#include "engine/check/audit.h"

#include <fmt/core.h>

#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

/// `damp` makes whatever happens in the branch too faint to show in `y`.
const std::string kResidual = R"(
  g (float[N,4] x, float[N,4] skip) => (float[N,4] y, float[N,4] z)
  <float[4,4] w = {1, 2, -1, 0.5, 0.25, 1, 3, -2, 1.5, -1, 1, 2, -3, 0.75, 2, 1},
   float[4] b = {0.5, -1, 2, 1}, float[4] gain = {1, 2, 3, 4}, float damp = {1e-9}> {
    [dense] h = Gemm(x, w, b)
    [act] a = LeakyRelu <alpha = 0.1> (h)
    [amplify] m = Mul(a, gain)
    [squash] t = Tanh(m)
    [fade] f = Mul(t, damp)
    [join] y = Add(f, skip)
    [side] z = Sigmoid(skip)
  })";

std::string edited(std::string text, const Edits& edits) {
  for (const auto& [from, to] : edits) {
    REQUIRE_THAT(text, contains(from));
    text.replace(text.find(from), from.size(), to);
  }
  return text;
}

Audit audit_texts(const std::string& first, const std::string& second,
                  const AuditOptions& options = {}) {
  return audit(model_from(first),
               parse_model({"second", second}, {.stand_ins = true, .misfits = true}), options);
}

void expect_divergence(const Audit& result, const std::string& node, const std::string& words) {
  INFO(to_string(result));
  CHECK(result.outcome == Verdict::Outcome::different);
  REQUIRE(result.divergence);
  CHECK(result.divergence->node == node);
  CHECK_THAT(to_string(result), contains(words));
}

void expect_equivalent(const Audit& result) {
  INFO(to_string(result));
  CHECK(result.equivalent());
}

TEST_CASE("one change is traced to its node, whether or not it reaches the outputs") {
  struct Change {
    Edits edits;
    std::string node, cause;
  };
  const Change changes[] = {
      {{{"0.75", "0.76"}}, "Gemm 'dense'", "'w', differs in 1 of 16 elements: [3,1] is 0.76"},
      {{{"0.1>", "0.2>"}}, "LeakyRelu 'act'", "'alpha' is 0.2, and was 0.1"},
      {{{"Tanh(m)", "Tanh(a)"}}, "Tanh 'squash'", "input 0 is 'a', and was 'm'"},
      {{{"Tanh(m)", "Sin(m)"}}, "Sin 'squash'", "from Tanh 'squash'"},
      {{{"float[4] b = {0.5, ", "float[3] b = {"}}, "Gemm 'dense'", "and was float32[4]"},
      {{{"0.1>", "0.2>"}, {" a =", " renamed ="}, {"(a,", "(renamed,"}},
       "LeakyRelu 'act'",
       "in the first   'a'"},
      {{{"t = Tanh(m)", "u = Tanh(a)"}, {"(t,", "(u,"}}, "Tanh 'squash'", "input 0 is 'a'"},
      {{{"[amplify] m = Mul(a,", "[other] k = Mul(h,"}, {"(m)", "(k)"}},
       "Mul 'other'",
       "input 0 is 'h'"},
  };
  for (const char* damp : {"1e-9", "1"}) {
    const std::string original = edited(kResidual, {{"1e-9", damp}});
    for (const Change& change : changes)
      expect_divergence(audit_texts(original, edited(original, change.edits)), change.node,
                        change.cause);
  }
}

TEST_CASE("a faint difference is called so, and passes if only the outputs count") {
  const std::string changed = edited(kResidual, {{"0.75", "0.76"}});
  CHECK_THAT(audit_texts(kResidual, changed).message, contains("fades"));
  expect_equivalent(audit_texts(kResidual, changed, {.outputs_only = true}));
}

TEST_CASE("the inputs of a finding replay it") {
  const std::string changed = edited(kResidual, {{"0.75", "0.76"}});
  const Audit found = audit_texts(kResidual, changed);
  const Audit replayed = audit_texts(kResidual, changed, {.inputs = found.inputs, .seed = 7});
  REQUIRE((found.divergence && replayed.divergence));
  CHECK(replayed.divergence->actual == found.divergence->actual);
  CHECK(found.divergence->element % 4 == 1);
}

TEST_CASE("a name that is reused for another value raises no alarm") {
  const Edits moved_scale = {{"Gemm(", "Gemm <alpha = 2.0, beta = 2.0> ("},
                             {"{1, 2, 3, 4}", "{0.5, 1, 1.5, 2}"}};
  expect_equivalent(audit_texts(kResidual, edited(kResidual, moved_scale)));
  expect_divergence(
      audit_texts(kResidual, edited(edited(kResidual, moved_scale), {{"Tanh(", "Sin("}})),
      "Sin 'squash'", "from Tanh");

  const std::string header = "g (float[2,8] x) => (float[2,8] y) <float c = {3}> ";
  expect_equivalent(audit_texts(header + "{ t = Sin(x) u = Add(t, c) y = Softmax(u) }",
                                header + "{ u = Sin(x) y = Softmax(u) }"));
  const std::string chain = header + "{ a = Sin(x) b = Exp(a) d = Cos(b) y = Mul(d, c) }";
  const std::string shuffled = header + "{ d = Sin(x) a = Exp(d) b = Cos(a) y = Mul(b, c) }";
  expect_equivalent(audit_texts(chain, shuffled));
  expect_divergence(audit_texts(chain, edited(shuffled, {{"{3}", "{4}"}})),
                    "the Mul that gives 'y'", "'c'");
}

TEST_CASE("a user that ignores a value's numbers does not excuse them") {
  const std::string original =
      edited(kResidual, {{"[fade] f = Mul(t, damp)", "d = CastLike(damp, t) f = Mul(t, d)"}});
  expect_divergence(audit_texts(original, edited(original, {{"Tanh(", "Sin("}})), "Sin 'squash'",
                    "from Tanh");
}

TEST_CASE("cancellation that amplifies rounding raises no alarm") {
  const std::string header = "g (float[64] x) => (float[64] y) <float big = {4096}> ";
  expect_equivalent(audit_texts(header + "{ t = Add(x, big) u = Sub(t, big) y = Relu(u) }",
                                header + "{ u = Identity(x) y = Relu(u) }"));
}

TEST_CASE("a change that few inputs bring out is still found") {
  const std::string lookup = R"(g (int64[1] row) => (float[1,2] y)
    <float[4,2] table = {1, 2, 3, 4, 5, 6, 7, 8}> { [embed] y = Gather(table, row) })";
  expect_divergence(audit_texts(lookup, edited(lookup, {{"7, 8", "7, 9"}})), "Gather 'embed'",
                    "[3,1] is 9, and was 8");
  const std::string norm = R"(g (float[2,8] x) => (float[2,8] y) <float[8] s = {...}>
    { [norm] y = LayerNormalization <epsilon = 1e-12> (x, s) })";
  expect_divergence(audit_texts(norm, edited(norm, {{"1e-12", "1e-6"}})),
                    "LayerNormalization 'norm'", "'epsilon'");
}

TEST_CASE("a wrong bias is found in a node that was fused from several") {
  const std::string header = R"(g (float[3,2] x) => (float[3,2] y)
    <float[2,2] w = {1, 2, 3, 4}, float[2] b = {1, 2}, float[2] wrong = {5, 7}> )";
  expect_divergence(audit_texts(header + "{ p = MatMul(x, w) y = Add(p, b) }",
                                header + "{ [fused] y = Gemm(x, w, wrong) }"),
                    "Gemm 'fused'", "points at input 2, the constant 'wrong'");
}

TEST_CASE("changes are traced into branches and functions, and at other sizes") {
  const std::string branch = R"(g (float[3] x) => (float[3] y) <bool c = {1}> {
    y = If(c) <then_branch = t () => (float[3] p) { [inner] e = Elu <alpha = 1.0> (x) p = Sin(e) },
               else_branch = e () => (float[3] q) { q = Neg(x) }> })";
  expect_divergence(audit_texts(branch, edited(branch, {{"1.0", "2.0"}})), "Elu 'inner'", "alpha");

  const std::string call = R"(<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
    g (float[9] x) => (float[9] y) { [block] t = local.F(x) y = Sin(t) }
    <domain: "local", opset_import: ["" : 21]> F (a) => (b) { b = Elu <alpha = 1.0> (a) })";
  expect_divergence(audit_texts(call, edited(call, {{"1.0", "2.0"}})), "Elu 'block/Elu'", "alpha");

  const std::string header =
      "g (float[N] x) => (float[M] y) <int64[1] s = {0}, int64[1] e = {512}>";
  expect_divergence(
      audit_texts(header + "{ y = Slice(x, s, e) }", header + "{ [copy] y = Identity(x) }"),
      "Identity 'copy'", "float32[515], and should be float32[512]");
}

TEST_CASE("interfaces are paired by name") {
  expect_equivalent(
      audit_texts(kResidual, edited(kResidual, {{"x, float[N,4] skip", "skip, float[N,4] x"},
                                                {"y, float[N,4] z", "z, float[N,4] y"}})));
  const std::string listed = edited(kResidual, {{"skip)", "skip, float[4] b)"}});
  expect_equivalent(audit_texts(listed, kResidual));
  expect_equivalent(audit_texts(kResidual, listed));
  expect_divergence(audit_texts(listed, edited(listed, {{"{0.5,", "{0.6,"}})), "Gemm 'dense'",
                    "'b'");
  expect_equivalent(audit_texts(kResidual, edited(kResidual, {{"[N,4] x", "[5,4] x"}})));

  CHECK_THROWS_WITH(audit_texts(kResidual, edited(kResidual, {{", float[N,4] z", ""}})),
                    contains("only the first has the output 'z'"));
  CHECK_THROWS_WITH(audit_texts(kResidual, edited(kResidual, {{"[N,4] x", "[N,5] x"}})),
                    contains("the input 'x' is float32[N,4] in the first"));
}

void expect_undecided(const Audit& result, const std::string& words) {
  INFO(to_string(result));
  CHECK(result.outcome == Verdict::Outcome::unchecked);
  CHECK_THAT(to_string(result), contains(words));
}

TEST_CASE("a difference that is neither explained nor shown is undecided, and named") {
  const std::string nan = R"(g (float[4] x) => (float[4] y) <float c = {-1}>
    { r = Sqrt(c) [last] y = Add(x, r) })";
  expect_undecided(audit_texts(nan, edited(nan, {{"Add", "Sub"}})), "Sub 'last'");

  const std::string boxes = R"(g (float[1,2,4] b, float[1,1,2] s) => (y)
    <int64[1] most = {4}, float[1] overlap = {0.97}> { [pick] y = NonMaxSuppression(b, s, most, overlap) })";
  expect_undecided(audit_texts(boxes, edited(boxes, {{"0.97", "0.98"}})),
                   "'pick': a constant was changed");

  const std::string rare = R"(g (float[2] x, int64 k) => (y) <int64 c = {152399025}> {
    square = Mul(k, k) is = Equal(square, c)
    y = If(is) <then_branch = t () => (p) { [inner] p = Sin(x) }, else_branch = e () => (q) { q = Neg(x) }> })";
  expect_undecided(audit_texts(rare, edited(rare, {{"Sin", "Cos"}})), "Cos 'inner'");
  expect_undecided(audit_texts(rare, "g (float[2] x, int64 k) => (y) { y = Neg(x) }"), "If");

  const std::string opaque = "g (float[4] x) => (y) { [odd] m = com.example.Op(x) y = Relu(m) }";
  expect_undecided(audit_texts(opaque, edited(opaque, {{"com.example.Op", "Abs"}})), "'odd'");

  const std::string header = "g (float[64] x) => (y) <float k = {41}, float r = {0.024390243}> ";
  expect_undecided(audit_texts(header + "{ d = Div(x, k) [down] y = Floor(d) }",
                               header + "{ d = Mul(x, r) [down] y = Floor(d) }"),
                   "'down' sees the last bit");
}

TEST_CASE("a region is widened until what comes before it explains it, but not through weights") {
  const std::string header =
      "g (float[N,8] x) => (y) <float[8,8] w = {...}, float six = {6}, float k = {0.01}> ";
  expect_equivalent(audit_texts(header + "{ s = Sigmoid(x) t = Transpose(s) y = Relu(t) }",
                                header + "{ s = Sigmoid(x) y = Transpose(s) }"));
  const std::string dense = header + "{ v = Mul(w, k) h = MatMul(x, v) [cap] y = Min(h, six) }";
  CHECK(audit_texts(dense, edited(dense, {{"Min(h, six)", "Identity(h)"}})).outcome ==
        Verdict::Outcome::different);
}

TEST_CASE("a later region does not hide a difference that it cannot bring out") {
  const Model original = model_from(R"(g (float[1,S,4] x) => (y)
    <float[600,4] table = {...}, float[4] gain = {...}, int64[1] zero = {0}, float two = {2}> {
    n = Shape <start = 1, end = 2> (x) rows = Slice(table, zero, n) s = Add(x, rows) y = LayerNormalization(s, gain) })");
  Model damaged = original;
  Tensor& table =
      damaged.graph.edit(damaged.graph[first_node(damaged.graph, "Slice")].inputs[0]).constant;
  std::vector<double> elements = table.to_doubles();
  std::fill(elements.begin() + 400, elements.end(), 0);
  table = Tensor::from_doubles(table.dtype(), table.shape(), elements);
  expect_divergence(audit(original, damaged), "the Slice that gives 'rows'",
                    "'table', differs in 2000 of 2400");
}

TEST_CASE("a changed constant is never let pass, however near or seldom met") {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"g (float16[4] x) => (y) <float16 top = {0.999}> { y = Min(x, top) }", "0.999", "1.0"},
      {"g (float[4] x) => (y) <float id = {3000000}> { y = Equal(x, id) }", "3000000", "3000001"},
      {"g (float[2,900] x) => (y) <int64 k = {700}> { i = ArgMax <axis = 1> (x) y = Equal(i, k) }",
       "700", "701"},
      {"g (float[2,9] x) => (y) { y = LogSoftmax(x) }", "y = LogSoftmax(x)",
       "p = Softmax(x) y = Log(p)"},
      {"g (float[9] x) => (y) <float c = {12582912}> { s = Add(x, c) y = Sub(s, c) }", "Sub(s, c)",
       "Identity(x)"},
  };
  for (const auto& [text, from, to] : cases) {
    INFO(text);
    CHECK(!audit_texts(text, edited(text, {{from, to}})).equivalent());
  }
}

TEST_CASE("ops that jump on nearly the same values are told apart in any order") {
  const std::string header = "g (float[64] x) => (y) <float k = {1.01}> ";
  expect_equivalent(
      audit_texts(header + "{ a = Floor(x) m = Mul(x, k) b = Floor(m) y = Sub(a, b) }",
                  header + "{ n = Mul(x, k) q = Floor(n) p = Floor(x) y = Sub(p, q) }"));
}

TEST_CASE("defaults that are spelt out change nothing, not even a random draw") {
  const std::string text = "g (float[8] x) => (y) { r = RandomNormalLike(x) y = Add(r, x) }";
  expect_equivalent(audit_texts(text, edited(text, {{"Like(", "Like <scale = 1.0> ("}})));
}

TEST_CASE("what cannot run is counted, and the rest is compared") {
  const std::string text =
      R"(g (float[64] x, float[3] b, map(string, float) d) => (y, z, u) <float ten = {10}, float tenth = {0.1}> {
    s = Div(x, ten) m = com.example.Op(s) y = Add(m, b)
    u = com.example.Op <body = f (float[2] i) => (o) { n = Neg(i) o = Neg(n) }> (d)
    z = Tanh(x) })";
  const Audit same =
      audit_texts(text, edited(text, {{"Div(x, ten)", "Mul(x, tenth)"},
                                      {"n = Neg(i) o = Neg(n)", "o = Identity(i)"}}));
  expect_equivalent(same);
  CHECK(same.nodes_not_run == 5);
  CHECK(audit_texts(text, edited(text, {{"Tanh", "Sin"}})).outcome == Verdict::Outcome::different);
  CHECK(audit_texts(text, edited(text, {{"Div(", "Mul("}})).outcome == Verdict::Outcome::different);
  expect_undecided(audit_texts(text, edited(text, {{"Add(", "Sub("}})), "Sub");
  expect_undecided(audit_texts(text, edited(text, {{"Neg(n)", "Abs(n)"}})), "Abs");
}

TEST_CASE("given inputs alone say how far apart two models are") {
  const std::string first = "g (float[N] x) => (y) { y = Relu(x) }",
                    second = edited(first, {{"Relu", "Abs"}});
  const auto on = [&](double element) {
    const NamedTensors plain = {{"x", Tensor::scalar(DType::float32, 3).reshaped({1})}};
    const NamedTensors other = {{"x", Tensor::scalar(DType::float32, element).reshaped({1})}};
    return audit_texts(first, second,
                       {.inputs = plain, .more_inputs = {other}, .inputs_only = true});
  };
  expect_equivalent(on(2));
  const Audit apart = on(-2);
  CHECK(apart.outcome == Verdict::Outcome::different);
  CHECK(apart.distances.at(0).absolute == 2);
}

TEST_CASE("differences that plain draws would not bring out") {
  const auto branching = [](const char* dtype, const char* test) {
    return fmt::format(R"(g (float[256,256] x, {} k) => (y) <int64 rate = {{16000}}> {{ {}
      y = If(c) <then_branch = t () => (p) {{ p = Neg(x) }}, else_branch = e () => (q) {{ q = Tanh(x) }}> }})",
                       dtype, test);
  };
  const std::string flag = branching("bool", "c = Not(k)"),
                    rate = branching("int32", "w = Cast<to = 7>(k) c = Equal(rate, w)");
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {flag, "Neg", "Abs"},
      {flag, "Tanh", "Abs"},
      {rate, "Neg", "Abs"},
      {"g (float[2,2] x) => (y) <float[2,2] mask = {0, -inf, 0, 0}> { y = Add(x, mask) }", "-inf",
       "0"},
      {"g (float[64] x) => (y) <float top = {6}> { u = com.example.Op(x) y = Min(u, top) }",
       "Min(u, top)", "Identity(u)"},
      {"g (int64[64] x) => (y) { u = com.example.Op(x) y = Abs(u) }", "Abs", "Identity"},
      {"g (float[2] x, float k) => (y) <float k = {1}> { y = Mul(x, k) }", "Mul(x, k)",
       "Identity(x)"},
      {R"(g (float[P] past, float[2] x) => (y) <int64[1] none = {0}> { n = Shape(past) c = Equal(n, none)
        y = If(c) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (q) { q = Tanh(x) }> })",
       "Neg", "Abs"},
      {R"(g (float[N,2] x) => (y) <float s = {0.1}, uint8 z = {128}>
        { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) })",
       "128", "129"},
      {"g (float[2] x) => (y) { y = Optional(x) }", "Optional", "Identity"},
      {"g (float[2] x) => (x, y) { y = SequenceEmpty<dtype = 1>() }", "= 1", "= 7"},
  };
  for (const auto& [text, from, to] : cases) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
      INFO(text << ": " << to << ", seed " << seed);
      CHECK(audit_texts(text, edited(text, {{from, to}}), {.seed = seed}).outcome ==
            Verdict::Outcome::different);
    }
  }
}

TEST_CASE("what cannot be compared is noted") {
  const std::string text = R"(<opset_import: ["" : 18, "com.example" : 1]>
    g (float[N] x, float[M] z, float k) => (y) <float k = {1}> {
      y = com.example.Op(x, z, k) <b = b () => (o) { o = Neg(x) }> })";
  std::string notes;
  AuditOptions options;
  options.notify = [&](const std::string& note) { notes += note; };
  expect_equivalent(audit_texts(
      text,
      edited(text,
             {{": 1]", ": 2]"}, {"[M]", "[N]"}, {"<float k = {1}>", ""}, {"z, k)", "z, k, \"\")"}}),
      options));
  for (const char* words : {"the same at opsets 1 and 2", "a default for 'k'"})
    CHECK_THAT(notes, contains(words));
}

}  // namespace
}  // namespace tenon
