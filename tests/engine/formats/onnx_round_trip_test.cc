#include <google/protobuf/text_format.h>

#include "engine/formats/onnx/ports.h"
#include "engine/graph/order.h"
#include "engine/ops/builder.h"
#include "tests/catch.h"
#include "tests/engine/formats/onnx_protos.h"

namespace tenon {
namespace {

void check_round_trip(const onnx::ModelProto& proto) {
  CHECK(written_proto(model_of(proto)).DebugString() == proto.DebugString());
  CHECK((encode_model(as_written(model_of(proto))) == proto.SerializeAsString()));
}

void merge_fields(const std::string& fields, google::protobuf::Message& message) {
  REQUIRE(google::protobuf::TextFormat::MergeFromString(fields, &message));
}

TEST_CASE("models come back as they were read") {
  const std::vector<std::string> texts = {
      R"(<ir_version: 8, opset_import: ["unused" : 3, "ai.onnx" : 13, "acme" : 2], doc_string: "d">
         g (float[N,?,3] x, float gain, seq(float[2]) list, map(int64, float) table) => (float[] y, float gain)
         <float[2] idle = {1, 2}, float gain = {2}, float[7] elsewhere, float[N,?,3] b, float[N,?,3] a> {
           [first] a = ai.onnx.HardSigmoid <beta = 0.5, alpha = 0.2> (x)
           k = Constant <value_ints = [1, 2]> ()
           b, "", c = acme.Thing <z = "s", kind = float[3], a = float[1] {1}> (a, "", k, "")
           y = Mul(b, gain)
         })",
      R"(<ir_version: 3, opset_import: ["" : 8]>
         g (float[2] b, float[2] x, float[2] a) => (float[2] y) <float[2] a = {1, 2}, float[2] b = {3, 4}> {
           k = Constant <value = int64[1] {2}> ()
           y = Sum(x, a, b)
         })",
      R"(g (bool c, float[N] x) => (float[N] y) <float[300] large = {...}> {
           y = If(c) <
             then_branch = yes () => (float[N] y) <float[400] w = {...}, float[N] x> { t = Neg(x) y = Abs(t) },
             else_branch = no () => (float[N] t) { w = Constant <value = float[500] {...}> () t = Exp(x) }>
         })",
      R"(<opset_import: ["" : 18, "acme" : 1]> g (float[N] x) => (float[N] y) <float w = {2}> {
           t = Neg(x)
           y = acme.Run <plan = p (float[N] x) => (float[N] y, float[N] t, float w) { y = Mul(x, t) }> (x)
         })",
      R"(g (int64 n, bool c, float[N] x) => (float[N] y) {
           y = Loop(n, c, x) <body = b (int64 i, bool go, float[K] t) => (bool go, float[K] u) { u = Neg(t) }>
         })",
      R"(<ir_version: 10, opset_import: ["" : 17, "local" : 1]>
         g (float[2] x) => (float[2] y) { t = local.f <slope = 0.5> (x) y = local.f:other (t) }
         <domain: "local", opset_import: ["" : 17]>
         f <slope, keep: int = 1> (a) => (b) {
           r = ReduceMax <axes = [0], keepdims: int = @keep> (a)
           b = LeakyRelu <alpha: float = @slope> (a)
         }
         <domain: "local", overload: "other", opset_import: ["" : 17]>
         f (a) => (b) <float[2] t> { k = Constant <value = float[300] {...}> () t = Neg(a) b = Abs(t) })",
  };
  for (const std::string& text : texts) check_round_trip(proto_of(text));
}

TEST_CASE("what Tenon has no use for survives, newer fields too") {
  onnx::ModelProto proto =
      proto_of("g (float[?,?] x) => (float[] y) <float w = {1}> { y = Elu <alpha = 2.0> (x) }");
  onnx::GraphProto& graph = *proto.mutable_graph();
  merge_fields("training_info { algorithm { name: 'step' } }", proto);
  merge_fields(R"(doc_string: 'g' quantization_annotation { tensor_name: 'y' }
      sparse_initializer { dims: 5 values { name: 's' data_type: 1 dims: 1 float_data: 7 }
                           indices { data_type: 7 dims: 1 int64_data: 3 } })",
               graph);
  merge_fields("doc_string: 'a'", *graph.mutable_node(0)->mutable_attribute(0));
  auto& dims = *graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape();
  merge_fields("dim_value: -1 denotation: 'DATA_BATCH'", *dims.mutable_dim(0));
  merge_fields("dim_param: ''", *dims.mutable_dim(1));
  graph.mutable_node(0)->set_name(std::string("\xff\0/:", 4));
  const std::string field_99 = "\x9a\x06\x01z";
  for (auto* message : std::vector<google::protobuf::Message*>{
           &proto, &graph, graph.mutable_node(0), graph.mutable_input(0), graph.mutable_output(0),
           graph.mutable_initializer(0)}) {
    REQUIRE(message->MergeFromString(field_99));
  }
  check_round_trip(proto);

  const Graph read = model_of(proto).graph;
  const Dims extents = *read[read.inputs()[0]].type.shape;
  CHECK(is_anonymous(extents[0].as_symbol().value()));
  CHECK(extents[0] != extents[1]);
}

TEST_CASE("each way to store a tensor is read and kept") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"data_type: 1 dims: 2 float_data: [1.5, -2]", "float32[2] {1.5, -2}"},
      {"data_type: 1 raw_data: '\\0\\0\\xc0\\x3f'", "float32[] {1.5}"},
      {"data_type: 1 dims: [0, 3]", "float32[0,3] {}"},
      {"data_type: 1 dims: 0 raw_data: ''", "float32[0] {}"},
      {"data_type: 3 dims: 2 int32_data: [-128, 5]", "int8[2] {-128, 5}"},
      {"data_type: 4 int32_data: 65535", "uint16[] {65535}"},
      {"data_type: 7 int64_data: -3 data_location: DEFAULT", "int64[] {-3}"},
      {"data_type: 8 dims: 2 string_data: ['a', '']", "string[2] {\"a\", \"\"}"},
      {"data_type: 9 dims: 2 int32_data: [0, 1]", "bool[2] {0, 1}"},
      {"data_type: 10 int32_data: 49152", "float16[] {-2}"},
      {"data_type: 11 double_data: 0.1", "float64[] {0.1}"},
      {"data_type: 12 uint64_data: 4294967295", "uint32[] {4294967295}"},
      {"data_type: 14 float_data: [1, 2]", "complex64[] {?}"},
      {"data_type: 22 dims: 3 int32_data: [255, 1]", "int4[3] {?, ?, ?}"},
  };
  for (const auto& [fields, expected] : cases) {
    onnx::ModelProto proto = bare_weight_proto();
    merge_fields(fields, *proto.mutable_graph()->mutable_initializer(0));
    CHECK(to_string(weight_of(model_of(proto))) == expected);
    check_round_trip(proto);
  }
}

TEST_CASE("a sparse initializer is read as a dense one") {
  for (const std::string indices :
       {"dims: 2 int64_data: [1, 2]", "dims: [2, 2] int64_data: [0, 1, 1, 0]"}) {
    onnx::ModelProto proto = bare_weight_proto();
    proto.mutable_graph()->clear_initializer();
    merge_fields(
        "dims: [2, 2] values { name: 'w' data_type: 1 dims: 2 float_data: [5, 6] }"
        "indices { data_type: 7 " +
            indices + "}",
        *proto.mutable_graph()->add_sparse_initializer());
    CHECK(to_string(weight_of(model_of(proto))) == "float32[2,2] {0, 5, 6, 0}");
  }
}

TEST_CASE("a sparse initializer of strings has empty ones for the rest") {
  onnx::ModelProto proto = proto_of("g () => (y) { y = Identity(w) }");
  merge_fields(
      "dims: 2 values { name: 'w' data_type: 8 dims: 1 string_data: 'a' } indices { data_type: 7 "
      "dims: 1 int64_data: 1 }",
      *proto.mutable_graph()->add_sparse_initializer());
  CHECK(to_string(weight_of(model_of(proto))) == R"(string[2] {"", "a"})");
}

TEST_CASE("a sparse Constant is read as a dense one, and stays sparse") {
  for (const std::string opset : {"11", "26"}) {
    onnx::ModelProto proto = proto_of("<opset_import: [\"\" : " + opset +
                                      "]> g () => (float[3] y) { w = Constant() y = Neg(w) }");
    merge_fields(
        "name: 'sparse_value' type: SPARSE_TENSOR sparse_tensor { dims: 3 "
        "values { data_type: 1 dims: 1 float_data: 5 } indices { data_type: 7 dims: 1 int64_data: "
        "2 } }",
        *proto.mutable_graph()->mutable_node(0)->add_attribute());
    CHECK(to_string(weight_of(model_of(proto))) == "float32[3] {0, 0, 5}");
    CHECK_THAT(print_model(model_of(proto)), contains("value = float[3] {0, 0, 5}"));
    check_round_trip(proto);
  }
}

TEST_CASE("of two imports of a domain, the highest counts") {
  CHECK(model_of(proto_of(R"(<opset_import: ["" : 13, "ai.onnx" : 11]> g () => () {})")).opset() ==
        13);
}

TEST_CASE("large tensors are shared with the model as written") {
  const Model model =
      model_of(proto_of("g () => (float[999] y) <float[999] w = {...}> { y = Identity(w) }"));
  CHECK(weight_of(as_written(model)).in().data == weight_of(model).in().data);
}

TEST_CASE("an initializer that is an input may be fed from IR version 4") {
  onnx::ModelProto proto = proto_of("g (float w) => (float y) <float w = {2}> { y = Neg(w) }");
  const Graph graph = model_of(proto).graph;
  CHECK(graph[graph.inputs().at(0)].fallback);
  CHECK_FALSE(graph[graph.inputs().at(0)].constant);
  proto.set_ir_version(3);
  CHECK(model_of(proto).graph.inputs().empty());
}

TEST_CASE("nodes out of order are sorted, and stale value_info is dropped") {
  const Model model =
      model_of(proto_of("g (float[2] x) => (float[2] y) <int64[2] t> { y = Abs(t) t = Neg(x) }"));
  CHECK(print_model(model) == print_model(model_of(proto_of(
                                  "g (float[2] x) => (float[2] y) { t = Neg(x) y = Abs(t) }"))));
}

TEST_CASE("changed types of inputs and outputs are written") {
  Model model = model_of(proto_of("g (float[N,C] x) => (float[N,C] y) { y = Neg(x) }"));
  model.graph.edit(model.graph.inputs()[0]).type.shape->front() = 8;
  model.graph.edit_port(0).declared.shape = Dims{8, Dim::symbol("C") * 2};
  CHECK_THAT(print_model(model), contains("(float[8,C] x) => (float[8,?] y)"));
}

TEST_CASE("a graph built in memory gets valid names, and its outputs keep theirs") {
  Model model;
  Graph& graph = model.graph;
  Builder builder(graph);
  const ValueId x = graph.add_input("x", {DType::float32, Dims{graph.fresh_symbol()}});
  const ValueId a = builder.op("Neg", {x}), b = builder.op("Abs", {a});
  const ValueId c = builder.op("Exp", {b});
  graph.edit(a).name = graph.edit(b).name = "x";
  graph.edit(c).name = "inner";
  for (const ValueId value : {a, b}) graph.edit(graph[value].producer).name = "twin";
  graph.add_output(c, {"y"});
  graph.add_output(c, {"again"});
  graph.add_output(x, {"passed"});
  graph.add_output(builder.ints({7}), {"seven"});
  graph.add_output(b, {.name = "kept", .internal = true});

  const onnx::ModelProto proto = written_proto(model);
  std::vector<std::string> nodes;
  for (const auto& node : proto.graph().node()) {
    nodes.push_back(node.output(0) + "=" + node.op_type() + "(" + node.input(0) + ")");
  }
  CHECK(nodes == std::vector<std::string>{"x_0=Neg(x)", "kept=Abs(x_0)", "y=Exp(kept)",
                                          "again=Identity(y)", "passed=Identity(x)"});
  CHECK(written_ops(graph).at("Identity") == 2);
  CHECK(proto.graph().node(0).name() == "twin");
  CHECK(proto.graph().node(1).name() != "twin");
  CHECK(proto.graph().initializer(0).name() == "seven");
  CHECK(proto.graph().output_size() == 4);
  CHECK_THAT(print_model(model), contains("main (float[?] x)") && contains("int64[1] seven)"));
}

TEST_CASE("nodes are counted with or without those of subgraphs") {
  const Model model = model_of(proto_of(R"(g (bool c, float x) => (float y) {
      y = If(c) <then_branch = yes () => (float a) { k = Constant <value = float {1}> () a = Add(x, k) },
                 else_branch = no () => (float b) {
                   b = acme.Run <plan = p (float x) => (float z) { z = Add(x, x) }> (x) }> })"));
  using Counts = std::map<std::string, size_t>;
  CHECK(written_ops(model.graph) == Counts{{"If", 1}});
  CHECK(written_ops_with_subgraphs(model.graph) == Counts{{"If", 1}, {"Add", 2}, {"acme.Run", 1}});
}

TEST_CASE("a constant is written where all its users see it") {
  Model model = model_of(proto_of(R"(g (bool c, float x) => (float y) {
      t = Neg(x)
      y = If(c) <then_branch = yes () => (float a) <float w = {2}> { a = Add(t, w) },
                 else_branch = no () => (float b) { b = Abs(t) }> })"));
  Graph& graph = model.graph;
  const Node& branch = graph[order(graph).back()];
  const auto yes = std::get<BlockId>(branch.attributes.at("then_branch"));
  const auto no = std::get<BlockId>(branch.attributes.at("else_branch"));
  const ValueId w = graph[order(graph, yes)[0]].inputs[1];
  SECTION("outside its home") {
    graph.set_input(order(graph)[0], 0, w);
    CHECK(written_proto(model).graph().initializer(0).name() == "w");
  }
  SECTION("as the output of a body") {
    graph.set_input(graph[no].sink, 0, w);
    CHECK_THAT(print_model(model), contains("b = Constant"));
  }
  SECTION("in a body before IR version 4") {
    model.ir_version = 3;
    CHECK_THAT(print_model(model), contains("w = Constant"));
  }
}

TEST_CASE("a Constant node that becomes an attribute is not left over") {
  Model model =
      model_of(proto_of("g (float[2] x) => (float[1,2] y) { k = Constant <value_ints = [0]> () y = "
                        "Unsqueeze(x, k) }"));
  model.opsets[""] = 11;
  CHECK_THAT(print_model(model), contains("{\n  y = Unsqueeze <axes = [0]> (x)\n}"));
}

TEST_CASE("new functions and domains are imported, and reference bodies left out") {
  Model model = model_of(proto_of(
      R"(<ir_version: 6, opset_import: ["" : 11]> g (float[2] x) => (float[2] y) { y = Neg(x) })"));
  for (const bool reference_only : {false, true}) {
    auto function = std::make_shared<Function>();
    function->domain = reference_only ? "vendor" : "local";
    function->name = "f";
    function->reference_only = reference_only;
    Builder body(function->body);
    const ValueId input = function->body.add_input("a", {DType::float32});
    function->body.add_output(body.op("ReduceSum", {input, body.ints({0})}), {"b"});
    model.graph.add_function(function);
    model.graph.add_node({.op = "f", .domain = function->domain}, model.graph.inputs());
  }
  const onnx::ModelProto proto = written_proto(model);
  CHECK(proto.ir_version() == 8);
  CHECK(proto.functions_size() == 1);
  CHECK(model_of(proto).opsets == Opsets{{"", 11}, {"local", 1}, {"vendor", 1}});
  CHECK_THAT(print_model(model), contains("b = ReduceSum <axes = [0]> (a)"));
}

TEST_CASE("functions follow a raised opset") {
  Model model = model_of(proto_of(R"(<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
      g (float[2] x) => (float[1] y) { y = local.f(x) }
      <domain: "local", opset_import: ["" : 17]> f (a) => (b) { b = ReduceMax <axes = [0]> (a) })"));
  model.opsets[""] = 21;
  const onnx::ModelProto proto = written_proto(model);
  CHECK(proto.ir_version() == 10);
  CHECK(proto.functions(0).opset_import(0).version() == 21);
  CHECK(proto.functions(0).node(0).op_type() == "Constant");
  CHECK(proto.functions(0).node(1).input_size() == 2);
}

TEST_CASE("any byte but 0 is true") {
  onnx::ModelProto proto = bare_weight_proto();
  merge_fields("data_type: 9 dims: 3 raw_data: '\\0\\2\\377'",
               *proto.mutable_graph()->mutable_initializer(0));
  CHECK(to_string(weight_of(model_of(proto))) == "bool[3] {0, 1, 1}");
}

TEST_CASE("empty scales that are no constant are left out of a Resize at a later opset") {
  Model model = parse_model({"graph", R"(<ir_version: 7, opset_import: ["": 12]>
      g (float[2] x, float[0] none, int64[1] size) => (y) { y = Resize(x, none, none, size) })"});
  model.opsets[""] = 13;
  CHECK(written_proto(model).graph().node(0).input(2).empty());
}

}  // namespace
}  // namespace tenon
