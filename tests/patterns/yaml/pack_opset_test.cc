#include <fmt/format.h>

#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "tests/patterns/harness.h"

namespace tenon {
namespace {

/// The model's text after one rule, in a pack that starts with `keys`. Nothing checks the rewrite,
/// and the old node stays.
std::string text_after(const std::string& keys, const std::string& match,
                       const std::string& rewrite, int opset, const std::string& nodes) {
  Model model = model_from(fmt::format(R"(<opset_import: ["" : {}]>
      g (float[3,4] a, float[2,3,4] cube, float[] any, float[4,4] w, float[1,2,4,4] image,
         int32[3] whole, int64[3,4] at, int32[1,1] narrow, int64 n) => (y) {{ {} }})",
                                       opset, nodes));
  const auto pack = pack_from(fmt::format(
      "format: 1\n{}rules:\n  - name: R\n    match: {}\n    rewrite: {}\n", keys, match, rewrite));
  Graph& graph = model.graph;
  declare_ops(graph, ops_in_sight(pack->rules.at(0)));
  to_rule(pack->rules.at(0)).propose(graph, order(graph).back(), [&](const Proposal& proposal) {
    Draft draft(graph, BlockId::main);
    const Replacement made = proposal.build(draft).at(0);
    if (auto reason = inexpressible(graph, graph[made.to].producer, opset)) throw Error(*reason);
    graph.replace_uses(made.from, made.to);
    return true;
  });
  return print_model(model);
}

bool matches_in_pack(const std::string& keys, int opset, const std::string& node) {
  const std::string nodes = "t = " + node + " y = Identity(t)";
  return text_after(keys, "Identity(any_op)", "Size(root.inputs[0])", opset, nodes).find("Size") !=
         std::string::npos;
}

TEST_CASE("a pack matches only what its opset can say") {
  const auto [opset, node, is_old] = GENERATE(table<int, std::string, bool>({
      {29, "Gemm(a, w)", true},
      {29, "Gemm(cube, w)", false},
      {29, "Gemm(any, w)", false},
      {9, "Gemm(any, w, w)", true},
      {28, "Gemm(any, w)", true},
      {28, "Mod<fmod = 1>(a, a)", true},
      {28, "Mod(a, a)", false},
      {28, R"(SpaceToDepth<blocksize = 2, mode = "DCR">(image))", true},
      {28, R"(SpaceToDepth<blocksize = 2, mode = "CRD">(image))", false},
      {29, R"(ScatterElements<reduction = "add">(w, at, a))", true},
      {29, R"(ScatterElements<reduction = "mean">(w, at, a))", false},
      {29, "GatherND(w, narrow)", false},
      {28, R"(BitShift<direction = "LEFT">(whole, whole))", false},
      {17, "HammingWindow(n)", true},
      {29, "HammingWindow(n)", false},
      {29, "MeanVarianceNormalization(image)", true},
      {29, "MeanVarianceNormalization<epsilon = 0.1>(image)", false},
      {29, "Log1p(a)", false},
  }));
  INFO(node << " at opset " << opset);
  CHECK(matches_in_pack("", opset, node) == is_old);
  CHECK(matches_in_pack("opset: 29\n", opset, node));
}

TEST_CASE("a pack of the default opset matches an op on the dtypes that it has since lost") {
  CHECK(matches_in_pack("", 13, "ReduceLogSum(whole)"));
  CHECK_FALSE(matches_in_pack("opset: 29\n", 13, "ReduceLogSum(whole)"));
}

TEST_CASE("a rule builds what its pack's opset means") {
  const auto window = [](const std::string& keys, int opset) {
    return text_after(keys, "HannWindow(n)", "HammingWindow(n)", opset, "y = HannWindow(n)");
  };
  CHECK_THAT(window("", 17), contains("= HammingWindow(n)"));
  CHECK_THAT(window("", 29), contains("HammingWindow <alpha = 0.543"));
  CHECK_THAT(window("opset: 29\n", 29), contains("= HammingWindow(n)"));
  CHECK_THROWS_WITH(window("opset: 29\n", 17), contains("cannot be written at opset 17"));

  const auto product = [](const std::string& keys, int opset, const std::string& left) {
    return text_after(keys, "MatMul(a, b)", "Gemm(a, b)", opset, "y = MatMul(" + left + ", w)");
  };
  CHECK_THAT(product("", 13, "any"), contains("Gemm"));
  CHECK_THAT(product("opset: 29\n", 29, "cube"), contains("Gemm"));
  CHECK_THROWS_WITH(product("opset: 29\n", 28, "cube"), contains("may not be a matrix"));
}

TEST_CASE("attrs leaves out what is newer than the pack") {
  CHECK_THAT(text_after("", "HammingWindow(n)", "HannWindow(n, **root.attrs)", 17,
                        "y = HammingWindow<periodic = 0>(n)"),
             contains("HannWindow <periodic = 0> (n)"));
}

TEST_CASE("a pack's own op keeps a name that ONNX has since taken") {
  const std::string ops =
      "ops:\n  - domain: my\n    function: 'SwiGLU (a) => (y) { y = Neg(a) }'\n";
  CHECK_THAT(text_after(ops, "Neg(x)", "SwiGLU(x)", 29, "y = Neg(a)"), contains("my.SwiGLU(a)"));
}

TEST_CASE("what is newer than a pack's opset is refused with the opset that has it") {
  const auto error_in = [](const std::string& keys, const std::string& match) {
    return error_from([&] { text_after(keys, match, "x", 29, "y = Neg(a)"); });
  };
  CHECK_THAT(error_in("", "Log1p(x)"), contains("give the pack 'opset: 29'"));
  CHECK_THAT(error_in("", "SpaceToDepth(x, mode='CRD')"), contains("give the pack 'opset: 28'"));
  CHECK_THAT(error_in("opset: 99\n", "Neg(x)"),
             contains("pack.yaml:2:8: opset 99 needs a newer Tenon"));
  CHECK_THAT(error_in("opset: 13\n", "Neg(x)"), contains("26 or newer"));
}

}  // namespace
}  // namespace tenon
