#include "engine/check/equivalence.h"

#include "engine/check/model_check.h"
#include "engine/check/observation.h"
#include "engine/check/verdict_cache.h"
#include "kernels/budget.h"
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
          {"an optional's content", "float[3] x", "", "y = Optional(x)", "y = Identity(x)"},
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
          {"a dropped clamp of a mean", "float[1,16,56,56] x", "float c = {6}",
           "m = GlobalAveragePool(x) y = Min(m, c)", "y = GlobalAveragePool(x)"},
          {"Clip to Relu after small weights", "float[1,8,16,16] x",
           "float[8,8,3,3] w = {...}, float k = {0.01}, float l = {0}, float c = {6}",
           "v = Mul(w, k) m = Conv(x, v) y = Clip(m, l, c)",
           "v = Mul(w, k) m = Conv(x, v) y = Relu(m)"},
          {"a dropped Relu before a maximum of many", "float[1,8,14,14] x", "",
           "r = Relu(x) y = GlobalMaxPool(r)", "y = GlobalMaxPool(x)"},
          {"zeros taken for MaxPool's padding", "float[1,2,20,20] x",
           "int64[8] p = {0, 0, 6, 6, 0, 0, 6, 6}",
           "t = Pad(x, p) y = MaxPool<kernel_shape = [13, 13]>(t)",
           "y = MaxPool<kernel_shape = [13, 13], pads = [6, 6, 6, 6]>(x)"},
          {"a dropped floor under a norm", "float[4,64] x", "float c = {1e-12}, int64[1] ax = {1}",
           "n = ReduceL2(x, ax) m = Max(n, c) y = Div(x, m)", "n = ReduceL2(x, ax) y = Div(x, n)"},
          {"another epsilon over large groups", "float[1,32,64,64] x",
           "float[32] g = {...}, float[32] b = {...}",
           "y = GroupNormalization<epsilon = 1e-6, num_groups = 4>(x, g, b)",
           "y = GroupNormalization<num_groups = 4>(x, g, b)"},
          {"a scalar of either sign beside a large tensor", "float s, float[256] x", "",
           "m = Mul(x, s) y = Relu(m)", "r = Relu(x) y = Mul(r, s)"},
          {"a dropped flag beside a large tensor", "bool c, bool d, float[256] a, float[256] b", "",
           "e = And(c, d) y = Where(e, a, b)", "y = Where(c, a, b)"},
          {"a dropped test of a scalar beside a large tensor", "int64 i, float[256] x",
           "int64 k = {100}", "c = Equal(i, k) n = Neg(x) y = Where(c, n, x)", "y = Identity(x)"},
          {"an integer that meets a float", "int64[8] a", "float c = {1000}, float z = {0}",
           "p = Cast<to = 1>(a) y = Equal(p, c)", "p = Cast<to = 1>(a) y = Less(p, p)"},
          {"a sum before the widening", "int32[8] a, int32[8] b", "",
           "p = Cast<to = 7>(a) q = Cast<to = 7>(b) y = Add(p, q)",
           "s = Add(a, b) y = Cast<to = 7>(s)"},
          {"the lowest integer", "int8[8] a", "", "p = Cast<to = 7>(a) y = Abs(p)",
           "s = Abs(a) y = Cast<to = 7>(s)"},
          {"indices too narrow for their table", "int64[1,16] i", "float[50257,2] a = {...}",
           "y = Gather(a, i)", "c = Cast<to = 5>(i) d = Cast<to = 7>(c) y = Gather(a, d)"},
          {"negative indices into a small table", "int64[16] i, float[4,2] a", "int64 z = {0}",
           "c = Max(i, z) y = Gather(a, c)", "y = Gather(a, i)"},
          {"true for one length of a sequence", "seq(float[4]) s", "int64 a = {-1}, int64 b = {2}",
           "y = SequenceAt(s, a)", "y = SequenceAt(s, b)"},
          {"a dropped sliding window", "float[N,N] x", "int64 k = {-128}", "y = Trilu(x, k)",
           "y = Identity(x)"},
          {"a scale dropped before an epsilon", "float[1,128,768] x",
           "float[768] g = {...}, float k = {2}",
           "m = Mul(x, k) y = LayerNormalization<epsilon = 1e-12>(m, g)",
           "y = LayerNormalization<epsilon = 1e-12>(x, g)"},
          {"Gelu across a maximum of many", "float[1,8,14,14] x", "",
           "r = Gelu(x) y = GlobalMaxPool(r)", "r = GlobalMaxPool(x) y = Gelu(r)"},
          {"a dropped test for the label 0", "float[4,1000] x, int64[4] t", "",
           "y = NegativeLogLikelihoodLoss<ignore_index = 0>(x, t)",
           "y = NegativeLogLikelihoodLoss(x, t)"},
          {"an input that only one side reads", "float x", "float zero = {0}",
           "y = CastLike(zero, x)", "y = Identity(x)"},
          {"merged random draws", "float[8] x", "",
           "a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)",
           "a = RandomNormalLike(x) y = Sub(a, a)"},
      });
}

TEST_CASE("the check catches a replacement that overflows on large values") {
  CHECK(judge({"", "float[2,9] x", "int64[1] last = {-1}", "y = Softmax(x)",
               "e = Exp(x) s = ReduceSum(e, last) y = Div(e, s)"})
            .failed());
  CHECK(
      judge({"", "float16[4,64] x", "",
             "f = Cast<to = 1>(x) s = Mul(f, f) m = ReduceMean(s) r = Sqrt(m) y = Cast<to = 10>(r)",
             "s = Mul(x, x) m = ReduceMean(s) y = Sqrt(m)"})
          .failed());
}

TEST_CASE("a large region that keeps its selections gets three trials") {
  const Pair pair{"", "float[1,16,64,64] x",
                  "float[16,16,1,1] w = {...}, float[16] p = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, "
                  "1, 1, 1, 1}, float k = {2}",
                  "c = Conv(x, w) b = BatchNormalization(c, p, p, p, p) m = Mul(b, k) y = Relu(m)",
                  "c = Conv(x, w) b = BatchNormalization(c, p, p, p, p) r = Relu(b) y = Mul(r, k)"};
  CHECK(judge(pair).trials == 3);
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
          {"an unknown rank with channels", "float[] x", "float[5,7,3,3] w = {...}",
           "y = Conv(x, w)", "y = Conv<group = 1>(x, w)"},
          {"a size that must be large enough", "float[N,2,H,W] x", "float[2,2,7,7] w = {...}",
           "y = Conv(x, w)", "y = Conv<group = 1>(x, w)"},
          {"a mean of integers", "int32[4,4] a", "int32 k = {16}", "p = ReduceSum(a) y = Div(p, k)",
           "y = ReduceMean(a)"},
          {"Relu across MaxPool", "float[1,4,8,8] x", "",
           "r = Relu(x) y = MaxPool<kernel_shape = [2, 2]>(r)",
           "r = MaxPool<kernel_shape = [2, 2]>(x) y = Relu(r)"},
          {"a product of quantised values", "uint8[4,64] a, uint8[64,4] b",
           "float s = {0.1}, float s2 = {0.01}, uint8 z = {128}",
           "p = DequantizeLinear(a, s, z) q = DequantizeLinear(b, s, z) y = MatMul(p, q)",
           "m = MatMulInteger(a, b, z, z) c = Cast<to = 1>(m) y = Mul(c, s2)"},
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
  expect_at_every_seed(Outcome::equivalent, {gelu}, {.tolerance = 1e-2});
  expect_at_every_seed(Outcome::different, {gelu}, {.tolerance = 1e-5});
}

TEST_CASE("between models, an unknown op is a function of its inputs and nothing more") {
  const CheckOptions in_step{.synchronises = true};
  const char* constants = "float ten = {10}, float tenth = {0.1}";
  const char* before = "d = Div(x, ten) m = com.example.Mystery(d) y = Relu(m)";
  const auto with = [&](const char* after) {
    return Pair{"", "float[64] x", constants, before, after};
  };
  expect_at_every_seed(Outcome::equivalent,
                       {with("e = Mul(x, tenth) n = com.example.Mystery(e) y = Relu(n)")}, in_step);
  expect_at_every_seed(Outcome::different,
                       {with("d = Div(x, ten) m = com.example.Mystery(d) y = Abs(m)")}, in_step);
  expect_at_every_seed(Outcome::unchecked,
                       {with("m = com.example.Mystery(x) d = Div(m, ten) y = Relu(d)")}, in_step);
}

TEST_CASE("each edge case is found by its strategy") {
  const std::pair<std::string_view, Pair> cases[] = {
      {"float16 range",
       {"a scale behind a product", "float16[3,8] a, float16[3,8] b", "float16 s = {0.25}",
        "d = Mul(b, s) y = Mul(a, d)", "p = Mul(a, b) y = Mul(p, s)"}},
      {"float16 range",
       {"a half behind a sum", "float16[4,64] x", "float16 s = {0.5}, int64[1] last = {1}",
        "d = Mul(x, s) y = ReduceSum(d, last)", "p = ReduceSum(x, last) y = Mul(p, s)"}},
      {"float16 range",
       {"a scale behind a sum over a dynamic axis", "float16[N,2] x",
        "float16 s = {0.01}, int64[1] first = {0}", "d = Mul(x, s) y = ReduceSum(d, first)",
        "p = ReduceSum(x, first) y = Mul(p, s)"}},
      {"float16 range",
       {"a scale behind a long sum", "float16[4096,8] x",
        "float16 s = {0.01}, int64[1] first = {0}", "d = Mul(x, s) y = ReduceSum(d, first)",
        "p = ReduceSum(x, first) y = Mul(p, s)"}},
      {"float16 range",
       {"a scale behind a product that underflows", "float16[3,8] a, float16[3,8] b",
        "float16 s = {1024}", "d = Mul(b, s) y = Mul(a, d)", "p = Mul(a, b) y = Mul(p, s)"}},
      {"far from zero",
       {"a variance in one pass", "float[64] x", "",
        "m = ReduceMean(x) d = Sub(x, m) s = Mul(d, d) y = ReduceMean(s)",
        "m = ReduceMean(x) s = Mul(x, x) a = ReduceMean(s) b = Mul(m, m) y = Sub(a, b)"}},
      {"NaN and infinities",
       {"a dropped guard", "float[2,4] x", "float zero = {0}", "n = IsNaN(x) y = Where(n, zero, x)",
        "y = Identity(x)"}},
      {"NaN and infinities",
       {"a dropped guard for hidden rows", "float[2,4] x", "float zero = {0}",
        "p = Softmax(x) n = IsNaN(p) y = Where(n, zero, p)", "y = Softmax(x)"}},
      {"empty axes",
       {"an extent that -1 cannot stand for", "float[N,4] x",
        "int64[2] kept = {0, 4}, int64[2] rest = {0, -1}", "y = Reshape(x, kept)",
        "y = Reshape(x, rest)"}},
  };
  for (const auto& [strategy, pair] : cases) {
    for (uint64_t seed = 0; seed < 8; ++seed) {
      const Verdict verdict = judge(pair, {.seed = seed});
      INFO(pair.what << ", seed " << seed << ": " << verdict.reason);
      CHECK((verdict.failed() && verdict.is_edge_case));
      CHECK(verdict.strategy == strategy);
    }
  }
}

TEST_CASE("optional inputs are left out, and each row of a table is read") {
  CHECK(judge({"", "optional(float[2]) x", "bool yes = {1}", "y = OptionalHasElement(x)",
               "y = Identity(yes)"})
            .strategy == "absent inputs");
  const Pair lookup{"", "int64[N] i", "float[3000,2] t = {...}", "y = Gather(t, i)"};
  const Graph before = graph_of(lookup, lookup.before);
  Graph after = before;
  Tensor& table = after.edit(after[first_node(after, "Gather")].inputs[0]).constant;
  std::vector<double> elements = table.to_doubles();
  elements[2 * 1717] += 1;
  table = Tensor::from_doubles(table.dtype(), table.shape(), elements);
  CHECK(check_equivalence(Region::whole(before), Region::whole(after)).failed());
}

TEST_CASE("sizes are solved for, however many strides lie before a region") {
  std::string chain = "c0 = Identity(x)";
  for (int i = 0; i < 9; ++i) chain += fmt::format(" c{} = Conv<strides = [3]>(c{}, w)", i + 1, i);
  const Graph graph = model_from("g (float[1,2,T] x) => (y, z) <float[2,2,5] w = {...}> { " +
                                 chain + " n = Neg(c9) y = Neg(n) z = Abs(c9) }")
                          .graph;
  const ValueId last = graph[first_node(graph, "Neg")].inputs[0];
  const auto against = [&](ValueId other) {
    return check_equivalence({&graph, {last}, {graph.outputs()[0]}}, {&graph, {last}, {other}});
  };
  CHECK(check_equivalence(Region::whole(graph), Region::whole(graph)).passed());
  CHECK(against(last).passed());
  CHECK(against(graph.outputs()[1]).failed());
}

TEST_CASE("work that depends on data has a budget") {
  const char* nodes = "n = Abs(k) m = Add(n, many) z = ConstantOfShape(m) y = ReduceSum(z)";
  const Verdict verdict = judge({"", "int64[1] k", "int64[1] many = {1000000000}", nodes, nodes});
  CHECK(verdict.outcome == Outcome::unchecked);
  CHECK_THAT(verdict.reason, contains("too large"));
}

TEST_CASE("other trials do not make up for one in which only the original stays within a limit") {
  const kernels::MemoryBudget budget(1 << 20);
  const char* constants = "int64[1] many = {1000000}, int64[1] one = {1}, int64[1] two = {2}";
  const Verdict verdict = judge({"", "float[N] x", constants, "y = Neg(x)", R"(
      n = Shape(x)  small = Less(n, two)  size = Where(small, many, one)
      zeros = ConstantOfShape(size)  zero = ReduceMax(zeros)  y = Sub(zero, x))"});
  CHECK(verdict.trials > 0);
  CHECK(verdict.outcome == Outcome::unchecked);
  CHECK_THAT(verdict.reason, contains("too large"));
}

TEST_CASE("a proof saves the trials of algebra, and not those of rounding") {
  const Pair cut{"a dropped Slice", "float[S,8] x", "int64[1] a = {0}, int64[1] b = {512}",
                 "y = Slice(x, a, b)", "y = Identity(x)"};
  CHECK(judge(cut).strategy == "sizes past the constants");
  CHECK(judge(cut, {.is_proved = true}).passed());
  const Pair lossy{"a term that absorbs x", "float[8,8] x", "float c = {1e6}", "y = Identity(x)",
                   "t = Add(x, c) y = Sub(t, c)"};
  CHECK(judge(lossy, {.is_proved = true}).outcome == Outcome::imprecise);
}

TEST_CASE("only a pair that is equal in all that the check reads shares a verdict") {
  const auto key = [](const Pair& pair, const CheckOptions& options = {}) {
    const Graph before = graph_of(pair, pair.before), after = graph_of(pair, pair.after);
    return VerdictCache::key_of(Program(Region::whole(before)), Program(Region::whole(after)),
                                options);
  };
  const char *inputs = "float[4] x, float[4] z", *one = "float k = {1}";
  const char *scale = "t = Mul(x, k) y = Elu(t)", *plain = "y = Elu(x)";
  const Pair right{"", inputs, one, scale, plain};
  REQUIRE(key(right));
  CHECK(key(right) == key({"", inputs, one, "[other] u = Mul(x, k) y = Elu(u)", plain}));
  CHECK(key(right) != key(right, {.surroundings = {.tests_finiteness = true}}));
  CHECK(key(right) != key({"", "float[N] x, float[4] z", one, scale, plain}));
  CHECK(!key({"", inputs, "float[8,4] k = {...}", scale, plain}));

  VerdictCache verdicts(0);
  CHECK(judge(right, {.verdicts = &verdicts}).passed());
  CHECK(verdicts.find(key(right).value()));
  expect_at_every_seed(Outcome::different,
                       {{"another constant", inputs, "float k = {1.5}", scale, plain},
                        {"another attribute", inputs, one, scale, "y = Elu<alpha = 2.0>(x)"},
                        {"another input", inputs, one, scale, "y = Elu(z)"}},
                       {.verdicts = &verdicts});
}

TEST_CASE("two runs side by side compute once what they share") {
  const Pair pair{"", "float[256,256] x", "float k = {2}, float j = {3}"};
  const Graph first = graph_of(pair, "a = Relu(x) b = Mul(a, k) y = Tanh(b)");
  const auto second_result = [&](const char* nodes) {
    const Graph second = graph_of(pair, nodes);
    const Recipe recipe;
    const Features features;
    const auto [led, followed] = observe_together(
        Program(Region::whole(first)), Program(Region::whole(second)),
        complete_inputs(first, {Datum()}), {.recipe = &recipe, .features = &features});
    const auto &a = std::get<Tensor>(led.values.at(0).value()),
               &b = std::get<Tensor>(followed.values.at(0).value());
    return std::string(a.in().data == b.in().data ? "shared" : a == b ? "equal" : "different");
  };
  CHECK(second_result("a = Relu(x) b = Add(a, a) y = Tanh(b)") == "shared");
  CHECK(second_result("a = Relu(x) b = Mul(a, j) y = Tanh(b)") == "different");
  CHECK(second_result("a = Relu(x) b = Mul(a, k) y = Sin(b)") == "different");
}

TEST_CASE("a long loop keeps no values for each trip") {
  const Graph graph = model_from(R"(g (float[4] x) => (y) <int64 n = {5000}> {
      y = Loop(n, , x) <body = b (int64 i, bool c, float[4] v) => (c, w) { w = Floor(v) }> })")
                          .graph;
  const Recipe recipe;
  const Features features;
  const Observation seen =
      observe(Program(Region::whole(graph)), complete_inputs(graph, {Datum()}),
              {.synchronises = true, .recipe = &recipe, .features = &features});
  CHECK(seen.values.at(0));
  CHECK(seen.sync_points.size() == 1024);
}

TEST_CASE("NaN can reach a region from any distance, and only from an op that makes it") {
  const auto may_meet_nan = [](const std::string& first_op) {
    std::string nodes = "v0 = " + first_op + "(x)";
    for (int i = 0; i < 100; ++i) nodes += fmt::format(" v{} = Sin(v{})", i + 1, i);
    const Graph graph = model_from("g (float[4] x) => (v100) {" + nodes + "}").graph;
    return !Survey(graph).surroundings({&graph, graph.outputs(), graph.outputs()}).extremes.empty();
  };
  CHECK(may_meet_nan("Log"));
  CHECK(!may_meet_nan("Tanh"));
}

TEST_CASE("each of these is found by its own strategy") {
  const auto finder = [](const Pair& pair, const CheckOptions& options = {}) {
    return std::string(judge(pair, options).strategy);
  };
  CHECK(finder({"another way to break ties", "float[64] x", "float half = {0.5}, float t = {2}",
                "u = Mul(x, t) y = Round(u)", "u = Mul(x, t) h = Add(u, half) y = Floor(h)"},
               {.strategy = "ties"}) == "ties");
  CHECK(finder({"all for any", "bool[64] x", "bool no = {0}", "y = ReduceMin<keepdims = 0>(x)",
                "y = Identity(no)"}) == "uniform masks");
  CHECK(finder({"wrong at one size", "float[N] x", "int64[1] a = {7}, int64[1] b = {11}",
                "s = Shape(x) n = Mul(a, b) y = Equal(s, n)", "s = Shape(x) y = Less(s, s)"},
               {.sizes = {{{"N", 77}}}}) == "given sizes");
  CHECK(finder({"wrong far into its range", "float[64] x", "", "y = Sin(x)",
                "t = Cast<to = 10>(x) s = Sin(t) y = Cast<to = 1>(s)"},
               {.tolerance = 0.01,
                .domain = {.range = std::array{-9000.0, 9000.0}},
                .strategy = "the rule's range"}) == "the rule's range");
}

TEST_CASE("after many regions of one kind, the run vouches only for those in which it agrees") {
  const auto layers = [](const char* layer, const char* last_factor) {
    std::string nodes;
    for (int i = 0; i < 40; ++i)
      nodes += fmt::format(fmt::runtime(layer), i, i + 1, i == 39 ? last_factor : "one");
    return graph_of({"", "float[8] v0",
                     "float one = {1}, float two = {2}, float half = {0.5}, float faint = {1e-9}"},
                    (nodes + "f = Mul(v40, faint) y = Add(f, v0)").c_str());
  };
  const auto align_with = [&](const char* last_factor, Budget budget) {
    const Graph second = layers("a{0} = Mul(v{0}, {2}) v{1} = Sin(a{0}) ", last_factor);
    Miter miter(layers("t{0} = Mul(v{0}, two) a{0} = Mul(t{0}, half) v{1} = Sin(a{0}) ", "one"),
                second, Region::whole(second));
    return check_models(miter, {.region_budget = budget}).alignment;
  };
  CHECK(align_with("one", Budget::recheck()).unexplained.empty());
  CHECK(2 * align_with("one", Budget::recheck()).trials < align_with("one", {}).trials);
  CHECK(!align_with("two", Budget::recheck()).unexplained.empty());
}

}  // namespace
}  // namespace tenon
