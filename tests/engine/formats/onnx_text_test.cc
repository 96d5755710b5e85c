#include <onnx/onnx_pb.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

#include "engine/formats/model_file.h"
#include "engine/formats/onnx_text/text.h"
#include "tests/catch.h"
#include "tests/engine/formats/onnx_protos.h"

namespace tenon {
namespace {

TEST_CASE("ONNX text with every construct is printed as it was read") {
  std::ostringstream file;
  file << std::ifstream("tests/engine/formats/data/every_construct.onnxtxt").rdbuf();
  CHECK(print_onnx_text(proto_of(file.str())) == file.str());
}

TEST_CASE("other spellings of ONNX text are understood") {
  const auto [text, printed] = GENERATE(table<std::string, std::string>({
      {"g () => () { y = a.b.F() }", R"(opset_import: ["": 26, "a.b": 1])"},
      {"g => () { y = F(x,,z,) # note\r\n }", R"(y = F(x, "", z))"},
      {"g () => () { y = F(x) <a: float = 1, b: floats = [1]> }", "<a = 1.0, b = [1.0]>"},
      {"g () => () { y = F <a = [1, 2.5], b = -Infinity> () }", "<a = [1.0, 2.5], b = -inf>"},
      {"g () => () { y = F <a = float t = {1}, b = [int8 {1}]> () }", "float {1}, b = [int8 {1}]"},
      {"g () => () { y = F <a = \"a-b\" () => () {}> () }", "a = a_b () => ()"},
      {"g (float[2*N, max(a, b) ] x) => () {}", R"t(float["2*N","max(a, b)"] x)t"},
      {"g (float[1] x = {2}) => () {}", "(float[1] x) => ()\n<\n  float[1] x = {2}"},
      {"g () => () <float x = {1e-45}> {}", "{1e-45}"},
      {"g () => () { y = x.\"a-b\".\"F!\"() }", "x.\"a-b\".\"F!\"()"},
      {R"(g () => () { y = F <a = "\r\0\q"> () })", R"("\r\0q")"},
      {"g () => () <float16[2] x = {1.0, -2.0}> {}", "{15360, 49152}"},
      {"g () => () <float6e3m2[5] x = {1, 63, 0, 42, 7}> {}", "{1, 63, 0, 42, 7}"},
      {"g (opaque(a.b, c) x, opaque(c) y, opaque(d,) z, opaque() w) => () {}",
       R"((opaque("a.b",c) x, opaque(c) y, opaque(d,) z, opaque() w))"},
  }));
  CHECK_THAT(print_onnx_text(proto_of(text)), contains(printed));
}

TEST_CASE("6-bit floats are kept, packed as raw data and one to an entry otherwise") {
  onnx::ModelProto proto =
      proto_of("g () => (float6e2m3[4] w) <float6e2m3[4] w = {1, 2, 3, 63}> {}");
  onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(0);
  CHECK(tensor.raw_data() == "\x81\x30\xfc");
  tensor.clear_raw_data();
  for (const int entry : {1, 2, 3, 63}) tensor.add_int32_data(entry);
  const Model model = decode_model(proto.SerializeAsString(), "typed");
  CHECK(model.graph[model.graph.outputs()[0]].constant.bytes().size() == 3);
  CHECK_THAT(print_model(as_written(model)), contains("{1, 2, 3, 63}"));
  tensor.set_int32_data(0, 64);
  CHECK_THROWS_WITH(decode_model(proto.SerializeAsString(), "typed"), contains("fit in 6 bits"));
}

TEST_CASE("mistakes in ONNX text are cited") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "1:1: expected the name of a graph, but the text ends"},
      {"g () => () {\n y = F(x", "2:9: expected ',' or ')'"},
      {"g ()\u00A0=> () {}", "1:5: expected '=>', but this character is not plain ASCII"},
      {"\x1b[1mg", "not plain ASCII\n   [1mg"},
      {"g (flaot[2] x) => () {}", "1:4: expected a type"},
      {"<version: 1> g () => () {}", "expected a field of the model"},
      {"g () => () <float[3] w = {1, 2}> {}", "needs 3 values, but there are 2"},
      {"g () => () <float[N] w = {1}> {}", "a shape of numbers"},
      {"g () => () <int8 w = {128}> {}", "out of range for int8"},
      {"g () => () <float6e2m3 w = {64}> {}", "out of range for float6e2m3"},
      {"g () => () <int32 w = {1.5}> {}", "expected an integer"},
      {"g () => () <float w = {1e39}> {}", "out of range"},
      {"g () => () <float16 w = {1e6}> {}", "out of range for float16"},
      {"<ir_version: 8, ir_version: 9> g () => () {}", "1:17: 'ir_version' is given twice"},
      {"g () => () <float w = {...}> {}", "data was left out"},
      {"g () => () { y = F <a = []> () }", "an empty list needs a type"},
      {"g () => () { y = F <a: int = [1]> () }", "a value of type int"},
      {"g () => () { y = F <a = same> () }", "a string needs double quotes"},
      {"g () => () { y = F <a = \"b> () }", "this string never ends"},
  }));
  CHECK_THROWS_WITH(proto_of(text, ElidedData::refused), contains(message));
}

TEST_CASE("nesting in ONNX text is limited") {
  const std::string opening = GENERATE("g () => () { y = If <b = ", "seq(");
  std::string text = "g () => () { y = F <a = ";
  for (int i = 0; i < 1000; ++i) text += opening;
  CHECK_THROWS_WITH(proto_of(text), contains("nested more than 100 deep"));
}

TEST_CASE("elided data is drawn from the tensor's name") {
  const std::string text = "g () => () <float[64] a = {...}, float[64] b = {...}> {}";
  const onnx::ModelProto model = proto_of(text);
  const std::string& bytes = model.graph().initializer(0).raw_data();
  CHECK(bytes == proto_of(text).graph().initializer(0).raw_data());
  CHECK(bytes != model.graph().initializer(1).raw_data());
  std::array<float, 64> values{};
  REQUIRE(bytes.size() == sizeof values);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  CHECK(std::ranges::all_of(values, [](float v) { return std::abs(std::abs(v) - 0.75) <= 0.5; }));
  CHECK(std::ranges::min(values) * std::ranges::max(values) < 0);
  CHECK_THAT(print_onnx_text(model, 63), contains("float[64] a = {...}"));
}

TEST_CASE("a subgraph that is named like a number is read back") {
  const std::string name = GENERATE("nan", "Inf", "infinity");
  const Model model = parse_model(
      {"m.onnxtxt",
       "g (bool c, float x) => (y) { y = If(c) <then_branch = \"" + name +
           "\" () => (a) { a = Relu(x) }, else_branch = e () => (b) { b = Neg(x) }> }"});
  CHECK_NOTHROW(parse_model({"again.onnxtxt", print_model(model)}));
}

}  // namespace
}  // namespace tenon
