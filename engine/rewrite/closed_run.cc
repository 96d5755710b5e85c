#include "engine/rewrite/closed_run.h"

#include <algorithm>

#include "engine/graph/order.h"
#include "engine/interpreter/program.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"

namespace tenon {
namespace {

/// Gives up on what is not to be folded, and after about the work of some thousand small ops.
class FrugalEvaluator : public Evaluator {
 public:
  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    constexpr int64_t kElementsPerOp = 256;
    if (has_trait(graph[id], Trait::never_folded)) fail<Unsupported>("it is never folded");
    spend(kElementsPerOp);
    for (const Datum& input : inputs) {
      if (const auto* tensor = std::get_if<Tensor>(&input)) spend(tensor->size());
    }
    Evaluation call(graph[id], inputs, graph[id].outputs.size(), &graph);
    if (is_implementation_defined(call)) fail<Unsupported>("runtimes disagree on it");
    EvaluationContext scalar = context;
    scalar.path.reference = true;
    if (context.run_body) {
      scalar.run_body = [&](BlockId body, std::vector<Datum> arguments) {
        spend(kElementsPerOp);
        return context.run_body(body, std::move(arguments));
      };
    }
    return call.run(scalar);
  }

 private:
  void spend(int64_t elements) {
    if ((elements_left_ -= elements) < 0) fail<LimitExceeded>("it takes too long to fold");
  }

  int64_t elements_left_ = 1 << 21;
};

bool is_plain_tensor(const Value& value) { return value.type.kind == Type::Kind::tensor; }

/// Whether each operand is a constant, or a sequence that some node makes.
bool takes_no_computed_tensor(const Graph& graph, NodeId id) {
  return std::ranges::all_of(operands(graph, id), [&](ValueId operand) {
    const Value& value = graph[operand];
    return value.constant || (!is_plain_tensor(value) && value.producer != NodeId::none &&
                              value.block == graph[id].block);
  });
}

bool is_closed_program(const Graph& graph, NodeId id) {
  const auto is_sequence = [&](ValueId input) {
    return input != ValueId::none && !is_plain_tensor(graph[input]);
  };
  if (graph[id].bodies.empty() && std::ranges::none_of(graph[id].inputs, is_sequence)) return false;
  bool closed = true;
  const auto visit = [&](NodeId node) {
    if (graph[node].block != graph[id].block)
      return closed;  // in a body, which its owner answers for
    return closed = closed && takes_no_computed_tensor(graph, node) && is_pure(graph, node);
  };
  if (visit(id)) order_from(graph, {id}, visit);
  return closed;
}

}  // namespace

std::optional<ClosedRun> run_closed(const Graph& graph, NodeId id) {
  Region region{&graph};
  for (const ValueId output : graph[id].outputs) {
    if (graph[output].uses.empty()) continue;
    if (!is_plain_tensor(graph[output])) return std::nullopt;
    region.outputs.push_back(output);
  }
  if (region.outputs.empty() || !is_closed_program(graph, id)) return std::nullopt;
  const auto run_region = [&]() -> std::optional<ClosedRun> {
    const Program program(region);
    FrugalEvaluator evaluator;
    const std::vector<Datum> results = program.run({}, evaluator);
    ClosedRun run{{program.nodes().rbegin(), program.nodes().rend()}};
    for (size_t i = 0; i < results.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&results[i]);
      if (!tensor) return std::nullopt;
      run.results.emplace_back(region.outputs[i], *tensor);
    }
    return run;
  };
  // A node that fails may be in a branch that is never taken.
  return refusable(run_region).value_or(std::nullopt);
}

}  // namespace tenon
