#include <algorithm>
#include <cmath>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/defs/common/window.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/interrupt.h"

// Ops that take up a sequence where an earlier call left it, from a state of fixed size.
namespace tenon {
namespace {

bool ends_in_swish(const Inference& call) {
  return choice_index(call, "activation", {"none", "silu", "swish"}) != 0;
}

void infer_causal_conv(Inference& call) {
  ends_in_swish(call);
  const Dims x = shape_of_rank(call, 0, 3), weight = match_shape(call, 1, {x[1], 1, Dim()});
  call.require(weight[2] != 0, "its kernel is empty");
  const Dim channels = match_shape(call, 2, {weight[0]})[0];
  const Dim history = (weight[2] - 1) * count_attribute(call, "dilation");
  const Dims state = match_shape(call, 3, {x[0], channels, history});
  call.output(0).shape = {state[0], state[1], x[2]};
  call.output(1).shape = state;
}

void evaluate_causal_conv(Evaluation& call) {
  const Tensor& x = call.input(0);
  const Shape state = call.output_shape(1);
  const Tensor past = call.has_input(3) ? call.input(3) : Tensor::zeros(x.dtype(), state);
  const Tensor padded = concatenated({past, x}, 2);
  call.set(1, narrow(padded, 2, x.shape()[2], state[2]));
  if (x.size() == 0) return call.set(0, x);
  const Tensor sums =
      call.apply("Conv",
                 {at_least_float32(padded), at_least_float32(call.input(1)),
                  at_least_float32(call.optional_input(2))},
                 {{"group", state[1]}, {"dilations", Shape{call.integer("dilation")}}});
  set_converted(call, ends_in_swish(call) ? call.apply("Swish", {sums}) : sums);
}

void draw_causal_conv(OperandDraw& draw) {
  const Shape x = draw.data();
  const int64_t taps = draw.random.integer(1, 3);
  const int64_t dilation = draw.offer<int64_t>("dilation", draw.random.integer(1, 2), 1);
  draw.word("activation", {"none", "silu", "swish"});
  draw.operand(1, {x[1], 1, taps});
  draw.operand(2, {x[1]});
  draw.operand(3, {x[0], x[1], (taps - 1) * dilation});
}

constexpr size_t kPastState = 3, kDecay = 4, kRate = 5;

/// How many heads each operand of LinearAttention has. Neighbours share the heads of one with
/// fewer.
struct HeadCounts {
  explicit HeadCounts(const Inference& call)
      : query(count_attribute(call, "q_num_heads")),
        key(count_attribute(call, "kv_num_heads")),
        value(call.integer("v_num_heads") == 0 ? key : count_attribute(call, "v_num_heads")),
        output(std::max(query, value)) {
    call.require(query % key == 0 && value % key == 0,
                 "'kv_num_heads' must divide the other counts of heads");
    call.require(call.integer("v_num_heads") == 0 || query == key,
                 "with 'v_num_heads', queries and keys must have as many heads");
  }

  int64_t query, key, value, output;
};

void require_gate(const Inference& call, size_t i, const Dims& tokens, const Dim& narrow,
                  const Dim& wide) {
  const Dim width = match_shape(call, i, {tokens[0], tokens[1], Dim()})[2];
  call.require(!differ(width, narrow) || !differ(width, wide),
               "the last axis of input {} must have extent {} or {}", i, to_string(narrow),
               to_string(wide));
}

void infer_linear_attention(Inference& call) {
  const size_t rule =
      choice_index(call, "update_rule", {"linear", "gated", "delta", "gated_delta"});
  call.require(call.has_input(kDecay) == (rule % 2 == 1),
               "it takes 'decay' just if its rule is gated");
  call.require(call.has_input(kRate) == (rule >= 2),
               "it takes 'beta' just if its rule is a delta rule");
  const HeadCounts heads(call);
  const Dims q = shape_of_rank(call, 0, 3), k = match_shape(call, 1, {q[0], q[1], Dim()});
  const Dims v = match_shape(call, 2, {k[0], k[1], Dim()});
  const Dim key_size =
      same_extent(exact_quotient(q[2], heads.query), exact_quotient(k[2], heads.key));
  const Dims state = match_shape(call, kPastState,
                                 {v[0], heads.value, key_size, exact_quotient(v[2], heads.value)});
  call.require(state[2] != 0 && state[3] != 0, "its heads are empty");
  require_gate(call, kDecay, v, heads.value, state[2] * heads.value);
  require_gate(call, kRate, v, 1, heads.value);
  const DType state_dtype = call.dtype(call.has_input(kPastState) ? kPastState : 0);
  call.output(0).shape = {state[0], v[1], state[3] * heads.output};
  call.output(1) = {state_dtype, state};
  call.output(2) = {state_dtype, Dims{state[0], v[1], state[1], state[2], state[3]}};
}

/// An input of shape [batch, tokens, width], whose rows hold their heads side by side.
class TokenRows {
 public:
  TokenRows(const Evaluation& call, size_t i) {
    if (!call.has_input(i)) return;
    elements_ = counted_doubles(call.input(i));
    width_ = call.input(i).shape()[2];
  }

  int64_t width() const { return width_; }
  const double* row(int64_t token) const { return elements_.data() + token * width_; }

 private:
  CountedVector<double> elements_;
  int64_t width_ = 0;
};

/// The state of one head: a matrix with a row for each element of a key.
struct HeadState {
  double* elements;
  int64_t rows, columns;

  /// `logarithms` has one for each row, or one for all.
  void decay(const double* logarithms, bool by_row) const {
    for (int64_t i = 0; i < rows; ++i) {
      const double factor = std::exp(logarithms[by_row ? i : 0]);
      for (int64_t j = 0; j < columns; ++j) elements[i * columns + j] *= factor;
    }
  }

  double recall(const double* key, int64_t column) const {
    double sum = 0;
    for (int64_t i = 0; i < rows; ++i) sum += key[i] * elements[i * columns + column];
    return sum;
  }

  /// With a `rate`, only that share of what the state does not yet recall is added.
  void store(const double* key, const double* value, const double* rate) const {
    for (int64_t j = 0; j < columns; ++j) {
      const double update = rate ? *rate * (value[j] - recall(key, j)) : value[j];
      for (int64_t i = 0; i < rows; ++i) elements[i * columns + j] += key[i] * update;
    }
  }
};

void evaluate_linear_attention(Evaluation& call) {
  const HeadCounts heads(call);
  const Shape shape = call.output_shape(1);
  const int64_t length = call.input(0).shape()[1], key_size = shape[2], value_size = shape[3];
  require_affordable(element_count(call.output_shape()), key_size * kScalarStep);
  const double scale = call.real("scale") == 0 ? 1 / std::sqrt(key_size) : call.real("scale");
  const TokenRows q(call, 0), k(call, 1), v(call, 2), decay(call, kDecay), rate(call, kRate);
  const bool decays_by_row = decay.width() != heads.value, keeps_states = call.output_count() > 2;
  CountedVector<double> y = output_doubles(call), states;
  CountedVector<double> state = call.has_input(kPastState) ? counted_doubles(call.input(kPastState))
                                                           : output_doubles(call, 1);
  const int64_t head_size = key_size * value_size;
  for (int64_t token = 0; token < shape[0] * length; ++token) {
    poll_interrupt();
    double* sample = &state[token / length * heads.value * head_size];
    const auto head = [&](int64_t h) {
      return HeadState{sample + h * head_size, key_size, value_size};
    };
    for (int64_t h = 0; h < heads.value; ++h) {
      if (call.has_input(kDecay))
        head(h).decay(decay.row(token) + h * (decays_by_row ? key_size : 1), decays_by_row);
      head(h).store(k.row(token) + h / (heads.value / heads.key) * key_size,
                    v.row(token) + h * value_size,
                    call.has_input(kRate) ? rate.row(token) + h % rate.width() : nullptr);
    }
    for (int64_t h = 0; h < heads.output; ++h) {
      const double* query = q.row(token) + h / (heads.output / heads.query) * key_size;
      const HeadState source = head(h / (heads.output / heads.value));
      for (int64_t j = 0; j < value_size; ++j)
        y[(token * heads.output + h) * value_size + j] = scale * source.recall(query, j);
    }
    if (keeps_states) states.insert(states.end(), sample, sample + heads.value * head_size);
  }
  set_doubles(call, y);
  set_doubles(call, state, 1);
  if (keeps_states) set_doubles(call, states, 2);
}

/// A query reads the whole state of its head. A value is stored in it, after a read by a delta
/// rule.
Dim linear_attention_multiply_adds(Inference& call) {
  const Dim passes =
      elements_of(call.output()) + elements_of(call.type(2)) * (call.has_input(kRate) ? 2 : 1);
  return passes * extent_of(call.output(1), 2);
}

void draw_linear_attention(OperandDraw& draw) {
  const Shape q = draw.data();
  const int64_t queries = draw.set("q_num_heads", draw.random.divisor(q[2]));
  const int64_t heads = draw.set("kv_num_heads", draw.random.divisor(queries));
  const int64_t key_size = q[2] / std::max<int64_t>(queries, 1), value_size = draw.random.extent();
  draw.omit("v_num_heads");
  const char* rule = draw.has(kDecay) ? (draw.has(kRate) ? "gated_delta" : "gated")
                                      : (draw.has(kRate) ? "delta" : "linear");
  draw.set<std::string>("update_rule", rule);
  draw.operand(1, {q[0], q[1], heads * key_size});
  draw.operand(2, {q[0], q[1], heads * value_size});
  draw.operand(kPastState, {q[0], heads, key_size, value_size});
  for (const size_t gate : {kDecay, kRate}) draw.operand(gate, {q[0], q[1], heads});
}

}  // namespace

void define_stateful(Registry& ops) {
  ops["CausalConvWithState"] = {infer_causal_conv, evaluate_causal_conv};
  ops["CausalConvWithState"].multiply_adds = conv_multiply_adds<>;
  ops["CausalConvWithState"].draw = {draw_causal_conv, {3, 3}};
  ops["CausalConvWithState"].versions = {compatible(29)};
  ops["LinearAttention"] = {infer_linear_attention, evaluate_linear_attention, Trait::explodes};
  ops["LinearAttention"].multiply_adds = linear_attention_multiply_adds;
  ops["LinearAttention"].draw = {draw_linear_attention, {3, 3}};
  ops["LinearAttention"].versions = {compatible(29)};
}

}  // namespace tenon
