#include "tests/libfuzzer/targets.h"

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/formats/npy.h"
#include "engine/formats/relay/relay.h"
#include "engine/ops/validity.h"
#include "engine/optimize/legality.h"
#include "engine/optimize/optimize.h"
#include "kernels/budget.h"
#include "patterns/authoring/examples.h"
#include "patterns/authoring/lint.h"
#include "patterns/authoring/listing.h"
#include "patterns/expression/compiler.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack_reader.h"
#include "patterns/yaml/target_reader.h"

namespace tenon {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

/// For work on what Tenon itself made or accepted, where only a limit is a reason to refuse.
void require_success(const std::function<void()>& work) {
  try {
    work();
  } catch (const LimitExceeded&) {
    throw;
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

std::shared_ptr<const Pack> shipped_pack(const std::string& name) {
  static Library library;
  if (std::ranges::count(shipped_packs(), name) == 0) fail("a target reads no files");
  return library.load(name);
}

void optimise(Model model) {
  static const RuleSet kRules = to_rule_set({shipped_pack("default")});
  if (find_defect(model.graph)) return;
  require_success([&] {
    const OptimizeReport report = optimize(model, kRules);
    require(report.is_sound(), report.rewrites.unsettled + report.end_to_end.reason);
  });
  const std::optional<std::string> defect = find_defect(model.graph);
  require(!defect, defect.value_or(""));
}

void onnx_target(std::string_view bytes) {
  const Model model = decode_model(bytes, "input");
  require_success([&] { decode_model(encode_model(model), "written"); });
  optimise(model);
}

void onnx_text_target(std::string_view text) {
  const Model model = parse_model({"input", text}, {.stand_ins = true});
  require_success([&] { parse_model({"written", print_model(model)}); });
  optimise(model);
}

void relay_target(std::string_view text) {
  const Model model = read_relay({"input", text}, {.stand_ins = true});
  const std::string written = write_relay(model);
  require_success([&] { read_relay({"written", written}); });
}

void npy_target(std::string_view bytes) {
  const Tensor tensor = decode_npy(bytes);
  const std::string written = encode_npy(tensor);
  require_success([&] { require(decode_npy(written) == tensor, "it was changed"); });
}

/// As a guard of a fixed rule, and as a pattern.
void expression_target(std::string_view text) {
  static const Model kModel = parse_model({"graph", R"(
    g (float[N,3,H] input, float[] any) => (y)
    <float[2,3,1] w = {1, 2, 3, 1, 2, 3}, float[2,1] s = {0.1, 2}> {
      c = Conv <strides = [2]> (input, w)  t = Mul(c, s)  e = Elu <alpha = 0.2> (t)
      dims = Shape(input)  y = custom.Op(e, dims, any)
    })"});
  static const Packs kPacks = {Library().parse({"pack", R"(
    format: 1
    rules:
      - name: R
        match:
          conv: Conv(x, w, b?)
          elu: Elu(conv * s)
          root: custom.Op(elu, dims, u)
        rewrite: x)"})};

  const Expr expr = parse_expression(text, "input");
  try {
    find_matches(kModel.graph, compile_query(to_string(expr), kPacks));
  } catch (const Error&) {
    Graph graph = kModel.graph;
    const CompiledExpr guard{expr, compile_expression(expr, *kPacks[0]->rules[0].scope)};
    const Match match = find_matches(graph, compile_query("R", kPacks)).at(0);
    Draft draft(graph, BlockId::main);
    Context context(match, draft);
    holds(guard, context);
  }
}

/// What it takes must be what it is left with, or be reported.
void target_file_target(std::string_view text) {
  static const Model kModel = parse_model({"graph", R"(
    g (float[N,2,4] x) => (y) <float[2,2,1] w = {1, 2, 3, 4}, float s = {0.5}> {
      c = Conv(x, w)  t = Mul(c, s)  h = HardSwish(t)  y = Softmax(h)
    })"});
  const auto target = std::make_shared<const Pack>(read_target(
      {"input", text}, [](const std::string& name, const Location&) { return shipped_pack(name); },
      false));
  const RuleSet rules = to_rule_set({target, shipped_pack("lower")});
  Model model = kModel;
  const OptimizeReport report = optimize(model, rules);
  require(!report.end_to_end.failed(), report.end_to_end.reason);
  require(!report.illegal.empty() || !report.is_sound() ||
              illegal_nodes(model.graph, model.opset(), rules.target.legality).empty(),
          "an illegal node is not reported");
}

void rules_target(std::string_view text) {
  const auto pack = std::make_shared<const Pack>(read_pack(
      {"input", text}, [](const std::string& name, const Location&) { return shipped_pack(name); },
      false));
  for (const RuleDefinition* rule : pack->all_rules()) {
    for (const Example& example : rule->examples) run_example(*rule, example);
  }
  to_rule_set({pack});
  if (pack->includes.size() < 2) lint({pack});
}

}  // namespace

bool run_fuzz_target(std::string_view name, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> kTargets = {
      {"expression", expression_target}, {"npy", npy_target},     {"onnx", onnx_target},
      {"onnx_text", onnx_text_target},   {"relay", relay_target}, {"rules", rules_target},
      {"target", target_file_target},
  };
  // It keeps runs quick, and libFuzzer's own limit then shows memory that is not counted.
  const kernels::MemoryBudget budget(1 << 20);
  try {
    kTargets.at(name)(bytes);
    return true;
  } catch (const Error&) {
    return false;
  } catch (const kernels::OverBudget&) {
    return false;
  }
}

}  // namespace tenon
