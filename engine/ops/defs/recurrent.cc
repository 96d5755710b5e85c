#include <algorithm>
#include <cctype>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arithmetic.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/implementation_defined.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

constexpr size_t kWeights = 1, kRecurrence = 2, kBiases = 3, kLengths = 4, kStates = 5,
                 kPeepholes = 7;

/// com.microsoft's DynamicQuantizeLSTM has weights of 8 bits, transposed. It quantises whatever it
/// multiplies them by.
bool has_quantized_weights(const Call& call) { return !call.node().domain.empty(); }
/// The input with the scale of such weights. Their zero point follows it.
size_t scale_input(size_t weights) { return weights == kWeights ? 8 : 10; }

bool is_batch_first(const Inference& call) {
  return !has_quantized_weights(call) && flag_attribute(call, "layout");
}

enum class Direction : uint8_t { forward, reverse, bidirectional };

Direction direction_of(const Inference& call) {
  return choice<Direction>(call, "direction", {"forward", "reverse", "bidirectional"});
}
int64_t direction_count(const Inference& call) {
  return direction_of(call) == Direction::bidirectional ? 2 : 1;
}

/// An op, with `alpha` and `beta` if the node gives them.
struct Activation {
  std::string_view op;
  int parameter_count;
  Attributes parameters;
};

std::vector<Activation> read_activations(const Inference& call) {
  static const Activation kKnown[] = {
      {"Relu", 0},        {"Tanh", 0},      {"Sigmoid", 0},         {"Softsign", 0},
      {"Softplus", 0},    {"LeakyRelu", 1}, {"ThresholdedRelu", 1}, {"Elu", 1},
      {"HardSigmoid", 2}, {"Affine", 2},    {"ScaledTanh", 2},
  };
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<Activation> activations;
  for (const std::string& name : call.texts("activations")) {
    const auto* known = std::ranges::find_if(kKnown, [&](const Activation& activation) {
      return std::ranges::equal(activation.op, name, {}, lower, lower);
    });
    call.require(known != std::end(kKnown), "it has no activation \"{}\"", name);
    activations.push_back(*known);
  }
  // Each list of parameters is used up in order by the activations that take one.
  for (const auto& [name, needed] : {std::pair("alpha", 1), std::pair("beta", 2)}) {
    const std::string list = std::string("activation_") + name;
    const std::vector<float> given =
        call.has_attribute(list) ? call.reals(list) : std::vector<float>();
    auto next = given.begin();
    for (Activation& activation : activations) {
      if (activation.parameter_count >= needed && next != given.end())
        activation.parameters[name] = *next++;
    }
  }
  return activations;
}

/// The hidden state, and for LSTM the cell state after it. Each is [batch, hidden].
using States = std::vector<Tensor>;

/// One direction of a layer.
class Cell : public Arithmetic {
 public:
  Cell(const Evaluation& call, int64_t direction, std::span<const Activation> activations)
      : Arithmetic(call),
        call(call),
        hidden(call.integer("hidden_size")),
        direction_(direction),
        activations_(activations),
        recurrence_(matrix(kRecurrence)) {
    const Tensor biases = operand(kBiases);
    const int64_t size = recurrence_.shape()[0];
    if (biases) input_bias_ = narrow(biases, 0, 0, size);
    if (biases) recurrence_bias_ = narrow(biases, 0, size, size);
  }

  /// This direction's part of an input, or nothing if that is omitted.
  Tensor operand(size_t i) const {
    if (!call.has_input(i)) return {};
    const Tensor part = narrow(call.input(i), 0, direction_, 1);
    return at_least_float32(part.reshaped({part.shape().begin() + 1, part.shape().end()}));
  }

  /// What rows of inputs, or of hidden states, add to all gates.
  Tensor from_input(const Tensor& x) const { return linear(x, matrix(kWeights), input_bias_); }
  Tensor from_state(const Tensor& h) const { return linear(h, recurrence_, recurrence_bias_); }

  Tensor gate(const Tensor& gates, int64_t index) const {
    return narrow(gates, gates.rank() - 1, index * hidden, hidden);
  }

  Tensor activate(size_t index, const Tensor& x) const {
    const Activation& activation = activations_[index];
    if (activation.op != "Affine" && activation.op != "ScaledTanh") {
      return call.apply(std::string(activation.op), {x}, activation.parameters);
    }
    if (activation.parameters.size() < 2) {
      fail<Unsupported>("{} has no default for its alpha and beta", activation.op);
    }
    const float alpha = std::get<float>(activation.parameters.at("alpha"));
    const float beta = std::get<float>(activation.parameters.at("beta"));
    if (activation.op == "Affine") return add(mul(x, alpha), beta);
    return mul(call.apply("Tanh", {mul(x, beta)}), alpha);
  }

  Tensor activate_clipped(size_t index, const Tensor& x) const {
    if (!call.has_attribute("clip")) return activate(index, x);
    const Tensor bound = Tensor::scalar(x.dtype(), call.real("clip"));
    return activate(index, call.apply("Clip", {x, mul(bound, -1), bound}));
  }

  const Evaluation& call;
  const int64_t hidden;

 private:
  Tensor matrix(size_t i) const {
    if (!has_quantized_weights(call)) return operand(i);
    return transposed(call.apply("DequantizeLinear", {operand(i), operand(scale_input(i)),
                                                      operand(scale_input(i) + 1)}),
                      {1, 0});
  }

  Tensor linear(Tensor x, const Tensor& weights, const Tensor& bias) const {
    if (has_quantized_weights(call)) {
      const EvaluationContext context{call.whole_path()};
      const auto parts = evaluate({"DynamicQuantizeLinear"}, as_data({x}), 3, context);
      x = std::get<Tensor>(evaluate({"DequantizeLinear"}, parts, 1, context).front());
    }
    return call.apply("Gemm", {x, weights, bias}, {{"transB", int64_t{1}}});
  }

  int64_t direction_;
  std::span<const Activation> activations_;
  Tensor recurrence_, input_bias_, recurrence_bias_;
};

States rnn_step(const Cell& cell, const Tensor& input, const States& states) {
  return {cell.activate_clipped(0, cell.add(input, cell.from_state(states[0])))};
}

States gru_step(const Cell& cell, const Tensor& input, const States& states) {
  const Tensor &h = states[0], recurrent = cell.from_state(h), gates = cell.add(input, recurrent);
  const Tensor update = cell.activate_clipped(0, cell.gate(gates, 0));
  const Tensor reset = cell.activate_clipped(0, cell.gate(gates, 1));
  const Tensor remembered = cell.call.integer("linear_before_reset") != 0
                                ? cell.mul(reset, cell.gate(recurrent, 2))
                                : cell.gate(cell.from_state(cell.mul(reset, h)), 2);
  const Tensor fresh = cell.activate_clipped(1, cell.add(cell.gate(input, 2), remembered));
  return {cell.add(cell.mul(cell.sub(1, update), fresh), cell.mul(update, h))};
}

States lstm_step(const Cell& cell, const Tensor& input, const States& states) {
  const Tensor gates = cell.add(input, cell.from_state(states[0]));
  const Tensor peepholes = cell.operand(kPeepholes);
  const auto open = [&](int64_t index, const Tensor& c) {
    const Tensor sum = cell.gate(gates, index);
    return cell.activate_clipped(
        0, peepholes ? cell.add(sum, cell.mul(cell.gate(peepholes, index), c)) : sum);
  };
  const Tensor admit = open(0, states[1]);
  const Tensor keep =
      cell.call.integer("input_forget") != 0 ? cell.sub(1, admit) : open(2, states[1]);
  const Tensor fresh = cell.activate_clipped(1, cell.gate(gates, 3));
  const Tensor c = cell.add(cell.mul(keep, states[1]), cell.mul(admit, fresh));
  return {cell.mul(open(1, c), cell.activate(2, c)), c};
}

struct Recurrence {
  int64_t gates;
  size_t states;
  /// The default for one direction.
  std::vector<std::string> activations;
  States (*step)(const Cell&, const Tensor& input, const States&);
};

const Recurrence& recurrence_of(const Call& call) {
  static const std::map<std::string_view, Recurrence> by_op = {
      {"RNN", {1, 1, {"Tanh"}, rnn_step}},
      {"GRU", {3, 1, {"Sigmoid", "Tanh"}, gru_step}},
      {"LSTM", {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step}},
  };
  return by_op.at(has_quantized_weights(call) ? "LSTM" : std::string_view(call.node().op));
}

std::optional<Attribute> recurrent_default(const Call& call, std::string_view name) {
  if (name == "activations") {
    const std::vector<std::string>& one = recurrence_of(call).activations;
    std::vector<std::string> all = one;
    if (call.text("direction") == "bidirectional") all.insert(all.end(), one.begin(), one.end());
    return all;
  }
  if (name != "hidden_size" || call.type(kRecurrence).rank() != 3) return std::nullopt;
  const Dim& hidden = (*call.shape(kRecurrence))[has_quantized_weights(call) ? 1 : 2];
  return hidden.is_number() ? std::optional<Attribute>(hidden.number()) : std::nullopt;
}

void match_weights(const Inference& call, size_t i, Dims shape) {
  if (has_quantized_weights(call)) {
    const bool per_column = call.type(scale_input(i)).rank() == 2;
    for (const size_t parameter : {scale_input(i), scale_input(i) + 1}) {
      if (call.shape(scale_input(i)))
        match_shape(call, parameter, subrange(shape, 0, per_column ? 2 : 1));
    }
    std::swap(shape[1], shape[2]);
  }
  match_shape(call, i, std::move(shape));
}

void infer_recurrent(Inference& call) {
  const Recurrence& recurrence = recurrence_of(call);
  const int64_t directions = direction_count(call);
  const size_t each = recurrence.activations.size(), listed = read_activations(call).size();
  call.require(listed == each * directions || (each == 1 && listed == 2),
               "it needs {} activations for each direction", each);
  call.require(!call.has_attribute("clip") || call.real("clip") > 0, "'clip' must be positive");
  const bool batch_first = is_batch_first(call);
  const Dims x = shape_of_rank(call, 0, 3);
  const Dim &steps = x[batch_first ? 1 : 0], &batch = x[batch_first ? 0 : 1];
  const Dim hidden =
      call.find_attribute("hidden_size") ? count_attribute(call, "hidden_size") : Dim();
  const Dim size = hidden * recurrence.gates;
  match_weights(call, kWeights, {directions, size, x[2]});
  match_weights(call, kRecurrence, {directions, size, hidden});
  match_shape(call, kBiases, {directions, 2 * size});
  match_shape(call, kLengths, {batch});
  match_shape(call, kPeepholes, {directions, 3 * hidden});
  const Dims state =
      batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  for (size_t i = 0; i < recurrence.states; ++i) {
    call.output(1 + i).shape = match_shape(call, kStates + i, state);
  }
  Dims& y = call.output().shape.emplace(state);
  y.insert(y.begin() + (batch_first ? 1 : 0), steps);
}

/// Swaps the batch axis into or out of first place, if the node has it there.
Tensor in_other_layout(const Evaluation& call, const Tensor& x) {
  if (!is_batch_first(call)) return x;
  return transposed(x, x.rank() == 3 ? Shape{1, 0, 2} : Shape{2, 0, 1, 3});
}

/// Gives the hidden state of every step, then the last states. `x` is [steps, batch, input].
States run_direction(const Cell& cell, const Tensor& x, States states, bool backwards) {
  const Evaluation& call = cell.call;
  const int64_t steps = x.shape()[0], batch = x.shape()[1];
  const Tensor inputs = cell.from_input(x.reshaped({steps * batch, x.shape()[2]}));
  std::vector<Tensor> outputs(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = backwards ? steps - 1 - i : i;
    States next = recurrence_of(call).step(cell, narrow(inputs, 0, time * batch, batch), states);
    outputs[time] = next[0];
    if (call.has_input(kLengths)) {
      const Tensor lengths = call.input(kLengths).cast(DType::int64).reshaped({batch, 1});
      const Tensor running = call.apply("Less", {Tensor::ints({time}), lengths});
      outputs[time] = cell.where(running, next[0], 0);
      for (size_t k = 0; k < next.size(); ++k)
        next[k] = call.apply("Where", {running, next[k], states[k]});
    }
    states = std::move(next);
  }
  states.insert(states.begin(), steps == 0 ? Tensor::zeros(x.dtype(), {0, batch, cell.hidden})
                                           : stacked(std::move(outputs), 0));
  return states;
}

void evaluate_recurrent(Evaluation& call) {
  const Recurrence& recurrence = recurrence_of(call);
  const Tensor x = in_other_layout(call, at_least_float32(call.input(0)));
  const int64_t steps = x.shape()[0];
  call.allocate();  // refuses a result that is too large before any work is done
  for (const int64_t length : call.numbers(kLengths).value_or(Shape())) {
    call.require(length >= 0 && length <= steps, "a length of {} is out of range", length);
    if (has_quantized_weights(call) && length != steps)  // what padding is quantised is left open
      fail<Unsupported>("Tenon lacks {} on padded sequences", call.node().op);
  }
  const std::vector<Activation> activations = read_activations(call);
  std::vector<std::vector<Tensor>> results(1 + recurrence.states);
  for (int64_t direction = 0; direction < direction_count(call); ++direction) {
    const Cell cell(call, direction,
                    std::span(activations).subspan(direction * recurrence.activations.size()));
    const Shape shape = {x.shape()[1], cell.hidden};
    States states(recurrence.states, Tensor::zeros(x.dtype(), shape));
    for (size_t i = 0; i < states.size(); ++i) {
      if (!call.has_input(kStates + i)) continue;
      const Tensor all = in_other_layout(call, at_least_float32(call.input(kStates + i)));
      states[i] = narrow(all, 0, direction, 1).reshaped(shape);
    }
    const bool backwards = direction == 1 || direction_of(call) == Direction::reverse;
    const States outputs = run_direction(cell, x, std::move(states), backwards);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(outputs[i]);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    set_converted(call, in_other_layout(call, stacked(results[i], i == 0 ? 1 : 0)), i);
  }
}

/// The last state is then the first to some, and zero to others.
bool has_empty_sequence(Inference& call) {
  return has_element(call.constant(4), [](double length) { return length == 0; });
}

/// Runtimes differ in the defaults of an activation's parameters, and in which takes which.
bool has_unusual_activation(Inference& call) {
  return std::ranges::any_of(call.texts("activations"), [](const std::string& name) {
    return name != "Sigmoid" && name != "Tanh" && name != "Relu";
  });
}

/// Each step of each sequence meets all weights.
Dim recurrent_multiply_adds(Inference& call) {
  return extent_of(call.type(0), 0) * extent_of(call.type(0), 1) *
         (elements_of(call.type(kWeights)) + elements_of(call.type(kRecurrence)));
}

void draw_recurrence(OperandDraw& draw) {
  const int64_t gates = draw.op() == "LSTM" ? 4 : draw.op() == "GRU" ? 3 : 1;
  const Shape x = draw.data();
  const int64_t hidden = std::max<int64_t>(draw.set("hidden_size", draw.random.integer(1, 3)), 1);
  const int64_t ways =
      draw.word("direction", {"forward", "reverse", "bidirectional"}) == "bidirectional" ? 2 : 1;
  const bool batch_first = draw.flag("layout");
  const int64_t batch = x[batch_first ? 0 : 1];
  draw.offer("clip", 2.0F);
  draw.operand(1, {ways, gates * hidden, x[2]});
  draw.operand(2, {ways, gates * hidden, hidden});
  draw.operand(3, {ways, 2 * gates * hidden});
  draw.numbers(4, draw.random.integers(batch, 1, std::max<int64_t>(x[batch_first ? 1 : 0], 1)));
  for (const size_t state : {5, 6})
    draw.operand(state, batch_first ? Shape{batch, ways, hidden} : Shape{ways, batch, hidden});
  draw.operand(7, {ways, 3 * hidden});
}

void draw_quantized_lstm(OperandDraw& draw) {
  const Shape x = draw.data();
  const int64_t hidden = std::max<int64_t>(draw.set("hidden_size", draw.random.integer(1, 3)), 1);
  draw.operand(1, {1, x[2], 4 * hidden});
  draw.operand(2, {1, hidden, 4 * hidden});
  draw.operand(3, {1, 8 * hidden});
  draw.numbers(4, Shape(x[1], x[0]));
  for (const size_t state : {5, 6}) draw.operand(state, {1, x[1], hidden});
  draw.operand(7, {1, 3 * hidden});
  for (const size_t scale : {8, 10}) {
    draw.positive(scale, {1});
    draw.operand(scale + 1, {1});
  }
}

}  // namespace

void define_recurrent(Registry& ops) {
  ops["RNN"] = ops["GRU"] = ops["LSTM"] = {
      .infer = infer_recurrent,
      .evaluate = evaluate_recurrent,
      .computed_default = recurrent_default,
      .is_implementation_defined = either_of<has_empty_sequence, has_unusual_activation>,
      .multiply_adds = recurrent_multiply_adds,
      .draw = {draw_recurrence, {3, 3}}};

  for (const char* op : {"RNN", "GRU"}) ops[op].versions = {compatible(14)};
  ops["LSTM"].versions = {compatible(14), compatible(22)};

  OpDefinition& quantized = ops["com.microsoft.DynamicQuantizeLSTM"] = ops["LSTM"];
  quantized.versions.clear();
  quantized.traits = Trait::jumps | Trait::never_folded;
  quantized.draw.propose = draw_quantized_lstm;
  quantized.signature = R"(
    <hidden_size?: int, direction: string = "forward", activations?: strings, clip?: float,
     activation_alpha?: floats, activation_beta?: floats, input_forget: int = 0>
    (X: float32, W: Q, R: Q, B?: float32, sequence_lens?: int32, initial_h?: float32,
     initial_c?: float32, P?: float32, W_scale: float32, W_zero_point: Q, R_scale: float32,
     R_zero_point: Q) => (Y?: float32, Y_h?: float32, Y_c?: float32) where Q: int8 | uint8)";
}

}  // namespace tenon
