#include <algorithm>
#include <bit>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/operand_draw.h"

namespace tenon {
namespace {

/// Codes are taken `size` at a time as the digits of one number, the lowest first. The numbers of a
/// row follow one another in a stream of bits, `bits` for each.
struct CodeGroups {
  explicit CodeGroups(const Inference& call) {
    const bool is_grouped = call.has_attribute("radix");
    call.require(
        call.has_attribute("bits") != is_grouped && call.has_attribute("group_size") == is_grouped,
        "it takes either 'bits', or 'radix' and 'group_size'");
    call.require(is_grouped || count_attribute(call, "bits") <= 8, "'bits' cannot exceed 8");
    radix = is_grouped ? count_attribute(call, "radix") : int64_t{1} << call.integer("bits");
    call.require(radix >= 2 && radix <= 256, "'radix' must be from 2 to 256");
    size = is_grouped ? count_attribute(call, "group_size") : 1;
    int64_t numbers = 1;
    for (int64_t i = 0; i < size; ++i) {
      call.require(numbers <= INT64_MAX / radix, "a group does not fit in 63 bits");
      numbers *= radix;
    }
    bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  Dim words_for(const Dim& codes, DType word) const {
    if (word == DType::undefined) return Dim::unknown();
    return ceil_div(ceil_div(codes, size) * bits, bit_width(word));
  }

  int64_t radix, size, bits;
};

int64_t packed_axis(const Inference& call) {
  return normalize_axis(call.integer("axis"), *call.type(0).rank());
}

void infer_pack(Inference& call) {
  const CodeGroups groups(call);
  const DType word = dtype_attribute(call, "output_type");
  call.require(word == DType::uint8 || word == DType::uint32,
               "'output_type' must be uint8 or uint32");
  call.output() = {word, call.shape(0)};
  if (!call.shape(0)) return;
  Dim& extent = (*call.output().shape)[packed_axis(call)];
  extent = groups.words_for(extent, word);
}

void evaluate_pack(Evaluation& call) {
  const CodeGroups groups(call);
  const Indices codes = counted_ints(call.input(0));
  const Tensor words = Tensor::zeros(DType::int64, call.output_shape());
  const AxisView from(call.input(0).shape(), packed_axis(call)),
      to(words.shape(), packed_axis(call));
  const int word_bits = bit_width(call.output().dtype);
  for (int64_t lane = 0; lane < from.lanes(); ++lane) {
    int64_t* row = &words.writable<int64_t>()[to.start(lane)];
    for (int64_t first = 0, at = 0; first < from.extent; first += groups.size) {
      int64_t number = 0;
      for (int64_t i = std::min(first + groups.size, from.extent) - 1; i >= first; --i) {
        const int64_t code = codes[from.start(lane) + i * from.inner];
        call.require(code < groups.radix, "the code {} is not below {}", code, groups.radix);
        number = number * groups.radix + code;
      }
      for (int64_t bit = 0; bit < groups.bits; ++bit, ++at)
        row[at / word_bits * to.inner] |= (number >> bit & 1) << at % word_bits;
    }
  }
  set_converted(call, words);
}

void infer_unpack(Inference& call) {
  const CodeGroups groups(call);
  const Dim count = scalar_value(call, 1);
  call.require(less(count, 0) != true, "'count' cannot be negative");
  keep_shape(call);
  if (!call.shape(0)) return;
  Dim& extent = (*call.output().shape)[packed_axis(call)];
  same_extent(extent, groups.words_for(count, call.dtype(0)));
  extent = count;
}

void evaluate_unpack(Evaluation& call) {
  const CodeGroups groups(call);
  const Indices words = counted_ints(call.input(0));
  const Tensor codes = call.allocate();
  const AxisView from(call.input(0).shape(), packed_axis(call)),
      to(codes.shape(), packed_axis(call));
  const int word_bits = bit_width(call.dtype(0));
  call.require(from.extent * word_bits / groups.bits >= (to.extent - 1) / groups.size + 1,
               "its input is too short");
  for (int64_t lane = 0; lane < to.lanes(); ++lane) {
    const int64_t* row = &words[from.start(lane)];
    for (int64_t first = 0, at = 0; first < to.extent; first += groups.size) {
      int64_t number = 0;
      for (int64_t bit = 0; bit < groups.bits; ++bit, ++at)
        number |= (row[at / word_bits * from.inner] >> at % word_bits & 1) << bit;
      for (int64_t i = first; i < first + groups.size; ++i, number /= groups.radix) {
        if (i < to.extent)
          codes.writable<uint8_t>()[to.start(lane) + i * to.inner] =
              static_cast<uint8_t>(number % groups.radix);
      }
      call.require(number == 0, "a group holds more than {} digits of radix {}", groups.size,
                   groups.radix);
    }
  }
}

int64_t draw_code_bits(OperandDraw& draw) {
  for (const char* name : {"radix", "group_size", "output_type"}) draw.omit(name);
  return std::max<int64_t>(draw.set("bits", draw.random.integer(4, 8)), 1);
}

void draw_unpack(OperandDraw& draw) {
  const Shape words =
      draw.operand(0, draw.random.integers(draw.random.integer(1, 3), 1, 4), DType::uint8);
  if (!words.empty())
    draw.numbers(1, {words[draw.axis(words.size())] * 8 / draw_code_bits(draw)}, Shape());
}

}  // namespace

void define_packing(Registry& ops) {
  ops["Pack"] = {infer_pack, evaluate_pack, Trait::exact};
  ops["Pack"].draw = {[](OperandDraw& draw) { draw_code_bits(draw); }, {1}};
  // Folding it would store the weights unpacked.
  ops["Unpack"] = {infer_unpack, evaluate_unpack, Trait::exact | Trait::never_folded};
  ops["Unpack"].draw = {draw_unpack, {1}};
}

}  // namespace tenon
