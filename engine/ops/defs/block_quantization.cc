#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/operand_draw.h"
#include "kernels/float16.h"

// DequantizePacked, which decodes the block formats of GGUF files.
namespace tenon {
namespace {

/// The bytes of one block. Each function takes the offset of a field.
struct PackedBlock {
  const uint8_t* bytes;

  template <class T>
  float number(int offset) const {
    T value;
    std::memcpy(&value, bytes + offset, sizeof value);
    return static_cast<float>(value);
  }
  float half(int offset) const { return number<Float16>(offset); }

  /// Entry `i` of an array of `bits` each. A run of `width` bytes holds `width` entries in its
  /// lowest bits, the next `width` in the bits above those, and so on.
  int entry(int offset, int bits, int width, int i) const {
    const int planes = 8 / bits, run = i / (width * planes), plane = i / width % planes;
    return bytes[offset + run * width + i % width] >> plane * bits & ((1 << bits) - 1);
  }
};

float times(float scale, int steps) { return scale * static_cast<float>(steps); }

int five_bit_code(PackedBlock b, int offset, int i) {
  return b.entry(offset, 1, 1, i) << 4 | b.entry(offset + 4, 4, 16, i);
}

/// Q4_K and Q5_K give each 32 elements a scale and an offset of six bits.
float scaled_by_six_bits(PackedBlock b, int i, int code) {
  const int part = i / 32;
  const auto factor = [&](int which) {
    const int low = b.bytes[4 + 4 * which + part % 4];
    return part < 4 ? low & 63 : (low >> 6) << 4 | b.entry(12, 4, 4, 4 * which + part % 4);
  };
  return times(times(b.half(0), factor(0)), code) - times(b.half(2), factor(1));
}

int nonlinear_level(int code) {
  constexpr int kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                             1,    13,   25,  38,  53,  69,  89,  113};
  return kLevels[code];
}

/// Twice the value of a float4e2m1, so that it is whole.
int doubled_float4(int code) {
  const int exponent = code >> 1 & 3,
            magnitude = exponent == 0 ? code & 1 : (2 + (code & 1)) << (exponent - 1);
  return code < 8 ? magnitude : -magnitude;
}

float decode_q2_k(PackedBlock b, int i) {
  return times(times(b.half(80), b.bytes[i / 16] & 15), b.entry(16, 2, 32, i)) -
         times(b.half(82), b.bytes[i / 16] >> 4);
}

float decode_q3_k(PackedBlock b, int i) {
  const int scale = b.entry(104, 2, 4, i / 16) << 4 | b.entry(96, 4, 8, i / 16);
  return times(times(b.half(108), scale - 32),
               (b.entry(0, 1, 32, i) << 2 | b.entry(32, 2, 32, i)) - 4);
}

float decode_q6_k(PackedBlock b, int i) {
  return times(b.half(208) * b.number<int8_t>(192 + i / 16),
               (b.entry(128, 2, 32, i) << 4 | b.entry(0, 4, 64, i)) - 32);
}

float decode_iq4_xs(PackedBlock b, int i) {
  const int scale = b.entry(2, 2, 1, i / 32) << 4 | b.entry(4, 4, 1, i / 32);
  return times(times(b.half(0), scale - 32), nonlinear_level(b.entry(8, 4, 16, i)));
}

/// Each byte is a fraction whose digits in base 3 are elements. They lie in runs of 32, 16 and 4.
float decode_tq1_0(PackedBlock b, int i) {
  const int offset = i < 160 ? 0 : i < 240 ? 32 : 48, width = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int place = i - 5 * offset;
  int fraction = b.bytes[offset + place % width];
  for (int digit = 0; digit < place / width; ++digit) fraction = fraction * 3 % 256;
  return times(b.half(52), fraction * 3 / 256 - 1);
}

/// Each 16 elements have a scale in float8e4m3 without a sign, whose NaN counts as 0.
float decode_nvfp4(PackedBlock b, int i) {
  const int scale = b.bytes[i / 16], exponent = scale >> 3 & 15;
  const int significand = scale == 127 ? 0 : (scale & 7) + (exponent > 0 ? 8 : 0);
  return times(std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 11),
               doubled_float4(b.entry(4, 4, 8, i)));
}

struct BlockFormat {
  std::string_view name;
  int elements, bytes;
  /// Gives one element. Null for the formats that look theirs up in a large table.
  float (*decode)(PackedBlock, int) = nullptr;
};

constexpr BlockFormat kBlockFormats[] = {
    {"gguf:q1_0", 128, 18,
     [](PackedBlock b, int i) { return times(b.half(0), 2 * b.entry(2, 1, 1, i) - 1); }},
    {"gguf:q2_0", 64, 18,
     [](PackedBlock b, int i) { return times(b.half(0), b.entry(2, 2, 1, i) - 1); }},
    {"gguf:q4_0", 32, 18,
     [](PackedBlock b, int i) { return times(b.half(0), b.entry(2, 4, 16, i) - 8); }},
    {"gguf:q4_1", 32, 20,
     [](PackedBlock b, int i) { return times(b.half(0), b.entry(4, 4, 16, i)) + b.half(2); }},
    {"gguf:q5_0", 32, 22,
     [](PackedBlock b, int i) { return times(b.half(0), five_bit_code(b, 2, i) - 16); }},
    {"gguf:q5_1", 32, 24,
     [](PackedBlock b, int i) { return times(b.half(0), five_bit_code(b, 4, i)) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](PackedBlock b, int i) { return b.half(0) * b.number<int8_t>(2 + i); }},
    {"gguf:q8_1", 32, 36, [](PackedBlock b, int i) { return b.half(0) * b.number<int8_t>(4 + i); }},
    {"gguf:q2_k", 256, 84, decode_q2_k},
    {"gguf:q3_k", 256, 110, decode_q3_k},
    {"gguf:q4_k", 256, 144,
     [](PackedBlock b, int i) { return scaled_by_six_bits(b, i, b.entry(16, 4, 32, i)); }},
    {"gguf:q5_k", 256, 176,
     [](PackedBlock b, int i) {
       return scaled_by_six_bits(b, i, b.entry(16, 1, 32, i) << 4 | b.entry(48, 4, 32, i));
     }},
    {"gguf:q6_k", 256, 210, decode_q6_k},
    {"gguf:q8_k", 256, 292,
     [](PackedBlock b, int i) { return b.number<float>(0) * b.number<int8_t>(4 + i); }},
    {"gguf:iq4_nl", 32, 18,
     [](PackedBlock b, int i) { return times(b.half(0), nonlinear_level(b.entry(2, 4, 16, i))); }},
    {"gguf:iq4_xs", 256, 136, decode_iq4_xs},
    {"gguf:tq1_0", 256, 54, decode_tq1_0},
    {"gguf:tq2_0", 256, 66,
     [](PackedBlock b, int i) { return times(b.half(64), b.entry(0, 2, 32, i) - 1); }},
    {"gguf:mxfp4", 32, 17,
     [](PackedBlock b, int i) {
       return times(std::ldexp(1.0f, b.bytes[0] - 128), doubled_float4(b.entry(1, 4, 16, i)));
     }},
    {"gguf:nvfp4", 64, 36, decode_nvfp4},
    {"gguf:iq1_s", 256, 50},
    {"gguf:iq1_m", 256, 56},
    {"gguf:iq2_xxs", 256, 66},
    {"gguf:iq2_xs", 256, 74},
    {"gguf:iq2_s", 256, 82},
    {"gguf:iq3_xxs", 256, 98},
    {"gguf:iq3_s", 256, 110},
};

const BlockFormat& block_format(const Inference& call) {
  const std::string name = call.text("format");
  const BlockFormat* format = std::ranges::find(kBlockFormats, name, &BlockFormat::name);
  call.require(format != std::end(kBlockFormats), "'format' cannot be \"{}\"", name);
  return *format;
}

void infer_dequantize_packed(Inference& call) {
  const BlockFormat& format = block_format(call);
  const Shape extents = call.integers("shape");
  call.require(!extents.empty() && std::ranges::min(extents) >= 0,
               "'shape' needs an extent, and none can be negative");
  call.output() = {dtype_attribute(call, "output_dtype"), to_dims(extents)};
  call.require(is_float(call.output().dtype), "'output_dtype' must be a float type");
  Dims blocks = to_dims(extents);
  blocks.back() = exact_quotient(blocks.back(), format.elements);
  match_shape(call, 0, {product(blocks) * format.bytes});
}

void evaluate_dequantize_packed(Evaluation& call) {
  const BlockFormat& format = block_format(call);
  if (!format.decode) fail<Unsupported>("the interpreter lacks the format {}", format.name);
  const Tensor y = Tensor::uninitialized(DType::float32, call.output_shape());
  const std::span<float> elements = y.writable<float>();
  const std::span<const uint8_t> bytes = call.input(0).data<uint8_t>();
  for (size_t block = 0; block < bytes.size() / format.bytes; ++block) {
    for (int i = 0; i < format.elements; ++i)
      elements[block * format.elements + i] = format.decode({&bytes[block * format.bytes]}, i);
  }
  set_converted(call, y);
}

void draw_dequantize_packed(OperandDraw& draw) {
  const std::string name =
      draw.set<std::string>("format", draw.random.one_of({"gguf:q4_0", "gguf:q8_0"}));
  const BlockFormat* format = std::ranges::find(kBlockFormats, name, &BlockFormat::name);
  if (format == std::end(kBlockFormats)) return;
  const int64_t rows = draw.random.integer(1, 2);
  draw.set("shape", Shape{rows, format->elements});
  draw.omit("output_dtype");
  draw.operand(0, {rows * format->bytes});
}

}  // namespace

void define_block_quantization(Registry& ops) {
  ops["DequantizePacked"] = {infer_dequantize_packed, evaluate_dequantize_packed,
                             Trait::never_folded};
  ops["DequantizePacked"].draw = {draw_dequantize_packed, {1, 1}};
}

}  // namespace tenon
