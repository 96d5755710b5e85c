// Usage: fuzz_cases PACK FOLDER
// Writes some of the cases on which the fuzzer passes each rule, for a peer to load and run.

#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "engine/rewrite/driver.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/rule_search.h"
#include "patterns/yaml/library.h"

namespace tenon::fuzzer {
namespace {

void write_case(RuleDefinition rule, const TestCase& test_case, const Instance& instance,
                const std::filesystem::path& folder) {
  const Model before{instance.graph, {{"", test_case.opset}}};
  Model after = before;
  rule.worth.clear();
  if (rewrite(after, {{to_rule(rule)}}, {.passes = false, .max_rewrites = 1}).applied() == 0)
    return;
  NamedTensors inputs;
  const std::vector<Datum> samples = instance.samples(test_case);
  for (size_t i = 0; i < samples.size(); ++i) {
    inputs[before.graph[before.graph.inputs()[i]].name] = std::get<Tensor>(samples[i]);
  }
  std::filesystem::create_directories(folder);
  write_model(before, folder / "before.onnx");
  write_model(after, folder / "after.onnx");
  write_npz(inputs, folder / "inputs.npz");
}

void write_cases(const Pack& pack, const std::filesystem::path& folder) {
  BiasedRandom random(0, {});
  int count = 0;
  for (const RuleDefinition& rule : pack.rules) {
    Oracle oracle(rule, demands_of(rule));
    for (TestCase& test_case : search(rule, oracle, {}, {.cases = 100, .seed = 0}).right) {
      if (const auto instance = fit(test_case, oracle.functions(), random)) {
        write_case(rule, test_case, *instance, folder / std::to_string(count++));
      }
    }
  }
}

}  // namespace
}  // namespace tenon::fuzzer

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  tenon::fuzzer::write_cases(*tenon::Library().load(argv[1]), argv[2]);
}
