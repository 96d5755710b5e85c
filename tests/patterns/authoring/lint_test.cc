#include "patterns/authoring/lint.h"

#include "tests/patterns/harness.h"

namespace tenon {
namespace {

std::string findings_in(const std::string& rules, bool advice = false) {
  std::string text;
  for (const LintFinding& finding : lint({pack_of_rules(rules)})) {
    if (finding.is_advice() == advice) text += finding.message + "\n";
  }
  return text;
}

std::string rule_text(const std::string& name, const std::string& match, const std::string& rewrite,
                      const std::string& more = "") {
  return fmt::format("- name: {}\n  match: {}\n  rewrite: {}\n  {}\n", name, match, rewrite, more);
}

TEST_CASE("lint finds each kind of mistake") {
  for (const auto& [rules, finding] : std::vector<std::pair<std::string, std::string>>{
           {rule_text("A", "Neg(x) * y", "-(x * y)", "requires: rank(x) == 1") +
                rule_text("B", "q * Neg(p)", "-(p * q)", "requires: rank(p) == 1"),
            "B is a duplicate of A (pack.yaml:3:3)"},
           {rule_text("A", "(Abs | Relu)(Abs(x))", "Abs(x)") +
                rule_text("B", "Abs(Abs(Neg(x)))", "Abs(x)", "worth: rank(x) == 1"),
            "B is shadowed by A (pack.yaml:3:3)"},
           {rule_text("A", "x * 2", "x + x") +
                rule_text("B", "x * is_constant()", "Sum(x)", "priority: 1"),
            "A is shadowed by B"},
           {rule_text("A", "x - y", "x + Neg(y)") + rule_text("B", "Neg(b) + a", "a - b"),
            "B and A (pack.yaml:3:3) undo each other"},
           {rule_text("A", "x + y", "y + x"), "A fires on its own result"},
           {rule_text("A", "x * 2", "x + x", "requires: is_float(x)") +
                rule_text("B", "x + x", "x * 2",
                          "examples: g (float[2] x) => (y) { y = Add(x, x) }"),
            "undo each other"},
           {rule_text("A", "Neg(Neg(x))", "x", "let: {spare: rank(x)}"), "nothing uses 'spare'"},
           {rule_text("A", "Neg(Neg(x))", "x") + "patterns: {spare: Relu}", "nothing uses 'spare'"},
           {rule_text("A", "Neg(Neg(x))", "f(x)", "let: {f(a): x}"),
            "does not use its parameter 'a'"},
           {rule_text("A", "x * scale / scael", "x"),
            "nothing uses 'scael'; did you mean 'scale'?"},
           {rule_text("A", "Conv(x * s, w)", "Conv(x, w * s)"),
            "drops auto_pad, dilations, group, kernel_shape, pads, strides of Conv"},
           {rule_text("A", "x * HardSigmoid(x, beta=0.5)", "HardSwish(x)"),
            "drops alpha of HardSigmoid"},
           {rule_text("A", "Log(Softmax(x))", "LogSoftmax(x)"), "drops axis of Softmax"},
           {rule_text("A", "TopK(x, [1], axis=0)", "ReduceMax(x, [0])"),
            "drops largest, sorted of TopK"},
           {rule_text("A", "Neg(Neg(x))", "x", "examples: g (float x) => (y) { y = Neg(z) }"),
            "A: this example fails"},
           {rule_text("A", "Transpose(Transpose(x))", "x"), "drops perm of Transpose"},
           {rule_text("A", "(Relu | Elu)(Identity(x))", "root.op(x)"), "drops alpha of Elu"},
           {rule_text("A", "Gemm(a, b, alpha=1, beta=_)", "MatMul(a, b)",
                      "requires: root.attrs.transA == 0"),
            "drops transB of Gemm"},
       }) {
    INFO(rules);
    CHECK_THAT(findings_in(rules), contains(finding));
  }
}

TEST_CASE("lint is silent on their right counterparts") {
  for (const std::string& rules : {
           rule_text("A", "Abs(Abs(Neg(x)))", "Abs(x)") + rule_text("B", "Abs(Abs(x))", "Abs(x)"),
           rule_text("A", "x - y", "x", "requires: all(y == 0)") +
               rule_text("B", "x - y", "-y", "requires: all(x == 0)"),
           rule_text("A", "x - x", "x * 0") + rule_text("B", "x - y", "x + -y"),
           rule_text("A", "x * Sigmoid(x)", "Swish(x)") +
               rule_text("B", "x * Sigmoid(x)", "x / (1 + Exp(-x))"),
           rule_text("A", "x - y", "x + Neg(y)", "worth: rank(y) == 0") +
               rule_text("B", "Neg(b) + a", "a - b", "worth: rank(b) > 0"),
           rule_text("A", "{a: is_constant(), b: is_constant(), r: x * a * b}", "x * (a * b)"),
           rule_text("A", "(x + y) + z", "x + (y + z)", "worth: numel(y + z) < numel(x + y)"),
           rule_text("A", "Conv(x * s, w)", "Conv(x, w * s, **root.attrs)"),
           rule_text("A", "x * HardSigmoid(x, alpha=1 / 6, beta=0.5)", "HardSwish(x)"),
           rule_text("A", "{s: Softmax(x), r: Log(s)}", "LogSoftmax(x, axis=s.attrs.axis)"),
           rule_text("A", "{s: Softmax(x), r: Relu(s)}", "s"),
           rule_text("A", "{s: Softmax(x), r: Log(s)}", "LogSoftmax(x, axis=axis_of(s))",
                     "let: {axis_of(n): n.attrs.axis}"),
           rule_text("A", "LeakyRelu(Relu(x), alpha=_)", "Relu(x)"),
           rule_text("A", "Cast(x)", "x", "requires: dtype(root) == dtype(x)"),
       }) {
    INFO(rules);
    CHECK(findings_in(rules).empty());
  }
}

TEST_CASE("missing examples are advice") {
  const std::string graph = "g (float[2] x) => (y) { y = Abs(x) }";
  CHECK(findings_in(rule_text("A", "Abs(x)", "x"), true) == "A has no example on which it fires\n");
  CHECK(findings_in(rule_text("A", "Abs(x)", "x", "requires: is_unsigned(x)\n  examples: " + graph),
                    true) == "A has guards, but no example that is refused\n");
}

TEST_CASE("functions that differ in the order of their parameters make no duplicate") {
  const auto guarded = [](const char* name, const char* parameters) {
    return rule_text(
        name, "Neg(x - y)", "y - x",
        fmt::format("let: {{'f({})': rank(a) < rank(b)}}\n  requires: f(x, y)", parameters));
  };
  CHECK_THAT(findings_in(guarded("A", "a, b") + guarded("B", "a, b")), contains("duplicate"));
  CHECK(findings_in(guarded("A", "a, b") + guarded("B", "b, a")).empty());
}

}  // namespace
}  // namespace tenon
