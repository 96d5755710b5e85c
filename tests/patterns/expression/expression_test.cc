#include "engine/rewrite/driver.h"
#include "patterns/authoring/listing.h"
#include "patterns/expression/compiler.h"
#include "tests/patterns/harness.h"

namespace tenon {
namespace {

/// The value of an expression at the one match of a fixed pattern.
std::string value_of(const std::string& text) {
  Model model = model_from(R"(
    g (float[N,3,H] input, float[] any) => (y) <float[2,3,1] w = {1, 2, 3, 1, 2, 3}, float[2,1] s = {0.1, 2}> {
      c = Conv<strides = [2]>(input, w)  t = Mul(c, s)  e = Elu<alpha = 0.2>(t)
      dims = Shape(input)  y = custom.Op(e, dims, any)
    })");
  const auto pack = pack_of_rules(R"(
    - name: R
      match:
        conv: Conv(x, w, b?)
        elu: Elu(conv * s)
        root: custom.Op(elu, dims, u)
      rewrite: x)");
  const Match found = find_matches(model.graph, compile_query("R", {pack})).at(0);
  const Scope& scope = *pack->rules.at(0).scope;
  Draft draft(model.graph, BlockId::main);
  Context context(found, draft);
  return context.describe(
      context.plain(evaluate(compile_expression(parse_expression(text, "text"), scope), context)));
}

using Rows = std::initializer_list<std::pair<const char*, const char*>>;

void check_values(Rows rows) {
  for (const auto& [text, value] : rows) {
    INFO(text);
    CHECK(value_of(text) == value);
    CHECK(value_of(to_string(parse_expression(text, "text"))) == value);
  }
}

TEST_CASE("numbers, strings and lists behave as in Python") {
  check_values({
      {"[1 + 2 * 3, (1 + 2) * 3, 1 - (2 - 3), -2 ** 2, (-2) ** 2, 2 ** 3 ** 2, 2 ** -1]",
       "[7, 9, 2, -4, 4, 512, 0.5]"},
      {"[7 / 2, -7 // 2, -7 % 3, 7.5 % 2, 1e-3, .5]", "[3.5, -4, 2, 1.5, 0.001, 0.5]"},
      {"[1 < 2 <= 2, 3 > 2 > 2, 1 == 1.0, 1 != 1, not 1 == 2, (not 1) == 2]",
       "[True, False, True, False, True, False]"},
      {"[True or False and False, (True or False) and False]", "[True, False]"},
      {"[1 if 2 > 3 else 4, (1 if True else 2) + 1]", "[4, 2]"},
      {"['a' + \"b\" == 'ab', 'a' in ['b'], 2 not in (1, 3)]", "[True, False, True]"},
      {"[1, 2] + [0] * 2 + [*range(3, 9, 3)]", "[1, 2, 0, 0, 3, 6]"},
      {"[[1, 2] == [1, 2], [1, 2] == [1], [1, 2] != [1, 3]]", "[True, False, True]"},
      {"[range(5)[-1], range(5)[1:-1], range(5)[::-2], range(5)[9:]]",
       "[4, [1, 2, 3], [4, 2, 0], []]"},
      {"[i * j for i in range(3) if i > 0 for j in [1, 10]]", "[1, 10, 2, 20]"},
      {"[i + n for i, n in enumerate([5, 7])]", "[5, 8]"},
      {"[len([1, 2]), sum([1, 2]), prod([2, 3]), min(3, 1), max([3, 1]), abs(-2), index([4, 5], "
       "5)]",
       "[2, 3, 6, 1, 3, 2, 1]"},
      {"[accumulate([1, 2, 3]), find([4, 5, 5], 5), find([4], 5)]", "[[1, 3, 6], 1, None]"},
      {"[sorted([2, 1]), reversed([1, 2]), zip([1], [2]), list(n for n in [1])]",
       "[[1, 2], [2, 1], [[1, 2]], [1]]"},
      {"[int(2.7), float(2) / 4, sqrt(4), exp(0), log(1), isclose(1, 1.1), isclose(1, 1.1, 0.2)]",
       "[2, 0.5, 2, 1, 0, False, True]"},
      {"[all([]), any([]), all([1, 0]), any([1, 0])]", "[True, False, False, True]"},
  });
}

TEST_CASE("tensors work element by element, and literals are rounded to their dtype") {
  check_values({
      {"s * 10 + 1", "[[2], [21]]"},
      {"[all(s > 0), all(s > 1), any(s == 0.1), any(s == 0.1000001), all((s < 1) | (s >= 2)), "
       "any(~(s > 0))]",
       "[True, False, True, False, True, False]"},
      {"[float(max(s)), float(sum(w)), values(abs(-s))]", "[2, 12, [0.1, 2]]"},
      {"[shape(w), rank(w), numel(w), dtype(w), shape(compact(w))]",
       "[[2, 3, 1], 3, 6, \"float32\", [1, 3, 1]]"},
      {"shape(Transpose(w, perm=[2, 0, 1]))", "[1, 2, 3]"},
      {"[[n.op for n in users(x)], users(b), len(users(s * 2)), users(root), is_sparse(w)]",
       "[[\"Conv\", \"Shape\"], [], 0, [None], False]"},
      {"[is_constant(s * 2), is_constant(x), is_float(x), is_integer(dims), is_unsigned(dims)]",
       "[True, False, True, True, False]"},
      {"[can_cast(x, 'float64'), can_cast(x, 'float16'), can_cast('int8', 'uint64')]",
       "[True, False, False]"},
      {"dtype(tensor([1], 'int8'))", "\"int8\""},
      {"[broadcast([2, 1], [3]), axis_groups([2, 3, 4], [6, 4])]",
       "[[2, 3], [[[0, 1], [0]], [[2], [1]]]]"},
  });
}

TEST_CASE("nodes give their ops, operands and effective attributes") {
  check_values({
      {"[conv.op, conv.op == Conv, len(conv.inputs), conv.inputs[0] is x, x is w]",
       "[\"Conv\", True, 2, True, False]"},
      {"[conv.attrs.strides, conv.attrs.pads, conv.attrs.kernel_shape, conv.attrs.group]",
       "[[2], [0, 0], [1], 1]"},
      {"['strides' in conv.attrs, 'pads' in conv.attrs, elu.attrs.alpha == 0.2]",
       "[True, False, True]"},
      {"[b is None, s is None, default(b, 7), b * s]", "[True, False, 7, None]"},
  });
}

TEST_CASE("what cannot be proved is unknown, negated or not") {
  check_values({
      {"[shape(x)[0] == 1, shape(x)[0] != 1, not shape(x)[0] == 1, shape(x)[0] == shape(x)[2]]",
       "[unknown, unknown, unknown, unknown]"},
      {"[shape(x)[0] == shape(conv)[0], shape(x)[0] >= 0, shape(x)[0] + 1 == shape(x)[0]]",
       "[True, True, False]"},
      {"[numel(x) % 3 == 0, values(dims) == shape(x), is_static(x), is_static(shape(x)[1])]",
       "[True, True, False, True]"},
      {"[rank(u) == 2 or True, rank(u) == 2 and False, rank(u) == 2 or False, rank(u) == 2 and "
       "True]",
       "[True, False, unknown, unknown]"},
      {"[shape(x) == [1, 3, 1], shape(x) == [1, 4, 1], 3 in shape(x), 4 in shape(x)]",
       "[unknown, False, True, unknown]"},
      {"[all(n > 2 for n in shape(x)), any(n > 2 for n in shape(x)), all(x > 0), all(b > 0)]",
       "[unknown, True, unknown, unknown]"},
      {"[proved(shape(x)[0] == 1), 1 if shape(x)[0] == 1 else 2, shape(x)[7], 1 // 0, 2 ** 62 * 4]",
       "[False, unknown, unknown, unknown, unknown]"},
      {"[5 % 0, shape(x)[0] % 0]", "[unknown, unknown]"},
  });
}

TEST_CASE("a misuse at run time, or too much work, is an error") {
  for (const auto& [text, message] : Rows{
           {"1 + 'a'", "text:1:3: cannot compute 1 + \"a\""},
           {"s > 0 and True", "use all(), any()"},
           {"[1] < [2]", "cannot order"},
           {"rank(1)", "expected a tensor, found 1"},
           {"[a for a, c in [[1]]]", "does not unpack into 2 names"},
           {"range(10 ** 12)", "more than 1000000 steps"},
           {"[0] * 10 ** 12", "more than 1000000 steps"},
           {"[[[0] * 999] * 999] * 999", "more than 1000000 steps"},
           {"[len(a) for a in [range(99999)] for i in a]", "more than 1000000 steps"},
           {"axis_groups([2] * 999, [3] * 999)", "more than 1000000 steps"},
           {"[1 for i in range(999) for j in range(999) for k in range(999)]",
            "more than 1000000 steps"},
       }) {
    const std::string source = text;
    CHECK_THAT(error_from([&] { value_of(source); }), contains(message));
  }
}

TEST_CASE("what may differ is not identical, nor proved to differ") {
  check_values({{"[proved(shape(x) is shape(x)), proved([shape(x)[0]] is not [shape(x)[2]])]",
                 "[True, False]"},
                {"proved([shape(x)[0], 1] is not [shape(x)[2], 2])", "True"}});
}

bool holds_at(const std::string& pattern, const std::string& guard, const std::string& graph) {
  Model model = model_from(graph);
  const auto pack = pack_of_rules(
      fmt::format("- name: R\n  match: {}\n  requires: {}\n  partition: true", pattern, guard));
  return rewrite(model, to_rule_set({pack})).applied() == 1;
}

TEST_CASE("a node's inputs end with the last that is given") {
  const std::string graph = R"y(g (float[3] a, float b) => (y) { y = Clip(a, b, "") })y";
  CHECK(holds_at("Clip(x, low)", "len(root.inputs) == 2", graph));
}

TEST_CASE("attributes are compared where neither node sets them") {
  const auto agree = [](int kernel) {
    return holds_at(R"y({m: "Conv(x, w)", n: "Conv(m, v)"})y", "m.attrs == n.attrs",
                    fmt::format("g (float[1,1,8] x, float[1,1,3] w, float[1,1,{}] v) => (y)"
                                "{{ t = Conv(x, w) y = Conv(t, v) }}",
                                kernel));
  };
  CHECK(agree(3));
  CHECK_FALSE(agree(1));
}

}  // namespace
}  // namespace tenon
