#include "engine/check/observation.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "engine/check/closeness.h"
#include "engine/check/placeholders.h"
#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/ops/jumps.h"
#include "engine/ops/registry.h"
#include "engine/support/assume.h"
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

/// No rounding has touched such a number, so rounding does not excuse how a tie at it is broken.
bool has_few_digits(double x) {
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(x, &exponent), 8);
  return scaled == std::trunc(scaled);
}

int64_t elements_in(const std::vector<Datum>& data) {
  int64_t count = 0;
  for (const Datum& datum : data) {
    if (const auto* tensor = std::get_if<Tensor>(&datum)) count += tensor->size();
    if (const auto* items = std::get_if<Sequence>(&datum)) count += std::ssize(*items);
  }
  return count;
}

void widen(std::vector<Datum>& data) {
  for (Datum& datum : data) cast_floats(datum, DType::float64);
}

class Observer : public Evaluator {
 public:
  /// `pacer` is the leader's, if that run is not over yet.
  Observer(const Program& program, const ObservationOptions& options, Observer* pacer = nullptr)
      : program_(program), options_(options), recipe_(*options.recipe), pacer_(pacer) {
    if (options.leader) pairing_.emplace(options.leader->sync_points);
  }

  const Observation& so_far() const { return seen_; }

  void start(const std::vector<Datum>& inputs) {
    const Region& region = program_.region();
    for (const auto& [symbol, size] : sizes_of(region, inputs)) recipe_.sizes[symbol] = size;
    sign(*region.graph, region.inputs, inputs);
    execution_.emplace(program_, inputs, *this, options_.seed);
  }

  Observation finish() && {
    const Region& region = program_.region();
    std::vector<Datum> results = execution_->finish();
    if (pacer_) pacer_->advance_past(std::nullopt);
    if (options_.wide) widen(results);
    for (size_t i = 0; i < results.size(); ++i) {
      auto& value = seen_.values.emplace_back();
      if (!missing_.contains(region.outputs[i])) value = std::move(results[i]);
    }
    const std::vector<SyncPoint>& points = (options_.leader ? *options_.leader : seen_).sync_points;
    for (size_t i = 0; i < points.size(); ++i) {
      const auto& own = options_.leader ? pairing_->inputs_at(i) : points[i].inputs;
      if (own) seen_.values.insert(seen_.values.end(), own->begin(), own->end());
      if (!own) seen_.values.resize(seen_.values.size() + points[i].inputs.size());
      if (!own && points[i].is_opaque) seen_.unpaired = describe(*points[i].graph, points[i].node);
    }
    return std::move(seen_);
  }

  /// A node that fails, and all that depends on it, is left out, and the rest goes on. A failure in
  /// a body is one of the node that owns it.
  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    if (!is_outermost(graph)) return perform(graph, id, inputs, context);

    const auto is_missing = [&](ValueId value) { return missing_.contains(value); };
    if (missing_.empty() || std::ranges::none_of(operands(graph, id), is_missing)) {
      auto results = refusable(
          [&] { return within_memory_limit([&] { return perform(graph, id, inputs, context); }); });
      if (results) return std::move(*results);
      if (!seen_.refusal) {
        seen_.refusal = results.refusal();
        seen_.refusal->reason.insert(0, describe(graph, id) + ": ");
      }
    }
    missing_.insert(graph[id].outputs.begin(), graph[id].outputs.end());
    seen_.refused += 1;
    leave_out(graph, id);
    return std::vector<Datum>(graph[id].outputs.size());
  }

 private:
  /// What a node read and gave.
  struct Computation {
    std::vector<Datum> inputs, results;
  };

  bool is_outermost(const Graph& graph) const { return depth_ == 0 && &graph == &program_.graph(); }

  /// Where this run has the same call, with a result of the same name.
  std::optional<size_t> place_of_namesake(const Graph& graph, const Node& node) {
    const auto name = [](const Graph& in, const Node& of) {
      return of.outputs.empty() ? std::string_view() : in[of.outputs.front()].name;
    };
    const std::vector<NodeId>& nodes = program_.nodes();
    if (places_.empty()) {
      for (size_t i = 0; i < nodes.size(); ++i)
        places_.emplace(name(program_.graph(), program_.graph()[nodes[i]]), i);
    }
    const auto found = places_.find(name(graph, node));
    if (found == places_.end() || !same_call(program_.graph()[nodes[found->second]], node))
      return std::nullopt;
    return found->second;
  }

  /// Runs up to a place, or to the end. Gives what was computed there, unless that was earlier.
  std::optional<Computation> advance_past(std::optional<size_t> place) {
    const Assume watching(watched_, place ? program_.nodes()[*place] : NodeId::none);
    execution_->advance(place ? *place + 1 : program_.nodes().size());
    return std::exchange(watched_computation_, std::nullopt);
  }

  std::optional<size_t> place_in_leader(const Graph& graph, NodeId id) const {
    return is_outermost(graph) ? pacer_->place_of_namesake(graph, graph[id]) : std::nullopt;
  }

  std::optional<std::vector<Datum>> results_of_leader(const Graph& graph, NodeId id,
                                                      const std::vector<Datum>& inputs) const {
    // Small nodes are often listed elsewhere, and would take the leader past the large ones.
    constexpr int64_t kWorthSharing = 1 << 14;
    if (!pacer_ || !graph[id].bodies.empty() || elements_in(inputs) < kWorthSharing ||
        has_trait(graph[id], Trait::reads_shape))
      return std::nullopt;
    const std::optional<size_t> place = place_in_leader(graph, id);
    std::optional<Computation> theirs = place ? pacer_->advance_past(place) : std::nullopt;
    if (!theirs) return std::nullopt;
    if (theirs->inputs == inputs) return std::move(theirs->results);
    // From here on little will be equal, and two runs at once take twice the memory.
    if (holds_floats(inputs.front())) {
      theirs.reset();
      pacer_->advance_past(std::nullopt);
    }
    return std::nullopt;
  }

  const SyncPoint* follow_leader(const Graph& graph, NodeId id, const std::vector<Datum>& inputs,
                                 bool by_name = false) {
    if (pacer_) {
      pacer_->advance_past(place_in_leader(graph, id));
      if (const SyncPoint* point = pairing_->follow(graph, id, inputs)) return point;
      pacer_->advance_past(std::nullopt);
    }
    return pairing_->follow(graph, id, inputs, by_name);
  }

  std::vector<Datum> perform(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                             EvaluationContext context) {
    spend(inputs);
    if (options_.wide) widen(inputs);
    if (context.run_body) {
      context.run_body = [this, &graph, run_body = std::move(context.run_body)](
                             BlockId body, std::vector<Datum> arguments) {
        const Assume inside(depth_, depth_ + 1);
        if (&graph == &program_.graph()) seen_.entered.insert(body);
        spend({});
        return run_body(body, std::move(arguments));
      };
    }
    std::vector<Datum> results = synchronise(graph, id, inputs, context);
    spend(results);
    sign(graph, graph[id].outputs, results);
    for (size_t i = 0; options_.whole_model && depth_ == 0 && i < graph[id].inputs.size(); ++i) {
      const ValueId input = graph[id].inputs[i];
      // Or the weights of both models would be in memory at once.
      if (input != ValueId::none && graph[input].constant) graph[input].constant.page_out();
    }
    return results;
  }

  void spend(const std::vector<Datum>& data) {
    constexpr int64_t kPerStep = 64;
    seen_.work += kPerStep + elements_in(data);
    if (seen_.work > options_.work_limit)
      fail<LimitExceeded>("on these values the run takes more work than its budget allows");
  }

  void sign(const Graph& graph, const std::vector<ValueId>& values,
            const std::vector<Datum>& data) {
    for (size_t i = 0; options_.signatures && &graph == &program_.graph() && i < data.size(); ++i) {
      if (const auto* tensor = std::get_if<Tensor>(&data[i]))
        options_.signatures->try_emplace(values[i], *tensor);
    }
  }

  void leave_out(const Graph& graph, NodeId id) {
    seen_.not_run.emplace(&graph, id);
    for (const BlockId body : graph[id].bodies) {
      for (const NodeId member : order(graph, body)) leave_out(graph, member);
    }
  }

  std::vector<Datum> synchronise(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                                 EvaluationContext& context) {
    const OpDefinition* definition = find_definition(graph[id]);
    const bool random = definition && definition->is_random && definition->is_random({graph, id});
    const bool jumps = may_jump(graph, id);
    bool in_step =
        random || (options_.synchronises && jumps && std::ranges::any_of(inputs, holds_floats));
    // A sync point holds its values, so a long loop goes on without them. Draws then go by trip.
    constexpr uint64_t kMostTripsInStep = 1024;
    if (const uint64_t trips = in_step && depth_ > 0 ? ++trips_[{&graph, id}] : 0;
        trips > kMostTripsInStep) {
      in_step = false;
      context.seed = mix(mix(options_.seed, graph[id].op), trips);
    }
    if (in_step && options_.leader) {
      if (const SyncPoint* point = follow_leader(graph, id, inputs)) return point->results;
    }
    auto computed = refusable([&] {
      return jumps || random ? compute_natively(graph, id, inputs, context)
                             : compute(graph, id, inputs, context);
    });
    if (computed && in_step && !options_.leader)
      seen_.sync_points.push_back({&graph, id, inputs, *computed});
    // What bodies do is not among a node's inputs, so only a comparison of models sees to it.
    const bool has_unseen_bodies =
        !graph[id].bodies.empty() && (definition || !options_.whole_model);
    if (!computed.is_refused_for(Refusal::Cause::unsupported) || !options_.synchronises ||
        has_unseen_bodies)
      return std::move(computed).or_raise();
    inputs.resize(graph[id].inputs.size());
    if (options_.leader) {
      const SyncPoint* point = follow_leader(graph, id, inputs, options_.whole_model);
      if (!point) computed.refusal().raise();
      return point->results;
    }
    if (seen_.opaque.empty()) seen_.opaque = computed.refusal().reason;
    leave_out(graph, id);
    std::vector<Datum> results =
        draw_placeholders(graph, id, inputs, recipe_, *options_.features, context.seed);
    if (options_.wide) widen(results);
    seen_.sync_points.push_back({&graph, id, inputs, results, true});
    return results;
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
    if (auto shared = results_of_leader(graph, id, inputs)) return std::move(*shared);
    const Node& node = graph[id];
    const bool noisy = options_.noise != 0 && find_definition(graph, node) &&
                       !has_trait(node, Trait::exact | Trait::jumps | Trait::control_flow);
    std::vector<Datum> own;
    // Each weight of a model is used about once, so a copy that stayed would only take memory.
    if (options_.whole_model && depth_ == 0 && !has_trait(node, Trait::reads_shape)) {
      for (Datum& input : own = inputs) {
        if (auto* tensor = std::get_if<Tensor>(&input)) *tensor = tensor->aligned();
      }
    }
    if (noisy && options_.wide) disturb(graph, node.inputs, own = inputs, true);
    std::vector<Datum> results =
        Evaluator::evaluate(graph, id, own.empty() ? inputs : own, context);
    if (options_.wide) widen(results);
    if (noisy) disturb(graph, node.outputs, results, false);
    if (id == watched_ && is_outermost(graph)) watched_computation_ = {inputs, results};
    return results;
  }

  void disturb(const Graph& graph, const std::vector<ValueId>& values, std::vector<Datum>& data,
               bool spare_round) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == ValueId::none) continue;
      const Value& value = graph[values[i]];
      if (spare_round && is_round_parameter(value.constant)) continue;
      // In its own precision a value must move by several units, or it would round back.
      const auto unit =
          static_cast<float>(rounding_unit(value.type.dtype) * (options_.wide ? 1 : 4));
      const bool spares_ties =
          options_.features->has(Feature::jumps) && bit_width(value.type.dtype) >= 32;
      change_floats(data[i], [&](const Tensor& tensor) {
        const Tensor draws = Tensor::uninitialized(DType::float32, tensor.shape());
        kernels::fill_uniform(draws.out(), mix(options_.noise, ++disturbances_), -unit, unit);
        Tensor moved = draws.cast(DType::float64);
        const Tensor exact = tensor.cast(DType::float64);
        const std::span<const double> from = exact.data<double>();
        const std::span<double> to = moved.writable<double>();
        for (size_t k = 0; k < to.size(); ++k)
          to[k] = spares_ties && has_few_digits(from[k]) ? from[k] : from[k] * (1 + to[k]);
        return moved.cast(tensor.dtype());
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

  const Program& program_;
  const ObservationOptions& options_;
  Recipe recipe_;
  Observer* pacer_;
  std::optional<Program::Execution> execution_;
  Observation seen_;
  /// By the name of a node's first result: its place in the program.
  std::unordered_map<std::string_view, size_t> places_;
  NodeId watched_ = NodeId::none;
  std::optional<Computation> watched_computation_;
  std::map<std::pair<const Graph*, NodeId>, uint64_t> trips_;
  std::optional<SyncPairing> pairing_;
  std::unordered_set<ValueId> missing_;
  int depth_ = 0;
  uint64_t disturbances_ = 0;
};

}  // namespace

Observation observe(const Program& program, const std::vector<Datum>& inputs,
                    const ObservationOptions& options) {
  auto seen = refusable([&] {
    return within_memory_limit([&] {
      Observer observer(program, options);
      observer.start(inputs);
      return std::move(observer).finish();
    });
  });
  if (seen) return std::move(*seen);
  // It failed in a function, or before any node.
  Observation nothing{.refusal = seen.refusal(), .refused = std::ssize(program.nodes())};
  for (const NodeId id : program.nodes()) nothing.not_run.emplace(&program.graph(), id);
  nothing.values.resize(options.leader ? options.leader->values.size()
                                       : program.region().outputs.size());
  return nothing;
}

std::array<Observation, 2> observe_together(const Program& first, const Program& second,
                                            const std::vector<Datum>& inputs,
                                            const ObservationOptions& options) {
  ObservationOptions following = options;
  const auto side_by_side = [&] {
    Observer leader(first, options);
    following.leader = &leader.so_far();
    Observer follower(second, following, &leader);
    leader.start(inputs);
    follower.start(inputs);
    Observation followed = std::move(follower).finish();
    return std::array{std::move(leader).finish(), std::move(followed)};
  };
  if (auto both = refusable([&] { return within_memory_limit(side_by_side); }))
    return std::move(*both);
  // One of them cannot even start, and each must say so for itself.
  Observation led = observe(first, inputs, options);
  following.leader = &led;
  Observation followed = observe(second, inputs, following);
  return {std::move(led), std::move(followed)};
}

std::string describe_observed(const Program& program, const Observation& leader, size_t index) {
  const Graph& graph = program.graph();
  const std::vector<ValueId>& outputs = program.region().outputs;
  if (index < outputs.size()) {
    const std::string& name =
        index < graph.outputs().size() && graph.outputs()[index] == outputs[index]
            ? graph[BlockId::main].ports[index].name
            : graph[outputs[index]].name;
    return name.empty() ? "the result" : fmt::format("'{}'", name);
  }
  index -= outputs.size();
  auto point = leader.sync_points.begin();
  for (; index >= point->inputs.size(); ++point) index -= point->inputs.size();
  return fmt::format("input {} of {}", index, describe(*point->graph, point->node));
}

}  // namespace tenon
