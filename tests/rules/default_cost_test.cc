#include "engine/formats/onnx/model_proto.h"
#include "tests/engine/graphs.h"
#include "tests/patterns/harness.h"
#include "tests/rules/folding.h"

namespace tenon {
namespace {

Model rewritten(Model model, const RuleSet& rules = default_pack()) {
  const RewriteReport report = rewrite(model, rules, {});
  CHECK(report.problems.size() == 0);
  CHECK(report.unsettled == "");
  return model;
}

/// The ops that are left, which must not make the file larger.
std::string ops_without_growth(const Model& model) {
  constexpr size_t kNames = 256;
  const Model result = rewritten(model);
  CHECK(encode_model(result).size() <= encode_model(model).size() + kNames);
  return ops_of(result.graph);
}

std::string ops_without_growth(const std::string& text) {
  return ops_without_growth(model_from(text));
}

bool multiplies(const Model& model, std::string_view input) {
  const Graph& graph = model.graph;
  return std::ranges::any_of(order(graph), [&](NodeId id) {
    return graph[id].op == "Mul" && graph[graph[id].inputs.front()].name == input;
  });
}

TEST_CASE("by default a scale moves onto an input only where it costs no more") {
  const std::tuple<const char*, const char*, const char*, bool> cases[] = {
      {"[1,16]", "[16,900]", "t = Mul(x, s) y = MatMul(t, w)", false},
      {"[1,16]", "[16,900]", "t = MatMul(x, w) y = Div(t, s)", false},
      {"[1,16]", "[900,16]", "t = Mul(x, s) r = Relu(t) y = Gemm<transB = 1>(r, w)", false},
      {"[N,16]", "[16,M]", "t = Mul(x, s) y = MatMul(t, w)", false},
      {"[1,8,2]", "[64,8,1]", "t = Mul(x, s) y = Conv(t, w)", false},
      {"[N,8,100]", "[64,8,1]", "t = Mul(x, s) y = Conv(t, w)", true},
      {"[900,16]", "[16,4]", "t = Mul(x, s) y = MatMul(t, w)", true},
  };
  for (const auto& [x, w, nodes, moves] : cases) {
    const std::string text =
        fmt::format("g (float{} x, float{} w) => (y) <float s = {{3}}> {{ {} }}", x, w, nodes);
    INFO(text);
    CHECK(multiplies(rewritten(model_from(text)), "w") == moves);
    CHECK(multiplies(rewritten(model_from(text), fold_scale()), "w"));
  }
}

TEST_CASE("by default one multiply does not become two like it") {
  const auto ops = [](const std::string& nodes) {
    return ops_without_growth(
        "g (float[8,8] x, float[8,4] a, float[8,4] b) => (y) <float s = {3}> {" + nodes + "}");
  };
  CHECK(ops("t = Mul(x, s) p = MatMul(t, a) q = MatMul(t, b) y = Max(p, q)") ==
        "Mul MatMul MatMul Max");
  CHECK(ops("p = MatMul(x, a) q = MatMul(x, b) t = Sub(p, q) y = Mul(t, s)") ==
        "MatMul MatMul Sub Mul");
}

TEST_CASE("a shared weight is copied only if the copies merge") {
  const auto towers = [](const std::string& second) {
    return ops_without_growth(
        "g (float[N,50] a, float[N,50] b) => (y, z) <float[50,50] w = {...}, float s = {3}, float "
        "k = {5}>"
        "{ p = MatMul(a, w) y = Mul(p, s) q = MatMul(b, w) z = Mul(q, " +
        second + ") }");
  };
  CHECK(towers("k") == "MatMul Mul MatMul Mul");
  CHECK(towers("s") == "MatMul MatMul");
}

TEST_CASE("rules do not fold what constant folding has left for its size") {
  const auto ops = [](const std::string& nodes) {
    return ops_without_growth(
        "g (float[N,50] x) => (y) <float16[50,50] h = {...}, float[50,1] c = {...},"
        "float[50] r = {...}, int64[2] n = {50, 50}> {" +
        nodes + " y = MatMul(x, w) }");
  };
  CHECK(ops("w = CastLike(h, x)") == "Cast MatMul");
  CHECK(ops("d = Cast<to = 11>(h) w = Cast<to = 1>(d)") == "Cast MatMul");
  CHECK(ops("e = Expand(c, n) w = Add(e, r)") == "Add MatMul");
}

TEST_CASE("a large fill that changes nothing goes without being written out") {
  CHECK(ops_without_growth("g (float[90,90] x) => (y) <int64[2] n = {90, 90}>"
                           "{ z = ConstantOfShape(n) t = Add(x, z) y = Tanh(t) }") == "Tanh");
}

TEST_CASE("a normalisation over many elements does not get its ones written out") {
  const auto ops = [](const std::string& last) {
    return ops_without_growth(
        "g (float[N,5000] x, float[5000] k) => (y) <int64[1] a = {-1}, float e = {1e-5}> {"
        "q = Mul(x, x) m = ReduceMean(q, a) v = Add(m, e) r = Sqrt(v) n = Div(x, r) " +
        last + "}");
  };
  CHECK(ops("y = Tanh(n)") == "Expand RMSNormalization Tanh");
  CHECK(ops("y = Mul(n, k)") == "RMSNormalization");
}

/// With a matrix `w` that has one element other than zero.
Model with_sparse_weight(const std::string& nodes, bool as_node) {
  onnx::ModelProto proto;
  REQUIRE(proto.ParseFromString(
      encode_model(model_from("g (float[N,30] x, float[30,30] w) => (y) <float s = {3}, float[30] "
                              "k = {...}, float[30] v = {...}> {" +
                              nodes + "}"))));
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.mutable_input()->RemoveLast();
  onnx::SparseTensorProto sparse;
  sparse.add_dims(30);
  sparse.add_dims(30);
  sparse.mutable_values()->set_name("w");
  sparse.mutable_values()->set_data_type(onnx::TensorProto::FLOAT);
  sparse.mutable_values()->add_dims(1);
  sparse.mutable_values()->add_float_data(2);
  sparse.mutable_indices()->set_data_type(onnx::TensorProto::INT64);
  sparse.mutable_indices()->add_dims(1);
  sparse.mutable_indices()->add_int64_data(7);
  if (as_node) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type("Constant");
    node.add_output("w");
    onnx::AttributeProto& value = *node.add_attribute();
    value.set_name("sparse_value");
    value.set_type(onnx::AttributeProto::SPARSE_TENSOR);
    *value.mutable_sparse_tensor() = sparse;
  } else {
    *graph.add_sparse_initializer() = sparse;
  }
  return decode_model(proto.SerializeAsString(), "sparse");
}

TEST_CASE("a sparse weight stays sparse") {
  const std::pair<const char*, const char*> cases[] = {
      {"p = MatMul(x, w) y = Mul(p, s)", "MatMul Mul"},
      {"p = Mul(x, s) r = Relu(p) y = MatMul(r, w)", "Mul Relu MatMul"},
      {"p = Gemm(x, w) y = Neg(p)", "Gemm Neg"},
      {"a = Abs(v) p = Gemm(x, w) y = BatchNormalization(p, k, k, k, a)",
       "Gemm BatchNormalization"},
      {"t = Transpose(w) u = Mul(t, s) y = MatMul(x, u)", "Transpose Mul MatMul"},
      {"t = Identity(w) y = MatMul(x, t)", "MatMul"},
  };
  for (const auto& [nodes, ops] : cases) {
    INFO(nodes);
    CHECK(ops_without_growth(with_sparse_weight(nodes, false)) == ops);
    CHECK_THAT(ops_without_growth(with_sparse_weight(nodes, true)), contains("Constant"));
  }
}

}  // namespace
}  // namespace tenon
