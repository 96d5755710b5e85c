#include "patterns/authoring/listing.h"
#include "tests/patterns/harness.h"

namespace tenon {
namespace {

/// Whether the pattern matches the node that gives `y`. It may use the sub-pattern `cat`.
bool matches(const std::string& pattern, const std::string& nodes) {
  const auto pack = pack_from(
      "format: 1\npatterns: {cat(p): Concat(*p)}\nrules:\n- name: R\n  partition: true\n  match: " +
      pattern);
  const Model model = model_from("g (float[2] a, float[2] b) => (y) {" + nodes + "}");
  const std::vector<Match> all = find_matches(model.graph, compile_query("R", {pack}));
  return !all.empty() && all.back().roots() == model.graph.outputs();
}

TEST_CASE("a name means one value, on whichever side of a test it is bound") {
  CHECK(matches("derived(x, Relu) - x", "r = Relu(a) y = Sub(r, a)"));
  CHECK_FALSE(matches("derived(x, Relu) - x", "r = Relu(a) y = Sub(r, b)"));
  CHECK(matches("x - derived(x, Relu)", "r = Relu(a) y = Sub(a, r)"));
  CHECK_FALSE(matches("x - derived(x, Relu)", "r = Relu(a) y = Sub(b, r)"));
  for (const char* pattern : {"(~x) - x", "x - ~x"}) {
    CHECK(matches(pattern, "y = Sub(a, b)"));
    CHECK_FALSE(matches(pattern, "y = Sub(a, a)"));
  }
}

TEST_CASE("a test within a list waits for names of the item and for names outside") {
  CHECK(matches("Concat(*~x) * Neg(x)", "c = Concat<axis = 0>(a) n = Neg(b) y = Mul(c, n)"));
  CHECK_FALSE(matches("Concat(*~x) * Neg(x)", "c = Concat<axis = 0>(a) n = Neg(a) y = Mul(c, n)"));
  const std::string items = "p = Sub(a, b) q = Sub(b, a) r = Sub(a, a) ";
  CHECK(matches("Concat(*(~x - x))", items + "y = Concat<axis = 0>(p, q)"));
  CHECK_FALSE(matches("Concat(*(~x - x))", items + "y = Concat<axis = 0>(p, r)"));
}

TEST_CASE("a named op is one value among alternatives too") {
  const std::string pattern = "{r: Relu, root: r - (r | 0)}";
  CHECK(matches(pattern, "p = Relu(a) y = Sub(p, p)"));
  CHECK_FALSE(matches(pattern, "p = Relu(a) q = Relu(b) y = Sub(p, q)"));
}

TEST_CASE("a list is one list within a sub-pattern too") {
  const std::string first = "s = Concat<axis = 0>(a, b) ";
  CHECK(matches("Concat(*xs) - cat(xs)", first + "t = Concat<axis = 0>(a, b) y = Sub(s, t)"));
  CHECK_FALSE(matches("Concat(*xs) - cat(xs)", first + "t = Concat<axis = 0>(b, a) y = Sub(s, t)"));
}

TEST_CASE("derived visits each value of a residual chain once") {
  std::string nodes = "v0 = Neg(a) ";
  for (int i = 0; i < 40; ++i)
    nodes += fmt::format("r{0} = Relu(v{0}) v{1} = Add(v{0}, r{0}) ", i, i + 1);
  CHECK(matches("x - derived(x, elementwise)", nodes + "y = Sub(a, v40)"));
}

TEST_CASE("a list that is too long to match does not match the negation") {
  std::string nodes = "r = Relu(a) y = Concat<axis = 0>(r";
  for (int i = 0; i < 256; ++i) nodes += ", r";
  CHECK_FALSE(matches("Concat & ~Concat(*Relu(_))", nodes + ")"));
  CHECK(matches("Concat & ~Concat(*Relu(_))", "y = Concat<axis = 0>(a, b)"));
}

}  // namespace
}  // namespace tenon
