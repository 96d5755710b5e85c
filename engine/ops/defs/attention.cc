#include <algorithm>
#include <cmath>

#include "engine/ops/cost.h"
#include "engine/ops/defs/common/arithmetic.h"
#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

constexpr size_t kMask = 3, kPastKey = 4, kPastValue = 5, kValidLengths = 6;

/// An input's shape as [batch, heads, sequence, head size]. One of rank 3 has its heads side by
/// side in its last axis, and the attribute `heads` says how many.
Dims shape_by_heads(const Inference& call, size_t i, int64_t rank, std::string_view heads) {
  call.require(rank == 3 || rank == 4, "its input must have rank 3 or 4");
  Dims x = shape_of_rank(call, i, rank);
  if (rank == 4) return x;
  const int64_t count = count_attribute(call, heads);
  return {x[0], count, x[1], exact_quotient(x[2], count)};
}

Tensor split_heads(const Evaluation& call, size_t i, std::string_view heads) {
  Tensor x = at_least_float32(call.input(i));
  if (x.rank() == 4) return x;
  const int64_t count = call.integer(heads);
  return transposed(x.reshaped({x.shape()[0], x.shape()[1], count, x.shape()[2] / count}),
                    {0, 2, 1, 3});
}

void set_with_heads_as_given(Evaluation& call, const Tensor& y) {
  set_converted(call, call.input(0).rank() == 4 ? y : transposed(y, {0, 2, 1, 3}));
}

void require_attention_mask(const Inference& call, Dims scores) {
  if (!call.has_input(kMask)) return;
  const std::optional<Dims>& mask = shape_of_min_rank(call, kMask, 1);
  if (!mask) return;
  call.require(less(scores.back(), mask->back()) != true, "its mask is longer than its keys");
  scores.back() = mask->back();
  require_broadcasts_to(call, kMask, scores);
}

void infer_attention(Inference& call) {
  flag_attribute(call, "is_causal");
  const int64_t stage = call.integer("qk_matmul_output_mode");
  call.require(stage >= 0 && stage <= 3, "'qk_matmul_output_mode' cannot be {}", stage);
  call.require(call.has_input(kPastKey) == call.has_input(kPastValue) &&
                   !(call.has_input(kPastKey) && call.has_input(kValidLengths)),
               "it takes past keys and values together, and then no 'nonpad_kv_seqlen'");
  call.require(
      call.real("softcap") >= 0 && (!call.has_attribute("scale") || call.real("scale") >= 0),
      "'softcap' and 'scale' cannot be negative");
  call.require(call.integer("left_window_size") >= -1 && call.integer("right_window_size") >= -1,
               "a window's size is -1, or not negative");
  const std::optional<int64_t> rank = call.type(0).rank();
  if (!rank) return;
  const Dims q = shape_by_heads(call, 0, *rank, "q_num_heads");
  const Dims k = shape_by_heads(call, 1, *rank, "kv_num_heads");
  const Dims v = shape_by_heads(call, 2, *rank, "kv_num_heads");
  const Dim batch = same_extent(q[0], same_extent(k[0], v[0])), heads = same_extent(k[1], v[1]);
  exact_quotient(q[1], heads);
  const Dim key_size = same_extent(q[3], k[3]);
  Dim past = call.has_input(kPastKey) ? Dim::unknown() : 0;
  past = match_shape(call, kPastKey, {batch, heads, past, key_size})[2];
  past = match_shape(call, kPastValue, {batch, heads, past, v[3]})[2];
  match_shape(call, kValidLengths, {batch});
  const Dim total = past + same_extent(k[2], v[2]);
  call.output(0).shape = rank == 4 ? Dims{batch, q[1], q[2], v[3]} : Dims{batch, q[2], q[1] * v[3]};
  call.output(1).shape = {batch, heads, total, key_size};
  call.output(2).shape = {batch, heads, total, v[3]};
  require_attention_mask(call, call.output(3).shape.emplace(Dims{batch, q[1], q[2], total}));
}

/// Gives keys or values with their past as an output, and returns them for each of `heads`.
Tensor present_for_heads(Evaluation& call, size_t i, size_t past, int64_t heads) {
  Tensor x = split_heads(call, i, "kv_num_heads");
  if (call.has_input(past)) x = concatenated({at_least_float32(call.input(past)), x}, 2);
  set_converted(call, x, i);
  if (x.shape()[1] == heads) return x;
  Indices sources = indices_below(heads);
  for (int64_t& head : sources) head /= heads / x.shape()[1];
  return take(x, 1, sources);
}

/// Where each query lies among the keys, as [batch or 1, 1, queries, 1].
Tensor query_positions(const Evaluation& call, int64_t queries) {
  const Arithmetic math(call);
  const Tensor first =
      call.has_input(kValidLengths)
          ? math.sub(call.input(kValidLengths), Tensor::ints({queries}))
          : Tensor::ints({call.has_input(kPastKey) ? call.input(kPastKey).shape()[2] : 0});
  return math.add(along_axis(first, 0, 4), along_axis(as_vector(indices_below(queries)), 2, 4));
}

/// What is added to the scores: minus infinity for a hidden key. Empty if nothing is.
Tensor attention_bias(const Evaluation& call, const Tensor& scores) {
  const Arithmetic math(call);
  const int64_t keys = scores.shape()[3];
  Tensor bias;
  const auto bias_for = [&](const Tensor& allowed) {
    return math.where(allowed, Tensor::scalar(scores.dtype(), 0), -INFINITY);
  };
  const auto allow_only = [&](const Tensor& allowed) {
    bias = bias ? math.add(bias, bias_for(allowed)) : bias_for(allowed);
  };
  if (const Tensor mask = call.optional_input(kMask)) {
    bias = mask.dtype() == DType::boolean ? bias_for(mask) : mask.cast(scores.dtype());
    bias = call.apply("Pad", {bias, Tensor::ints({0, keys - mask.shape().back()}),
                              Tensor::scalar(bias.dtype(), -INFINITY), Tensor::ints({-1})});
  }
  const Tensor key_positions = as_vector(indices_below(keys));
  const int64_t left = call.integer("left_window_size");
  const int64_t right = flag_attribute(call, "is_causal") ? 0 : call.integer("right_window_size");
  if (left >= 0 || right >= 0) {
    const Tensor ahead = math.sub(key_positions, query_positions(call, scores.shape()[2]));
    if (left >= 0) allow_only(call.apply("GreaterOrEqual", {ahead, Tensor::ints({-left})}));
    if (right >= 0) allow_only(call.apply("LessOrEqual", {ahead, Tensor::ints({right})}));
  }
  if (call.has_input(kValidLengths))
    allow_only(call.apply("Less", {key_positions, along_axis(call.input(kValidLengths), 0, 4)}));
  return bias;
}

/// A query from which `bias` hides every key gets zeros.
Tensor attention_weights(const Evaluation& call, const Tensor& biased, const Tensor& bias) {
  Tensor weights = call.apply("Softmax", {biased});
  if (!bias) return weights;
  const Tensor highest = call.apply("ReduceMax", {bias, Tensor::ints({-1})});
  const Tensor sees_none = call.apply("Equal", {highest, Tensor::scalar(bias.dtype(), -INFINITY)});
  return call.apply("Where", {sees_none, Tensor::scalar(weights.dtype(), 0), weights});
}

void evaluate_attention(Evaluation& call) {
  const Arithmetic math(call);
  const Tensor q = split_heads(call, 0, "q_num_heads");
  const Tensor k = present_for_heads(call, 1, kPastKey, q.shape()[1]);
  const Tensor v = present_for_heads(call, 2, kPastValue, q.shape()[1]);
  const double scale =
      call.has_attribute("scale") ? call.real("scale") : 1 / std::sqrt(q.shape()[3]);
  const double cap = call.real("softcap");

  const Tensor scores = call.apply("MatMul", {math.mul(q, scale), transposed(k, {0, 1, 3, 2})});
  const Tensor capped =
      cap == 0 ? scores : math.mul(call.apply("Tanh", {math.mul(scores, 1 / cap)}), cap);
  const Tensor bias = attention_bias(call, scores), biased = bias ? math.add(capped, bias) : capped;
  const Tensor weights = attention_weights(call, biased, bias);
  const Tensor stages[] = {scores, capped, biased, weights};
  set_converted(call, stages[call.integer("qk_matmul_output_mode")], 3);
  set_with_heads_as_given(call, call.apply("MatMul", {weights.cast(v.dtype()), v}));
}

void infer_rotary_embedding(Inference& call) {
  flag_attribute(call, "interleaved");
  keep_shape(call);
  if (!call.shape(0)) return;
  const Dims x = shape_by_heads(call, 0, *call.type(0).rank(), "num_heads");
  const Dim rotated = call.integer("rotary_embedding_dim") == 0
                          ? x[3]
                          : count_attribute(call, "rotary_embedding_dim");
  call.require(less(x[3], rotated) != true, "it rotates more than a head holds");
  const Dim pairs = exact_quotient(rotated, 2);
  const bool looks_up = call.has_input(3);
  match_shape(call, 2,
              match_shape(call, 1, looks_up ? Dims{Dim(), pairs} : Dims{Dim(), Dim(), pairs}));
  shape_of_rank(call, 3, 2);
  require_broadcasts_to(call, looks_up ? 3 : 1,
                        looks_up ? Dims{x[0], x[2]} : Dims{x[0], x[2], pairs});
}

void evaluate_rotary_embedding(Evaluation& call) {
  const Arithmetic math(call);
  const Tensor x = split_heads(call, 0, "num_heads");
  const auto factor = [&](size_t i) {
    const Tensor table =
        call.has_input(3) ? call.apply("Gather", {call.input(i), call.input(3)}) : call.input(i);
    return stacked({at_least_float32(table)}, 1);
  };
  const Tensor cos = factor(1), sin = factor(2);
  const int64_t pairs = cos.shape().back();
  const bool interleaved = flag_attribute(call, "interleaved");
  const auto component = [&](int64_t which) {
    Indices places = indices_below(pairs);
    for (int64_t& place : places) place = interleaved ? 2 * place + which : place + which * pairs;
    return take(x, 3, places);
  };
  const Tensor real = component(0), imaginary = component(1);
  const Tensor rotated = stacked({math.sub(math.mul(cos, real), math.mul(sin, imaginary)),
                                  math.add(math.mul(sin, real), math.mul(cos, imaginary))},
                                 interleaved ? 4 : 3);
  const Shape& shape = x.shape();
  set_with_heads_as_given(call,
                          concatenated({rotated.reshaped({shape[0], shape[1], shape[2], 2 * pairs}),
                                        narrow(x, 3, 2 * pairs, shape[3] - 2 * pairs)},
                                       3));
}

/// The specification was corrected in place, and runtimes follow either text: on a query that sees
/// no key, and on whether the cap comes before the mask. A hidden key scores minus infinity to
/// some, and the lowest finite number to others.
bool has_attention_mask(Inference& call) {
  const bool hides_keys = call.integer("is_causal") == 1 || call.integer("left_window_size") >= 0 ||
                          call.integer("right_window_size") >= 0;
  return call.has_input(kMask) || call.has_input(kValidLengths) ||
         (hides_keys && call.output_count() > 3) ||
         (call.real("softcap") != 0 && (hides_keys || call.output_count() > 3));
}

/// A mask of one column was broadcast to all keys. Now the keys past its end are masked out.
bool mask_spans_keys(const Conversion& c) {
  const Dim keys = extent_of(c.type(1), -2) + (c.has_input(4) ? extent_of(c.type(4), -2) : 0);
  return !c.has_input(3) || equal(extent_of(c.type(3), -1), keys) == true;
}

void lift_attention_mask(Conversion& c) {
  c.require(mask_spans_keys(c) || differ(extent_of(c.type(3), -1), 1), "its mask may broadcast");
}

void downgrade_attention_mask(Conversion& c) {
  c.require_proof(mask_spans_keys(c), "its mask may be shorter than its keys");
}

constexpr const char* kHeadCounts[] = {"q_num_heads", "kv_num_heads"};

/// Inputs of rank 4 show how many heads they have, and the attributes may no longer repeat it.
void drop_head_counts(Conversion& c) {
  if (c.type(0).rank() != 4) return;
  for (const char* name : kHeadCounts) c.attributes.erase(name);
}

void restore_head_counts(Conversion& c) {
  for (const char* name : kHeadCounts) {
    if (c.as_read && c.as_read->contains(name)) c.attributes.try_emplace(name, c.as_read->at(name));
  }
}

std::optional<Attribute> attention_default(const Call& call, std::string_view name) {
  const size_t input = std::ranges::find(kHeadCounts, name) - std::begin(kHeadCounts);
  if (input == std::size(kHeadCounts) || !call.has_input(input) || call.type(input).rank() != 4)
    return std::nullopt;
  const Dim& heads = (*call.shape(input))[1];
  return heads.is_number() ? std::optional<Attribute>(heads.number()) : std::nullopt;
}

/// Each element of the queries and of the result meets each key, masked or not.
Dim attention_multiply_adds(Inference& call) {
  return (elements_of(call.type(0)) + elements_of(call.output())) * extent_of(call.output(1), 2);
}

void draw_attention(OperandDraw& draw) {
  const Shape q = draw.data();
  const Shape k = draw.operand(1, {q[0], draw.random.divisor(q[1]), draw.random.extent(), q[3]});
  if (k.size() != 4) return;
  const Shape v = draw.operand(2, {k[0], k[1], k[2], draw.random.extent()});
  const int64_t past = draw.has(4) ? draw.random.extent() : 0;
  for (const char* name : {"left_window_size", "right_window_size"})
    draw.offer(name, draw.random.integer(0, 2));
  draw.operand(3, {q[2], k[2] + past});
  draw.operand(4, {k[0], k[1], past, k[3]});
  draw.operand(5, {k[0], k[1], past, v.empty() ? 1 : v.back()});
  draw.numbers(6, draw.random.integers(q[0], 1, std::max<int64_t>(k[2], 1)));
}

void draw_rotary(OperandDraw& draw) {
  const int64_t half = draw.random.integer(1, 3);
  Shape x = draw.random.integers(3, 1, 3);
  x.push_back(2 * half);
  x = draw.operand(0, x);
  if (x.size() != 4) return;
  for (const char* name : {"num_heads", "rotary_embedding_dim"}) draw.omit(name);
  const Shape cache = draw.has(3) ? Shape{4, x[3] / 2} : Shape{x[0], x[2], x[3] / 2};
  for (const size_t i : {1, 2}) draw.operand(i, cache);
  draw.numbers(3, draw.random.integers(x[0] * x[2], 0, 3), Shape{x[0], x[2]});
}

}  // namespace

void define_attention(Registry& ops) {
  ops["Attention"] = {infer_attention, evaluate_attention};
  ops["Attention"].is_implementation_defined = has_attention_mask;
  ops["Attention"].multiply_adds = attention_multiply_adds;
  ops["Attention"].draw = {draw_attention, {4, 4}};
  ops["RotaryEmbedding"] = {infer_rotary_embedding, evaluate_rotary_embedding};
  ops["RotaryEmbedding"].draw = {draw_rotary, {4, 4}};

  ops["Attention"].computed_default = attention_default;
  ops["Attention"].versions = {{24, lift_attention_mask, downgrade_attention_mask},
                               {25, drop_head_counts, restore_head_counts}};
  // The mask was broadcast along the keys too.
  ops["Attention"].older = {24, R"(
    keys = dim(K, -2) + (given(past_key) ? dim(past_key, -2) : 0)
    mask = given(attn_mask) ? Expand(attn_mask, [keys]) : none
    Y, present_key, present_value, qk_matmul_output = Attention<...>(Q, K, V, mask, past_key, past_value))"};
}

}  // namespace tenon
