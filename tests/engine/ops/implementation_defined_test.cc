#include "engine/ops/jumps.h"
#include "engine/optimize/optimize.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"
#include "tests/engine/ops/harness.h"

namespace tenon::testing {
namespace {

/// Nodes on constants in which `$` stands for what makes the last one's result
/// implementation-defined, or else settles it.
struct Case {
  const char *op, *nodes, *open, *settled;
};

// clang-format off
const Case kCases[] = {
    {"Cast", "a = Constant<value = float {$}>() y = Cast<to = 6>(a)", "2147483648", "-2147483648"},
    {"Cast", "a = Constant<value = float[2] {1, $}>() y = Cast<to = 2>(a)", "-1", "-0.9"},
    {"Range", "d = Constant<value = float {$}>() n = Constant<value = float {9}>() y = Range(zero, n, d)", "0.1", "0.25"},
    {"CastLike", "a = Sqrt($) y = CastLike(a, #0)", "minus", "one"},
    {"Loop", "a = Log($) y = Loop<body = b (i, c) => (d, e) { d = Identity(c) e = Cast<to = 7>(a) }>(#2, yes)", "zero", "one"},
    {"Pow", "y = Pow(#2, #$)", "53", "52"},
    {"Pow", "a = Cast<to = 6>(#2) y = Pow(a, #$)", "31", "30"},
    {"Mod", "a = Identity(#9007199254740993) y = Mod<fmod = $>(a, #2)", "1", "0"},
    {"Pad", "y = Pad<mode = \"reflect\">(scales, #[0,$])", "4", "3"},
    {"Pad", "y = Pad<mode = \"wrap\">(scales, #[$,0])", "5", "4"},
    {"ReduceMean", "a = Cast<to = 6>(#[2000000000,$]) y = ReduceMean(a)", "2000000000", "2"},
    {"ReduceMean", "y = ReduceMean(#[-2,$])", "-5", "-6"},
    {"ReduceSum", "a = Cast<to = 6>(#[2000000000,$]) y = ReduceSum(a)", "2000000000", "2"},
    {"ReduceL1", "y = ReduceL1(#[1,$])", "9007199254740993", "-3"},
    {"ReduceProd", "a = Cast<to = 6>(#[65536,$]) y = ReduceProd(a)", "32768", "32767"},
    {"ReduceSumSquare", "a = Cast<to = 6>(#[1,$]) y = ReduceSumSquare(a)", "46341", "46340"},
    {"ReduceL2", "a = Cast<to = $>(#[2,3]) y = ReduceL2(a)", "6", "1"},
    {"ReduceLogSum", "a = Cast<to = $>(#[2,3]) y = ReduceLogSum(a)", "7", "1"},
    {"ReduceLogSumExp", "a = Cast<to = $>(#[-1,-7]) y = ReduceLogSumExp(a)", "6", "1"},
    {"Pow", "y = Pow(#$, half)", "8", "9"},
    {"Shrink", "y = Shrink<bias = $>(#[5,-5])", "1.5", "2.0"},
    {"Shrink", "y = Shrink(#[$])", "16777217", "16777215"},
    {"Gemm", "a = Reshape(#[3], #[1,1]) y = Gemm<alpha = $>(a, a)", "0.5", "2.0"},
    {"HannWindow", "y = HannWindow<output_datatype = $>(#4)", "6", "1"},
    {"GridSample", "a = Reshape(#[1,4], #[1,1,1,2]) g = Expand(zero, #[1,1,1,2]) y = GridSample<mode = \"$\">(a, g)", "linear", "nearest"},
    {"BitShift", "n = Cast<to = 2>(#$) y = BitShift<direction = \"RIGHT\">(middle, n)", "8", "7"},
    {"Clip", "a = Log(zero) y = Clip(a, $)", ", one", "one"},
    {"Max", "a = Sqrt($) y = Max(half, a)", "minus", "one"},
    {"ArgMin", "a = Mul(scales, $) b = Sqrt(a) y = ArgMin(b)", "minus", "one"},
    {"TopK", "y, i = TopK<sorted = $>(scales, #[3])", "0", "1"},
    {"ReduceMean", "a = Expand(one, #[$]) y = ReduceMean(a)", "0", "1"},
    {"ReduceSum", "a = Expand(one, #[2,0]) b = ReduceSum(a, #[$]) y = Shape(b)", "-1", "1"},
    {"ReduceL1", "a = Expand(one, #[2,0]) y = ReduceL1<noop_with_empty_axes = $>(a)", "1", "0"},
    {"ArgMax", "a = Expand(one, #[0,2]) y = ArgMax<axis = $>(a)", "-1", "1"},
    {"ReduceMax", "a = Expand($, #[0]) y = ReduceMax(a)", "#1", "one"},
    {"ReduceLogSumExp", "a = Log($) y = ReduceLogSumExp(a)", "zero", "one"},
    {"Gemm", "a = Expand(one, #[$,2]) y = Gemm<transA = 1, beta = 2.0>(a, a, one)", "0", "1"},
    {"AveragePool", "a = Expand(one, #[1,1,3,3]) y = AveragePool<kernel_shape = [2,2], count_include_pad = 1, pads = [$,1,1]>(a)", "0,0", "1,1"},
    {"AveragePool", "a = Expand(one, #[1,1,3]) y = AveragePool<kernel_shape = [2], strides = [2], count_include_pad = 1, ceil_mode = $>(a)", "1", "0"},
    {"MaxPool", "a = Expand(one, #[1,1,$]) y = MaxPool<kernel_shape = [2], dilations = [2], pads = [1,1]>(a)", "1", "2"},
    {"GlobalMaxPool", "l = Log($) a = Expand(l, #[1,1,2]) y = GlobalMaxPool(a)", "zero", "one"},
    {"ConvTranspose", "a = Expand(one, #[1,1,2]) y = ConvTranspose<strides = [3], output_shape = [$]>(a, a)", "7", "5"},
    {"NonMaxSuppression", "b = Reshape(scales, #[1,1,4]) s = Expand(one, #[1,1,1]) y = NonMaxSuppression(b, s, #1, half, $)", "one", "half"},
    {"STFT", "a = Expand(one, #[1,4,$]) y = STFT<onesided = 0>(a, #1, , #2)", "2", "1"},
    {"ScatterND", "a = Sqrt($) y = ScatterND<reduction = \"min\">(scales, #[0], a)", "minus", "one"},
    {"RNN", "a = Expand(one, #[1,1,1]) y = RNN<activations = [\"$\"]>(a, a, a)", "Elu", "Relu"},
    {"Attention", "a = Reshape(scales, #[1,1,2,2]) b, c, d, y = Attention<is_causal = $>(a, a, a)", "1", "0"},
    {"DynamicQuantizeLinear", "q, y, z = DynamicQuantizeLinear($)", "zero", "one"},
    {"GRU", "a = Expand(one, #[1,1,1]) b = Expand(one, #[1,3,1]) n = Cast<to = 6>(#[$]) s, y = GRU(a, b, b, , n, a)", "0", "1"},
    {"Attention", "a = Reshape(scales, #[1,1,2,2]) b = Expand(no, #[2,2]) y = Attention(a, a, a$)", ", b", ""},
    {"MaxUnpool", "a = Expand(one, #[1,2,1]) i = Reshape(#[0,3], #[1,2,1]) y = MaxUnpool<kernel_shape = [2]>(a, i$)", ", #[1,2,3]", ""},
    {"AffineGrid", "a = Expand(one, #[1,2,3]) y = AffineGrid<align_corners = 1>(a, #[1,1,2,$])", "1", "2"},
    {"Resize", "s = Constant<value = float[1] {$}>() y = Resize<mode = \"linear\", coordinate_transformation_mode = \"align_corners\">(scales, , s)", "1.3", "1.5"},
    {"Resize", "s = Constant<value = float[1] {$}>() y = Resize<mode = \"linear\">(scales, , s)", "1.1", "1.3"},
    {"Resize", "y = Resize<axes = [$], keep_aspect_ratio_policy = \"not_larger\">(scales, , , #[8])", "-1", "0"},
    {"Resize", "a = Range(#0, #10, #1) y = Resize<coordinate_transformation_mode = \"asymmetric\", nearest_mode = \"floor\">(a, , , #[$])", "6", "30"},
};
// clang-format on

std::string ops_after_folding(std::string nodes, std::string_view filling) {
  Model model =
      model_of("minus = Neg(one) " + nodes.replace(nodes.find('$'), 1, filling), kDefaultOpset);
  optimize(model, {});
  return ops_of(model.graph);
}

TEST_CASE("What depends on the runtime is left to it, and its settled neighbour is folded") {
  for (const Case& each : kCases) {
    INFO(each.nodes);
    CHECK_THAT(ops_after_folding(each.nodes, each.open), contains(each.op));
    CHECK(ops_after_folding(each.nodes, each.settled) == "");
  }
}

TEST_CASE("A node jumps if it makes integers of floats") {
  const std::tuple<const char*, const char*, bool> cases[] = {
      {"MaxPool", "a, y = MaxPool<kernel_shape = [2,2]>(x)", true},
      {"MaxPool", "y, a = MaxPool<kernel_shape = [2,2]>(x)", false},
      {"Pow", "y = Pow(pair, half)", true},
      {"Pow", "y = Pow(x, k)", false},
      {"Shape", "y = Shape(x)", false},
      {"Floor", "y = Floor(x)", true},
  };
  for (const auto& [op, nodes, jumps] : cases) {
    INFO(nodes);
    const Graph graph = model_of(nodes).graph;
    CHECK(may_jump(graph, first_node(graph, op)) == jumps);
  }
}

}  // namespace
}  // namespace tenon::testing
