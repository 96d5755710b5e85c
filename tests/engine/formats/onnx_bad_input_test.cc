#include <google/protobuf/text_format.h>

#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/random.h"
#include "tests/catch.h"
#include "tests/engine/formats/onnx_protos.h"

namespace tenon {
namespace {

using BadCases = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("files that are no models are recognised") {
  const BadCases cases = {
      {"", "the file is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"},
      {"PK\x03\x04 archive/data.pkl", "PyTorch checkpoint"},
      {"\x80\x02\x8a\x0a", "PyTorch checkpoint"},
      {"<!DOCTYPE html>", "a web page"},
      {std::string("\x40\0\0\0\0\0\0\0{\"w\":", 13), "safetensors"},
      {"<ir_version: 10>", ".onnxtxt"},
      {"\x08\x07", "it has no graph"},
      {"\x08\x07\x3a\xff\xff\xff\xff\xff\x7f", "the field at byte 2 of 9"},
  };
  for (const auto& [bytes, message] : cases) {
    CHECK_THROWS_WITH(decode_model(bytes, "m.onnx"), contains("m.onnx: ") && contains(message));
  }
}

TEST_CASE("a file that is cut short is refused, and a damaged one never crashes") {
  const std::string whole = proto_of(R"(g (bool c, float[300] x) => (float[300] y) {
      y = If(c) <then_branch = yes () => (float[300] a) <float[300] w = {...}> { a = Add(x, w) },
                 else_branch = no () => (float[300] b) { b = Elu <alpha = 0.5> (x) }> })")
                                .SerializeAsString();
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(decode_model(whole.substr(0, size), "m.onnx"), Error);
  }
  Random random(1);
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    std::string damaged = whole;
    damaged[random.integer(0, std::ssize(whole) - 1)] = static_cast<char>(random.bits());
    try {
      encode_model(decode_model(damaged, "m.onnx"));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("graphs that make no sense are refused") {
  const BadCases cases = {
      {"(float x) => (float y) { a = Neg(y) y = Abs(a) }", "cycle"},
      {"(float x) => (float y) { [n] y = Add(x, z) }", "Add 'n': nothing defines its input 'z'"},
      {"(float x) => (float y) { z = Neg(x) }", "nothing defines the output 'y'"},
      {"(float x) => (float y) { y = Neg(x) y = Abs(x) }", "node 1 (Abs): 'y' is defined twice"},
      {"(float x, float x) => (float x) {}", "'x' is defined twice"},
      {"(float w) => (float w) <float w = {1}, float w = {2}> {}", "'w' is defined twice"},
      {"(float[3] w) => (float[3] w) <int32[3] w = {1, 2, 3}> {}", "its initializer is int32[3]"},
      {"(float x) => (float y) { y = Elu <alpha = 1.0, alpha = 2.0> (x) }", "given twice"},
      {"(float x) => (float y) { y = Elu <alpha: float = @a> (x) }", "is in no function"},
      {"(float[4294967296,4294967296] x) => (float x) {}", "input 'x': the size of the shape"},
      {"(float x) => (float y) { y = a.B <all = [h () => (float z) { z = Neg(x) }]> () }",
       "a list of graphs uses 'x'"},
  };
  for (const auto& [graph, message] : cases) {
    CHECK_THROWS_WITH(model_of(proto_of("g " + graph)),
                      contains("case.onnx: ") && contains(message));
  }
}

TEST_CASE("tensors and attributes that contradict themselves are refused") {
  const std::string one = "values { name: 's' data_type: 1 dims: 1 float_data: 1 } ";
  const BadCases cases = {
      {"initializer { data_type: 1 dims: 2 float_data: 1 }",
       "4 bytes of data, but float32[2] takes 8"},
      {"initializer { data_type: 7 raw_data: 'abc' }", "3 bytes of data"},
      {"initializer { data_type: 7 float_data: [1, 2] }", "0 bytes of data"},
      {"initializer { data_type: 1 dims: 1099511627776 }", "0 bytes of data"},
      {"initializer { data_type: 1 float_data: 1 raw_data: 'abcd' }", "more than one field"},
      {"initializer { data_type: 8 dims: 2 string_data: 'a' }", "1 strings do not fill"},
      {"initializer { name: 'w' data_type: 1 dims: -1 }",
       "initializer 'w': the shape [-1] has a negative"},
      {"initializer { data_type: 1 dims: [4294967296, 4294967296] }", "overflows"},
      {"initializer { data_type: 99 }", "number 99"},
      {"initializer { data_type: 2 int32_data: 256 }", "256 does not fit in 8 bits"},
      {"initializer { data_type: 3 int32_data: -200 }", "-200 does not fit in 8 bits"},
      {"initializer { data_type: 12 uint64_data: 4294967296 }", "does not fit in 32 bits"},
      {"node { op_type: 'Elu' attribute { name: 'alpha' type: FLOAT i: 2 } }",
       "attribute 'alpha': its type is FLOAT, but its value is INT"},
      {"node { op_type: 'Elu' attribute { name: 'alpha' f: 2 } }", "its type is UNDEFINED"},
      {"sparse_initializer { dims: 3 values { name: 's' data_type: 1 dims: 2 float_data: [1, 2] } "
       "indices { data_type: 7 dims: 2 int64_data: [1, 1] } }",
       "element 1 is given twice"},
      {"sparse_initializer { dims: 1099511627776 " + one + "}", "the limit is"},
      {"sparse_initializer { dims: 2 " + one + "indices { data_type: 7 dims: 1 int64_data: 2 } }",
       "index 2 is outside"},
      {"sparse_initializer { dims: 2 " + one + "indices { data_type: 7 dims: 0 } }",
       "cannot place"},
  };
  for (const auto& [fields, message] : cases) {
    onnx::ModelProto proto = proto_of("g (float x) => (float x) {}");
    REQUIRE(google::protobuf::TextFormat::MergeFromString(fields, proto.mutable_graph()));
    CHECK_THROWS_WITH(model_of(proto), contains(message));
  }
}

TEST_CASE("subgraphs may nest up to the limit") {
  const auto nested = [](int depth) {
    onnx::ModelProto proto = proto_of("g (float x) => (float x) {}");
    onnx::GraphProto* graph = proto.mutable_graph();
    for (int i = 0; i < depth; ++i) {
      onnx::NodeProto& node = *graph->add_node();
      node.set_op_type("Wrap");
      node.set_domain("acme");
      node.add_attribute()->set_type(onnx::AttributeProto::GRAPH);
      graph = node.mutable_attribute(0)->mutable_g();
    }
    return proto;
  };
  CHECK(as_written(model_of(nested(limits::kNesting))).graph.block_slots() == limits::kNesting + 1);
  for (const int depth : {limits::kNesting + 1, 4 * limits::kNesting}) {
    CHECK_THROWS_WITH(model_of(nested(depth)), contains("more than 100 deep"));
  }
}

}  // namespace
}  // namespace tenon
