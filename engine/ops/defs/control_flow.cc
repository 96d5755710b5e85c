#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/merging.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

const Type& body_result(const Call& call, BlockId body, size_t i) {
  return call.graph()[call.graph().outputs(body)[i]].type;
}

void require_body_signature(const Inference& call, BlockId body, size_t inputs, size_t outputs) {
  const size_t takes = call.graph().inputs(body).size(), gives = call.graph().outputs(body).size();
  call.require(takes == inputs && gives == outputs,
               "its body has {} inputs and {} outputs, but needs {} and {}", takes, gives, inputs,
               outputs);
}

const Tensor& tensor_in(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  if (!tensor) fail<InvalidOp>("its body must give a tensor");
  return *tensor;
}

bool condition_holds(const Tensor& condition) {
  if (condition.size() != 1) fail<InvalidOp>("its condition must have one element");
  return condition.at(0) != 0;
}

std::vector<Datum> run_block(const Evaluation& call, BlockId body, std::vector<Datum> inputs) {
  if (!call.context().run_body)
    fail<Unsupported>("{} cannot run outside its graph", call.node().op);
  return call.context().run_body(body, std::move(inputs));
}

/// What the trips of a body leave behind to be stacked, for each output of the node.
class Gathered {
 public:
  explicit Gathered(size_t outputs) : steps_(outputs) {}

  /// With `sure_trips` of one shape, the first step already tells whether all will fit.
  void add(size_t output, const Datum& step, int64_t sure_trips = 0) {
    const auto bytes = static_cast<double>(tensor_in(step).bytes().size());
    bytes_ += bytes;
    if (!has_room_for(std::max(bytes_, bytes * static_cast<double>(sure_trips))))
      refuse_as_too_large("what its trips give");
    steps_[output].push_back(tensor_in(step));
  }
  std::vector<Tensor> take(size_t output) { return std::move(steps_[output]); }

 private:
  std::vector<std::vector<Tensor>> steps_;
  double bytes_ = 0;
};

std::optional<BlockId> decided_branch(const Call& call) {
  const std::optional<Dims>& condition = call.type(0).values;
  if (!condition || condition->size() != 1 || !condition->front().is_number()) return std::nullopt;
  return call.body(condition->front() == 0 ? "else_branch" : "then_branch");
}

void infer_if(Inference& call) {
  call.require(!call.shape(0) || !differ(product(*call.shape(0)), 1),
               "its condition must have one element");
  const BlockId yes = call.body("then_branch"), no = call.body("else_branch");
  for (const BlockId body : {yes, no}) require_body_signature(call, body, 0, call.output_count());
  const std::optional<BlockId> decided = decided_branch(call);
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Type &a = body_result(call, yes, i), &b = body_result(call, no, i);
    call.require(a.dtype == b.dtype || a.dtype == DType::undefined || b.dtype == DType::undefined,
                 "its branches give {} and {}", name_of(a.dtype), name_of(b.dtype));
    call.output(i) = decided ? body_result(call, *decided, i) : either(a, b);
  }
}

void evaluate_if(Evaluation& call) {
  const BlockId body = call.body(condition_holds(call.input(0)) ? "then_branch" : "else_branch");
  std::vector<Datum> results = run_block(call, body, {});
  for (size_t i = 0; i < results.size(); ++i) call.set(i, std::move(results[i]));
}

/// The type of what `trips` iterations give, stacked along `axis`. With no iteration there is
/// nothing to take symbolic extents from, so those hold only if there surely is one.
Type stacked_type(const Type& step, const Dim& trips, int64_t axis) {
  Type type = {step.dtype, step.shape};
  if (!type.shape) return type;
  for (Dim& extent : *type.shape) {
    if (!extent.is_number() && !differ(trips, 0)) extent = Dim::unknown();
  }
  type.shape->insert(type.shape->begin() + normalize_axis(axis, *step.rank() + 1), trips);
  return type;
}

Tensor stacked_steps(std::vector<Tensor> steps, const Type& step, int64_t axis) {
  if (!steps.empty()) return stacked(std::move(steps), axis);
  if (step.dtype == DType::undefined) fail<Unsupported>("an empty scan output has no known dtype");
  const Dims extents = stacked_type(step, 0, axis).shape.value_or(Dims(1));
  Shape shape;
  for (const Dim& extent : extents) {
    shape.push_back(extent.as_number().value_or(0));
  }
  return Tensor::zeros(step.dtype, std::move(shape));
}

constexpr size_t kLoopControls = 2;  // the trip count and the condition

size_t carried_count(const Call& call) {
  return std::max(call.input_count(), kLoopControls) - kLoopControls;
}

/// A body may declare its counter and its condition as vectors.
Shape control_shape(const Call& call, size_t i) {
  const std::vector<ValueId>& inputs = call.graph().inputs(call.body("body"));
  return Shape(i < inputs.size() ? call.graph()[inputs[i]].type.rank().value_or(0) : 0, 1);
}

std::vector<Type> loop_body_inputs(const Call& call) {
  std::vector<Type> types = {{DType::int64, to_dims(control_shape(call, 0))},
                             {DType::boolean, to_dims(control_shape(call, 1))}};
  for (size_t i = kLoopControls; i < call.input_count(); ++i) {
    Type& type = types.emplace_back(call.type(i));
    type.values.reset();
  }
  return types;
}

std::vector<ValueId> loop_carried_results(const Call& call) {
  const std::vector<ValueId>& results = call.graph().outputs(call.body("body"));
  const auto count = static_cast<int64_t>(carried_count(call));
  if (std::ssize(results) <= count) fail<InvalidOp>("its body gives fewer values than it carries");
  return {results.begin() + 1, results.begin() + 1 + count};
}

/// Whether the body never makes a true condition false.
bool keeps_condition(const Graph& graph, BlockId body) {
  ValueId condition = graph.outputs(body)[0];
  while (graph[condition].producer != NodeId::none &&
         has_trait(graph[graph[condition].producer], Trait::copies)) {
    condition = graph[graph[condition].producer].input(0);
  }
  return condition == graph.inputs(body)[1] || graph[condition].type.values == Dims{1};
}

void infer_loop(Inference& call) {
  const BlockId body = call.body("body");
  const size_t carried = carried_count(call);
  call.require(call.output_count() >= carried, "it carries more values than it gives");
  require_body_signature(call, body, kLoopControls + carried, 1 + call.output_count());
  require_scalar(call, 1);
  const Dim limit = call.has_input(0) ? max(scalar_value(call, 0), 0) : Dim::unknown();
  const bool starts = !call.has_input(1) || call.type(1).values == Dims{1};
  const Dim trips = starts && keeps_condition(call.graph(), body) ? limit : Dim::unknown();
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Type& step = body_result(call, body, 1 + i);
    call.output(i) =
        i < carried ? either(call.type(kLoopControls + i), step) : stacked_type(step, trips, 0);
    if (i < carried && step.dtype != DType::undefined) call.output(i).kind = step.kind;
  }
}

void evaluate_loop(Evaluation& call) {
  const BlockId body = call.body("body");
  const size_t carried = carried_count(call);
  const int64_t limit = call.has_input(0) ? scalar_value(call, 0).number() : INT64_MAX;
  const Shape counter_shape = control_shape(call, 0), condition_shape = control_shape(call, 1);
  bool condition = !call.has_input(1) || condition_holds(call.input(1));
  const int64_t sure_trips = condition && keeps_condition(call.graph(), body) ? limit : 0;
  if (sure_trips > limits::kLoopTrips) {
    fail<LimitExceeded>("it would run more than {} trips", limits::kLoopTrips);
  }
  std::vector<Datum> state(kLoopControls + carried);
  for (size_t i = kLoopControls; i < state.size(); ++i) state[i] = call.datum(i);
  Gathered steps(call.output_count());
  for (int64_t trip = 0; trip < limit; ++trip) {
    if (!condition && call.has_input(1)) break;
    if (!condition) fail<Unsupported>("runtimes disagree on stopping a Loop that has no condition");
    state[0] = Tensor::from_ints(DType::int64, counter_shape, {&trip, 1});
    state[1] = Tensor::scalar(DType::boolean, condition).reshaped(condition_shape);
    std::vector<Datum> results = run_block(call, body, state);
    condition = condition_holds(tensor_in(results[0]));
    for (size_t i = 0; i < carried; ++i) state[kLoopControls + i] = std::move(results[1 + i]);
    for (size_t i = carried; i < call.output_count(); ++i) steps.add(i, results[1 + i], sure_trips);
  }
  for (size_t i = 0; i < call.output_count(); ++i) {
    call.set(i, i < carried ? state[kLoopControls + i]
                            : stacked_steps(steps.take(i), body_result(call, body, 1 + i), 0));
  }
}

/// Scan's attributes, with an entry for every input or output so that all index alike.
struct ScanLayout {
  explicit ScanLayout(const Inference& call) {
    const auto scanned = static_cast<size_t>(count_attribute(call, "num_scan_inputs"));
    call.require(
        scanned <= call.input_count() && call.input_count() - scanned <= call.output_count(),
        "'num_scan_inputs' does not fit its inputs and outputs");
    states = call.input_count() - scanned;
    const auto list = [&](std::string_view name, size_t count, bool flags) {
      Shape entries = call.has_attribute(name) ? call.integers(name) : Shape(count - states);
      call.require(entries.size() == count - states, "'{}' needs {} entries", name, count - states);
      for (const int64_t entry : entries) {
        call.require(!flags || entry == 0 || entry == 1, "'{}' cannot hold {}", name, entry);
      }
      entries.insert(entries.begin(), states, 0);
      return entries;
    };
    input_axes = list("scan_input_axes", call.input_count(), false);
    input_reversed = list("scan_input_directions", call.input_count(), true);
    output_axes = list("scan_output_axes", call.output_count(), false);
    output_reversed = list("scan_output_directions", call.output_count(), true);
    for (size_t i = states; i < call.input_count(); ++i) {
      if (!call.shape(i)) continue;
      input_axes[i] = normalize_axis(input_axes[i], *call.type(i).rank());
      trips = same_extent(trips, (*call.shape(i))[input_axes[i]]);
    }
  }

  size_t states;
  Shape input_axes, input_reversed, output_axes, output_reversed;
  Dim trips;
};

std::vector<Type> scan_body_inputs(const Call& call) {
  const ScanLayout layout{Inference(call)};
  std::vector<Type> types;
  for (size_t i = 0; i < call.input_count(); ++i) {
    std::optional<Dims>& shape = types.emplace_back(Type{call.dtype(i), call.shape(i)}).shape;
    if (shape && i >= layout.states) shape->erase(shape->begin() + layout.input_axes[i]);
  }
  return types;
}

void infer_scan(Inference& call) {
  const ScanLayout layout(call);
  const BlockId body = call.body("body");
  require_body_signature(call, body, call.input_count(), call.output_count());
  for (size_t i = 0; i < call.output_count(); ++i) {
    const Type& step = body_result(call, body, i);
    if (i >= layout.states) {
      call.output(i) = stacked_type(step, layout.trips, layout.output_axes[i]);
      continue;
    }
    call.require(!contradict(call.type(i), step), "its body changes the type of state {}", i);
    call.output(i) = {call.dtype(i), call.shape(i)};
  }
}

void evaluate_scan(Evaluation& call) {
  const ScanLayout layout(call);
  const BlockId body = call.body("body");
  const int64_t trips = layout.trips.as_number().value_or(-1);
  call.require(trips >= 0, "it scans only tensors");
  std::vector<Datum> inputs(call.input_count());
  for (size_t i = 0; i < layout.states; ++i) inputs[i] = call.input(i);
  Gathered steps(call.output_count());
  for (int64_t trip = 0; trip < trips; ++trip) {
    for (size_t i = layout.states; i < inputs.size(); ++i) {
      const Tensor at = Tensor::ints({layout.input_reversed[i] != 0 ? trips - 1 - trip : trip});
      inputs[i] =
          call.apply("Gather", {call.input(i), at.reshaped({})}, {{"axis", layout.input_axes[i]}});
    }
    const std::vector<Datum> results = run_block(call, body, inputs);
    for (size_t i = 0; i < layout.states; ++i) {
      call.require(tensor_in(results[i]).shape() == call.input(i).shape(),
                   "its body changes the shape of state {}", i);
      inputs[i] = results[i];
    }
    for (size_t i = layout.states; i < call.output_count(); ++i) steps.add(i, results[i], trips);
  }
  for (size_t i = 0; i < call.output_count(); ++i) {
    std::vector<Tensor> own = steps.take(i);
    if (layout.output_reversed[i] != 0) std::ranges::reverse(own);
    call.set(i, i < layout.states ? inputs[i]
                                  : stacked_steps(std::move(own), body_result(call, body, i),
                                                  layout.output_axes[i]));
  }
}

std::vector<Type> sequence_map_body_inputs(const Call& call) {
  std::vector<Type> types;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Type& type = call.type(i);
    types.push_back(type.kind == Type::Kind::sequence ? item_type(type) : type);
  }
  return types;
}

void infer_sequence_map(Inference& call) {
  const BlockId body = call.body("body");
  require_body_signature(call, body, call.input_count(), call.output_count());
  for (size_t i = 0; i < call.output_count(); ++i) {
    call.output(i) = sequence_type(body_result(call, body, i));
  }
}

void evaluate_sequence_map(Evaluation& call) {
  const size_t length = call.sequence(0).size();
  std::vector<Sequence> mapped(call.output_count());
  for (size_t item = 0; item < length; ++item) {
    std::vector<Datum> inputs;
    for (size_t i = 0; i < call.input_count(); ++i) {
      const auto* items = std::get_if<Sequence>(&call.datum(i));
      call.require(!items || items->size() == length, "its sequences differ in length");
      inputs.emplace_back(items ? (*items)[item] : call.input(i));
    }
    const std::vector<Datum> results = run_block(call, call.body("body"), std::move(inputs));
    for (size_t i = 0; i < call.output_count(); ++i) mapped[i].push_back(tensor_in(results[i]));
  }
  for (size_t i = 0; i < call.output_count(); ++i) call.set(i, std::move(mapped[i]));
}

void refuse_batched_scan(Conversion& c) { c.require(false, "it has a batch axis"); }

void refuse_negative_scan_axes(Conversion& c) {
  for (const char* name : {"scan_input_axes", "scan_output_axes"}) {
    c.require_proof(!any_negative(c.attribute<Shape>(name, {})), "an axis is negative");
  }
}

}  // namespace

void define_control_flow(Registry& ops) {
  constexpr Trait kTraits = Trait::control_flow | Trait::any_dtype;
  ops["If"] = {.infer = infer_if,
               .evaluate = evaluate_if,
               .traits = kTraits,
               .decided_body = decided_branch};
  ops["Loop"] = {.infer = infer_loop,
                 .evaluate = evaluate_loop,
                 .traits = kTraits,
                 .body_inputs = loop_body_inputs,
                 .carried_results = loop_carried_results};
  ops["Scan"] = {.infer = infer_scan,
                 .evaluate = evaluate_scan,
                 .traits = kTraits,
                 .body_inputs = scan_body_inputs};
  ops["SequenceMap"] = {.infer = infer_sequence_map,
                        .evaluate = evaluate_sequence_map,
                        .traits = kTraits,
                        .body_inputs = sequence_map_body_inputs};

  ops["If"].versions = {compatible(11)};
  ops["Loop"].versions = {compatible(11), compatible(13), compatible(16)};
  ops["Scan"].versions = {redefined(9, refuse_batched_scan),
                          widened(11, refuse_negative_scan_axes)};
}

}  // namespace tenon
