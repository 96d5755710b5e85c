#include "engine/formats/onnx_text/tensors.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "engine/formats/onnx_text/six_bits.h"
#include "engine/formats/onnx_text/types.h"
#include "engine/graph/tensor.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/random.h"
#include "kernels/dtype.h"
#include "kernels/float16.h"

namespace tenon::onnx_text {
namespace {

/// How each number between the braces is held in `raw_data`.
struct Entry {
  enum Kind { real, signed_integer, bit_pattern };

  explicit Entry(DType dtype) {
    const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
    bytes = std::max(1, bit_width(dtype) / (is_complex ? 16 : 8));
    kind = is_complex || (is_float(dtype) && bytes >= 4) ? real
           : is_signed_integer(dtype)                    ? signed_integer
                                                         : bit_pattern;
  }

  size_t bytes;
  Kind kind;
};

template <class T>
void append_low_bytes(std::string& raw, T value, size_t bytes = sizeof(T)) {
  raw.append(reinterpret_cast<const char*>(&value), bytes);
}

void append_float(std::string& raw, DType dtype, float value) {
  if (dtype == DType::float16) return append_low_bytes(raw, Float16(value));
  if (dtype == DType::bfloat16) return append_low_bytes(raw, BFloat16(value));
  if (dtype == DType::float64) return append_low_bytes<double>(raw, value);
  append_low_bytes(raw, value);
}

int64_t sign_extended(uint64_t bits, size_t bytes) {
  const size_t unused = 64 - 8 * bytes;
  return static_cast<int64_t>(bits << unused) >> unused;
}

/// Saturates, so that no shape overflows it.
size_t count_elements(const onnx::TensorProto& tensor) {
  double count = 1;
  for (const int64_t extent : tensor.dims()) count = std::clamp(count * extent, 0.0, 0x1p53);
  return static_cast<size_t>(count);
}

void parse_entry(Scanner& in, DType dtype, std::string& raw) {
  const Entry entry(dtype);
  if (entry.kind == Entry::real) {
    return entry.bytes == 4 ? append_low_bytes(raw, in.number<float>())
                            : append_low_bytes(raw, in.number<double>());
  }
  const size_t start = in.offset();
  const auto refuse = [&] {
    in.fail_at(start, fmt::format("this number is out of range for {}", name_of(dtype)));
  };
  if (is_float(dtype) && !is_integer_numeral(in.next_numeral())) {
    const auto value = in.number<float>();
    if (std::isfinite(value) && std::isinf(Tensor::scalar(dtype, value).at(0))) refuse();
    return append_float(raw, dtype, value);
  }
  const bool is_signed = entry.kind == Entry::signed_integer;
  const uint64_t bits = is_signed ? in.number<int64_t>() : in.number<uint64_t>();
  const bool fits = is_signed ? sign_extended(bits, entry.bytes) == static_cast<int64_t>(bits)
                              : std::cmp_less_equal(std::bit_width(bits),
                                                    dtype == DType::boolean ? 1
                                                    : has_six_bits(dtype)   ? 6
                                                                            : 8 * entry.bytes);
  if (!fits) refuse();
  append_low_bytes(raw, bits, entry.bytes);
}

void parse_entries(Scanner& in, onnx::TensorProto& tensor) {
  const size_t start = in.offset();
  const auto dtype = static_cast<DType>(tensor.data_type());
  size_t found = 0;
  in.list_until("}", [&] {
    ++found;
    if (dtype == DType::string) return tensor.add_string_data(in.quoted());
    parse_entry(in, dtype, *tensor.mutable_raw_data());
  });
  size_t needed = count_elements(tensor);
  if (has_six_bits(dtype)) {
    tensor.set_raw_data(pack_six_bits(tensor.raw_data()));
  } else if (dtype != DType::string) {
    const size_t bits = dtype == DType::boolean ? 8 : bit_width(dtype);
    needed = (needed * bits + 7) / 8 / Entry(dtype).bytes;
  }
  if (found != needed) {
    in.fail_at(start, fmt::format("the shape needs {} values, but there are {}", needed, found));
  }
}

void fill_seeded(const Scanner& in, double& room, std::string_view seed,
                 onnx::TensorProto& tensor) {
  const auto dtype = static_cast<DType>(tensor.data_type());
  if (!is_computable(dtype)) in.fail(fmt::format("cannot make up {} data", name_of(dtype)));
  const size_t count = count_elements(tensor);
  if ((room -= static_cast<double>(count * Entry(dtype).bytes)) < 0)
    in.fail(fmt::format("with this tensor, stand-ins would take more than {} GiB",
                        limits::kStandInBytes >> 30));
  Random random(mix(0, seed));
  std::string& raw = *tensor.mutable_raw_data();
  raw.reserve(count * Entry(dtype).bytes);
  for (size_t i = 0; i < count; ++i) {
    if (is_float(dtype)) {
      const double magnitude = random.uniform(0.25, 1.25);
      append_float(raw, dtype, static_cast<float>(random.chance(0.5) ? magnitude : -magnitude));
    } else {
      const int64_t small = dtype == DType::boolean ? random.integer(0, 1) : random.integer(1, 4);
      append_low_bytes(raw, small, Entry(dtype).bytes);
    }
  }
}

/// The data, from whichever field holds it.
std::string raw_entries(const onnx::TensorProto& tensor, Entry entry) {
  if (tensor.has_raw_data()) {
    if (!has_six_bits(static_cast<DType>(tensor.data_type()))) return tensor.raw_data();
    return unpack_six_bits(tensor.raw_data(), count_elements(tensor));
  }
  std::string raw;
  for (const float value : tensor.float_data()) append_low_bytes(raw, value);
  for (const double value : tensor.double_data()) append_low_bytes(raw, value);
  for (const int64_t value : tensor.int32_data()) append_low_bytes(raw, value, entry.bytes);
  for (const int64_t value : tensor.int64_data()) append_low_bytes(raw, value, entry.bytes);
  for (const uint64_t value : tensor.uint64_data()) append_low_bytes(raw, value, entry.bytes);
  return raw;
}

std::string print_entry(uint64_t bits, Entry entry) {
  if (entry.kind == Entry::bit_pattern) return fmt::to_string(bits);
  if (entry.kind == Entry::signed_integer) return fmt::to_string(sign_extended(bits, entry.bytes));
  return entry.bytes == 4 ? fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(bits)))
                          : fmt::to_string(std::bit_cast<double>(bits));
}

}  // namespace

void parse_pairs(Scanner& in, StringPairs& pairs) {
  in.expect("[");
  in.list_until("]", [&] {
    onnx::StringStringEntryProto& pair = *pairs.Add();
    pair.set_key(in.quoted());
    in.expect(":");
    pair.set_value(in.quoted());
  });
}

std::string print_pairs(const StringPairs& pairs) {
  std::vector<std::string> texts;
  for (const auto& pair : pairs) {
    texts.push_back(in_quotes(pair.key()) + ": " + in_quotes(pair.value()));
  }
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

void parse_tensor_data(Scanner& in, const onnx::TypeProto& type,
                       std::optional<double>& stand_in_room, std::string_view seed,
                       onnx::TensorProto& tensor) {
  if (!type.tensor_type().has_shape() || type.tensor_type().elem_type() == 0) {
    in.fail("data needs a tensor type with a shape");
  }
  tensor.set_data_type(type.tensor_type().elem_type());
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (!dim.has_dim_value() || dim.dim_value() < 0) {
      in.fail("data needs a shape of numbers that are not negative");
    }
    tensor.add_dims(dim.dim_value());
  }
  if (in.at("[")) {
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    return parse_pairs(in, *tensor.mutable_external_data());
  }
  if (!in.at("...")) in.expect("{");
  if (!in.at("...")) return parse_entries(in, tensor);
  if (!stand_in_room)
    in.fail("the tensor's data was left out of this text; --stand-ins gives it seeded values");
  fill_seeded(in, *stand_in_room, seed, tensor);
  in.expect("...");
  in.expect("}");
}

std::string print_tensor_data(const onnx::TensorProto& tensor, size_t max_elements) {
  if (count_elements(tensor) > max_elements) return "{...}";
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    return print_pairs(tensor.external_data());
  }
  std::string text;
  const auto add = [&](const std::string& item) { text.append(text.empty() ? "" : ", ") += item; };
  for (const std::string& item : tensor.string_data()) add(in_quotes(item));
  const Entry entry(static_cast<DType>(tensor.data_type()));
  const std::string raw = raw_entries(tensor, entry);
  for (size_t at = 0; at + entry.bytes <= raw.size(); at += entry.bytes) {
    uint64_t bits = 0;
    std::memcpy(&bits, &raw[at], entry.bytes);
    add(print_entry(bits, entry));
  }
  return "{" + text + "}";
}

}  // namespace tenon::onnx_text
