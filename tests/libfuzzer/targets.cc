// libFuzzer targets. $TENON_FUZZ_TARGET chooses one; inputs/TARGET holds its seeds and regressions.
// An Error is a proper refusal. Anything else that escapes, and any sanitizer report, is a finding.

#include <cstdlib>

#include "engine/formats/model_file.h"
#include "engine/formats/npy.h"
#include "engine/formats/relay/relay.h"
#include "engine/ops/validity.h"
#include "engine/optimize/optimize.h"
#include "kernels/threads.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"

namespace tenon {
namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

/// Large tensors would only make a run slow.
bool is_small(const Graph& graph) {
  constexpr int64_t kMostElements = 1 << 12;
  for (size_t i = 0; i < graph.value_slots(); ++i) {
    const Value& value = graph[static_cast<ValueId>(i)];
    if (value.type.shape && product(*value.type.shape).as_number().value_or(0) > kMostElements)
      return false;
  }
  return true;
}

void optimise(Model model) {
  static const RuleSet rules = to_rule_set({Library().load("default")});
  if (!is_small(model.graph) || find_defect(model.graph)) return;
  const OptimizeReport report = optimize(model, rules);
  require(report.rewrites.unsettled.empty(), report.rewrites.unsettled);
  const std::optional<std::string> defect = find_defect(model.graph);
  require(!defect, defect.value_or(""));
}

void expression(std::string_view text) {
  const std::string printed = to_string(parse_expression(text, "input"));
  try {
    parse_expression(printed, "printed");
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(message.find("deep") != std::string_view::npos, error.what());
  }
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets = {
      {"expression", expression},
      {"npy", [](std::string_view bytes) { decode_npy(bytes); }},
      {"onnx", [](std::string_view bytes) { optimise(decode_model(bytes, "input")); }},
      {"onnx_text",
       [](std::string_view text) {
         optimise(parse_model({"input", text}));
       }},
      {"relay",
       [](std::string_view text) {
         write_relay(read_relay({"input", text}, {}));
       }},
      {"rules",
       [](std::string_view text) {
         to_rule_set({Library().parse({"input", text})});
       }},
  };
  kernels::set_thread_count(1);
  const char* name = std::getenv("TENON_FUZZ_TARGET");
  return targets.at(name ? name : "onnx");
}

}  // namespace
}  // namespace tenon

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const tenon::Target target = tenon::chosen_target();
  try {
    target({data, size});
  } catch (const tenon::Error&) {
    return 0;
  }
  return 0;
}
