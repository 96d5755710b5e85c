#include "tests/patterns/harness.h"

#include "engine/optimize/optimize.h"

namespace tenon {
namespace {

std::string ops_left_of(const std::string& text) {
  Model model = model_from(text);
  const OptimizeReport report = optimize(model, default_pack());
  CHECK(report.rewrites.problems.size() == 0);
  CHECK(report.end_to_end.passed());
  return ops_of(model.graph);
}

TEST_CASE("rules work together on what exporters leave") {
  const std::pair<const char*, const char*> cases[] = {
      {R"(g (float[T,N,3] x) => (y) <float[1,6,3] w = {...}, float[1,6,2] r = {...}, float z = {0},
          int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}> {
        n = Shape<start = 1, end = 2>(x)  s = Concat<axis = 0>(i2, n, i2)  all = Expand(z, s)
        h = Slice(all, i0, i1, i0)  y = GRU<hidden_size = 2>(x, w, r, "", "", h) })",
       "GRU"},
      {R"(g (float[B,T,4] x) => (y) <int64[1] a = {2}, float one = {1}, float low = {-1e4}> {
        s = Shape<end = 2>(x)  f = ConstantOfShape<value = int64[1] {1}>(s)  u = Unsqueeze(f, a)
        c = Cast<to = 1>(u)  d = Sub(one, c)  m = Mul(d, low)  t = Add(x, m)  y = Softmax(t) })",
       "Softmax"},
      {R"(g (float[N] a, float[N] b) => (y) <int64 first = {0}> { e = SequenceEmpty()
        s = SequenceInsert(e, a)  t = SequenceInsert(s, b, first)  y = ConcatFromSequence<axis = 0>(t) })",
       "Concat"},
      {R"(g (float[N] x) => (y) { o = Optional(x)  has = OptionalHasElement(o)
        y = If(has) <then_branch = t () => (p) { v = OptionalGetElement(o)  p = Tanh(v) },
                     else_branch = e () => (q) { q = Neg(x) }> })",
       "Tanh"},
      {R"(g (float[N,2,3,4] x) => (y) <int64[4] s = {0, 4, 6, 1}> {
        a = Transpose<perm = [0, 3, 1, 2]>(x)  r = Reshape(a, s)  y = Transpose<perm = [0, 2, 3, 1]>(r) })",
       "Reshape"},
      {R"(g (float[N,2,3] x) => (y) <float[2] s = {0.1, 0.2}> { a = Transpose<perm = [0, 2, 1]>(x)
        q = QuantizeLinear<axis = 2>(a, s)  d = DequantizeLinear<axis = 2>(q, s)
        y = Transpose<perm = [0, 2, 1]>(d) })",
       "QuantizeLinear DequantizeLinear"},
      {R"(g (float[N,4] x) => (y) <float t = {0.7}> {
        d = Div(x, t)  p = Softmax(d)  y = ArgMax<axis = -1>(p) })",
       "ArgMax"},
      {"g (float[N,4] x) => (y) { p = Sigmoid(x)  y = ArgMax<axis = -1>(p) }", "Sigmoid ArgMax"},
      {R"(g (float[N] x) => (y) <float r = {0}, bool on = {1}> { d = Dropout(x, r, on)  y = Tanh(d) })",
       "Tanh"},
      {R"(g (float[N] x) => (y) { a = Clip(x)  b = Clip(x, "", "")  y = Mul(a, b) })", "Clip Mul"},
  };
  for (const auto& [text, ops] : cases) {
    INFO(text);
    CHECK(ops_left_of(text) == ops);
  }
}

}  // namespace
}  // namespace tenon
