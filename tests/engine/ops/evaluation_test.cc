#include "engine/ops/evaluation.h"

#include "engine/ops/infer.h"
#include "tests/catch.h"
#include "tests/engine/ops/harness.h"

namespace tenon::testing {
namespace {

Datum result_of(const std::string& nodes) {
  const SymbolSizes sizes = {{"N", 3}, {"M", 5}};
  const Graph graph = model_of(nodes).graph;
  return run_checking_types(graph, inputs_for(graph, sizes), sizes).front();
}

// Ops and options that are newer than Debian's node tests, or that those leave out.
// clang-format off
const std::pair<const char*, const char*> kSameResult[] = {
    {"y = Attention<scale = 1.0, softcap = 1.0, is_causal = 1>(x, x, x)",
     "a = Transpose<perm = [0,1,3,2]>(x) b = MatMul(x, a) c = Tanh(b) l = Log(zero) e = Expand(l, #[5,5]) u = Trilu(e, #1) d = Add(c, u) p = Softmax(d) y = MatMul(p, x)"},
    {"none = Expand(no, #[5,5]) y = Attention(x, x, x, none)", "y = Expand(zero, #[2,4,5,6])"},
    {"y = Attention<left_window_size = 0, right_window_size = 0>(x, x, x)", "y = Identity(x)"},
    {"q = Slice(x, #[3], #[4], #[2]) y = Attention<is_causal = 1>(q, x, x, , , , #[4,4])",
     "q = Slice(x, #[3], #[4], #[2]) c = Slice(x, #[0], #[4], #[2]) y = Attention(q, c, c)"},
    {"y = Gemm(x, matrix, four)", "a = MatMul(x, matrix) y = Add(a, four)"},
    {"y = Gemm<transA = 1>(six, matrix)", "y = MatMul(six, matrix)"},
    {"a = Transpose<perm = [0,2,1]>(t) c = Unsqueeze(m, #[2]) y = Gemm<transA = 1>(a, matrix, c)",
     "a = MatMul(t, matrix) c = Unsqueeze(m, #[2]) y = Add(a, c)"},
    {"i = Reshape(#[1,0,1,1,0,0], #[6,1]) g = Reshape(spread, #[2,4,6]) y = GroupedMatMul(matrix, g, i)",
     "i = Reshape(#[1,0,1,1,0,0], #[6]) g = Reshape(spread, #[2,4,6]) e = Gather(g, i) a = Unsqueeze(matrix, #[1]) y = MatMul(a, e)"},
    {"y = Mod(six, half)", "q = Div(six, half) f = Floor(q) p = Mul(f, half) y = Sub(six, p)"},
    {"y = BitShift<direction = \"RIGHT\">(#[-8,-8,8,-8], #[1,64,-1,-1])", "y = Identity(#[-4,-1,0,-1])"},
    {"a = DepthToSpace<blocksize = 2, mode = \"CRD\">(x) y = SpaceToDepth<blocksize = 2, mode = \"CRD\">(a)", "y = Identity(x)"},
    {"y = ScatterElements<reduction = \"mean\">(#[1,-2,9223372036854775807,7], #[0,0,1,2], #[2,4,-1,9223372036854775807])",
     "y = Identity(#[2,-2,9223372036854775807,7])"},
    {"y = ScatterND<reduction = \"add\">(six, #[], six)", "y = Add(six, six)"},
    {"y = HammingWindow<alpha = 0.5, beta = 0.5>(#7)", "y = HannWindow(#7)"},
    {"y = Expm1(six)", "e = Exp(six) y = Sub(e, one)"},
    {"e = Expm1(six) y = Log1p(e)", "y = Identity(six)"},
    {"y = LogCumSumExp<axis = 1>(x)", "e = Exp(x) s = CumSum(e, #1) y = Log(s)"},
    {"y = SwiGLU<alpha = 2.0>(x, x)", "g = Swish<alpha = 2.0>(x) y = Mul(g, x)"},
    {"y = GeGLU(x, x)", "g = Gelu(x) y = Mul(g, x)"},
    {"f = Reshape(six, #[2,1,3]) a = Reshape(x, #[4,2,30]) y, s = CausalConvWithState<dilation = 2>(a, f)",
     "f = Reshape(six, #[2,1,3]) a = Reshape(x, #[4,2,30]) y = Conv<group = 2, dilations = [2], pads = [4,0]>(a, f)"},
    {"y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1, scale = 1.0, update_rule = \"linear\">(t, t, t)",
     "a = Transpose<perm = [0,2,1]>(t) b = MatMul(t, a) c = Trilu<upper = 0>(b) y = MatMul(c, t)"},
    {"e = Expand(zero, #[1,2,1]) o = Expand(one, #[1,2,1]) h = Expand(half, #[1,2,1]) y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1>(o, o, o, , e, h)",
     "y = Constant<value = float[1,2,1] {0.5, 0.75}>()"},
    {"c = Cast<to = 2>(#[2,1,0,0,2,1]) p = Pack<radix = 3, group_size = 5>(c) y = Cast<to = 7>(p)", "y = Identity(#[167,1])"},
    {"p = Pack<bits = 8, output_type = 12, axis = 0>(bytes) y = Unpack<bits = 8, axis = 0>(p, #3)", "y = Identity(bytes)"},
    {"b = Cast<to = 2>(#[0,64,169,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]) d = DequantizePacked<format = \"gguf:q4_0\", shape = [32]>(b) y = Gather(d, #[0,1,16])",
     "y = Cast<to = 1>(#[2,-16,4])"},
    {"y = STFT(matrix, #1, , #2)", "s = Unsqueeze(matrix, #[2]) y = STFT(s, #1, , #2)"},
    {"y = STFT(matrix, #1)", "y = STFT(matrix, #1, , #4)"},
    {"a = Expand(one, #[1,2,1]) i = Reshape(#[0,3], #[1,2,1]) u = MaxUnpool<kernel_shape = [2]>(a, i, #[1,2,3]) y = Cast<to = 7>(u)",
     "y = Reshape(#[1,0,0,1,0,0], #[1,2,3])"},
    {"s = Constant<value = float[1] {0.6}>() y = Resize<mode = \"linear\", coordinate_transformation_mode = \"align_corners\">(four, , s)",
     "y = Gather(four, #[0,3])"},
    {"q, y, z = DynamicQuantizeLinear(zero)", "y = Identity(one)"},
    {"y = Attention<scale = 1.0>(x, x, x)",
     "a = Transpose<perm = [0,1,3,2]>(x) b = MatMul(x, a) c = Softmax(b) y = MatMul(c, x)"},
    {"a = Attention<is_causal = 1, q_num_heads = 2, kv_num_heads = 2>(t, t, t) y = Gather<axis = 1>(a, #0)",
     "y = Gather<axis = 1>(t, #0)"},
    {"c = Expand(zero, #[2,5,3]) s = Expand(one, #[2,5,3]) y = RotaryEmbedding(x, c, s)",
     "a, b = Split<axis = 3, num_outputs = 2>(x) n = Neg(b) y = Concat<axis = 3>(n, a)"},
    {"y = RMSNormalization<epsilon = 0.0>(t, six)",
     "s = Mul(t, t) a = ReduceMean(s, #[2]) r = Sqrt(a) d = Div(t, r) y = Mul(d, six)"},
    {"y = GroupNormalization<num_groups = 4>(x, four, four)", "y = InstanceNormalization(x, four, four)"},
    {"o = Expand(zero, #[2,18,3,4]) y = DeformConv<group = 2>(x, w, o, six)", "y = Conv<group = 2>(x, w, six)"},
    {"a = Reshape(x, #[2,4,30]) y = Col2Im<strides = [2,2]>(a, #[10,12], #[2,2])", "y = DepthToSpace<blocksize = 2>(x)"},
    {"a = Expand(one, #[2,2,3]) e = Trilu(a) i = Trilu<upper = 0>(e) g = AffineGrid(i, #[2,4,5,6]) y = GridSample(x, g)",
     "y = Identity(x)"},
    {"a = Unsqueeze(t, #[3]) f = DFT<onesided = 1>(a) y = DFT<onesided = 1, inverse = 1>(f)", "y = Unsqueeze(t, #[3])"},
    {"y = Pad<mode = \"wrap\">(four, #[4,4])", "y = Tile(four, #[3])"},
    {"y = Pad<mode = \"reflect\">(four, #[-1,5])", "y = Gather(four, #[1,2,3,2,1,2,3,2])"},
    {"y = Pad(four, #[-5,3], one)", "y = Expand(one, #[2])"},
    {"y = CenterCropPad(matrix, #[3,7])", "a = Slice(matrix, #[1], #[4]) y = Pad(a, #[0,1,0,2])"},
    {"y = Resize<mode = \"linear\", antialias = 1, exclude_outside = 1>(four, , , #[1])",
     "a = Gather(four, #[0,0,0,0,0,1,1,1,1,1,1,1,2,2,2,2,2,2,2,3,3,3,3,3]) y = ReduceMean(a)"},
    {"y = CumProd<exclusive = 1>(#[3,4294967297,5], #0)", "y = Identity(#[1,3,12884901891])"},
    {"y = ArgMax(#[9007199254740992,9007199254740993])", "y = Identity(#[1])"},
    {"i = Reshape(#[1,1,0], #[3,1]) y = ScatterND<reduction = \"max\">(#[5,5], i, #[9,7,2])", "y = Identity(#[5,9])"},
    {"u = Slice(x, #[0], #[2], #[2]) y = TensorScatter<mode = \"circular\">(x, u, #[4,4])",
     "y = Gather<axis = 2>(x, #[1,1,2,3,0])"},
    {"y = Einsum<equation = \"abi,ij,j->ba\">(t, matrix, four)", "a = MatMul(t, matrix) b = MatMul(a, four) y = Transpose(b)"},
    {"y = MatMulInteger(bytes, signs, middle)",
     "a = Cast<to = 6>(bytes) z = Cast<to = 6>(middle) c = Sub(a, z) b = Cast<to = 6>(signs) y = MatMul(c, b)"},
    {"a = Reshape(bytes, #[1,600,3]) b = Reshape(signs, #[2,300,2]) y = ConvInteger<group = 2>(a, b)",
     "a = Reshape(bytes, #[1,600,3]) b = Reshape(signs, #[2,300,2]) c = Cast<to = 11>(a) d = Cast<to = 11>(b) e = Conv<group = 2>(c, d) y = Cast<to = 6>(e)"},
    {"q = Constant<value = int4[6] {248,16,114}>() s = Slice(four, #[0], #[2]) y = DequantizeLinear<axis = 0, block_size = 4>(q, s)",
     "q = Cast<to = 1>(#[-8,-1,0,1,2,7]) s = Gather(four, #[0,0,0,0,1,1]) y = Mul(q, s)"},
    {"a, y = LSTM<direction = \"reverse\">(t, gates, feedback)",
     "r = Gather(t, #[2,1,0]) a, y = LSTM(r, gates, feedback)"},
    {"l = Cast<to = 6>(#[2,2,2,2,2]) y = LSTM<direction = \"reverse\">(t, gates, feedback, , l)",
     "r = Slice(t, #[0], #[2]) a = LSTM<direction = \"reverse\">(r, gates, feedback) y = Pad(a, #[0,1], , #[0])"},
    {"e = Add(one, tenth) y = Range(tenth, e, half)", "e = Add(one, tenth) d = Sub(e, half) a = Unsqueeze(tenth, #[0]) b = Unsqueeze(d, #[0]) y = Concat<axis = 0>(a, b)"},
    {"c = Cast<to = 1>(#[1,-1,0]) r = Sqrt(c) y = ArgMin(r)", "y = Identity(#[1])"},
    {"b = Reshape(four, #[1,1,4]) l = Log(zero) s = Expand(l, #[1,1,1]) y = NonMaxSuppression(b, s, #1)", "y = Expand(#0, #[1,3])"},
    {"r = ConstantOfShape<value = int64[1] {1}>(#[42]) i = Expand(half, r) p = Expand(tenth, #[40]) g = Expand(p, r) y = GridSample<mode = \"cubic\", padding_mode = \"border\">(i, g)",
     "r = ConstantOfShape<value = int64[1] {1}>(#[42]) y = Expand(half, r)"},
    {"a = Cast<to = 6>(#[-2147483648,7,-7]) b = Cast<to = 6>(#[-1,-2,2]) q = Div(a, b) y = Cast<to = 7>(q)", "y = Identity(#[-2147483648,-3,-3])"},
    {"y = Div(#-9223372036854775808, #-1)", "y = Identity(#-9223372036854775808)"},
    {"y = Mod(#[-9223372036854775808,7,-7], #[-1,-2,2])", "y = Identity(#[0,-1,1])"},
    {"a = Cast<to = 13>(#[63,64,-1]) b = BitShift<direction = \"LEFT\">(a, a) y = Cast<to = 7>(b)", "y = Identity(#[-9223372036854775808,0,0])"},
    {"a = Expand(one, #[2,0]) y = ReduceProd<keepdims = 0>(a, #[-1])", "y = Expand(one, #[2])"},
    {"a = Expand(one, #[0,2]) y = ArgMax<axis = -1>(a)", "y = Expand(#0, #[0,1])"},
    {"y = Dropout(x, half, no)", "y = Identity(x)"},
    {"y = RandomNormalLike<seed = 3.0>(six)", "y = RandomNormal<seed = 3.0, shape = [6]>()"},
};

const std::pair<const char*, const char*> kRefusedAtRunTime[] = {
    {"i = Add(k, #4) y = Gather(four, i)", "out of range"},
    {"z = Sub(k, k) y = Div(k, z)", "zero"},
    {"z = Sub(pair, pair) y = Mod(pair, z)", "zero"},
    {"i = Add(pair, #6) y = GatherND(matrix, i)", "out of range"},
    {"i = Sub(pair, #6) u = Slice(six, #[0], #[2]) y = ScatterElements(four, i, u)", "out of range"},
    {"z = Mul(pair, k) s = Mod(z, #1) y = Slice(matrix, pair, pair, , s)", "step cannot be 0"},
    {"s = Sub(pair, #2) y = ConstantOfShape(s)", "no extent can be negative"},
    {"s = Add(pair, #4611686018427387904) y = Tile(matrix, s)", "overflows"},
    {"a = Add(k, #2) y = CumSum(matrix, a)", "axis"},
    {"y = Slice(six, #[3], #[9223372036854775807], #[0], #[-1])", "runtimes disagree"},
    {"y = Resize(bytes, , , #[1,2000000000])", "an evaluation may use"},
    {"a = Range(#0, #1000000, #1) y = Unsqueeze(one, a)", "the limit is 64"},
    {"y = Add(anything, six)", "do not broadcast"},
    {"y = Cast<to = 17>(six)", "lacks Cast to float8e4m3fn"},
    {"y = AveragePool<kernel_shape = [99999,99999], auto_pad = \"SAME_UPPER\">(x)", "window exceeds its input"},
    {"y = Loop<body = b (i, c) => (d, e) { d = Not(c) e = Neg(i) }>(#2)", "runtimes disagree"},
    {"y = Expand(one, #[1000000,1000000])", "an evaluation may use"},
    {"y = If<then_branch = a () => (p) { p = Relu(t) }, else_branch = b () => (q) { q = Squeeze(t, #[2]) }>(no)", "cannot squeeze"},
    {"y = MaxPool<kernel_shape = [2,2], dilations = [2,1], auto_pad = \"SAME_UPPER\">(x)", "runtimes disagree"},
    {"s = SplitToSequence<keepdims = 0>(matrix, #1) y = SequenceAt(s, #0)", "runtimes disagree"},
    {"y = Conv<group = 2, strides = [5,1], auto_pad = \"SAME_UPPER\">(x, w)", "runtimes disagree"},
};

// What some runtime accepts against the specification.
const std::pair<const char*, const char*> kIrregular[] = {
    {"y = PRelu(four, matrix)", "must broadcast to"},
    {"y = Gelu<approximate = \"fast\">(v)", "one of none, tanh"},
    {"y = Conv<group = 2, dilations = [3,1]>(x, w)", "window is larger"},
    {"y = Conv<group = 2, auto_pad = \"VALID\", pads = [1,1,1,1]>(x, w)", "both 'auto_pad' and 'pads'"},
    {"y = ConvTranspose<output_padding = [1,0]>(x, spread)", "'output_padding' must be less"},
    {"y = ReduceSum(t, #[0,-3])", "named twice"},
    {"y = ReduceSum<keepdims = 2>(t)", "must be 0 or 1"},
    {"a = Unsqueeze(v, #[0]) y = Squeeze(a, #[0,0])", "named twice"},
    {"y = MeanVarianceNormalization<axes = [0,0]>(x)", "named twice"},
    {"y = MaxPool<kernel_shape = [6,1], strides = [2,1]>(x)", "window is larger"},
    {"y = ConvTranspose<output_shape = [7,7]>(x, spread)", "'output_shape' is too large"},
    {"y = ConvTranspose<output_shape = [2,3,6,7]>(x, spread)", "'output_shape' has 4 entries"},
    {"y = Expand(one, #3)", "must have rank 1"},
    {"a = Reshape(one, #[1,1]) y = Pad(v, #[1,1], a)", "must be a scalar"},
    {"a = Reshape(one, #[1]) y = Clip(half, a)", "must broadcast to"},
    {"c = Expand(yes, #[1,4]) y = Compress(four, c)", "must have rank 1"},
    {"y = GatherND(matrix, #[])", "tuples are empty"},
    {"y = Celu<alpha = 0.0>(v)", "cannot be 0"},
    {"y = LayerNormalization<stash_type = 0>(t, six)", "no dtype"},
    {"y = STFT(six, #1, , #2)", "must have rank 3"},
};
// clang-format on

TEST_CASE("An op gives what its definition in other ops gives") {
  for (const auto& [nodes, definition] : kSameResult) {
    INFO(nodes);
    CHECK(difference(result_of(nodes), result_of(definition), 1e-4) == "");
  }
}

TEST_CASE("What only the data can show is refused when it runs") {
  for (const auto& [nodes, reason] : kRefusedAtRunTime) {
    INFO(nodes);
    CHECK_NOTHROW(model_of(nodes));
    CHECK_THROWS_WITH(result_of(nodes), contains(reason));
  }
}

TEST_CASE("An irregular node is read, but neither run nor made anew") {
  for (const auto& [nodes, reason] : kIrregular) {
    INFO(nodes);
    Graph graph = model_of(nodes).graph;
    const Value& result = graph[graph.outputs().front()];
    CHECK(!result.type.shape);
    CHECK_THROWS_WITH(result_of(nodes), contains(reason));
    CHECK_THAT(try_infer_new_node(graph, result.producer).refusal().reason, contains(reason));
  }
}

TEST_CASE("Operands of mixed dtypes never reach a kernel") {
  CHECK_THROWS_WITH(apply_op("Add", {Tensor::ints({1, 2}), Tensor::zeros(DType::int8, {2})}),
                    contains("must have one dtype"));
}

TEST_CASE("Resize gives the same size when its scales are widened") {
  const Tensor scale = Tensor::scalar(DType::float32, 0.7).reshaped({1});
  for (const DType dtype : {DType::float32, DType::float64}) {
    CHECK(apply_op("Resize", {Tensor::zeros(dtype, {10}), {}, scale.cast(dtype)}).size() == 7);
  }
}

}  // namespace
}  // namespace tenon::testing
