#include <algorithm>
#include <numeric>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/merging.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

DType empty_sequence_dtype(const Inference& call) {
  return call.has_attribute("dtype") ? dtype_attribute(call, "dtype") : DType::float32;
}

void infer_sequence_construct(Inference& call) {
  Type item = call.type(0);
  for (size_t i = 1; i < call.input_count(); ++i) item = either(item, call.type(i));
  call.output() = sequence_type(item);
}

void evaluate_sequence_construct(Evaluation& call) {
  Sequence items;
  for (size_t i = 0; i < call.input_count(); ++i) items.push_back(call.input(i));
  call.set(0, std::move(items));
}

void infer_sequence_insert(Inference& call) {
  const DType held = call.dtype(0), added = call.dtype(1);
  call.require(held == added || held == DType::undefined || added == DType::undefined,
               "a sequence of {} cannot hold {}", name_of(held), name_of(added));
  require_scalar(call, 2);
  call.output() = sequence_type(either(item_type(call.type(0)), call.type(1)));
}

/// A loop that appends takes quadratic time, so the length is limited.
Sequence copy_to_change(const Evaluation& call) {
  constexpr size_t kLongest = 1 << 14;
  if (call.sequence(0).size() > kLongest)
    fail<LimitExceeded>("it changes a sequence of more than {} tensors", kLongest);
  return call.sequence(0);
}

void evaluate_sequence_insert(Evaluation& call) {
  Sequence items = copy_to_change(call);
  const int64_t length = std::ssize(items);
  const int64_t stated = call.has_input(2) ? scalar_value(call, 2).number() : length;
  items.insert(items.begin() + (stated == length ? length : normalize_index(stated, length)),
               call.input(1));
  call.set(0, std::move(items));
}

/// The position in input 1, or else the last.
int64_t item_position(const Evaluation& call) {
  return normalize_index(call.has_input(1) ? scalar_value(call, 1).number() : -1,
                         std::ssize(call.sequence(0)));
}

void infer_sequence_at(Inference& call) {
  require_scalar(call, 1);
  call.output() = item_type(call.type(0));
}

void infer_sequence_erase(Inference& call) {
  require_scalar(call, 1);
  call.output() = sequence_type(item_type(call.type(0)));
}

void evaluate_sequence_erase(Evaluation& call) {
  Sequence items = copy_to_change(call);
  items.erase(items.begin() + item_position(call));
  call.set(0, std::move(items));
}

void infer_concat_from_sequence(Inference& call) {
  const bool new_axis = flag_attribute(call, "new_axis");
  std::optional<Dims>& shape = (call.output() = item_type(call.type(0))).shape;
  if (!shape) return;
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(*shape) + new_axis);
  if (new_axis) shape->emplace(shape->begin() + axis);
  (*shape)[axis] = Dim::unknown();
}

void evaluate_concat_from_sequence(Evaluation& call) {
  const Sequence& items = call.sequence(0);
  call.require(!items.empty(), "its sequence is empty");
  const int64_t axis = call.integer("axis");
  call.set(0, flag_attribute(call, "new_axis") ? stacked(items, axis) : concatenated(items, axis));
}

bool drops_split_axis(const Inference& call) {
  return !flag_attribute(call, "keepdims") && !call.has_input(1);
}

void infer_split_to_sequence(Inference& call) {
  const bool drops_axis = drops_split_axis(call);
  call.require(!call.has_input(1) || call.type(1).rank() <= 1,
               "'split' must be a scalar or a list");
  std::optional<Dims>& shape = (call.output() = sequence_type({call.dtype(0)})).shape;
  // The specification then ignores 'keepdims', but exporters rely on runtimes that do not.
  if (call.has_input(1) && call.type(1).rank() != 1 && !flag_attribute(call, "keepdims")) {
    fail<Unsupported>("runtimes disagree on 'keepdims' where 'split' is a scalar");
  }
  shape = call.shape(0);
  if (!shape) return;
  const int64_t axis = normalize_axis(call.integer("axis"), std::ssize(*shape));
  (*shape)[axis] = call.has_input(1) ? Dim::unknown() : 1;
  if (drops_axis) shape->erase(shape->begin() + axis);
}

void require_few_parts(int64_t count) {
  if (count > limits::kLoopTrips)
    fail<LimitExceeded>("it splits into more than {} tensors", limits::kLoopTrips);
}

Shape sequence_split_lengths(const Evaluation& call, int64_t extent) {
  if (call.has_input(1) && call.input(1).rank() == 1) {
    require_few_parts(call.input(1).size());
    const Dims lengths = *extent_values(call, 1);
    call.require(std::accumulate(lengths.begin(), lengths.end(), Dim(0)) == extent,
                 "'split' does not add up to {}", extent);
    return call.input(1).to_ints();
  }
  const int64_t length = call.has_input(1) ? scalar_value(call, 1).number() : 1;
  call.require(length > 0, "'split' must be positive");
  require_few_parts(extent / length);
  Shape lengths(extent / length, length);
  if (extent % length != 0) lengths.push_back(extent % length);
  return lengths;
}

void evaluate_split_to_sequence(Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const bool drops_axis = drops_split_axis(call);
  Sequence items;
  int64_t start = 0;
  for (const int64_t length : sequence_split_lengths(call, x.shape()[axis])) {
    const Tensor item = narrow(x, axis, start, length);
    items.push_back(drops_axis ? item.reshaped(call.output_shape()) : item);
    start += length;
  }
  call.set(0, std::move(items));
}

// An empty optional reaches an evaluation as an omitted input, and a full one as its content.
void infer_optional(Inference& call) {
  if (!call.has_input(0)) return;
  const bool is_sequence = call.type(0).kind == Type::Kind::sequence;
  call.output() = {call.dtype(0), call.shape(0), std::nullopt,
                   is_sequence ? Type::Kind::optional_sequence : Type::Kind::optional_tensor};
}

void infer_optional_get_element(Inference& call) {
  call.require(call.has_input(0), "its optional is empty");
  Type& type = call.output() = call.type(0);
  if (type.kind == Type::Kind::optional_tensor) type.kind = Type::Kind::tensor;
  if (type.kind == Type::Kind::optional_sequence) type.kind = Type::Kind::sequence;
}

void infer_scalar_result(Inference& call) { call.output().shape.emplace(); }

void draw_sequence_construct(OperandDraw& draw) {
  const Shape shape = draw.data();
  for (size_t i = 1; i < draw.input_count() && draw.random.chance(0.8); ++i) draw.operand(i, shape);
}

void draw_sequence_position(OperandDraw& draw) {
  draw.numbers(draw.op() == "SequenceInsert" ? 2 : 1, {draw.random.integer(-2, 2)}, Shape());
}

void draw_split_to_sequence(OperandDraw& draw) {
  const Shape shape = draw.data();
  const int64_t extent = shape[draw.axis(shape.size())];
  const int64_t first = draw.random.integer(1, std::max<int64_t>(extent, 1));
  if (draw.random.chance(0.5)) {
    draw.numbers(1, {first}, Shape());
  } else {
    draw.numbers(1, {first, extent - first});
  }
}

}  // namespace

void define_sequences(Registry& ops) {
  constexpr Trait kTraits = Trait::exact | Trait::any_dtype;
  ops["SequenceEmpty"] = {
      [](Inference& call) { call.output() = sequence_type({empty_sequence_dtype(call)}); },
      [](Evaluation& call) { call.set(0, Sequence()); }, kTraits};
  ops["SequenceConstruct"] = {infer_sequence_construct, evaluate_sequence_construct, kTraits};
  ops["SequenceConstruct"].draw = {draw_sequence_construct};
  ops["SequenceInsert"] = {infer_sequence_insert, evaluate_sequence_insert, kTraits};
  ops["SequenceErase"] = {infer_sequence_erase, evaluate_sequence_erase, kTraits};
  ops["SequenceAt"] = {infer_sequence_at,
                       [](Evaluation& call) { call.set(0, call.sequence(0)[item_position(call)]); },
                       kTraits};
  for (const char* op : {"SequenceInsert", "SequenceErase", "SequenceAt"})
    ops[op].draw = {draw_sequence_position};
  ops["SequenceLength"] = {
      infer_scalar_result,
      [](Evaluation& call) { set_converted(call, Tensor::ints({std::ssize(call.sequence(0))})); },
      kTraits};
  ops["ConcatFromSequence"] = {infer_concat_from_sequence, evaluate_concat_from_sequence, kTraits};
  ops["SplitToSequence"] = {infer_split_to_sequence, evaluate_split_to_sequence, kTraits};
  ops["SplitToSequence"].draw = {draw_split_to_sequence, {1}};

  ops["Optional"] = {infer_optional, pass_first_input, kTraits};
  ops["OptionalGetElement"] = {infer_optional_get_element, pass_first_input, kTraits};
  ops["OptionalHasElement"] = {
      infer_scalar_result,
      [](Evaluation& call) { call.set(0, Tensor::scalar(DType::boolean, call.has_input(0))); },
      kTraits};

  for (const char* op : {"OptionalGetElement", "OptionalHasElement"})
    ops[op].versions = {compatible(18)};

  ops["SequenceConstruct"].meaning = meanings::sequence_construct;
  ops["SequenceEmpty"].meaning = meanings::sequence_empty;
  ops["SequenceAt"].meaning = meanings::sequence_at;
  ops["SequenceInsert"].meaning = meanings::sequence_insert;
  ops["SequenceLength"].meaning = meanings::sequence_length;
  ops["ConcatFromSequence"].meaning = meanings::concat_from_sequence;
}

}  // namespace tenon
