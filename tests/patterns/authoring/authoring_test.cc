#include "patterns/authoring/corrections.h"
#include "patterns/authoring/examples.h"
#include "patterns/authoring/explain.h"
#include "patterns/authoring/listing.h"
#include "patterns/authoring/trace.h"
#include "tests/patterns/harness.h"

namespace tenon {
namespace {

using Rows = std::initializer_list<std::pair<std::string, const char*>>;

const std::string kScaleRule = R"(- name: R
  match: Relu(x * s)
  requires: [all(s > 0), rank(x) == 1]
  rewrite: Relu(x) * s
)";

std::string scaled_relu(const std::string& scale) {
  return "g (float[2] x) => (float[2] y) <float s = {" + scale +
         "}> { t = Mul(x, s)  y = Relu(t) }";
}

ExampleResult first_example(const Pack& pack) {
  return run_example(pack.rules.at(0), pack.rules.at(0).examples.at(0));
}

TEST_CASE("an example fails unless the rule does just what it says") {
  const std::string fires = scaled_relu("2"), refused = scaled_relu("-2");
  for (const auto& [example, failure] : Rows{
           {refused, "pack.yaml:8:5: R: it does not fire: requires: all(s > 0)"},
           {fires + "\n    refused_by: all(s > 0)", "it fires at the Relu"},
           {refused + "\n    refused_by: rank(x) == 1", "but: requires: all(s > 0)"},
           {refused + "\n    refused_by: pattern", "but: requires: all(s > 0)"},
           {fires + "\n    becomes: " + fires, "the result is not what 'becomes' says"},
           {"g (float[2] x) => (y) { y = Relu(x }", "pack.yaml:8:47"},
       }) {
    CHECK_THAT(
        first_example(*pack_of_rules(kScaleRule + "  examples:\n  - graph: " + example)).failure,
        contains(failure));
  }
  CHECK(first_example(*pack_of_rules(kScaleRule + "  examples:\n  - graph: " + refused +
                                     "\n    refused_by: all( s>0 )"))
            .failure.empty());
  CHECK_THAT(
      first_example(
          *pack_of_rules("- name: R\n  match: Relu(x * s)\n  rewrite: x\n  examples: " + fires))
          .failure,
      contains("the rewrite is rejected"));
}

TEST_CASE("an update changes the expected graph and no other byte") {
  for (const std::string ending : {"\n", "\r\n", "\r"}) {
    const auto with_ending = [&](const std::string& text) {
      std::string result;
      for (const char c : text) result += c == '\n' ? ending : std::string(1, c);
      return result;
    };
    const std::string head = with_ending(
                          "\xEF\xBB\xBF"
                          "format: 1 # é\nrules:\n" +
                          kScaleRule + "  examples:\n  - graph: " + scaled_relu("2") + "\n"),
                      tail = with_ending("\n  # kept  \n  doc:   kept");
    for (const char* stale : {"    becomes:\n", "    becomes: old\n",
                              "    becomes: |\n        old\n\n        graph\n"}) {
      const std::string file = head + with_ending(stale) + tail;
      const auto pack = pack_from(file);
      const std::string updated = with_corrections(
          file, {{pack->rules[0].examples[0].becomes_at, first_example(*pack).correction}});
      INFO(updated);
      CHECK(updated.starts_with(head + with_ending("    becomes: |\n      g (")));
      CHECK(updated.ends_with(with_ending("      }\n") + tail));
      CHECK(first_example(*pack_from(updated)).failure.empty());
    }
  }
}

TEST_CASE("an update keeps its place past a stray carriage return, and a comment") {
  const std::string head =
      "format: 1\r\rrules:\n" + kScaleRule + "  examples:\n  - graph: " + scaled_relu("2") + "\n";
  const std::string file = head + "    becomes:  # kept\n";
  const auto pack = pack_from(file);
  const std::string updated = with_corrections(
      file, {{pack->rules[0].examples[0].becomes_at, first_example(*pack).correction}});
  CHECK(updated.starts_with(head + "    becomes: |  # kept"));
  CHECK(first_example(*pack_from(updated)).failure.empty());
}

TEST_CASE("a match is listed with its bindings and types") {
  const Model model = model_from(scaled_relu("2"));
  const Query query = compile_query("R", {pack_of_rules(kScaleRule)});
  CHECK(describe(find_matches(model.graph, query).at(0), query) ==
        "the Relu that gives 'y'\n"
        "  root = y: float32[2] from Relu\n"
        "  s    = s: float32[] {2}\n"
        "  x    = x: float32[2]\n");
  CHECK_THAT(error_from([] { compile_query("Rr", {pack_of_rules(kScaleRule)}); }),
             contains("did you mean 'R'?"));
}

std::string explained(const std::shared_ptr<const Pack>& pack, const std::string& name,
                      const std::string& graph) {
  std::string text;
  const ExplainedRun run = explain(model_from(graph), {pack}, {name});
  for (const Explanation& explanation : run.rules.at(0).places) text += to_string(explanation);
  return text;
}

TEST_CASE("near misses are ranked, each with its reason") {
  CHECK(explained(pack_of_rules(kScaleRule), "R", R"(
    g (float[2] x, float[N,2] m) => (a, b, c, d, e, f, shared) <float s = {2}, float n = {-2}> {
      p = Add(x, s)  [other_op] a = Relu(p)
      shared = Mul(x, x)  [outside] b = Relu(shared)
      q = Mul(x, n)  [negative] c = Relu(q)
      r = Mul(m, s)  [matrix] d = Relu(r)
      computed = Add(s, s)  t = Mul(x, computed)  [folded] e = Relu(t)
      u = Mul(x, s)  [other_root] f = Tanh(u)
    })") == R"(at Relu 'folded': fires
at Relu 'matrix': the pattern matches
  requires: rank(x) == 1
    rank(x) = 2
    x = float32[N,2]
at Relu 'negative': the pattern matches
  requires: all(s > 0)
    s > 0 = bool[] {0}
    s = float32[] {-2}
at Relu 'outside': the pattern matches
  outside user: the Mul that gives 'shared' is also used by an output of the graph
at Relu 'other_op': 1 node matched
  expected Mul, found the Add that gives 'p'
at Tanh 'other_root': 1 node matched
  root: expected Relu, found Tanh 'other_root'
)");
}

TEST_CASE("of commutative operands, the one that is a node is said to differ") {
  CHECK_THAT(explained(pack_of_rules("- {name: R, match: x * Tanh(z), rewrite: x}"), "R",
                       "g (float[2] a) => (y) { t = Relu(a)  y = Mul(t, a) }"),
             contains("expected Tanh, found the Relu"));
}

TEST_CASE("explain names the opset, a failed check, and where a tag stuck") {
  const auto features = Library().load("tests/patterns/yaml/data/features.yaml");
  CHECK_THAT(
      explained(
          features, "NeedAnOpsetAndADtype",
          R"(<opset_import: ["": 13]> g (int32[2] x) => (y) <int32 z = {0}> { y = Max(x, z) })"),
      contains("opset 13"));
  CHECK_THAT(
      explained(pack_of_rules("- {name: R, match: Relu(x), rewrite: x}"), "R", scaled_relu("2")),
      contains("the rewrite is rejected"));
  const std::string start = "g (float[2] x) => (y) { a = Neg(x)  b = Tanh(a)  [last] y = ";
  CHECK_THAT(explained(features, "SinkNeg", start + "Cos(b) }"), contains("fires"));
  CHECK_THAT(explained(features, "AbsorbNegInCos", start + "Exp(b) }"),
             contains("undone after 1 step") && contains("and Exp 'last'"));
}

TEST_CASE("a trace shows what each rewrite removed and added") {
  Model model = model_from(scaled_relu("2"));
  std::string trace;
  rewrite(model, to_rule_set({pack_of_rules(kScaleRule)}),
          {.snapshots = true, .on_event = [&](const Event& event) { trace += trace_text(event); }});
  CHECK(trace == R"(R at the Relu that gives 'y'
  (float[2] x) => (float[2] y)
    float s = {2}
-   t = Mul(x, s)
-   y = Relu(t)
+   Relu_0 = Relu(x)
+   y = Mul(Relu_0, s)
)");
}

}  // namespace
}  // namespace tenon
