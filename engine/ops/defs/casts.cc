#include <algorithm>
#include <cstring>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/saturation.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/elementwise.h"

namespace tenon {
namespace {

void infer_conversion(Inference& call, DType to) {
  flag_attribute(call, "saturate");
  choice_index(call, "round_mode", {"up", "down", "nearest"});
  call.output() = {to, call.shape(0)};
  // Exporters write the 0 and 1 of a Range as floats, and cast them to the dtype of its limit.
  const Tensor* literal = call.constant(0);
  if (literal && literal->size() == 1 && is_float(literal->dtype()) && is_integer(to) &&
      truncates_into(*literal, to)) {
    call.output() = Type::of(literal->cast(to));
  }
  const ElementRule same = [](const Dims& x) { return x[0]; };
  const ElementRule is_nonzero = [](const Dims& x) {
    return x[0] == 0 ? Dim(0) : differ(x[0], 0) ? Dim(1) : Dim::unknown();
  };
  if (call.type(0).values) map_values(call, to == DType::boolean ? is_nonzero : same, 1);
}

void evaluate_conversion(Evaluation& call) {
  const Tensor& x = call.input(0);
  const DType to = call.output().dtype;
  if (to == x.dtype()) return call.set(0, x);
  if (!is_computable(to)) fail<Unsupported>("the interpreter lacks Cast to {}", name_of(to));
  kernels::convert(x.in(), call.allocate().out(), call.path());
}

void infer_bit_cast(Inference& call) {
  const DType from = call.dtype(0), to = dtype_attribute(call, "to");
  call.require(from == DType::undefined || bit_width(from) == bit_width(to),
               "{} and {} differ in width", name_of(from), name_of(to));
  call.output() = {to, call.shape(0)};
}

void evaluate_bit_cast(Evaluation& call) {
  const Tensor& x = call.input(0);
  movable_bytes(x.dtype());
  const std::span<const std::byte> bytes = x.bytes();
  const auto is_bool = [](std::byte b) { return b <= std::byte{1}; };
  call.require(call.output().dtype != DType::boolean || std::ranges::all_of(bytes, is_bool),
               "only the bytes 0 and 1 are booleans");
  std::memcpy(call.allocate().out().data, bytes.data(), bytes.size());
}

// An empty optional reaches an evaluation as an omitted input.
void infer_identity(Inference& call) {
  if (call.has_input(0)) call.output() = call.type(0);
}

bool casts_out_of_range(Inference& call) {
  const DType to = call.output().dtype;
  return is_float(call.dtype(0)) && is_integer(to) && !truncates_into(*call.constant(0), to);
}

void draw_cast_like(OperandDraw& draw) {
  draw.data();
  draw.operand(1, draw.random.shape(0, 1), draw.random.dtype());
}

}  // namespace

void define_casts(Registry& ops) {
  ops["Cast"] = {[](Inference& call) { infer_conversion(call, dtype_attribute(call, "to")); },
                 evaluate_conversion, Trait::elementwise | Trait::jumps};
  ops["CastLike"] = {[](Inference& call) { infer_conversion(call, call.dtype(1)); },
                     evaluate_conversion, Trait::jumps | Trait::takes_template};
  ops["Cast"].is_implementation_defined = ops["CastLike"].is_implementation_defined =
      casts_out_of_range;
  ops["CastLike"].draw = {draw_cast_like};
  ops["BitCast"] = {infer_bit_cast, evaluate_bit_cast,
                    Trait::elementwise | Trait::exact | Trait::jumps | Trait::any_dtype};
  ops["Identity"] = {infer_identity, pass_first_input,
                     Trait::elementwise | Trait::exact | Trait::copies | Trait::any_dtype};

  ops["Cast"].versions = {compatible(9), compatible(13), compatible(19), compatible(24)};
  ops["CastLike"].versions = {compatible(19), compatible(24)};
  ops["Identity"].versions = {compatible(14)};

  for (const char* op : {"Cast", "CastLike"}) ops[op].meaning = meanings::cast;
  ops["BitCast"].meaning = meanings::bit_cast;
  ops["Identity"].meaning = meanings::identity;
}

}  // namespace tenon
