#include <cmath>

#include "engine/ops/validity.h"
#include "engine/optimize/optimize.h"
#include "engine/rewrite/key_parts.h"
#include "engine/rewrite/rule_index.h"
#include "engine/support/random.h"
#include "kernels/threads.h"
#include "patterns/match/pattern_rule.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

RuleSet rules_from(const std::string& entries) {
  return to_rule_set({Library().parse({"test.yaml", "format: 1\nrules:\n" + entries})});
}

std::string rule(const std::string& name, const std::string& match, const std::string& rewrite,
                 const std::string& more = "") {
  return fmt::format("- name: {}\n  match: {}\n  rewrite: {}\n  {}\n", name, match, rewrite, more);
}

Model chain_of(const std::string& op, int length) {
  std::string nodes;
  for (int i = 0; i < length; ++i) nodes += fmt::format("v{} = {}(v{})\n", i + 1, op, i);
  return model_from(fmt::format("g (float[4] v0) => (float[4] v{}) {{ {} }}", length, nodes));
}

TEST_CASE("a C++ callback rewrites to a fixed point, or once") {
  const Pattern x = wildcard(), twice = is_op("Relu")(is_op("Relu")(x));
  const auto callback = [&](const Match& match, Draft& draft) {
    return draft.op("Relu", {match[x]});
  };
  Model model = chain_of("Relu", 1000);
  const RewriteReport report = rewrite(model, twice, callback);
  CHECK(ops_of(model.graph) == "Relu");
  CHECK(report.checked == 999);
  CHECK(report.unsettled.empty());

  const auto doubled = [&](const Match& match, Draft& draft) {
    return draft.op("Abs", {draft.op("Abs", {match[x]})});
  };
  model = chain_of("Abs", 2);
  rewrite(model, is_op("Abs")(x), doubled, {.once = true});
  CHECK(ops_of(model.graph) == "Abs Abs Abs Abs");
}

TEST_CASE("only what a rewrite touched is visited again") {
  const Pattern x = wildcard();
  int visits = 0;
  const Pattern counted =
      is_op("Relu")(is_op("Relu")(x)).where([&](const Graph&, ValueId) { return ++visits > 0; });
  Model model = chain_of("Relu", 500);
  rewrite(model, counted,
          [&](const Match& match, Draft& draft) { return draft.op("Relu", {match[x]}); });
  CHECK(visits < 3 * 500);
}

TEST_CASE("a node meets only the rules whose ops, attributes and scalars it has upstream") {
  RuleSet rules = rules_from(
      rule("Near", "Relu(Elu(x))", "x") + rule("Far", "Relu(Elu(Mul(Neg(x), y)))", "x") +
      rule("FarMiss", "Relu(Elu(Mul(Exp(x), y)))", "x") +
      rule("Either", "Relu((Sin | Elu)(Mul(x, y))) | Cos(x)", "x") +
      rule("OtherRoot", "Elu(Mul(x, y))", "x") + rule("Default", "Relu(Elu(x, alpha=1.0))", "x") +
      rule("OtherAlpha", "Relu(Elu(x, alpha=2.0))", "x") +
      rule("Rounded", "Relu(Elu(0.7 * x))", "x") + rule("OtherScalar", "Relu(Elu(0.8 * x))", "x"));
  std::string asked;
  RuleIndex index;
  for (Rule& each : rules.rules) {
    each.propose = [&, name = each.name](const Graph&, NodeId, const Offer&) {
      asked += name + " ";
    };
    index.add(each);
  }
  Model model = model_from(R"(g (bfloat16 x) => (y) <bfloat16 k = {0.7}> {
    a = Neg(x) b = Mul(a, k) c = Elu(b) y = Relu(c) })");
  index.try_at(model.graph, first_node(model.graph, "Relu"), {}, [](const Rule&) { return true; },
               {});
  CHECK(asked == "Near Far Either Default Rounded ");
}

TEST_CASE("the index lets a scalar through however its dtype rounds it") {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const double number = std::exp2(random.uniform(-20, 20)), tolerance = random.uniform(0, 0.003);
    const std::set<std::string> parts = scalar_key_parts(number, tolerance);
    for (const DType dtype : {DType::bfloat16, DType::float16, DType::float32}) {
      const double rounded = Tensor::scalar(dtype, number).at(0);
      const double found = rounded * (1 + random.uniform(-tolerance, tolerance));
      CAPTURE(number, found);
      REQUIRE((parts.empty() || parts.contains(scalar_key_part(found))));
    }
  }
}

TEST_CASE("running ahead of the checks gives what waiting for each gives") {
  const auto outcome = [](int threads, int wrong_at) {
    std::string nodes;
    constexpr int kBlocks = 520;
    for (int i = 0; i < kBlocks; ++i) {
      nodes += fmt::format("m{0} = {2}(v{0}, c) v{1} = Neg(m{0})\n", i, i + 1,
                           i == wrong_at ? "Add" : "Div");
    }
    Model model = model_from(fmt::format(
        "g (float[4] v0) => (float[4] v{}) <float c = {{1.1}}> {{ {} }}", kBlocks, nodes));
    const RuleSet rules = rules_from(rule("Right", "Neg(x / c)", "x * (-1 / c)") +
                                     rule("Wrong", "Neg(x + c)", "Neg(x)"));
    kernels::set_thread_count(threads);
    const RewriteReport report = rewrite(model, rules);
    kernels::set_thread_count(0);
    CHECK(report.rejected == (wrong_at >= 0));
    CHECK(report.checked == kBlocks - report.rejected);
    CHECK(report.largest_error() > 0);
    return std::pair(print_model(model), report.largest_error());
  };
  // In no batch, in one that another thread checks, and in the last, which is not full.
  for (const int wrong_at : {-1, 3, 518}) {
    CAPTURE(wrong_at);
    const bool is_same = outcome(2, wrong_at) == outcome(1, wrong_at);
    CHECK(is_same);
  }
}

TEST_CASE("running ahead, a rewrite that is declined for its growth adds no error") {
  std::string nodes =
      "a = Div(x, two) b = Neg(a) d = Div(b, shared) e = Neg(d) v0 = Pow(e, shared)";
  for (int i = 0; i < 1000; ++i) nodes += fmt::format(" v{} = Tanh(v{})", i + 1, i);
  Model model = model_from("g (float[64] x) => (v1000) <float two = {2}, float shared = {1.1}> {" +
                           nodes + "}");
  kernels::set_thread_count(2);
  const RewriteReport report =
      rewrite(model, rules_from(rule("R", "Neg(x / c)", "x * (-1 / c)")), {.max_growth = 0});
  kernels::set_thread_count(0);
  CHECK(report.checked == 1);
  CHECK(report.largest_error() == 0);
}

TEST_CASE("rules that never settle are stopped and named") {
  const std::string innocent = rule("DropNegPair", "Neg(Neg(x))", "x");
  const auto message = [&](const std::string& rules) {
    Model model =
        model_from("g (float[4] x) => (float[4] y) { a = Neg(x) b = Neg(a) y = Relu(b) }");
    std::string text = rewrite(model, rules_from(innocent + rules)).unsettled;
    CHECK(!find_defect(model.graph).has_value());
    return text;
  };
  CHECK_THAT(
      message(rule("ToMax", "Relu(x)", "Max(x, 0)") + rule("ToRelu", "Max(x, 0)", "Relu(x)")),
      contains("cycle without end: ToMax, ToRelu ("));
  CHECK_THAT(message(rule("Double", "Relu(x)", "Relu(Relu(x))")),
             contains("grow the graph without end: Double ("));
  CHECK_THAT(message(rule("Wrap", "Relu(x)", "Abs(root)")),
             contains("grow the graph without end: Wrap ("));
}

TEST_CASE("a wrong rewrite is undone and named, and the run goes on") {
  Model model = model_from(
      "g (float[4] x) => (float[4] y) <float lo = {0}, float hi = {6}> { [cap] c = Clip(x, lo, hi) "
      "a = Neg(c) b = Neg(a) y = Tanh(b) }");
  const RuleSet rules = rules_from(rule("ClipIsRelu", "Clip(x, 0, hi)", "Relu(x)") +
                                   rule("TanhGrows", "Tanh(x)", "Unsqueeze(root, [0])") +
                                   rule("DropNegPair", "Neg(Neg(x))", "x"));
  const OptimizeReport report = optimize(model, rules);
  CHECK(ops_of(model.graph) == "Clip Tanh");
  CHECK(report.end_to_end.passed());
  REQUIRE(report.rewrites.rejected == 2);
  const Event& first = report.rewrites.problems.front();
  CHECK(first.rule == "ClipIsRelu");
  CHECK(first.attempt.place == "Clip 'cap'");
  CHECK_THAT(first.attempt.reason, contains("should be 6"));
  CHECK_THAT(report.rewrites.problems.back().attempt.reason, contains("ill-formed"));
}

TEST_CASE(
    "a rewrite that cannot be checked is skipped, unless allowed, and then the final check says "
    "that "
    "it did not run") {
  const char* text = "g (float[4] x) => (float[4] y) { m = com.example.Mystery(x) y = Tanh(m) }";
  const RuleSet rules = rules_from(rule("DropMystery", "com.example.Mystery(x)", "x"));
  Model model = model_from(text);
  CHECK(optimize(model, rules).rewrites.skipped == 1);
  CHECK(ops_of(model.graph) == "Mystery Tanh");
  const OptimizeReport report = optimize(model, rules, {.rewriting = {.allow_unchecked = true}});
  CHECK(report.rewrites.unchecked == 1);
  CHECK(report.end_to_end.outcome == Verdict::Outcome::unchecked);
  CHECK_THAT(report.end_to_end.reason, contains("Mystery"));
}

TEST_CASE("a rewrite that only the final check finds wrong is left out, and the rest is kept") {
  // It is wrong at one value, to which nothing but the given inputs lead.
  RuleSet rules =
      rules_from(rule("Rare", "Abs(x)", "'Where(Equal(x * x, 152399025), 0, Max(x, Neg(x)))'"));
  rules.rules.push_back(rules_from(rule("DropNegPair", "Neg(Neg(x))", "x")).rules.front());
  Model model = model_from(R"(g (int64[1] x, int64[1] z) => (y, w) {
    a = Neg(x) b = Neg(a) [guilty] y = Abs(b) c = Neg(z) d = Neg(c) [innocent] w = Abs(d) })");
  const OptimizeReport report =
      optimize(model, rules, {.inputs = {{"x", Tensor::ints({12345})}, {"z", Tensor::ints({1})}}});
  CHECK(report.end_to_end.passed());
  CHECK(report.rewrites.applied() == 3);
  REQUIRE(report.rewrites.rejected == 1);
  CHECK(report.rewrites.problems.front().rule == "Rare");
  CHECK(report.rewrites.problems.front().attempt.place == "Abs 'guilty'");
}

TEST_CASE("a sound rewrite is left out where its surroundings make it unsafe") {
  struct Case {
    const char *match, *rewrite, *safe, *unsafe, *reason;
  };
  const Case cases[] = {
      {"Div(x, is_constant())", "x * (1 / 41)", "d = Div(x, k) y = Tanh(d)",
       "d = Div(x, k) t = Transpose(d) y = Ceil(t)", "Ceil that gives 'y' sees the last bit"},
      {"Div(x, is_constant())", "x * (1 / 41)", "d = Div(x, k) y = Sqrt(d)",
       "d = Div(x, k) m = ReduceMax <keepdims = 0> (d) y = Range(zero, m, k)",
       "Range that gives 'y' sees"},
      {"Add(Add(x, a & is_constant()), is_constant())", "x + a", "s = Add(x, k) y = Add(s, tiny)",
       "s = Add(x, k) t = Add(s, tiny) y = Log(t)", "is 0 at"},
      {"Where(Greater(x, z), x, z)", "Relu(x)", "c = Greater(x, zero) y = Where(c, x, zero)",
       "l = Log(x) c = Greater(l, zero) y = Where(c, l, zero)", "NaN and infinities"},
      {"Div(e & Exp(x), ReduceSum(e, _))", "Softmax(x)",
       "e = Exp(x) s = ReduceSum(e, last) y = Div(e, s)",
       "e = Exp(x) s = ReduceSum(e, last) p = Div(e, s) t = Tanh(p) y = IsNaN(t)", "should be"},
  };
  for (const auto& [match, replacement, safe, unsafe, reason] : cases) {
    const RuleSet rules = rules_from(rule("R", match, replacement));
    const auto run = [&](const std::string& nodes) {
      Model model = model_from(
          "g (float[4,8] x) => (y) <float k = {41}, float zero = {0}, float tiny = {1e-9}, "
          "int64[1] last = {-1}> {" +
          nodes + "}");
      return rewrite(model, rules);
    };
    INFO(match);
    CHECK(run(safe).checked == 1);
    const RewriteReport report = run(unsafe);
    CHECK((report.unsafe == 1 && report.applied() == 0 && report.rejected == 0));
    REQUIRE(report.problems.size() == 1);
    CHECK_THAT(report.problems.front().attempt.reason, contains(reason));
  }
}

TEST_CASE("a move whose steps each pass is undone if it fails as a whole") {
  // Each step is off by less than the check allows one rewrite.
  const RuleSet rules = to_rule_set({Library().parse(Source("drift.yaml", R"yaml(format: 1
moves:
  - name: Drift
    commit: no_tags_left
    start:
      - {name: Start, match: "Div(x, c & is_constant())", rewrite: "tagged(x * (1 / c))"}
    rules:
      - {name: Pass, match: "Neg(tagged(Mul(x, c & is_constant())))", rewrite: tagged(x * (c * -1.0000006))}
      - {name: End, match: "Abs(tagged(Mul(x, c & is_constant())))", rewrite: Abs(x) * Abs(c)}
)yaml"))});
  for (const int negations : {1, 40}) {
    std::string text = "g (float[64] x) => (y) <float c = {4}> { n0 = Div(x, c)";
    for (int i = 0; i < negations; ++i) text += fmt::format(" n{} = Neg(n{})", i + 1, i);
    Model model = model_from(text + fmt::format(" y = Abs(n{}) }}", negations));
    const RewriteReport report = rewrite(model, rules);
    CHECK(report.applied() == (negations == 1 ? 3 : 0));
    CHECK(report.unsafe == (negations == 1 ? 0 : 1));
    CHECK(report.rejected == 0);
  }
}

TEST_CASE("the engine declines what it should not write, and does not count it") {
  const auto fires = [](const std::string& model_text, const std::string& rules) {
    Model model = model_from(model_text);
    const RewriteReport report = rewrite(model, rules_from(rules));
    CHECK(report.problems.empty());
    return report.applied() > 0;
  };
  const std::string merge =
      rule("Merge", "Mul(Mul(x, a), b)", "Mul(x, a * b)", "worth: is_constant(a)");
  const auto scales = [](const char* type, const char* a, const char* b) {
    return fmt::format(
        "g ({0}[4] x) => ({0}[4] y) <{0} a = {{{1}}}, {0} b = {{{2}}}> {{ m = Mul(x, a) y = Mul(m, "
        "b) }}",
        type, a, b);
  };
  CHECK(fires(scales("float16", "3.0", "4.0"), merge));
  CHECK(!fires(scales("float16", "300.0", "400.0"), merge));    // overflow
  CHECK(!fires(scales("float16", "0.0003", "0.0004"), merge));  // underflow
  CHECK(!fires(scales("int32", "100000", "100000"), merge));    // overflow
  const std::string fuse = rule("Fuse", "Mul(x, Sigmoid(x))", "Swish(x)"),
                    swish = "g (float[4] x) => (float[4] y) { s = Sigmoid(x) y = Mul(x, s) }";
  CHECK(fires(swish, fuse));
  CHECK(!fires(R"(<ir_version: 8, opset_import: ["" : 17]>)" + swish, fuse));  // opset
  CHECK(!fires("g (float[4] x) => (float[4] y, float[4] s) { s = Sigmoid(x) y = Mul(x, s) }",
               fuse));  // outside user
}

TEST_CASE("higher priorities run to their fixed point first") {
  const std::string small = rule("AbsOfNeg", "Abs(Neg(x))", "Abs(x)");
  for (const int priority : {0, 1}) {
    Model model =
        model_from("g (float[4] x) => (float[4] y) { n = Neg(x) a = Abs(n) y = Relu(a) }");
    rewrite(model, rules_from(small + rule("Whole", "Relu(Abs(Neg(x)))", "Abs(x)",
                                           fmt::format("priority: {}", priority))));
    CHECK(ops_of(model.graph) == (priority == 1 ? "Abs" : "Abs Relu"));
  }
}

TEST_CASE("rules apply inside bodies, and removing a captured value rewires them") {
  Model model = model_from(R"(g (float[4] x, bool flag) => (float[4] y) { a = Neg(x) v = Neg(a)
    y = If(flag) <then_branch = t () => (float[4] p) { b = Neg(v) c = Neg(b) p = Exp(c) }, else_branch = e () => (float[4] q) { q = Tanh(v) }> })");
  CHECK(optimize(model, rules_from(rule("DropNegPair", "Neg(Neg(x))", "x"))).end_to_end.passed());
  CHECK(ops_of(model.graph) == "Tanh Exp If");
}

TEST_CASE("binding, fixing shapes and keeping values") {
  const char* text =
      "g (float[N,2] x, float gain = {1}) => (int64[2] y) { m = Mul(x, gain) t = Tanh(m) y = "
      "Shape(t) }";
  const RuleSet rules = rules_from(rule("DropOne", "Mul(x, 1)", "x"));
  const auto result = [&](const OptimizeOptions& options) {
    Model model = model_from(text);
    const OptimizeReport report = optimize(model, rules, options);
    CHECK(report.end_to_end.passed());
    return fmt::format("{}; {} blocked", ops_of(model.graph), report.blocked_by_inputs);
  };
  CHECK(result({}) == "Mul Tanh Shape; 1 blocked");
  CHECK(result({.bind_initializers = true}) == "Tanh Shape; 0 blocked");
  CHECK(result({.bind = {{"gain", Tensor::scalar(DType::float32, 2)}}}) ==
        "Mul Tanh Shape; 0 blocked");
  CHECK(result({.shapes = {{"x", {5, 2}}}}) == "; 0 blocked");
  CHECK(result({.bind_initializers = true, .shapes = {{"x", {5, 2}}}, .keep = {"t"}}) ==
        "Tanh; 0 blocked");
}

Model fan_of(const std::string& op, int width) {
  std::string nodes, names;
  for (int i = 0; i < width; ++i) {
    nodes += fmt::format("v{} = {}(x)\n", i, op);
    names += fmt::format("{}v{}", i > 0 ? ", " : "", i);
  }
  return model_from(fmt::format("g (float[4] x) => (y) {{ {} y = Sum({}) }}", nodes, names));
}

TEST_CASE("a wide node is visited once its operands have settled") {
  int visits = 0;
  RuleSet rules = rules_from(rule("Drop", "Identity(x)", "x"));
  rules.rules.push_back(make_rule("Count", is_op("Sum"), [&](const Match&, Draft&) {
    return ++visits, std::optional<ValueId>();
  }));
  Model model = fan_of("Identity", 500);
  CHECK(rewrite(model, rules, {.passes = false}).checked == 500);
  CHECK(visits == 1);
}

TEST_CASE("a rule on very many users of a value is tried at one of them") {
  const auto tries = [](int width) {
    int count = 0;
    const Pattern x = wildcard();
    const MultiCallback refuse = [&](const Match& match, Draft&) {
      count += std::ssize(match.roots()) == width;
      return std::vector<Replacement>();
    };
    Model model = fan_of("Neg", width);
    rewrite(model, {{make_rule("Count", {all_users(x, is_op("Neg")(x))}, refuse)}},
            {.passes = false});
    return count;
  };
  CHECK(tries(10) == 10);
  CHECK(tries(100) == 1);
}

TEST_CASE("a proof counts only up to its rank, and only for a shipped rule") {
  const auto is_proved = [](const RuleSet& rules, const std::string& extents) {
    Model model = model_from("g (float[" + extents + "] x) => (y) { t = Identity(x) y = Neg(t) }");
    std::optional<bool> found;
    rewrite(model, rules,
            {.on_event = [&](const Event& event) { found = event.attempt.is_proved; }});
    return found.value();
  };
  const RuleSet shipped = to_rule_set({Library().load("no-ops")});
  CHECK(is_proved(shipped, "2,2,2,2"));
  CHECK(!is_proved(shipped, "2,2,2,2,2"));
  CHECK(!is_proved(rules_from(rule("RemoveIdentity", "Identity(x)", "x")), "2"));
}

}  // namespace
}  // namespace tenon
