#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/random.h"
#include "tests/catch.h"
#include "tests/engine/ops/harness.h"

namespace tenon::testing {
namespace {

const Type& result_type(const Graph& graph) { return graph[graph.outputs().front()].type; }

/// The type and any values, with "?" for what is in anonymous symbols.
std::string knowledge(Type type) {
  for (std::optional<Dims>* dims : {&type.shape, &type.values}) {
    for (size_t i = 0; *dims && i < (*dims)->size(); ++i) {
      if (to_string((**dims)[i]).find('?') != std::string::npos) (**dims)[i] = Dim::unknown();
    }
  }
  return to_string(type) + (type.values ? " = " + to_string(*type.values) : "");
}

/// Runs a graph at all small sizes of its symbols, and counts those at which it is valid.
int valid_small_sizes(const Graph& graph) {
  int valid = 0;
  for (int64_t i = 0; i < 49; ++i) {
    const SymbolSizes sizes = {{"N", i / 7}, {"M", i % 7}};
    INFO("N = " << i / 7 << ", M = " << i % 7);
    try {
      run_checking_types(graph, inputs_for(graph, sizes), sizes);
      ++valid;
    } catch (const InvalidOp&) {
    }
  }
  return valid;
}

// clang-format off
const std::pair<const char*, const char*> kInferred[] = {
    {"y = Add(t, six)", "float32[N,M,6]"},
    {"y = Add(anything, one)", "float32[...]"},
    {"y = MatMul(t, matrix)", "float32[N,M,4]"},
    {"y = MatMul(v, m)", "float32[M]"},
    {"y = Gemm<transA = 1>(m, m)", "float32[M,M]"},
    {"y = Einsum<equation = \"...i,ij\">(t, matrix)", "float32[N,M,4]"},
    {"y = Conv<group = 2, pads = [1,1,1,1], strides = [1,2]>(image, w)", "float32[2,6,N,div(M+1,2)]"},
    {"y = Conv<group = 2, auto_pad = \"SAME_LOWER\", strides = [3,1]>(image, w)", "float32[2,6,div(N+2,3),M]"},
    {"y = ConvTranspose<strides = [2,1]>(image, spread)", "float32[2,3,2*N,M+1]"},
    {"y = MaxPool<kernel_shape = [3,1], strides = [2,2], ceil_mode = 1>(image)", "float32[2,4,div(N,2),div(M+1,2)]"},
    {"y = GlobalAveragePool(image)", "float32[2,4,1,1]"},
    {"y = ReduceMean<keepdims = 0>(t, #[-2])", "float32[N,6]"},
    {"y = ReduceSum<keepdims = 0>(anything)", "float32[]"},
    {"y = ReduceSum<noop_with_empty_axes = 1>(t, #[])", "float32[N,M,6]"},
    {"y = Resize(image, , scales)", "float32[2,4,2*N,div(M,2)]"},
    {"y = Pad(m, #[1,-1], , #[0])", "float32[N,M]"},
    {"y = Tile(m, #[2,1])", "float32[2*N,M]"},
    {"y = Concat<axis = 0>(v, v, six)", "float32[2*N+6]"},
    {"a, y = Split<num_outputs = 2>(v)", "float32[N-div(N+1,2)]"},
    {"y = Flatten<axis = -1>(t)", "float32[M*N,6]"},
    {"y = Squeeze(m)", "float32[...]"},
    {"y = Slice(v, #[1], #[9223372036854775807])", "float32[max(0,N-1)]"},
    {"y = Slice(v, #[-1], #[-9223372036854775808], #[0], #[-1])", "float32[N]"},
    {"s = Shape(v) y = Slice(six, #[0], s)", "float32[min(N,6)]"},
    {"y = NonZero(m)", "int64[2,?]"},
    {"y, h = LSTM(t, gates, feedback)", "float32[N,1,M,2]"},

    // Entries of Reshape's shape that may be the codes 0 and -1.
    {"y = Reshape(t, #[0,-1,3])", "float32[N,2*M,3]"},
    {"s = Shape<end = 2>(t) c = Concat<axis = 0>(s, #[2,3]) y = Reshape(t, c)", "float32[N,M,2,3]"},
    {"s = Shape(m) y = Reshape(matrix, s)", "float32[?,?]"},
    {"e = Expand(one, #[2,0]) s = Shape(m) y = Reshape(e, s)", "float32[?,?]"},
    {"s = Shape(m) y = Reshape<allowzero = 1>(matrix, s)", "float32[N,M]"},
    {"s = Shape(v) d = Sub(s, #[1]) y = Reshape<allowzero = 1>(four, d)", "float32[4]"},

    // Symbolic values.
    {"s = Shape(t) y = Gather(s, #[-1,0])", "int64[2] = [6,N]"},
    {"s = Shape(t) y = ReduceProd<keepdims = 0>(s)", "int64[] = [6*M*N]"},
    {"s = Shape(m) y = Div(s, #[2,-2])", "int64[2] = [div(N,2),-div(M,2)]"},
    {"s = Shape(v) d = Sub(s, #3) y = Div(d, #2)", "int64[1] = [?]"},
    {"s = Shape(v) d = Neg(s) y = Mod<fmod = 1>(d, #2)", "int64[1] = [-N+2*div(N,2)]"},
    {"s = Shape(t) y = Cast<to = 6>(s)", "int32[3] = [N,M,6]"},
    {"s = Shape(t) y = Cast<to = 3>(s)", "int8[3] = [?,?,6]"},
    {"s = Size(m) y = Cast<to = 6>(s)", "int32[] = [?]"},
    {"a = Cast<to = 3>(#100) y = Add(a, a)", "int8[] = [?]"},
    {"s = Shape(t) y = Cast<to = 9>(s)", "bool[3] = [?,?,1]"},
    {"s = Shape(v) c = Concat<axis = 0>(s, #[-1]) e = Equal(c, #-1) y = Where(e, #1, c)", "int64[2] = [N,1]"},
    {"s = Shape(m) y = Concat<axis = 0>(pair, s)", "int64[4] = [?,?,N,M]"},
    {"s = Shape(m) u = Unsqueeze(s, #[0]) p = Pad(u, #[1,0,0,0]) y = Transpose(p)", "int64[2,2] = [0,N,0,M]"},
    {"s = Size(v) y = Range(#0, s, #2)", "int64[div(N+1,2)]"},
    {"s = Size(v) a = CastLike(zero, s) b = CastLike(one, s) y = Range(a, s, b)", "int64[N]"},
    {"f = Constant<value = float {3e9}>() y = Cast<to = 6>(f)", "int32[]"},
    {"s = Size(v) e = Add(s, #2) y = Range(s, e, #1)", "int64[2] = [N,N+1]"},
    {"s = Shape(m) y = ConstantOfShape(s)", "float32[N,M]"},
    {"s = Shape(m) y = Expand(one, s)", "float32[N,M]"},

    // Bodies and sequences.
    {"y = If<then_branch = a () => (p) { p = Relu(t) }, else_branch = b () => (q) { q = MatMul(t, matrix) }>(flag)", "float32[N,M,?]"},
    {"y = If<then_branch = a () => (p) { p = Relu(t) }, else_branch = b () => (q) { q = Squeeze(t, #[2]) }>(yes)", "float32[N,M,6]"},
    {"s = Size(v) y = Loop<body = b (i, c) => (d, e) { d = Identity(c) e = Relu(six) }>(s, yes)", "float32[N,6]"},
    {"s = Size(v) y = Loop<body = b (i, c) => (d, e) { d = Identity(c) e = Relu(m) }>(s, yes)", "float32[N,?,?]"},
    {"y = Loop<body = b (i, c, a) => (d, e) { d = Identity(c) e = Concat<axis = 0>(a, a) }>(#2, yes, v)", "float32[?]"},
    {"y = Loop<body = b (i, c, a) => (d, e) { d = Identity(c) e = Add(a, six) }>(k, yes, t)", "float32[N,M,6]"},
    {"y = Loop<body = b (i, c, float[4] a) => (d, e) { d = Identity(c) e = Unsqueeze(a, #[0]) }>(#2, yes, four)", "float32[...]"},
    {"y, z = Loop<body = b (i, c, p, q) => (d, r, s) { d = Identity(c) r = Relu(q) s = Tile(q, #[1,2]) }>(#2, yes, m, m)", "float32[N,?]"},
    {"a, y = Scan<num_scan_inputs = 1, scan_input_axes = [2], body = b (s, r) => (p, q) { p = Add(s, r) q = Neg(p) }>(m, t)", "float32[6,N,M]"},
    {"s = SequenceConstruct(four, six) y = SequenceAt(s, k)", "float32[?]"},
};

const std::pair<const char*, const char*> kRefused[] = {
    {"y = Add(four, six)", "do not broadcast"},
    {"y = PRelu(six, four)", "do not broadcast"},
    {"y = Clip(v, six)", "must be a scalar"},
    {"y = SwiGLU(four, matrix)", "must have rank 1"},
    {"y = Pack<bits = 3, radix = 3>(bytes)", "either 'bits', or"},
    {"y = Unpack<bits = 4>(bytes, #7)", "600"},
    {"y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1>(t, t, t)", "takes 'decay'"},
    {"y = MatMul(matrix, matrix)", "do not multiply"},
    {"y = Conv(x, w)", "has 4 channels"},
    {"y = Conv<group = 2, strides = [1]>(x, w)", "'strides' has 1 entries"},
    {"y = Conv<group = 2, dilations = [1,0]>(x, w)", "'dilations' cannot hold 0"},
    {"y = Conv<group = 2, kernel_shape = [3,2]>(x, w)", "must be equal"},
    {"y = Conv<group = 2>(x, w, four)", "must have [6]"},
    {"y = MaxPool<kernel_shape = [2]>(x)", "must have rank 3"},
    {"y = BatchNormalization(x, four, four, six, four)", "must have [4]"},
    {"y = GroupNormalization<num_groups = 3>(x, four, four)", "not divisible"},
    {"y = Softmax<axis = 2>(m)", "out of range"},
    {"y = Transpose<perm = [0,-1]>(m)", "negative axis"},
    {"y = Reshape(six, #[-1,-1])", "-1 twice"},
    {"y = Reshape(six, #[4,-1])", "not divisible"},
    {"y = Reshape(six, #[6,0])", "which its input lacks"},
    {"y = Squeeze(t, #[2])", "cannot squeeze"},
    {"y = Expand(v, #[-1])", "no extent can be negative"},
    {"y = Concat<axis = 0>(matrix, gates)", "must have rank 2"},
    {"y, z = Split(six, #[2,3])", "must be equal"},
    {"y = Slice(v, #[0], #[1], #[0], #[0])", "step cannot be 0"},
    {"y = Pad(four, #[-3,-2])", "removes more"},
    {"y = Pad<mode = \"edge\">(four, #[-5,3])", "no element to repeat"},
    {"y = Gather(four, #4)", "index 4 is out of range"},
    {"y = Range(#0, #4, #0)", "never reaches"},
    {"y = Resize(x)", "either 'scales' or 'sizes'"},
    {"y, i = TopK(four, #[5])", "K is out of range"},
    {"y = Einsum<equation = \"ij->k\">(m)", "must be an input's"},
    {"y = GRU(t, gates, feedback)", "must have [1,6,6]"},
};
// clang-format on

TEST_CASE("Inference follows symbols, and what it says holds at every size") {
  for (const auto& [nodes, expected] : kInferred) {
    INFO(nodes);
    const Graph graph = model_of(nodes).graph;
    CHECK(knowledge(result_type(graph)) == expected);
    CHECK(valid_small_sizes(graph) > 0);
  }
}

TEST_CASE("Inference refuses what the specification forbids, and says what") {
  for (const auto& [nodes, reason] : kRefused) {
    INFO(nodes);
    CHECK_THROWS_WITH(model_of(nodes), contains(reason));
  }
}

/// A chain of integer ops on the extents N and M, whose results all hold two int64.
std::string random_extent_arithmetic(Random& random) {
  constexpr const char* kSteps[] = {
      "{y} = Add({a}, {b})",
      "{y} = Sub({a}, {b})",
      "{y} = Mul({a}, {b})",
      "{y} = Div({a}, {b})",
      "{y} = Mod({a}, {b})",
      "{y} = Mod<fmod = 1>({a}, {b})",
      "{y} = Min({a}, {b})",
      "{y} = Max({a}, {b})",
      "{y} = Abs({a})",
      "{y} = Sign({a})",
      "{y} = Gather({a}, #[1,0])",
      "{y}c = Less({a}, {b}) {y} = Where({y}c, {b}, {a})",
      "{y}c = Equal({a}, {b}) {y} = Cast<to = 7>({y}c)",
      "{y}c = Cast<to = 12>({a}) {y} = Cast<to = 7>({y}c)",
      "{y}c = Slice(m, {a}, {b}) {y} = Shape({y}c)",
      "{y}c = Slice(m, {b}, {a}, , #[-1,2]) {y} = Shape({y}c)",
      "{y}c = Slice(m, {a}, {b}, , #[3,-2]) {y} = Shape({y}c)",
      "{y}c = Expand(m, {a}) {y} = Shape({y}c)",
  };
  std::string nodes = "s0 = Shape(m)";
  for (int i = 1; i <= 4; ++i) {
    const std::string other =
        random.chance(0.4) ? fmt::format("s{}", random.integer(0, i - 1))
                           : fmt::format("#[{},{}]", random.integer(-4, 4), random.integer(1, 4));
    nodes +=
        " " + fmt::format(fmt::runtime(random.pick(kSteps)), fmt::arg("y", fmt::format("s{}", i)),
                          fmt::arg("a", fmt::format("s{}", i - 1)), fmt::arg("b", other));
  }
  return nodes + " y = Identity(s4)";
}

TEST_CASE("Symbolic values hold at every size through any integer arithmetic") {
  Random random(1);
  int valid = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const std::string nodes = random_extent_arithmetic(random);
    INFO(nodes);
    try {
      valid += valid_small_sizes(model_of(nodes).graph);
    } catch (const Error& error) {
      CHECK_THAT(error.what(), contains("Expand") || contains("division by zero"));
    }
  }
  CHECK(valid > 1500);
}

/// The indices that Slice takes, read straight off the specification.
Shape sliced_indices(int64_t start, int64_t end, int64_t step, int64_t extent) {
  const int64_t last = step > 0 ? extent : extent - 1;
  start = std::min(std::max<int64_t>(start < 0 ? start + extent : start, 0), last);
  end = std::min(std::max<int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1), last);
  Shape indices;
  for (int64_t i = start; step > 0 ? i < end : i > end; i += step) indices.push_back(i);
  return indices;
}

TEST_CASE("Slice clamps as the specification says, on symbolic and actual extents") {
  constexpr int64_t kBounds[] = {INT64_MIN, -4, -2, -1, 0, 1, 3, INT32_MAX, INT64_MAX};
  for (size_t i = 0; i < 9 * 9 * 4; ++i) {
    const int64_t start = kBounds[i % 9], end = kBounds[i / 9 % 9],
                  step = Shape{-2, -1, 1, 3}[i / 81];
    if (step < 0 && end >= INT32_MAX) continue;  // runtimes disagree
    const std::string node =
        fmt::format("y = Slice(v, #[{}], #[{}], #[0], #[{}])", start, end, step);
    const Dim length = result_type(model_of(node).graph).shape->front();
    for (int64_t n = 0; n < 7; ++n) {
      INFO(node << " of " << n);
      const Tensor expected = Tensor::ints(sliced_indices(start, end, step, n));
      const Tensor y = apply_op("Slice", {Tensor::ints(sliced_indices(0, n, 1, n)),
                                          Tensor::ints({start}),
                                          Tensor::ints({end}),
                                          {},
                                          Tensor::ints({step})});
      CHECK(to_string(y) == to_string(expected));
      CHECK(length.substitute({{"N", n}}).as_number() == expected.size());
    }
  }
}

TEST_CASE("Defaults that depend on the operands are computed where they can be") {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"y = Transpose(t)", "perm", "[2, 1, 0]"},
      {"y = Transpose(anything)", "perm", "none"},
      {"y = Conv<group = 2>(anything, w)", "kernel_shape", "[3, 3]"},
      {"y = Conv<group = 2>(image, w)", "strides", "[1, 1]"},
      {R"(y = MaxPool<kernel_shape = [2,4], auto_pad = "SAME_LOWER">(image))", "pads",
       "[1, 2, 0, 1]"},
      {R"(y = Conv<group = 2, auto_pad = "SAME_UPPER", strides = [2,2]>(x, w))", "pads",
       "[1, 0, 1, 1]"},
      {R"(y = Conv<group = 2, auto_pad = "SAME_UPPER", strides = [2,2]>(image, w))", "pads",
       "none"},
      {"y = ConvTranspose<output_shape = [5,7]>(x, spread)", "pads", "[1, 0, 0, 0]"},
      {"y, h = LSTM(t, gates, feedback)", "hidden_size", "2"},
  };
  for (const auto& [nodes, name, expected] : cases) {
    INFO(nodes);
    const Graph graph = model_of(nodes).graph;
    const std::optional<Attribute> value = Call(graph, order(graph).back()).find_attribute(name);
    CHECK((value ? to_string(*value) : "none") == expected);
  }
}

TEST_CASE("Every standard op is defined, but for a few that are named here") {
  std::vector<std::string> lacking = standard_ops();
  std::erase_if(lacking, [](const std::string& op) { return find_definition(op) != nullptr; });
  CHECK(fmt::format("{}", fmt::join(lacking, " ")) ==
        "ImageDecoder MaxRoiPool RegexFullMatch StringConcat StringNormalizer StringSplit");
}

}  // namespace
}  // namespace tenon::testing
