#include "engine/check/observation.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/check/sampler.h"
#include "engine/graph/order.h"
#include "engine/interpreter/inputs.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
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

/// Close enough to be the same place in the computation. The comparison proper comes later.
bool corresponds(const Datum& a, const Datum& b) {
  constexpr double kRoughly = 0.05;
  const auto *x = std::get_if<Tensor>(&a), *y = std::get_if<Tensor>(&b);
  if (!x || !y) return a.index() == b.index();
  return x->dtype() == y->dtype() && x->shape() == y->shape() &&
         measure(*x, *y, Yardstick::tensor).error <= kRoughly;
}

bool same_call(const Node& a, const Node& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.first == y.first &&
           (std::holds_alternative<BlockId>(x.second) || identical(x.second, y.second));
  };
  return a.op == b.op && a.domain == b.domain && a.outputs.size() == b.outputs.size() &&
         std::ranges::equal(a.attributes, b.attributes, same);
}

const std::string& result_name(const Graph& graph, NodeId id) {
  static const std::string none;
  return graph[id].outputs.empty() ? none : graph[graph[id].outputs.front()].name;
}

/// A node's operands in the order of a crossing's, if they correspond. What bodies capture changes
/// as they are rewritten, so it is paired by name, and left out if it has no namesake.
std::optional<std::vector<Datum>> in_step_with(const Crossing& crossing, const Graph& graph,
                                               NodeId id, const std::vector<Datum>& operands) {
  const Graph& led = *crossing.graph;
  const size_t count = graph[id].inputs.size();
  const std::span theirs = std::span(crossing.inputs).first(led[crossing.node].inputs.size());
  std::vector<Datum> paired(operands.begin(), operands.begin() + std::ssize(graph[id].inputs));
  while (paired.size() > theirs.size() && graph[id].inputs[paired.size() - 1] == ValueId::none)
    paired.pop_back();
  paired.resize(std::max(paired.size(), theirs.size()));  // trailing omitted inputs may be left off
  if (!std::ranges::equal(theirs, paired, corresponds)) return std::nullopt;
  const std::vector<ValueId> own = computed_captures(graph, id);
  for (const ValueId wanted : computed_captures(led, crossing.node)) {
    const auto namesake =
        std::ranges::find(own, led[wanted].name, [&](ValueId value) { return graph[value].name; });
    const bool is_paired = namesake != own.end() && !led[wanted].name.empty();
    const Datum& datum =
        paired.emplace_back(is_paired ? operands[count + (namesake - own.begin())] : Datum());
    if (is_paired && !corresponds(crossing.inputs[paired.size() - 1], datum)) return std::nullopt;
  }
  return paired;
}

/// `guess`, unless a node that uses the value wants another dtype.
DType dtype_for_users(const Graph& graph, ValueId value, DType guess) {
  for (const Use use : graph[value].uses) {
    const Node& user = graph[use.node];
    const Schema* schema = user.is_sink() ? nullptr : find_schema(user);
    const Parameter* parameter = schema ? schema->input(use.index) : nullptr;
    if (!parameter || parameter->allowed.front() == 0) continue;
    for (size_t i = 0; i < user.inputs.size() && !parameter->type_variable.empty(); ++i) {
      const bool is_peer = user.inputs[i] != ValueId::none && schema->input(i) &&
                           schema->input(i)->type_variable == parameter->type_variable;
      if (is_peer && graph[user.inputs[i]].type.dtype != DType::undefined)
        return graph[user.inputs[i]].type.dtype;
    }
    if (!parameter->allows(guess))
      guess = static_cast<DType>(std::countr_zero(parameter->allowed.front()));
  }
  return guess;
}

class Observer : public Evaluator {
 public:
  Observer(const ObservationOptions& options, Observation& observation)
      : options_(options), observation_(observation) {
    if (!options.leader) return;
    followed_.resize(options.leader->crossings.size());
    for (size_t i = 0; i < followed_.size(); ++i) {
      const Crossing& crossing = options.leader->crossings[i];
      by_name_[result_name(*crossing.graph, crossing.node)].push_back(i);
      by_op_[(*crossing.graph)[crossing.node].op].push_back(i);
    }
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
      const std::vector<Datum>& led = leader.crossings[i].inputs;
      const std::vector<Datum> own =
          options_.leader ? followed_[i].value_or(std::vector<Datum>(led.size())) : led;
      observation_.values.insert(observation_.values.end(), own.begin(), own.end());
    }
  }

  SymbolSizes& sizes() { return sizes_; }
  /// The first node that was given a result of a guessed type.
  const std::string& guessed() const { return guessed_; }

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
      if (const Crossing* crossing = follow(graph, id, inputs)) return crossing->results;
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
      const Crossing made{&graph, id, inputs, stand_ins(graph, id, inputs, seed)};
      return observation_.crossings.emplace_back(made).results;
    }
    if (const Crossing* crossing = follow(graph, id, inputs)) return crossing->results;
    fail<InvalidOp>("it cannot be run, and the original has no such node with the same inputs");
  }

  /// The first crossing not yet passed that is the same op on the same values. Names are only a
  /// hint.
  const Crossing* follow(const Graph& graph, NodeId id, const std::vector<Datum>& inputs) {
    constexpr size_t kMaxCandidates = 256;
    for (std::deque<size_t>* candidates :
         {&by_name_[result_name(graph, id)], &by_op_[graph[id].op]}) {
      while (!candidates->empty() && followed_[candidates->front()]) candidates->pop_front();
      for (size_t k = 0; k < std::min(candidates->size(), kMaxCandidates); ++k) {
        const size_t i = (*candidates)[k];
        const Crossing& crossing = options_.leader->crossings[i];
        if (followed_[i] || !same_call((*crossing.graph)[crossing.node], graph[id])) continue;
        followed_[i] = in_step_with(crossing, graph, id, inputs);
        if (followed_[i]) return &crossing;
      }
    }
    return nullptr;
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

  /// Results for an op that cannot run: of the declared types, or else like its first input.
  std::vector<Datum> stand_ins(const Graph& graph, NodeId id, const std::vector<Datum>& inputs,
                               uint64_t seed) {
    const Node& node = graph[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&inputs[i]);
      if (tensor) bind_symbols(graph[node.inputs[i]].type, tensor->shape(), sizes_);
    }
    const Tensor* first = node.inputs.empty() ? nullptr : std::get_if<Tensor>(&inputs.front());
    std::vector<Datum> results;
    for (const ValueId output : node.outputs) {
      Type type = graph[output].type;
      if (guessed_.empty() && (type.dtype == DType::undefined || !type.shape) &&
          type.kind == Type::Kind::tensor)
        guessed_ = describe(graph, id);
      if (type.dtype == DType::undefined) {
        const DType own = first ? graph[node.inputs.front()].type.dtype : DType::undefined;
        type.dtype = dtype_for_users(graph, output, own == DType::undefined ? DType::float32 : own);
      }
      if (first) {
        if (!type.shape) type.shape = to_dims(first->shape());
        if (type.rank() == first->rank()) bind_symbols(type, first->shape(), sizes_);
      }
      results.push_back(draw_stand_in(type, mix(seed, results.size())));
    }
    if (options_.wide) widen(results);
    return results;
  }

  Datum draw_stand_in(const Type& type, uint64_t seed) const {
    Recipe recipe{.sizes = sizes_, .integers = Recipe::Integers::bits, .fakes_opaque_values = true};
    if (!options_.landmarks) return draw_value(type, recipe, {}, seed);
    recipe.floats = Recipe::Floats::mixed;
    recipe.integers = Recipe::Integers::small;
    return draw_value(type, recipe, *options_.landmarks, seed);
  }

  const ObservationOptions& options_;
  Observation& observation_;
  std::vector<std::optional<std::vector<Datum>>> followed_;
  std::unordered_map<std::string, std::deque<size_t>> by_name_, by_op_;
  SymbolSizes sizes_;
  uint64_t disturbances_ = 0;
  bool has_passed_over_ = false;
  std::string guessed_;
};

}  // namespace

Observation observe(const Program& program, const std::vector<Datum>& inputs,
                    const ObservationOptions& options) {
  Observation observation;
  Observer observer(options, observation);
  if (options.scope == CheckOptions::Scope::model)
    observer.sizes() = sizes_of(program.region(), inputs);
  try {
    observation.values = program.run(inputs, observer, options.seed);
  } catch (const InvalidOp& error) {
    if (observer.guessed().empty()) throw;
    fail<InvalidOp>("{}, perhaps since the model does not declare the type of what {} gives",
                    error.what(), observer.guessed());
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
