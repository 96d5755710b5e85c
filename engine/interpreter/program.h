#pragma once

#include "engine/ops/evaluation.h"

namespace tenon {

/// The part of a graph that computes `outputs` from `inputs` and constants.
struct Region {
  const Graph* graph;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  static Region whole(const Graph& graph) { return {&graph, graph.inputs(), graph.outputs()}; }
};

/// Stands between a program and each op that it runs, also inside bodies and functions. The check
/// derives from it to widen, perturb and share values.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  /// May change `inputs`.
  virtual std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                                      const EvaluationContext& context);
};

/// A region, scheduled once to be run many times. The graph must not change meanwhile.
class Program {
 public:
  explicit Program(Region region);

  const Region& region() const { return region_; }
  const Graph& graph() const { return *region_.graph; }
  /// In the order in which they run, without the nodes of their bodies.
  const std::vector<NodeId>& nodes() const { return nodes_; }

  /// Errors name the node.
  std::vector<Datum> run(std::vector<Datum> inputs, Evaluator& evaluator, uint64_t seed = 0) const;
  std::vector<Datum> run(std::vector<Datum> inputs) const;

  class Execution;

 private:
  /// A value's place while the program runs, or a constant, which needs none.
  struct Operand {
    static constexpr uint32_t kNoSlot = UINT32_MAX;
    uint32_t slot = kNoSlot;
    bool last_use = false;
    const Tensor* constant = nullptr;
  };
  /// What a node with bodies, or a call of a function, runs.
  struct Nested;
  struct Step {
    uint32_t first_operand, operand_count;  // the node's inputs, then its captures
    uint32_t first_result;                  // results have consecutive slots
    std::shared_ptr<const Nested> nested;
  };
  class Run;

  void assign_slots();
  std::shared_ptr<const Nested> nest(NodeId id, const std::vector<ValueId>& captured) const;

  Region region_;
  std::vector<NodeId> nodes_;
  std::vector<Step> steps_;
  std::vector<Operand> operands_;  // of each step, then the outputs
  /// A result whose type alone shows that it is past the limit on memory.
  ValueId oversized_ = ValueId::none;
  std::vector<bool> is_read_;  // by slot
};

/// A run that can pause between nodes.
class Program::Execution {
 public:
  Execution(const Program& program, std::vector<Datum> inputs, Evaluator& evaluator, uint64_t seed);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  /// Goes on until the first `count` of `nodes()` have run.
  void advance(size_t count);
  /// Runs the rest, and gives the outputs.
  std::vector<Datum> finish();

 private:
  const Program& program_;
  std::unique_ptr<Run> run_;
  std::vector<Datum> slots_;
  size_t done_ = 0;
};

}  // namespace tenon
