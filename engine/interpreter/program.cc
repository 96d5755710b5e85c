#include "engine/interpreter/program.h"

#include <algorithm>
#include <utility>

#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/graph/scratch_table.h"
#include "engine/ops/function.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/hash.h"
#include "engine/support/interrupt.h"
#include "engine/support/place.h"

namespace tenon {
namespace {

constexpr size_t kUsualOperands = 4;

/// Inference has seen to the inputs whose dtypes it knew.
void require_allowed_dtypes(const Graph& graph, const Node& node, std::span<const Datum> inputs) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&inputs[i]);
    if (!tensor || graph[node.inputs[i]].type.dtype != DType::undefined) continue;
    const Schema* schema = find_schema(node);
    const Parameter* parameter = schema ? schema->input(i) : nullptr;
    const DType dtype = tensor->dtype();
    const bool may_be_widened = dtype == DType::float64;
    if (parameter && !parameter->allows(dtype) &&
        !parameter->allows(dtype, Type::Kind::optional_tensor) &&
        !(may_be_widened && parameter->allows(DType::float32)))
      fail<InvalidOp>("it does not take {} as '{}'", name_of(dtype), parameter->name);
  }
}

template <class Work>
void at_node(const Graph& graph, NodeId id, Work work) {
  at_place([&] { return describe(graph, id); }, [&] { within_memory_limit(work); });
}

}  // namespace

std::vector<Datum> Evaluator::evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                                       const EvaluationContext& context) {
  require_allowed_dtypes(graph, graph[id], inputs);
  return tenon::evaluate(graph[id], inputs, graph[id].outputs.size(), context);
}

struct Program::Nested {
  std::unique_ptr<const Graph> instance;
  /// One for each body, taking its inputs and then the node's captures; or one for the instance.
  std::vector<Program> programs;
};

/// The state that a run shares with the bodies and functions that it runs.
class Program::Run {
 public:
  Run(Evaluator& evaluator, uint64_t seed) : evaluator_(evaluator), seed_(seed) {}

  std::vector<Datum> execute(const Program& program, std::vector<Datum> slots) {
    prepare(program, slots);
    run_steps(program, 0, program.steps_.size(), slots);
    return outputs(program, slots);
  }

  static void prepare(const Program& program, std::vector<Datum>& slots) {
    if (slots.size() != program.region_.inputs.size())
      fail("the graph takes {} inputs, not {}", program.region_.inputs.size(), slots.size());
    if (program.oversized_ != ValueId::none) {  // before the gigabytes that may lead up to it
      const Value& value = program.graph()[program.oversized_];
      at_node(program.graph(), value.producer, [&] { refuse_as_too_large(value.type); });
    }
    slots.resize(program.is_read_.size());
  }

  void run_steps(const Program& program, size_t begin, size_t end, std::vector<Datum>& slots) {
    std::vector<Datum> inputs;
    inputs.reserve(2 * kUsualOperands);
    for (size_t i = begin; i < end; ++i) {
      poll_interrupt();
      const Step& step = program.steps_[i];
      load(std::span(program.operands_).subspan(step.first_operand, step.operand_count), slots,
           inputs);
      at_node(program.graph(), program.nodes_[i], [&] {
        std::vector<Datum> results = perform(program.graph(), program.nodes_[i], step, inputs);
        for (size_t k = 0; k < results.size(); ++k) {
          const size_t slot = step.first_result + k;
          if (program.is_read_[slot]) slots[slot] = std::move(results[k]);
        }
      });
    }
  }

  static std::vector<Datum> outputs(const Program& program, std::vector<Datum>& slots) {
    std::vector<Datum> data;
    load(std::span(program.operands_).last(program.region_.outputs.size()), slots, data);
    return data;
  }

 private:
  static void load(std::span<const Operand> operands, std::vector<Datum>& slots,
                   std::vector<Datum>& data) {
    data.clear();
    for (const Operand& operand : operands) {
      if (operand.slot == Operand::kNoSlot) {
        data.push_back(operand.constant ? Datum(*operand.constant) : Datum());
      } else if (operand.last_use) {
        data.push_back(std::exchange(slots[operand.slot], {}));
      } else {
        data.push_back(slots[operand.slot]);
      }
    }
  }

  std::vector<Datum> perform(const Graph& graph, NodeId id, const Step& step,
                             std::vector<Datum>& inputs) {
    const Node& node = graph[id];
    EvaluationContext context{.seed = mix(seed_, ++steps_), .graph = &graph};
    if (!step.nested) return evaluator_.evaluate(graph, id, inputs, context);
    if (step.nested->instance) {
      std::vector<Datum> given;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (node.inputs[i] != ValueId::none) given.push_back(std::move(inputs[i]));
      }
      return execute(step.nested->programs.front(), std::move(given));
    }
    const std::vector<Datum> captured(inputs.begin() + std::ssize(node.inputs), inputs.end());
    inputs.resize(node.inputs.size());
    context.run_body = [&](BlockId body, std::vector<Datum> arguments) {
      const bool is_branch = graph.inputs(body).empty();
      if (!is_branch && ++trips_ > limits::kLoopTrips) {
        fail<LimitExceeded>("loops ran more than {} trips", limits::kLoopTrips);
      }
      if (arguments.size() != graph.inputs(body).size()) {
        fail<InvalidOp>("its body takes {} inputs, not {}", graph.inputs(body).size(),
                        arguments.size());
      }
      poll_interrupt();
      arguments.insert(arguments.end(), captured.begin(), captured.end());
      const auto position = std::ranges::find(node.bodies, body) - node.bodies.begin();
      return execute(step.nested->programs.at(position), std::move(arguments));
    };
    // An evaluator that stands in for an op which it cannot run must see all that the op reads.
    if (!find_definition(node)) inputs.insert(inputs.end(), captured.begin(), captured.end());
    return evaluator_.evaluate(graph, id, inputs, context);
  }

  Evaluator& evaluator_;
  uint64_t seed_;
  uint64_t steps_ = 0;
  int64_t trips_ = 0;
};

Program::Program(Region region)
    : region_(std::move(region)), nodes_(order_between(graph(), region_.inputs, region_.outputs)) {
  assign_slots();
}

std::shared_ptr<const Program::Nested> Program::nest(NodeId id,
                                                     const std::vector<ValueId>& captured) const {
  const Node& node = graph()[id];
  if (node.bodies.empty() && !callee(graph(), node)) return nullptr;
  const auto nested = std::make_shared<Nested>();
  for (const BlockId body : node.bodies) {
    Region region{&graph(), graph().inputs(body), graph().outputs(body)};
    region.inputs.insert(region.inputs.end(), captured.begin(), captured.end());
    nested->programs.emplace_back(std::move(region));
  }
  if (node.bodies.empty()) {
    nested->instance = std::make_unique<Graph>(instantiate(graph(), id));
    nested->programs.emplace_back(Region::whole(*nested->instance));
  }
  return nested;
}

void Program::assign_slots() {
  ScratchTable<ValueId> slots(graph().value_slots());  // counted from 1
  uint32_t next_slot = 0;
  const auto write = [&](ValueId value) {
    ++next_slot;
    if (slots[value] == 0) slots.set(value, next_slot);
  };
  std::ranges::for_each(region_.inputs, write);
  const auto read = [&](ValueId value) {
    Operand& operand = operands_.emplace_back();
    if (value == ValueId::none) return;
    if (slots[value] != 0) {
      operand.slot = slots[value] - 1;
    } else if (graph()[value].constant) {
      operand.constant = &graph()[value].constant;
    } else {
      fail<InvalidOp>("nothing gives the value '{}'", graph()[value].name);
    }
  };
  steps_.reserve(nodes_.size());
  operands_.reserve(kUsualOperands * nodes_.size() + region_.outputs.size());
  for (const NodeId id : nodes_) {
    const Node& node = graph()[id];
    const std::vector<ValueId> captured = computed_captures(graph(), id);
    steps_.push_back({static_cast<uint32_t>(operands_.size()),
                      static_cast<uint32_t>(node.inputs.size() + captured.size()), next_slot,
                      nest(id, captured)});
    std::ranges::for_each(node.inputs, read);
    std::ranges::for_each(captured, read);
    for (const ValueId output : node.outputs) {
      write(output);
      if (oversized_ == ValueId::none && node.bodies.empty() &&
          known_bytes(graph()[output].type) > limits::kEvaluationBytes)
        oversized_ = output;
    }
  }
  std::ranges::for_each(region_.outputs, read);

  is_read_.resize(next_slot);
  for (auto operand = operands_.rbegin(); operand != operands_.rend(); ++operand) {
    if (operand->slot == Operand::kNoSlot) continue;
    operand->last_use = !is_read_[operand->slot];
    is_read_[operand->slot] = true;
  }
}

std::vector<Datum> Program::run(std::vector<Datum> inputs, Evaluator& evaluator,
                                uint64_t seed) const {
  return within_memory_limit(
      [&] { return Run(evaluator, seed).execute(*this, std::move(inputs)); });
}

std::vector<Datum> Program::run(std::vector<Datum> inputs) const {
  Evaluator plain;
  return run(std::move(inputs), plain);
}

Program::Execution::Execution(const Program& program, std::vector<Datum> inputs,
                              Evaluator& evaluator, uint64_t seed)
    : program_(program), run_(std::make_unique<Run>(evaluator, seed)), slots_(std::move(inputs)) {
  Run::prepare(program, slots_);
}

Program::Execution::~Execution() = default;

void Program::Execution::advance(size_t count) {
  if (count > done_) run_->run_steps(program_, std::exchange(done_, count), count, slots_);
}

std::vector<Datum> Program::Execution::finish() {
  advance(program_.steps_.size());
  return Run::outputs(program_, slots_);
}

}  // namespace tenon
