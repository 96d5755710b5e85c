// Usage: fuzz_cases rules|joined PACK_OR_TARGET SEED COUNT FOLDER
//
// Writes graphs that the fuzzer made, for other runtimes to load and run. Each case is a folder
// with before.onnx, inputs.npz and what Tenon's interpreter makes of those, outputs.npz.
//
// `rules` writes up to COUNT cases of each of the pack's own rules, and adds after.onnx and the
// rule's claims.json. `joined` writes COUNT graphs of several matches.

#include <fmt/format.h>

#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "engine/graph/order.h"
#include "engine/interpreter/interpreter.h"
#include "engine/ops/domains.h"
#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "engine/optimize/legality.h"
#include "engine/rewrite/driver.h"
#include "engine/support/files.h"
#include "engine/support/hash.h"
#include "engine/support/result.h"
#include "patterns/fuzz/composer.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/reading.h"
#include "patterns/yaml/library.h"

namespace tenon::fuzzer {
namespace {

namespace fs = std::filesystem;

struct Case {
  Model model;
  NamedTensors inputs, outputs;
};

class CaseWriter {
 public:
  CaseWriter(uint64_t seed, int64_t count, fs::path folder)
      : budget_{count, seed}, random_(seed, {}), folder_(std::move(folder)) {}

  void write_cases_of(RuleDefinition definition) {
    Oracle oracle(definition, demands_to_fire(definition));
    constexpr int64_t kLeastSearched = 40;
    std::vector<TestCase> found =
        search(definition, oracle, example_cases(definition),
               {std::max(kLeastSearched, budget_.cases), mix(budget_.seed, definition.name)})
            .right;
    random_.shuffle(found);
    definition.is_lowering = false;
    definition.phase = kMainPhase;
    const RuleSet rules{.rules = {to_rule(definition)}, .ops = oracle.functions()};
    int64_t written = 0;
    for (size_t i = 0; i < found.size() && written < budget_.cases; ++i) {
      const std::optional<Case> before = make(found[i], rules.ops);
      if (!before) continue;
      Model after = before->model;
      const std::vector<NodeId> nodes = order(after.graph);
      for (size_t k = 0; k < nodes.size() && nodes.size() == found[i].steps.size(); ++k)
        after.graph.edit(nodes[k]).tagged = found[i].steps[k].node.tagged;
      const RewriteReport report = rewrite_trusting_names(
          after, rules,
          {.passes = false, .max_rewrites = 1, .legality = default_legality(before->model.graph)});
      if (report.applied() == 0) continue;
      const fs::path folder = write(*before, fmt::format("{}-{}", definition.name, written++));
      write_model(after, folder / "after.onnx");
      write_file(
          folder / "claims.json",
          fmt::format(R"({{"tolerance": {}, "needs_non_empty": {}, "needs_no_broadcast": {}}})",
                      report.tolerance, definition.domain.inputs.non_empty,
                      definition.domain.inputs.no_broadcast));
    }
  }

  void write_joined(const std::shared_ptr<const Pack>& pack) {
    constexpr int64_t kTriesPerCase = 50;
    const Composer composer(pack, budget_);
    const Functions functions = to_rule_set({pack}).ops;
    int64_t written = 0;
    for (int64_t left = composer.has_matches() ? kTriesPerCase * budget_.cases : 0;
         left > 0 && written < budget_.cases; --left) {
      if (const auto made = make(composer.compose(functions, random_), functions))
        write(*made, std::to_string(written++));
    }
  }

 private:
  /// Nothing unless onnxruntime has a kernel for each node, and NumPy a type for each port.
  std::optional<Case> make(TestCase test_case, const Functions& functions) {
    static const Graph kNothingHeld;
    if (random_.chance(0.25)) change_dtype(test_case, DType::float32, DType::float16);
    const std::optional<Instance> instance = fit(test_case, functions, random_);
    if (!instance) return std::nullopt;
    const Graph& graph = instance->graph;
    std::vector<int> opsets;
    for (int opset = kOldestOpset; opset <= kOpset; ++opset) {
      if (illegal_nodes(graph, opset, default_legality(kNothingHeld)).empty())
        opsets.push_back(opset);
    }
    if (opsets.empty()) return std::nullopt;
    Case made{{.graph = graph, .opsets = {{"", random_.pick(opsets)}}, .ir_version = 4}};
    const std::vector<Datum> samples = instance->samples(test_case);
    const Result<> ran = refusable([&] {
      import_domains(made.model);
      made.model = as_written(made.model);  // which gives each port a name of its own
      declare_ops(made.model.graph, functions);
      const Graph& written = made.model.graph;
      for (size_t i = 0; i < samples.size(); ++i)
        made.inputs[written[written.inputs()[i]].name] = std::get<Tensor>(samples[i]);

      for (auto& [name, tensor] : name_results(written, run(written, made.inputs)))
        made.outputs[name] = std::move(tensor);
    });
    const auto is_plain = [](const auto& entry) {
      return is_computable(entry.second.dtype()) && entry.second.dtype() != DType::bfloat16;
    };
    if (!ran || !std::ranges::all_of(made.inputs, is_plain) ||
        !std::ranges::all_of(made.outputs, is_plain))
      return std::nullopt;
    return made;
  }

  fs::path write(const Case& made, const std::string& name) const {
    fs::path folder = folder_ / name;
    fs::create_directories(folder);
    write_model(made.model, folder / "before.onnx");
    write_npz(made.inputs, folder / "inputs.npz");
    write_npz(made.outputs, folder / "outputs.npz");
    return folder;
  }

  SearchBudget budget_;
  BiasedRandom random_;
  fs::path folder_;
};

void write_cases(const std::vector<std::string>& arguments) {
  if (arguments.size() != 5) fail("usage: fuzz_cases rules|joined PACK SEED COUNT FOLDER");
  const std::string& name = arguments[1];
  const auto pack = std::ranges::count(shipped_targets(), name) > 0 ? Library().load_target(name)
                                                                    : Library().load(name);
  CaseWriter writer(std::stoull(arguments[2]), std::stoll(arguments[3]), arguments[4]);
  if (arguments[0] == "joined") return writer.write_joined(pack);
  for (const RuleDefinition* rule : pack->all_rules()) writer.write_cases_of(*rule);
}

}  // namespace
}  // namespace tenon::fuzzer

int main(int argc, char** argv) {
  try {
    tenon::fuzzer::write_cases({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
