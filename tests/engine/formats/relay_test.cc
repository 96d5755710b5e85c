#include "engine/formats/relay/relay.h"

#include <cmath>

#include "engine/graph/order.h"
#include "engine/interpreter/program.h"
#include "engine/ops/builder.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/random.h"
#include "tests/catch.h"

namespace tenon {
namespace {

using Pieces = std::vector<std::string>;

Model relay_model(const std::string& text, const ReadOptions& options = {}) {
  return read_relay(Source("m.relay", text), options);
}

Model onnx_twin(const std::string& text) {
  return parse_model(Source("twin", text), {.stand_ins = true});
}

Pieces split_at(const std::string& text, const std::string& separator) {
  Pieces pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return pieces;
}

/// Each case is its title, then its sections.
std::vector<Pieces> relay_cases(const std::string& file) {
  const Pieces texts = split_at(read_file("tests/engine/formats/data/" + file), "\n=== ");
  std::vector<Pieces> cases;
  for (std::string text : Pieces(texts.begin() + 1, texts.end())) {
    cases.push_back(split_at(text.insert(text.find('\n'), "\n---"), "\n---\n"));
    cases.back().emplace_back();
  }
  return cases;
}

std::vector<Datum> seeded_results(const Graph& graph) {
  Random random(1);
  std::vector<Datum> inputs;
  for (const ValueId input : graph.inputs()) {
    Shape shape;
    for (const Dim& extent : *graph[input].type.shape)
      shape.push_back(extent.as_number().value_or(2));
    std::vector<double> elements(element_count(shape));
    for (double& element : elements) element = random.uniform(-4, 4);
    inputs.emplace_back(Tensor::from_doubles(graph[input].type.dtype, shape, elements));
  }
  return Program(Region::whole(graph)).run(inputs);
}

void check_same_results(const Model& model, const Model& twin) {
  const std::vector<Datum> found = seeded_results(model.graph);
  const std::vector<Datum> expected = seeded_results(twin.graph);
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    const auto& a = std::get<Tensor>(found[i]);
    const auto& b = std::get<Tensor>(expected[i]);
    INFO("result " << i << " is " << to_string(a) << ", not " << to_string(b));
    const auto is_close = [](double x, double y) {
      return std::abs(x - y) <= 1e-5 * (1 + std::abs(y));
    };
    CHECK((a.dtype() == b.dtype() && a.shape() == b.shape() &&
           std::ranges::equal(a.to_doubles(), b.to_doubles(), is_close)));
  }
}

void check_written(const Model& model, const std::string& pieces) {
  const std::string text = write_relay(model);
  INFO(text);
  check_same_results(relay_model(text), model);
  for (const std::string& piece : split_at(pieces, "\n")) {
    INFO(piece);
    const bool is_forbidden = piece.starts_with("no ");
    CHECK((text.find(piece.substr(is_forbidden ? 3 : 0)) == std::string::npos) == is_forbidden);
  }
}

TEST_CASE("Relay text means what its ONNX twin does") {
  const Pieces sections = GENERATE(from_range(relay_cases("relay_read.txt")));
  INFO(sections[0]);
  const Model model = relay_model(sections[1]);
  check_same_results(model, onnx_twin(sections[2]));
  check_written(model, sections[3]);
}

TEST_CASE("ONNX graphs keep their meaning as Relay text") {
  const Pieces sections = GENERATE(from_range(relay_cases("relay_write.txt")));
  INFO(sections[0]);
  check_written(onnx_twin(sections[1]), sections[2]);
}

TEST_CASE("layouts outlive the nodes that spelled them") {
  const std::string layouts = GENERATE(R"(data_layout="NHWC", kernel_layout="HWIO")",
                                       R"(data_layout="NHWC2c", kernel_layout="OIHW2i4o")");
  const std::string conv = "channels=4, kernel_size=[2, 2], " + layouts + ")";
  Model model =
      relay_model("fn (%x: Tensor[(1, 4, 5, " +
                      std::string(layouts.find("2c") == std::string::npos ? "4" : "2, 2") +
                      "), float32]) { nn.conv2d(nn.conv2d(%x, meta[relay.Constant][0], " + conv +
                      ", meta[relay.Constant][0], " + conv + " }",
                  {.stand_ins = true});
  Graph& graph = model.graph;
  std::vector<NodeId> convs = order(graph);
  std::erase_if(convs, [&](NodeId id) { return graph[id].op != "Conv"; });
  REQUIRE(convs.size() == 2);

  // As after optimising: the weights are folded, and plain element-wise ops join the convolutions.
  const Model folded =
      onnx_twin("g () => (s, w) <float[4,1,1] s = {...}, float[4,4,2,2] w = {...}> {}");
  const ValueId scale = graph.add_constant(folded.graph[folded.graph.outputs()[0]].constant);
  const ValueId kernel = graph.add_constant(folded.graph[folded.graph.outputs()[1]].constant);
  Builder builder(graph);
  graph.set_input(convs[1], 0,
                  builder.op("Mul", {builder.op("Relu", {graph[convs[0]].outputs[0]}), scale}));
  for (const NodeId id : convs) graph.set_input(id, 1, kernel);
  check_written(model, conv + ";\n" + conv + "\nno transpose\nno reshape");
}

TEST_CASE("constants without data are inputs, or stand-ins on request") {
  const std::string text = R"(fn (%x: Tensor[(2), float32]) {
    %0 = multiply(%x, meta[relay.Constant][0] /* ty=Tensor[(2), float32] span=a:0:0 */);
    add(%0, stack((1f, 2f)))
  })";
  Model model = relay_model(text);
  CHECK(model.absent_constants == Pieces{"meta[relay.Constant][0]"});
  CHECK(model.graph.inputs().size() == 2);
  CHECK(model.graph[BlockId::main].ports[0].name == "output");

  const NodeId add = model.graph[model.graph.outputs()[0]].producer;
  model.graph.set_input(add, 1,
                        model.graph.add_constant(Tensor::ints({3, 4}).cast(DType::float32)));
  check_written(model, "(%x, meta[relay.Constant][0] /*\nmeta[relay.Constant][1]");
  CHECK(relay_model(write_relay(model)).absent_constants == model.absent_constants);

  const Model filled = relay_model(text, {.stand_ins = true});
  CHECK(filled.absent_constants.empty());
  CHECK(filled.graph.inputs().size() == 1);
}

TEST_CASE("mistakes in Relay text are cited") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"argsort(%x)", "m.relay:2:1: argsort: this op is not supported"},
      {"%7 = squeeze(%x, axis=[1]); %7", "%7 = squeeze: axis 1 of float32[1,2,4,4] has extent 2"},
      {"nn.softmax(%x, axes=1)", "unknown attribute 'axes'; did you mean 'axis'?"},
      {"nn.softmax(%x, axis=\"a\")", "'axis' must be given as an integer"},
      {"exp(%x, %x)", "2 operands are too many"},
      {"add(%x)", "operand 2 is missing"},
      {"add(%x, 1)", "the operands are float32 and int32"},
      {"add(%x, %y)", "%y is not defined"},
      {"add(%x, 3000000000)", "out of range for int32"},
      {"add(%x, meta[relay.Constant][0])", "the type of 'meta[relay.Constant][0]' is not given"},
      {"(%x,).1", "the tuple has no field 1"},
      {"let %y: int32 = %x; %y", "is declared as int32"},
      {"@main(%x)", "recursive"},
      {"if (True) { %x } else { %x }", "'if' is not supported"},
      {"nn.conv2d(%x, %x, data_layout=\"NCHH\")", "\"NCHH\" is not a layout"},
      {"nn.conv2d(%x, %x, out_layout=\"NCHW2c\")", "the blocks of NCHW2c do not divide"},
      {"nn.conv2d(%x, %x, channels=3)", "the data and attributes call for [3,2,?,?]"},
      {"nn.max_pool2d(%x, pool_size=[1], strides=[2], ceil_mode=True)", "starts in the padding"},
      {"%x } #[metadata] {\"root\": 1", "the metadata is damaged"},
      {R"(%x } #[metadata] {"root": 0.5, "nodes": [{}])", "an index is not a whole number"},
      {"%x /* ", "this comment never ends"},
      {std::string(1000, '('), "nested more than 100 deep"},
  }));
  CHECK_THROWS_WITH(relay_model("def @main(%x: Tensor[(1, 2, 4, 4), float32]) {\n" + body + "}"),
                    contains(message));
}

TEST_CASE("a short Relay text cannot expand without end") {
  std::string text = "fn (%x: float32) { %0 = fn (%v) { %v };";
  for (int i = 1; i < 40; ++i)
    text += fmt::format("%{0} = fn (%v) {{ %{1}(%{1}(%v)) }};", i, i - 1);
  CHECK_THROWS_WITH(relay_model(text + "%39(%x) }"), contains("expands to more than"));
}

TEST_CASE("what Relay text cannot express is named") {
  const auto [nodes, message] = GENERATE(table<std::string, std::string>({
      {"[norm] y = LRN <size = 1> (x)", "Relay text cannot express LRN 'norm'"},
      {"y = ConvTranspose <output_shape = [5], strides = [2]> (x, x)", "its padding is negative"},
      {"y = LeakyRelu <alpha = nan> (x)", "there is no literal for nan"},
      {"p, y = MaxPool <kernel_shape = [1]> (x)", "only its first result"},
      {"t = my.Reshape() y = Conv(t, x)", "cannot express the Conv"},
      {"t = my.Transpose <perm = [0, 1, 99]> (x) y = Conv(t, x)", "cannot express the Conv"},
  }));
  CHECK_THROWS_WITH(write_relay(onnx_twin("g (float[1,1,2] x) => (y) {" + nodes + "}")),
                    contains(message));
}

}  // namespace
}  // namespace tenon
