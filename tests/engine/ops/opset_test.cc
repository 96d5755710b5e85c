#include "engine/ops/opset.h"

#include <fmt/format.h>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/interpreter/interpreter.h"
#include "tests/catch.h"

namespace tenon {
namespace {

/// One node among values that any case may use.
Model model_at(int opset, const std::string& node) {
  return parse_model({"case", fmt::format(R"(
      <ir_version: 10, opset_import: ["" : {}]>
      g (float[2,4,6,6] x, float[N,4] m, float[2,4,1,1] column, float16[4] half, int32[4] whole,
         float[4] v, float[4,4] w, int64[1] some, float[2,5,5,2] grid, float[1,4] rois,
         int64[2,4] at, float[2,8,1] signal, int8[2,4] q) => (y)
      <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[1] last = {{-1}}, int64[2] both = {{1, 2}},
       float[4] up = {{1, 1, 2, 2}}, float[4] down = {{1, 1, 0.5, 0.5}}, float six = {{6}},
       float[4] mixed = {{1, 1, 2, 0.5}}, float[0] none = {{}}, bool yes = {{1}}, int64[0] nil = {{}}>
      {{ {} }})",
                                          opset, node)});
}

NodeId last_node(const Graph& graph) { return order(graph).back(); }

/// "Op(input, {literal}) name=value"
std::string spelling(const Graph& graph, const Form& form) {
  std::vector<std::string> inputs;
  for (const auto& [id, literal] : form.inputs) {
    const Tensor tensor = literal || id == ValueId::none ? literal : graph[id].constant;
    if (id != ValueId::none && !graph[id].name.empty()) {
      inputs.push_back(graph[id].name);
    } else {
      inputs.push_back(tensor ? fmt::format("{{{}}}", fmt::join(tensor.to_doubles(), " ")) : "");
    }
  }
  std::string text = fmt::format("{}({})", form.op, fmt::join(inputs, ","));
  for (const auto& [name, value] : form.attributes) text += " " + name + "=" + to_string(value);
  std::erase(text, '"');
  return text;
}

struct OpsetCase {
  int opset;
  std::string node;
  std::string expected;
};

TEST_CASE("nodes are lifted to the current form, and written as they were read") {
  const std::string asymmetric = " coordinate_transformation_mode=asymmetric";
  const std::vector<OpsetCase> cases = {
      {11, "y = Squeeze <axes = [2]> (column)", "Squeeze(column,{2})"},
      {9, "y = Unsqueeze <axes = [-1]> (v)", "Unsqueeze(v,{-1})"},
      {9, "y = Concat <axis = -1> (v, v)", "Concat(v,v) axis=-1"},
      {11, "y, z = Split <split = [1, 3]> (v)", "Split(v,{1 3})"},
      {13, "y, z = Split (m)", "Split(m) num_outputs=2"},
      {9, "y = Slice <starts = [1], ends = [3], axes = [1]> (m)", "Slice(m,{1},{3},{1})"},
      {9, "y = Pad <pads = [1, 2], value = 0.5> (v)", "Pad(v,{1 2},{0.5})"},
      {9, "y = Clip <max = 6.0> (v)", "Clip(v,,{6})"},
      {9, "y = Clip <min = 1.0001> (half)", "Clip(half,{1})"},
      {12, "y = ReduceSum <axes = [1]> (m)", "ReduceSum(m,{1})"},
      {17, "y = ReduceMean <keepdims = 0, axes = [1]> (m)", "ReduceMean(m,{1}) keepdims=0"},
      {9, "y, i = TopK <k = 2> (v)", "TopK(v,{2})"},
      {7, "y, mask = Dropout <ratio = 0.5> (v)", "Dropout(v,{0.5})"},
      {17, "y = DFT (signal)", "DFT(signal,,{1})"},
      {7, "y = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (x)",
       "Resize(x,,{1 1 2 2})" + asymmetric + " nearest_mode=floor"},
      {9, "y = Upsample (x, v)", "Resize(x,,v)" + asymmetric + " nearest_mode=floor"},
      {10, "y = Resize (x, down)", "Resize(x,,down)" + asymmetric + " nearest_mode=ceil"},
      {10, "y = Resize <mode = \"linear\"> (x, v)", "Resize(x,,v)" + asymmetric + " mode=linear"},
      {11, "y = Resize (x, none, up)", "Resize(x,none,up)"},
      {11,
       R"(y = Resize <nearest_mode = "floor", coordinate_transformation_mode = "tf_half_pixel_for_nn"> (x, none, up))",
       "Resize(x,none,up) coordinate_transformation_mode=half_pixel "
       "nearest_mode=round_prefer_ceil"},
      {11, R"(y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn"> (x, none, up))",
       "Resize(x,none,up) coordinate_transformation_mode=half_pixel nearest_mode=ceil"},
      {23, "y = Attention (x, x, x, x)", "Attention(x,x,x,x)"},
      {9, "y = Scatter (w, at, m)", "ScatterElements(w,at,m)"},
      {11, "y = Softmax (m)", "Softmax(m) axis=1"},
      {11, "y = LogSoftmax <axis = 1> (column)", "LogSoftmax(column) axis=1"},
      {7, "y = BatchNormalization <spatial = 1> (x, v, v, v, v)", "BatchNormalization(x,v,v,v,v)"},
      {10, "y = RoiAlign (x, rois, some)",
       "RoiAlign(x,rois,some) coordinate_transformation_mode=output_half_pixel"},
      {16, "y = GridSample <mode = \"bicubic\"> (x, grid)", "GridSample(x,grid) mode=cubic"},
      {18, "y = GroupNormalization <num_groups = 4> (x, v, v)",
       "GroupNormalization(x,v,v) num_groups=4"},
      {1, "y = Identity (v)", "Identity(v)"},
      {17, "y = HammingWindow (some)", "HammingWindow(some) alpha=0.54347825 beta=0.45652175"},
      {23, "y = Attention <kv_num_heads = 4, q_num_heads = 4> (x, x, x)", "Attention(x,x,x)"},
  };
  for (const OpsetCase& item : cases) {
    INFO(item.node);
    const Model model = model_at(item.opset, item.node);
    const NodeId id = last_node(model.graph);
    CHECK(model.graph[id].version == 0);
    CHECK(spelling(model.graph, downgrade(model.graph, id, kOpset)) == item.expected);
    std::string written = print_model(model), read = item.node;
    std::erase(written, ' ');
    std::erase(read, ' ');
    CHECK_THAT(written, contains("nil={}\n>\n{\n" + read + "\n}"));
  }
}

TEST_CASE("a node with no exact equivalent keeps its version") {
  const std::vector<OpsetCase> cases = {
      {11, "y = Softmax <axis = 1> (x)"},
      {7, "y = BatchNormalization <spatial = 0> (m, v, v, v, v)"},
      {9, "y, a, b, c, d = BatchNormalization (x, v, v, v, v)"},
      {11, "z, y = Dropout (v)"},
      {10, "y = Resize (x, mixed)"},
      {11,
       R"(y = Resize <mode = "linear", coordinate_transformation_mode = "tf_half_pixel_for_nn"> (x, none, up))"},
      {9, "y = Erf (whole)"},
      {23, "y = Attention (x, x, x, column)"},
      {9, "y = OneHot (last, two, both)"},
      {18, "s = Slice(v, zero, two) y = GroupNormalization <num_groups = 2> (x, s, s)"},
      {13, "y = LayerNormalization (m, v)"},
  };
  for (const OpsetCase& item : cases) {
    INFO(item.node);
    const Model model = as_written(model_at(item.opset, item.node));
    CHECK(model.graph[last_node(model.graph)].version == item.opset);
  }
}

TEST_CASE("nodes in bodies are lifted once their inputs have types") {
  const Model model = model_at(10, R"(y = Loop (two, yes, m) <body = b (i, go, t) => (more, u) {
      more = Identity(go)
      u = Clip <min = 0.0> (v) }>)");
  for (const NodeId id : order_with_bodies(model.graph)) CHECK(model.graph[id].version == 0);
}

TEST_CASE("new nodes are respelt for older opsets") {
  const std::vector<OpsetCase> cases = {
      {9, "y = Concat <axis = -1> (m, m)", "Concat(m,m) axis=1"},
      {9, "y = Softmax (x)", "Softmax(x) axis=3"},
      {10, "y = Slice (m, zero, two, last)", "Slice(m,zero,two,{1})"},
      {13, "y, a, b = Split <num_outputs = 3, axis = 1> (signal)", "Split(signal,{3 3 2}) axis=1"},
      {13, "y = Pad (m, both, , last)", "Pad(m,{0 1 0 2})"},
      {9, "y = Gemm (m, w)", "Gemm(m,w,{0})"},
      {11, "y = Resize (x, , up)", "Resize(x,{},up)"},
      {13, "y = Reshape <allowzero = 1> (m, last)", "Reshape(m,last)"},
      {13, "y = Shape <start = 0> (m)", "Shape(m)"},
      {9, "y = Clip (v, six)", "Clip(v) min=6"},
  };
  for (const OpsetCase& item : cases) {
    INFO(item.node);
    const Graph graph = model_at(kOpset, item.node).graph;
    CHECK_FALSE(inexpressible(graph, last_node(graph), item.opset));
    CHECK(spelling(graph, downgrade(graph, last_node(graph), item.opset)) == item.expected);
  }
}

TEST_CASE("what an opset cannot say is refused, with the reason") {
  const std::string floor =
      R"(<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">)";
  const std::vector<OpsetCase> cases = {
      {13, "y = HardSwish (v)", "lacks the op"},
      {9, "y = Upsample (x, up)", "does not know the op"},
      {kOpset + 1, "y = Relu (v)", "newer than Tenon"},
      {28, "y = Gemm (v, w)", "may not be a matrix"},
      {27, "y = Mod (v, v)", "must be 1 for floats"},
      {28, "y = HammingWindow (some)", "not 25/46"},
      {13, "y = Relu (whole)", "cannot be int32"},
      {11, "y = Unsqueeze (v, some)", "'axes' is not a constant"},
      {17, "y = ReduceMax <noop_with_empty_axes = 1> (v, nil)", "no axes would mean all"},
      {12, "y = Softmax <axis = 1> (x)", "not the last"},
      {9, "y = Slice (v, zero, two, zero, two)", "a step is not 1"},
      {13, "y, z = Split <num_outputs = 2> (m)", "may be unequal"},
      {13, "y = Shape <start = 1> (m)", "no attribute 'start'"},
      {18, "y = Pad <mode = \"wrap\"> (v, both)", "cannot be \"wrap\""},
      {16, "y = ScatterElements <reduction = \"max\"> (w, at, m)", "cannot be \"max\""},
      {10, "y = Resize (x, , up)", "interpolates in another way"},
      {10, "y = Resize " + floor + " (x, , down)", "rounds in another way"},
      {9, "y = Resize " + floor + " (x, , v)", "rounds in another way"},
      {10, "y = Gather (v, last)", "an index is negative"},
      {7, "y = Max (m, v)", "does not broadcast"},
      {10, "k = Constant <value_float = 7.0> () y = Clip (v, k, six)", "bounds cross"},
      {21, "y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)",
       "start in the padding"},
      {10, "y = DequantizeLinear (q, v)", "only one scale"},
      {11, "y = Dropout (v, six, yes)", "training mode"},
      {23, "y = Attention (x, x, x, column)", "shorter than its keys"},
      {13, "y = RoiAlign (x, rois, some)", "half a pixel"},
      {18, "y = GroupNormalization <num_groups = 2> (x, v, v)", "per channel"},
  };
  for (const OpsetCase& item : cases) {
    INFO(item.node);
    Graph graph = model_at(kOpset, item.node).graph;
    const NodeId id = last_node(graph);
    graph.edit(id).version = 0;
    CHECK_THAT(inexpressible(graph, id, item.opset).value_or("yes"), contains(item.expected));
    CHECK_THROWS_WITH(downgrade(graph, id, item.opset), contains(item.expected));
  }
}

TEST_CASE("a node that keeps its version runs, and means the same at a raised opset") {
  const std::vector<OpsetCase> cases = {
      {11, "(float[1,2,2] x = {1, 4, 3, 2}) => (y) { y = Hardmax(x) }", "[1,2,2] {0, 1, 0, 0}"},
      {7,
       R"((float[1,2,2] x = {1, 2, 3, 4}) => (y) <float[2,2] s = {1, 2, 3, 4}, float[2,2] v = {1, 1, 1, 4}>
          { y = BatchNormalization <spatial = 0, epsilon = 0.0> (x, s, s, v, v) })",
       "[1,2,2] {1, 4, 9, 4}"},
      {7, R"((float[1,2,2] x = {1, 2, 3, 4}) => (y) <float[2] s = {1, 2}, float[2] v = {1, 1}>
          { y = BatchNormalization <spatial = 0, epsilon = 0.0> (x, s, s, v, v) })",
       "[1,2,2] {1, 2, 6, 8}"},
      {18, R"((float[1,4] x = {0, 2, 6, 2}) => (y) <float[2] s = {2, 3}, float[2] b = {10, 20}>
          { y = GroupNormalization <num_groups = 2, epsilon = 0.0> (x, s, b) })",
       "[1,4] {8, 12, 23, 17}"},
      {10, "(float[1,4] x = {1, 2, 3, 4}) => (y) <float[2] s = {2, 0.75}> { y = Resize(x, s) }",
       "[2,3] {1, 3, 4, 1, 3, 4}"},
      {10, "(float[2] x = {1, 2}, float[1] s = {1.5}) => (y) { y = Resize(x, s) }",
       "[3] {1, 1, 2}"},
      {23, R"((float[1,1,1,1] q = {0}, float[1,1,2,1] v = {2, 4}) => (y) <bool[1,1] all = {1}>
          { y = Attention(q, v, v, all) })",
       "[1,1,1,1] {3}"},
  };
  for (const OpsetCase& item : cases) {
    INFO(item.node);
    Model model = parse_model(
        {"case", fmt::format(R"(<opset_import: ["" : {}]> g {})", item.opset, item.node)});
    for (const int version : {item.opset, 0}) {
      CHECK(model.graph[last_node(model.graph)].version == version);
      CHECK(model.graph[model.graph.outputs()[0]].type.shape);
      CHECK(to_string(std::get<Tensor>(run(model.graph, {})[0])) == "float32" + item.expected);
      model.opsets[""] = kOpset;
      model = as_written(model);
    }
  }
}

TEST_CASE("a Clip or Pad whose dtype only the data tells still runs") {
  const Model model = parse_model({"case", R"(<opset_import: ["" : 9]>
      g (x) => (y) { c = Clip <max = 2.0> (x) y = Pad <pads = [1, 0], value = 7.0> (c) })"});
  const Tensor x = Tensor::ints({1, 3}).cast(DType::float64);
  CHECK(to_string(std::get<Tensor>(run(model.graph, {{"x", x}})[0])) == "float64[3] {7, 1, 2}");
}

TEST_CASE("raising the opset spells out an old Softmax, and refuses what it cannot") {
  Model model = model_at(11, "y = Softmax <axis = 2> (x)");
  model.opsets[""] = 12;
  CHECK_THAT(print_model(model), contains("y = Softmax <axis = 2> (x)"));
  model.opsets[""] = 18;
  CHECK_THAT(print_model(model),
             contains("Flatten <axis = 2> (x)") && contains("y = Reshape <allowzero = 1>"));

  model = model_at(10, "z, y = Dropout (v)");
  model.opsets[""] = 18;
  CHECK_THROWS_WITH(print_model(model), contains("it has the meaning of opset 10"));
}

TEST_CASE("an old Gemm keeps saying that its operand of unknown rank is a matrix") {
  Model model = parse_model({"case", R"(<opset_import: ["" : 9]>
      g (float[] a, float[4,4] w) => (y) { y = Gemm(a, w, w) })"});
  CHECK(model.graph[model.graph.outputs()[0]].type.rank() == 2);
  for (const int opset : {9, kOpset}) {
    model.opsets[""] = opset;
    CHECK_THAT(print_model(model), contains("y = Gemm(a, w, w)"));
  }
  CHECK_THAT(print_model(model), contains("ir_version: 14"));
}

TEST_CASE("a node must fit the opset that it is read in") {
  CHECK_THROWS_WITH(model_at(11, "y = Squeeze (column, two)"), contains("at most 1 inputs"));
  CHECK_THROWS_WITH(model_at(13, "y = Squeeze <axes = [2]> (column)"), contains("no attribute"));
  CHECK_THROWS_WITH(model_at(28, "y = Gemm (x, w)"), contains("must have rank 2"));
  CHECK_THROWS_WITH(model_at(kOpset + 1, "y = Relu (v)"), contains("is newer than this Tenon"));
  CHECK_THROWS_WITH(model_at(6, "y = Add (v, v)"), contains("opset 6 is too old"));
}

}  // namespace
}  // namespace tenon
