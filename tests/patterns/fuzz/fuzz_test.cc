#include "patterns/fuzz/fuzz.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/interpreter/interpreter.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/interrupt.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/rule_search.h"
#include "patterns/fuzz/test_case.h"
#include "patterns/yaml/library.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {
namespace {

Packs pack_of(std::string_view rules) {
  return {Library().parse({"test.yaml", fmt::format("format: 1\npack: test\nrules:\n{}", rules)})};
}

Packs pack_in(const std::string& path) { return {Library().load(path)}; }

/// Runs the graphs as they would be read from their files.
bool reproduces(const Counterexample& example) {
  const auto result = [&](const Model& model) {
    return std::get<Tensor>(run(as_written(model).graph, example.inputs).front());
  };
  const Tensor expected = result(example.before);
  if (!example.actual) {
    CHECK_THROWS_AS(result(example.after), Error);
    return expected == example.expected;
  }
  const Tensor actual = result(example.after);
  return expected == example.expected && actual == example.actual && actual != expected;
}

constexpr std::string_view kScaleAcrossRelu = R"(
  - name: Any
    match: {s: is_constant(), root: Relu(x * s)}
    requires: [is_float(x)]
    rewrite: Relu(x) * s
)";

TEST_CASE("wrong rules are caught with small counterexamples that reproduce") {
  for (const FuzzResult& result :
       fuzz(pack_in("tests/patterns/fuzz/wrong.yaml"), {.cases = 400}).rules) {
    INFO(result.name << ": " << result.reason);
    CHECK(result.verdict == FuzzVerdict::unsound);
    if (!result.counterexample) continue;
    CHECK(reproduces(*result.counterexample));
    CHECK(result.counterexample->expected.size() <= (result.name == "DropLongSlice" ? 1100 : 32));
  }
}

TEST_CASE("right rules pass, however narrow their guards and whatever features they use") {
  const Packs packs = Library().load(
      std::vector<std::string>{"tests/patterns/fuzz/right.yaml", "examples/conv-diamond.yaml",
                               "examples/custom-gelu.yaml", "examples/decomposed-batch-norm.yaml",
                               "examples/hoist-from-concat.yaml", "examples/merge-qkv.yaml"});
  for (const FuzzResult& result : fuzz(packs, {.cases = 300}).rules) {
    INFO(result.name << ": " << result.reason);
    CHECK(result.verdict == FuzzVerdict::passed);
  }
}

/// A rule that keeps an op's result passes whatever that is. So each op also gets a rule that
/// changes every element, which only a case with a result to compare can refute.
void require_cases_with_evidence(const std::vector<std::string>& ops) {
  std::string rules;
  for (std::string op : ops) {
    const std::string match = fmt::format("{{f: {}(*xs), root: Identity(f)}}", op);
    std::ranges::replace(op, '.', '_');
    rules += fmt::format("  - {{name: Keep{}, match: {}, rewrite: f}}\n", op, match);
    rules += fmt::format(
        "  - {{name: Change{}, match: {}, rewrite: 'CastLike(Not(Cast(f, to=\"bool\")), f)'}}\n",
        op, match);
  }
  const Packs packs = pack_of(rules + fmt::format("opset: {}\n", kOpset));
  for (const RuleDefinition& rule : packs.front()->rules) {
    fuzzer::Oracle oracle(rule, {});
    const fuzzer::SearchResult found = fuzzer::search(rule, oracle, {}, {.cases = 20, .seed = 0});
    INFO(rule.name);
    CHECK(found.wrong.empty() == rule.name.starts_with("Keep"));
    CHECK((!found.wrong.empty() || found.cases == 20));
  }
}

TEST_CASE("cases are generated for the ops that the interpreter runs") {
  // These take bodies, sequences or strings, or give no tensor or a constant one.
  constexpr std::string_view kBeyond[] = {"If",       "Loop",   "Scan",           "Sequence",
                                          "Optional", "String", "RegexFullMatch", "Constant",
                                          "TfIdf",    "Random"};
  std::vector<std::string> ops = standard_ops();
  std::erase_if(ops, [&](const std::string& op) {
    const OpDefinition* definition = find_definition(op);
    const auto is_named = [&](std::string_view part) { return op.find(part) != std::string::npos; };
    return !definition || !definition->evaluate || std::ranges::any_of(kBeyond, is_named);
  });
  require_cases_with_evidence(ops);
}

TEST_CASE("cases are generated for the ops of vendors") {
  std::vector<std::string> ops;
  for (const auto& [op, definition] : all_definitions()) {
    if (!definition.signature.empty() && definition.evaluate) ops.emplace_back(op);
  }
  require_cases_with_evidence(ops);
}

TEST_CASE("no edit blows a tensor up") {
  fuzzer::TestCase test_case;
  test_case.add(fuzzer::Leaf{.data = Tensor::zeros(DType::float32, {1, 1, 1, 1})});
  fuzzer::change_extent(test_case, 1, 1000, false);
  CHECK(test_case.leaves[0].data.size() == 1);
  fuzzer::change_extent(test_case, 1, 3, false);
  CHECK(test_case.leaves[0].data.size() == 81);
}

TEST_CASE("the missing guard is suggested") {
  const FuzzResult result = fuzz(pack_of(kScaleAcrossRelu), {.cases = 300}).rules.at(0);
  REQUIRE(!result.suggestions.empty());
  CHECK(result.suggestions.front().guard == "all(s >= 0)");
  CHECK(!result.suggestions.front().stops_dynamic_axes);
  CHECK(result.counterexample->expected.dtype() == DType::float32);
  CHECK(result.counterexample->expected.size() == 1);
}

TEST_CASE("a rule that cannot fire is untested, and the guard is named") {
  const FuzzResult result = fuzz(pack_of("  - {name: Never, match: Abs(x), requires: [rank(x) >= "
                                         "0, rank(x) < 0], rewrite: x}"),
                                 {.cases = 10})
                                .rules.at(0);
  CHECK(result.verdict == FuzzVerdict::untested);
  CHECK(result.reason.ends_with("requires: rank(x) < 0"));
}

TEST_CASE("a rule that never fires in one of its forms is untested, and the form is named") {
  const FuzzResult result =
      fuzz(pack_of("  - {name: Half, match: {f: (Abs | Relu)(x), root: Abs(f)}, "
                   "requires: [f.op == Abs], rewrite: f}"),
           {.cases = 50})
          .rules.at(0);
  CHECK(result.verdict == FuzzVerdict::untested);
  CHECK_THAT(result.reason, Catch::Contains("Relu"));
}

TEST_CASE("a rule that is wrong in two ways has a counterexample of each") {
  const FuzzResult result =
      fuzz(pack_of("  - {name: Twice, match: {c: is_constant(), root: x + c}, rewrite: x}"),
           {.cases = 300})
          .rules.at(0);
  REQUIRE(!result.other_causes.empty());
  CHECK(result.other_causes.front().reason != result.counterexample->reason);
}

TEST_CASE("a suggestion says if it would stop the rule on dynamic axes") {
  const Packs packs = pack_of(R"(
  - name: Max
    match: {m: ReduceMax(x), root: Relu(m)}
    requires: [is_float(x)]
    rewrite: ReduceMax(Relu(x), **m.attrs)
)");
  const Suggestion suggestion = fuzz(packs, {.cases = 300}).rules.at(0).suggestions.at(0);
  CHECK(suggestion.guard == "numel(x) > 0");
  CHECK(suggestion.stops_dynamic_axes);
}

TEST_CASE("needed guards are told from redundant ones, and worth is ignored") {
  const Packs packs = pack_of(R"(
  - name: Guarded
    match: {c: is_constant(), root: x + c}
    requires: [all(c == 0), shape(root) == shape(x), rank(x) < 3]
    worth: [rank(x) < 0]
    rewrite: x
)");
  const FuzzResult result = fuzz(packs, {.cases = 200, .guards = true}).rules.at(0);
  CHECK(result.verdict == FuzzVerdict::passed);
  REQUIRE(result.guards.size() == 3);
  CHECK((result.guards[0].needed && result.guards[1].needed && !result.guards[2].needed));
  CHECK(result.guards[2].reason.starts_with("redundant"));
}

TEST_CASE("results depend on the seed alone") {
  const Packs packs = pack_in("tests/patterns/fuzz/right.yaml");
  const FuzzReport all = fuzz(packs, {.cases = 50, .seed = 7, .threads = 1});
  const FuzzReport odd = fuzz(packs, {.cases = 50, .seed = 7, .shard = 2, .shards = 2});
  REQUIRE(odd.rules.size() == all.rules.size() / 2);
  for (size_t i = 0; i < odd.rules.size(); ++i) {
    CHECK(odd.rules[i].name == all.rules[2 * i + 1].name);
    CHECK(odd.rules[i].coverage == all.rules[2 * i + 1].coverage);
  }
  CHECK(fuzz(packs, {.cases = 50, .seed = 8, .shards = 99}).rules.at(0).coverage !=
        all.rules[0].coverage);
}

TEST_CASE("a pack as a whole must be sound, and must settle") {
  const auto whole = [](std::string_view rules) {
    return fuzz(pack_of(rules), {.cases = 50, .whole = true}).rules.at(0);
  };
  CHECK(whole("  - {name: Twice, match: Abs(Abs(x)), rewrite: Abs(x)}").verdict ==
        FuzzVerdict::passed);
  CHECK(whole(kScaleAcrossRelu).reason.starts_with("Any was rejected"));
  const FuzzResult cycle = whole(R"(
  - {name: Forth, match: Floor(Neg(x)), rewrite: Neg(Ceil(x))}
  - {name: Back, match: Neg(Ceil(x)), rewrite: Floor(Neg(x))}
)");
  CHECK(cycle.verdict == FuzzVerdict::unsound);
  CHECK(cycle.reason.find("Forth") != std::string::npos);
}

TEST_CASE("fuzzing can be interrupted, and refuses names and shards that do not exist") {
  const Packs packs = pack_in("tests/patterns/fuzz/right.yaml");
  CHECK_THROWS_AS(fuzz(packs, {.rules = {"GivenPad"}}), Error);
  CHECK_THROWS_AS(fuzz(packs, {.shard = 3, .shards = 2}), Error);
  const std::atomic<bool> stop = true;
  const InterruptScope scope(&stop);
  CHECK_THROWS_AS(fuzz(packs), Interrupted);
}

TEST_CASE("an input that an edit has left infinite is drawn again") {
  fuzzer::TestCase test_case =
      fuzzer::test_case_of(model_from("g (float[2] x) => (y) { y = Neg(x) }").graph).value();
  test_case.leaves[0].data = Tensor::from_doubles(DType::float32, {2}, std::array{1.0, 1e6});
  fuzzer::change_dtype(test_case, DType::float32, DType::float16);
  BiasedRandom random(0, {});
  REQUIRE(fuzzer::fit(test_case, {}, random).has_value());
  CHECK(std::isfinite(test_case.leaves[0].data.at(1)));
}

}  // namespace
}  // namespace tenon
