#include "engine/check/equivalence.h"

#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

using Outcome = Verdict::Outcome;

/// Two bodies that compute `y` under one signature.
struct Pair {
  const char* what;
  const char* inputs;
  const char* constants;
  const char* before;
  const char* after;
};

Graph graph_of(const Pair& pair, const char* nodes) {
  return model_from(fmt::format("g ({}) => (y) <{}> {{ {} }}", pair.inputs, pair.constants, nodes))
      .graph;
}

Verdict judge(const Pair& pair, const CheckOptions& options = {}) {
  const Graph before = graph_of(pair, pair.before), after = graph_of(pair, pair.after);
  return check_equivalence(Region::whole(before), Region::whole(after), options);
}

void expect_at_every_seed(Outcome outcome, std::initializer_list<Pair> pairs,
                          CheckOptions options = {}) {
  for (const Pair& pair : pairs) {
    for (options.seed = 0; options.seed < 8; ++options.seed) {
      const Verdict verdict = judge(pair, options);
      INFO(pair.what << ", seed " << options.seed << ": " << verdict.reason);
      CHECK(verdict.outcome == outcome);
    }
  }
}

TEST_CASE("the check catches wrong rewrites") {
  expect_at_every_seed(
      Outcome::different,
      {
          {"off by 0.1%", "float[2,8] x", "float k = {1.001}", "y = Mul(x, k)", "y = Identity(x)"},
          {"off by 0.1% after a long sum", "float[1,256,4,4] x",
           "float[8,256,3,3] w = {...}, float k = {1.001}", "c = Conv(x, w) y = Mul(c, k)",
           "y = Conv(x, w)"},
          {"a wrong shape", "float[3] x", "float[1,1] zero = {0}", "y = Add(x, zero)",
           "y = Identity(x)"},
          {"the other side of a pole", "float[4] x", "float plus = {0.0}, float minus = {-0.0}",
           "y = Div(x, plus)", "y = Div(x, minus)"},
          {"the other side of a computed pole", "float[4] x", "", "z = Sub(x, x) y = Reciprocal(z)",
           "z = Sub(x, x) r = Reciprocal(z) y = Neg(r)"},
          {"a wrong dtype", "float[3] x", "", "y = Cast<to = 11>(x)", "y = Identity(x)"},
          {"true only at batch 1", "float[N,4] x", "int64[1] first = {0}",
           "y = ReduceSum(x, first)", "y = Identity(x)"},
          {"false only at batch 1", "float[N,4] x", "", "y = Squeeze(x)", "y = Identity(x)"},
          {"true only for equal sizes", "float[N,M] x", "", "t = Transpose(x) y = Shape(t)",
           "y = Shape(x)"},
          {"Clip to Relu", "float[2] x", "float low = {0}, float high = {6}",
           "y = Clip(x, low, high)", "y = Relu(x)"},
          {"Clip to Relu on a scalar", "float x", "float low = {0}, float high = {1e9}",
           "y = Clip(x, low, high)", "y = Relu(x)"},
          {"a dropped Slice", "float[B,S,768] x",
           "int64[1] start = {0}, int64[1] end = {512}, int64[1] axis = {1}",
           "y = Slice(x, start, end, axis)", "y = Identity(x)"},
          {"a dropped epsilon", "float[4] x", "float tiny = {1e-9}", "y = Add(x, tiny)",
           "y = Identity(x)"},
          {"another epsilon", "float[4,16] x", "float[16] g = {...}",
           "y = LayerNormalization<epsilon = 1e-5>(x, g)",
           "y = LayerNormalization<epsilon = 1e-6>(x, g)"},
          {"a strict comparison", "float[4] x", "float c = {0.3}", "y = GreaterOrEqual(x, c)",
           "y = Greater(x, c)"},
          {"a dropped rounding", "float[8] x", "", "h = Cast<to = 10>(x) y = Cast<to = 1>(h)",
           "y = Identity(x)"},
          {"a dropped rounding of doubles", "double[8] x", "",
           "h = Cast<to = 1>(x) y = Cast<to = 11>(h)", "y = Identity(x)"},
          {"a dropped narrowing", "int64[8] x", "", "h = Cast<to = 6>(x) y = Cast<to = 7>(h)",
           "y = Identity(x)"},
          {"integer division", "int64[8] x", "int64 k = {4}", "q = Div(x, k) y = Mul(q, k)",
           "y = Identity(x)"},
          {"a dropped mask", "float[8] x, bool[8] keep", "float hidden = {-inf}",
           "y = Where(keep, x, hidden)", "y = Identity(x)"},
          {"NaN for a number", "float[8] x", "", "y = Identity(x)", "r = Sqrt(x) y = Mul(r, r)"},
          {"off by 3% in float16", "float16[2,8] x", "float16 k = {1.03}", "y = Mul(x, k)",
           "y = Identity(x)"},
          {"a dropped test for a token", "int64[2,8] i, float[2,8] x",
           "int64 pad = {50256}, float zero = {0}",
           "e = Equal(i, pad) w = Where(e, zero, x) y = Transpose(w)", "y = Transpose(x)"},
          {"a dropped test for a label", "int64[8] i, float[8] x",
           "int64 ignored = {-100}, float zero = {0}",
           "e = Equal(i, ignored) w = Where(e, zero, x) y = ReduceSum(w)", "y = ReduceSum(x)"},
          {"a dropped clamp of indices", "int64[4] i, float[1000,2] t", "int64 last = {511}",
           "c = Min(i, last) y = Gather(t, c)", "y = Gather(t, i)"},
          {"a dropped narrowing before a sum", "int64[8] x", "",
           "h = Cast<to = 6>(x) w = Cast<to = 7>(h) y = ReduceSum(w)", "y = ReduceSum(x)"},
          {"false for all()", "bool[N,64] x", "", "y = ReduceMin(x)",
           "a = ReduceMax(x) n = Not(a) y = And(a, n)"},
          {"true for any()", "bool[N,64] x", "", "y = ReduceMax(x)",
           "a = ReduceMin(x) n = Not(a) y = Or(a, n)"},
          {"a dropped clamp for each channel", "float[2,4] x",
           "float[4,17] w = {...}, float[17] c = {500, 500, 500, 500, 500, 500, 500, 500, 500, "
           "500, 500, 500, 500, 500, 500, 500, 500}",
           "p = MatMul(x, w) y = Min(p, c)", "y = MatMul(x, w)"},
          {"an input that only one side reads", "float x", "float zero = {0}",
           "y = CastLike(zero, x)", "y = Identity(x)"},
          {"merged random draws", "float[8] x", "",
           "a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)",
           "a = RandomNormalLike(x) y = Sub(a, a)"},
      });
}

TEST_CASE("the check catches a replacement that overflows on large values") {
  const Pair pair{"", "float[2,9] x", "int64[1] last = {-1}", "y = Softmax(x)",
                  "e = Exp(x) s = ReduceSum(e, last) y = Div(e, s)"};
  CHECK(judge(pair).failed());
}

TEST_CASE("the check catches one wrong channel of 2,048, however faint the channel") {
  const Pair pair{"", "float[1,16,3,3] x", "float[2048,16,1,1] w = {...}", "y = Conv(x, w)"};
  for (const double faintness : {1.0, 1e-3}) {
    const auto with_channel_scaled = [&](double factor) {
      Graph graph = graph_of(pair, pair.before);
      Tensor& weight = graph.edit(graph[first_node(graph, "Conv")].inputs[1]).constant;
      std::vector<double> elements = weight.to_doubles();
      for (size_t i = 0; i < 16; ++i) elements[1234 * 16 + i] *= factor;
      weight = Tensor::from_doubles(weight.dtype(), weight.shape(), elements);
      return graph;
    };
    const Graph before = with_channel_scaled(faintness),
                after = with_channel_scaled(faintness * 1.001);
    const Verdict verdict = check_equivalence(Region::whole(before), Region::whole(after));
    CHECK(verdict.outcome == Outcome::different);
    CHECK_THAT(verdict.reason, contains("[0,1234,"));
  }
}

TEST_CASE("rounding, reassociation and cancellation pass") {
  expect_at_every_seed(
      Outcome::equivalent,
      {
          {"reassociated sums", "float[64] a, float[64] b, float[64] c", "",
           "s = Add(a, b) y = Add(s, c)", "s = Add(b, c) y = Add(a, s)"},
          {"reassociated sums in float16", "float16[64] a, float16[64] b, float16[64] c", "",
           "s = Add(a, b) y = Add(s, c)", "s = Add(b, c) y = Add(a, s)"},
          {"reassociated products", "float[5,300] x",
           "float[300,40] a = {...}, float[40,3] b = {...}", "p = MatMul(x, a) y = MatMul(p, b)",
           "p = MatMul(a, b) y = MatMul(x, p)"},
          {"cancellation", "float[64] x", "float big = {1000}", "s = Add(x, big) y = Sub(s, big)",
           "y = Identity(x)"},
          {"a rounded constant", "float[64] x", "float three = {3}, float third = {0.33333334}",
           "y = Div(x, three)", "y = Mul(x, third)"},
          {"zeros of either sign", "float[8] x", "float zero = {0}", "y = Mul(x, zero)",
           "a = Abs(x) y = Mul(a, zero)"},
          {"a narrow domain", "float[4,64] x", "", "l = Log(x) y = ReduceSum(l)",
           "l = Log(x) t = Transpose(l) y = ReduceSum(t)"},
          {"indices", "int64[6] i", "float[3,2] table = {...}", "g = Gather(table, i) y = Neg(g)",
           "n = Neg(table) y = Gather(n, i)"},
          {"an unknown rank", "float[] x", "float[3] b = {...}", "y = Add(x, b)", "y = Add(b, x)"},
          {"a size that must be large enough", "float[N,2,H,W] x", "float[2,2,7,7] w = {...}",
           "y = Conv(x, w)", "y = Conv<group = 1>(x, w)"},
          {"shared random draws", "float[8] x", "", "r = RandomNormalLike(x) y = Add(r, x)",
           "i = Identity(x) r = RandomNormalLike(i) y = Add(x, r)"},
      });
}

TEST_CASE("a rewrite that is true only in exact arithmetic is told apart") {
  expect_at_every_seed(Outcome::imprecise, {{"", "float[64] x", "float big = {1e12}", "y = Tanh(x)",
                                             "t = Tanh(x) s = Add(t, big) y = Sub(s, big)"}});
}

TEST_CASE("a trial without evidence is no pass") {
  expect_at_every_seed(
      Outcome::unchecked,
      {
          {"all NaN", "float[8] x", "float one = {1}",
           "a = Abs(x) n = Neg(a) m = Sub(n, one) y = Sqrt(m)", "y = Identity(x)"},
          {"all overflow", "float[8] x", "float huge = {3e38}",
           "a = Abs(x) s = Add(a, huge) y = Mul(s, huge)", "y = Identity(x)"},
          {"an unknown op", "float[8] x", "", "y = com.example.Mystery(x)", "y = Identity(x)"},
      });
}

TEST_CASE("a declared tolerance admits an approximation, and no more") {
  const Pair gelu{"", "float[256] x", "", "y = Gelu(x)", R"(y = Gelu<approximate = "tanh">(x))"};
  expect_at_every_seed(Outcome::different, {gelu});
  expect_at_every_seed(Outcome::equivalent, {gelu}, {.tolerance = 1e-3});
  expect_at_every_seed(Outcome::different, {gelu}, {.tolerance = 1e-5});
}

TEST_CASE(
    "whole models go on from the same values past unknown ops and jumps, whose inputs are "
    "compared") {
  const CheckOptions whole{.scope = CheckOptions::Scope::model};
  const char* constants = "float ten = {10}, float tenth = {0.1}, float off = {0.1002}";
  const char* opaque = "d = Div(x, ten) m = com.example.Mystery(d) y = Relu(m)";
  const char* jumping = "d = Div(x, ten) y = Floor(d)";
  expect_at_every_seed(
      Outcome::equivalent,
      {
          {"an unknown op", "float[64] x", constants, opaque,
           "e = Mul(x, tenth) n = com.example.Mystery(e) y = Relu(n)"},
          {"a jump", "float[64] x", constants, jumping, "d = Mul(x, tenth) y = Floor(d)"},
      },
      whole);
  expect_at_every_seed(
      Outcome::different,
      {
          {"before an unknown op", "float[64] x", constants, opaque,
           "d = Mul(x, off) m = com.example.Mystery(d) y = Relu(m)"},
          {"after an unknown op", "float[64] x", constants, opaque,
           "d = Div(x, ten) m = com.example.Mystery(d) y = Abs(m)"},
          {"before a jump", "float[64] x", constants, jumping, "d = Mul(x, off) y = Floor(d)"},
      },
      whole);
}

}  // namespace
}  // namespace tenon
