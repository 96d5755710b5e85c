#include "patterns/prove/prove.h"

#include <fmt/format.h>

#include <atomic>
#include <sstream>

#include "engine/support/files.h"
#include "patterns/expression/functions.h"
#include "patterns/fuzz/jobs.h"
#include "patterns/fuzz/reading.h"
#include "patterns/fuzz/rule_search.h"
#include "patterns/prove/evaluation.h"
#include "patterns/prove/rule_proof.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/recorded_proofs.h"
#include "tests/catch.h"

namespace tenon {
namespace {

ProofResult proof_of(std::string_view rule, const ProveOptions& options = {}) {
  const std::string text = fmt::format("format: 1\npack: test\nrules:\n  - name: R\n{}", rule);
  return prove({Library().parse({"test.yaml", text})}, options).rules.at(0);
}

struct Recorded {
  std::string verdict, rank;
  int64_t paths = 0;
  std::string fingerprint;
};

std::map<std::string, Recorded> recorded_proofs() {
  std::istringstream table(read_file("rules/proofs.tsv"));
  std::string name;
  std::getline(table, name);
  std::map<std::string, Recorded> all;
  for (Recorded row; table >> name >> row.verdict >> row.rank >> row.paths >> row.fingerprint;)
    all[name] = row;
  return all;
}

int64_t highest_rank(const fuzzer::TestCase& test_case, const fuzzer::Functions& functions) {
  fuzzer::Instance instance(test_case, functions);
  int64_t highest = 0;
  for (const fuzzer::Leaf& leaf : test_case.leaves) highest = std::max(highest, leaf.data.rank());
  for (size_t i = 0; i < test_case.steps.size(); ++i) {
    if (instance.add(test_case, i, true)) return limits::kRank;
    const Node& node = instance.graph[instance.steps[i]];
    if (node.outputs.size() > 1 || find_schema(node.qualified_op())->input(8))
      highest = std::max({highest, std::ssize(node.outputs), std::ssize(node.inputs)});
    for (const ValueId output : node.outputs) {
      const auto& shape = instance.graph[output].type.shape;
      highest = std::max(highest, shape ? std::ssize(*shape) : int64_t{limits::kRank});
    }
  }
  return highest;
}

TEST_CASE("a rule is refuted without its guard, and proved with it") {
  const std::string rule =
      "    match: {s: is_constant(), root: Relu(x * s)}\n    rewrite: Relu(x) * s\n";
  const ProofResult wrong = proof_of(rule + "    requires: [is_float(x)]\n");
  CHECK(wrong.verdict == ProofVerdict::unsound);
  CHECK(wrong.counterexample.has_value());
  const ProofResult right = proof_of(rule + "    requires: [is_float(x), all(s > 0)]\n");
  CHECK(right.verdict == ProofVerdict::proved);
  CHECK(right.rank == 4);
  // Integers wrap around, so their product can change its sign.
  CHECK(proof_of(rule + "    requires: [all(s > 0)]\n").verdict == ProofVerdict::unsound);
}

TEST_CASE("a rule that is wrong only at a high rank is not proved up to that rank") {
  const std::string rule = "    match: Neg(Neg(x))\n    rewrite: x if rank(x) < 5 else Neg(x)\n";
  CHECK(proof_of(rule, {.rank = 5}).verdict == ProofVerdict::unsound);
}

TEST_CASE("the solver finds a size that no draw would") {
  const ProofResult result =
      proof_of("    match: Neg(Neg(x))\n    rewrite: x if numel(x) != 1237 else Neg(x)\n");
  CHECK(result.verdict == ProofVerdict::unsound);
}

TEST_CASE("wrong rules that fire only past the fuzzer's sizes stay open") {
  const auto [match, rewrite] = GENERATE(table<std::string, std::string>({
      {"Transpose(x, perm=[1, 0])", "Reshape(x, shape(root))"},
      {"Softmax(x, axis=0)", "Softmax(x, axis=-1)"},
      {"ArgMax(Relu(x))", "ArgMax(x, **root.attrs)"},
      {"ArgMax(x)", "ArgMax(x, **root.attrs, select_last_index=0)"},
      {"MatMul(x, Transpose(x))", "MatMul(Transpose(x), x)"},
      {"ReduceMax(ReduceMin(x, [0], keepdims=1), [1], keepdims=1)",
       "ReduceMin(ReduceMax(x, [1]), [0])"},
      {"AveragePool(x)", "AveragePool(x, **root.attrs, count_include_pad=1)"},
      {"Round(x)", "Floor(x + 0.5)"},
      {"Clip(x, a, b)", "Max(Min(x, b), a)"},
      {"Log(x * y)", "Log(x) + Log(y)"},
      {"Where(IsNaN(x), 0, x)", "x"},
  }));
  INFO(match);
  const ProofResult result = proof_of(fmt::format(
      "    match: {}\n    requires: [numel(x) > 500000]\n    rewrite: {}\n", match, rewrite));
  CHECK(result.verdict == ProofVerdict::open);
  CHECK_THAT(result.reason, Catch::StartsWith("it could not be shown"));
}

TEST_CASE("an open rule names what has no model") {
  const ProofResult result =
      proof_of("    match: Det(Transpose(x, perm=[1, 0]))\n    rewrite: Det(x)\n");
  CHECK(result.verdict == ProofVerdict::open);
  CHECK_THAT(result.reason, Catch::Contains("the op Det"));
}

TEST_CASE("a rule that cannot fire is not proved") {
  const ProofResult result =
      proof_of("    match: Neg(x)\n    requires: [numel(x) < 0]\n    rewrite: x\n");
  CHECK(result.verdict == ProofVerdict::open);
  CHECK_THAT(result.reason, Catch::Contains("never fires"));
}

TEST_CASE("the symbolic runs alone prove no wrong rule") {
  const auto pack = Library().load("tests/patterns/fuzz/wrong.yaml");
  for (const RuleDefinition& rule : pack->rules) {
    INFO(rule.name);
    CHECK(prover::prove_rule(rule, 6, 6, 200'000).obstacle != "");
  }
}

TEST_CASE("the recorded verdicts are current, and the quick ones are proved again", "[.shipped]") {
  constexpr int64_t kFewPaths = 200;
  const Packs packs = Library().load(shipped_packs());
  const std::map<std::string, Recorded> recorded = recorded_proofs();
  ProveOptions quick{.rules = {"MulConv2d"}};
  const std::vector<const RuleDefinition*> rules = fuzzer::chosen_rules(packs, {});
  CHECK(recorded.size() == rules.size());
  for (const RuleDefinition* rule : rules) {
    INFO(rule->name);
    REQUIRE(recorded.contains(rule->name));
    const Recorded& row = recorded.at(rule->name);
    CHECK(row.verdict != "unsound");
    CHECK(row.fingerprint == fingerprint(*rule));
    if (row.rank == "4" && row.paths <= kFewPaths) quick.rules.push_back(rule->name);
  }
  for (const ProofResult& result : prove(packs, quick).rules) {
    INFO(result.name << ": " << result.reason);
    CHECK(result.verdict == ProofVerdict::proved);
    CHECK(result.paths == recorded.at(result.name).paths);
  }
}

TEST_CASE("no shipped rule is proved without a guard that it needs", "[.shipped]") {
  constexpr int64_t kCases = 150, kRank = 4, kEffort = 50'000;
  const Packs packs = Library().load(shipped_packs());
  const std::vector<const RuleDefinition*> rules = fuzzer::chosen_rules(packs, {});
  std::vector<std::string> wrongly_proved(rules.size());
  std::atomic<int> tried = 0;
  fuzzer::run_jobs(rules.size(), 0, {}, [&](size_t r) {
    for (size_t i = 0; i < rules[r]->guards.size(); ++i) {
      RuleDefinition rule = *rules[r];
      rule.guards.erase(rule.guards.begin() + static_cast<int64_t>(i));
      std::vector<fuzzer::Demand> demands = fuzzer::demands_of(*rules[r]);
      demands[i].holds = false;
      fuzzer::Oracle oracle(*rules[r], std::move(demands));
      const auto searched =
          fuzzer::search(*rules[r], oracle, fuzzer::example_cases(*rules[r]), {kCases, 1});
      if (searched.wrong.empty()) continue;
      const int64_t rank = highest_rank(searched.wrong.front().test_case, oracle.functions());
      if (rank > kRank) continue;
      ++tried;
      if (prover::prove_rule(rule, rank, rank, kEffort).rank >= rank)
        wrongly_proved[r] += rule.name;
    }
    return rules[r]->name;
  });
  std::erase(wrongly_proved, "");
  // These have a guard against an infinite constant or overflow in float16, which no proof covers.
  CHECK(wrongly_proved == std::vector<std::string>{"FuseSoftmax", "BatchNormToMulAndAdd"});
  CHECK(tried > 150);
}

TEST_CASE("a fingerprint follows the definitions that a rule uses, and nothing else") {
  const auto of = [](const char* used, const char* unused, const char* doc) {
    const std::string text = fmt::format(
        "format: 1\nlet:\n  a: b\n  b: {}\n  c: {}\nrules:\n"
        "- {{name: R, doc: {}, match: Neg(x), requires: [rank(x) > a], rewrite: x}}",
        used, unused, doc);
    return fingerprint(Library().parse({"test.yaml", text})->rules.at(0));
  };
  CHECK(of("1", "1", "One") == of("1", "2", "Two"));
  CHECK(of("1", "1", "One") != of("2", "1", "One"));
}

TEST_CASE("each function of the language has a symbolic meaning, or is known to lack one") {
  std::set<std::string> lacking;
  for (const auto& [name, builtin] : builtins()) {
    if (!prover::is_modelled_builtin(name)) lacking.emplace(name);
  }
  CHECK(lacking ==
        std::set<std::string>{"decomposed", "einsum_axes", "multiply_adds", "users", "work"});
}

TEST_CASE("a rule that the prover cannot follow stays open") {
  const auto [rewrite, reason] = GENERATE(table<std::string, std::string>({
      {"x if root.attrs.alpha is 3 else PRelu(x, root.attrs.alpha)", "an integer and a real"},
      {"Concat(*[x] * 1000000000000, axis=0)", "so long a list"},
      {"root + 1e-320", "digits"},
  }));
  const ProofResult result = proof_of("    match: LeakyRelu(x)\n    rewrite: " + rewrite);
  CHECK(result.verdict == ProofVerdict::open);
  CHECK_THAT(result.reason, contains(reason));
}

}  // namespace
}  // namespace tenon
