#include "engine/check/observation.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/check/sampler.h"
#include "engine/check/stand_ins.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/support/hash.h"
#include "kernels/random.h"

namespace tenon {
namespace {

template <class Change>
void change_floats(Datum& datum, Change change) {
  const auto apply = [&](Tensor& tensor) {
    if (is_float(tensor.dtype())) tensor = change(tensor);
  };
  if (auto* tensor = std::get_if<Tensor>(&datum)) apply(*tensor);
  if (auto* items = std::get_if<Sequence>(&datum)) std::ranges::for_each(*items, apply);
}

void cast_floats(Datum& datum, DType to) {
  if (is_float(to)) change_floats(datum, [&](const Tensor& tensor) { return tensor.cast(to); });
}

bool holds_floats(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor && is_float(tensor->dtype());
}

class Observer : public Evaluator {
 public:
  Observer(const ObservationOptions& options, Observation& observation, StandIns& stand_ins)
      : options_(options), observation_(observation), stand_ins_(stand_ins) {
    if (options.leader) pairs_.emplace(options.leader->crossings);
  }

  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    count_work(inputs);
    if (options_.wide) widen(inputs);
    std::vector<Datum> results = cross(graph, id, inputs, context);
    count_work(results);
    if (options_.watch) options_.watch(graph, id, results);
    return results;
  }

  void append_crossing_inputs() {
    const Observation& leader = options_.leader ? *options_.leader : observation_;
    for (size_t i = 0; i < leader.crossings.size(); ++i) {
      const std::vector<Datum> own =
          options_.leader ? pairs_->inputs_at(i) : leader.crossings[i].inputs;
      observation_.values.insert(observation_.values.end(), own.begin(), own.end());
    }
  }

  static void widen(std::vector<Datum>& data) {
    for (Datum& datum : data) cast_floats(datum, DType::float64);
  }

 private:
  void count_work(const std::vector<Datum>& data) {
    for (const Datum& datum : data) {
      if (const auto* tensor = std::get_if<Tensor>(&datum)) observation_.work += tensor->size();
      if (const auto* items = std::get_if<Sequence>(&datum))
        observation_.work += std::ssize(*items);
    }
  }

  std::vector<Datum> cross(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                           const EvaluationContext& context) {
    const OpDefinition* definition = find_definition(graph[id]);
    const bool whole_model = options_.scope == CheckOptions::Scope::model;
    const bool random = definition && definition->is_random && definition->is_random({graph, id});
    const bool jumps = may_jump(graph, id);
    const bool in_step =
        random || (whole_model && jumps && std::ranges::any_of(inputs, holds_floats));
    if (in_step && options_.leader) {
      if (const Crossing* crossing = pairs_->follow(graph, id, inputs)) return crossing->results;
    }
    // What the bodies of a known op capture is not among `inputs`, so it would go uncompared.
    const bool may_pass_over = whole_model && (!definition || graph[id].bodies.empty());
    try {
      std::vector<Datum> results = jumps || random ? compute_natively(graph, id, inputs, context)
                                                   : compute(graph, id, inputs, context);
      if (in_step && !options_.leader)
        observation_.crossings.push_back({&graph, id, inputs, results});
      return results;
    } catch (const Unsupported&) {
      if (!may_pass_over) throw;
    } catch (const InvalidOp& error) {
      if (!may_pass_over || !is_excused(error)) throw;
    }
    return pass_over(graph, id, inputs, context.seed);
  }

  bool is_excused(const InvalidOp& refusal) const {
    return options_.excuses_refusals &&
           (has_passed_over_ || dynamic_cast<const IrregularOp*>(&refusal));
  }

  std::vector<Datum> pass_over(const Graph& graph, NodeId id, const std::vector<Datum>& inputs,
                               uint64_t seed) {
    has_passed_over_ = true;
    if (!options_.leader) {
      std::vector<Datum> results = stand_ins_.results(graph, id, inputs, seed);
      if (options_.wide) widen(results);
      observation_.crossings.push_back({&graph, id, inputs, results});
      return results;
    }
    if (const Crossing* crossing = pairs_->follow(graph, id, inputs)) return crossing->results;
    fail<InvalidOp>("it cannot be run, and the original has no such node with the same inputs");
  }

  std::vector<Datum> compute_natively(const Graph& graph, NodeId id, std::vector<Datum> inputs,
                                      const EvaluationContext& context) {
    const Node& node = graph[id];
    for (size_t i = 0; options_.wide && i < node.inputs.size(); ++i) {
      if (node.inputs[i] != ValueId::none) cast_floats(inputs[i], graph[node.inputs[i]].type.dtype);
    }
    std::vector<Datum> results = Evaluator::evaluate(graph, id, inputs, context);
    if (options_.wide) widen(results);
    return results;
  }

  std::vector<Datum> compute(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                             const EvaluationContext& context) {
    const Node& node = graph[id];
    const bool noisy = options_.noise != 0 && find_definition(node) &&
                       !has_trait(node, Trait::exact | Trait::control_flow);
    std::vector<Datum> disturbed;
    if (noisy) disturb(graph, node.inputs, disturbed = inputs, true);
    std::vector<Datum> results =
        Evaluator::evaluate(graph, id, noisy ? disturbed : inputs, context);
    if (options_.wide) widen(results);
    if (noisy) disturb(graph, node.outputs, results, false);
    return results;
  }

  void disturb(const Graph& graph, const std::vector<ValueId>& values, std::vector<Datum>& data,
               bool spare_round) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == ValueId::none) continue;
      const Value& value = graph[values[i]];
      if (spare_round && is_round_parameter(value.constant)) continue;
      const auto unit = static_cast<float>(rounding_unit(value.type.dtype));
      change_floats(data[i], [&](const Tensor& tensor) {
        const Tensor draws = Tensor::uninitialized(DType::float32, tensor.shape());
        kernels::fill_uniform(draws.out(), mix(options_.noise, ++disturbances_), -unit, unit);
        Tensor moved = draws.cast(DType::float64);
        const std::span<const double> from = tensor.data<double>();
        const std::span<double> to = moved.writable<double>();
        for (size_t k = 0; k < to.size(); ++k) to[k] = from[k] * (1 + to[k]);
        return moved;
      });
    }
  }

  /// Exponents and Resize's scales must stay exactly what they are, or results become NaN or change
  /// shape. They are a few numbers with short binary fractions, which no rounding has touched.
  static bool is_round_parameter(const Tensor& constant) {
    constexpr int64_t kFew = 8;
    if (!constant || constant.size() > kFew || !is_float(constant.dtype())) return false;
    return std::ranges::all_of(constant.to_doubles(),
                               [](double v) { return v * 16 == std::trunc(v * 16); });
  }

  const ObservationOptions& options_;
  Observation& observation_;
  StandIns& stand_ins_;
  std::optional<CrossingPairs> pairs_;
  uint64_t disturbances_ = 0;
  bool has_passed_over_ = false;
};

}  // namespace

Observation observe(const Program& program, const std::vector<Datum>& inputs,
                    const ObservationOptions& options) {
  Observation observation;
  const bool is_model = options.scope == CheckOptions::Scope::model;
  StandIns stand_ins(is_model ? sizes_of(program.region(), inputs) : SymbolSizes(),
                     options.landmarks);
  Observer observer(options, observation, stand_ins);
  try {
    observation.values = program.run(inputs, observer, options.seed);
  } catch (const InvalidOp& error) {
    if (stand_ins.guessed().empty()) throw;
    fail<InvalidOp>("{}, perhaps since the model does not declare the type of what {} gives",
                    error.what(), stand_ins.guessed());
  }
  if (options.wide) Observer::widen(observation.values);
  observer.append_crossing_inputs();
  return observation;
}

std::string describe_observed(const Program& program, const Observation& leader, size_t index) {
  const Graph& graph = program.graph();
  const std::vector<ValueId>& outputs = program.region().outputs;
  if (index < outputs.size()) {
    const std::string& name = outputs == graph.outputs() ? graph[BlockId::main].ports[index].name
                                                         : graph[outputs[index]].name;
    return name.empty() ? "the result" : fmt::format("'{}'", name);
  }
  index -= outputs.size();
  auto crossing = leader.crossings.begin();
  for (; index >= crossing->inputs.size(); ++crossing) index -= crossing->inputs.size();
  return fmt::format("input {} of {}", index, describe(*crossing->graph, crossing->node));
}

}  // namespace tenon
