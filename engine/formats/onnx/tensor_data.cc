#include "engine/formats/onnx/tensor_data.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/formats/onnx_text/six_bits.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "kernels/memory.h"

namespace tenon::onnx_format {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores data little-endian");

using onnx::TensorProto;

enum class TypedField : uint8_t { floats, doubles, int32s, int64s, uint64s };

TypedField typed_field_of(DType dtype) {
  switch (dtype) {
    case DType::float32:
    case DType::complex64: return TypedField::floats;
    case DType::float64:
    case DType::complex128: return TypedField::doubles;
    case DType::int64: return TypedField::int64s;
    case DType::uint32:
    case DType::uint64: return TypedField::uint64s;
    default: return TypedField::int32s;
  }
}

/// Of one element, or of the byte in which several are packed.
size_t element_bytes(DType dtype) { return std::max(bit_width(dtype) / 8, 1); }

/// Each entry of a typed field holds this many bytes of the data, in its low end.
size_t entry_bytes(DType dtype) {
  const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
  return element_bytes(dtype) / (is_complex ? 2 : 1);
}

template <class T>
std::string pack_entries(const google::protobuf::RepeatedField<T>& entries, size_t width) {
  std::string bytes(entries.size() * width, '\0');
  for (int i = 0; i < entries.size(); ++i) {
    if constexpr (std::is_integral_v<T>) {
      // Writers differ on extending the sign.
      const T excess = width < sizeof(T) ? entries[i] >> (8 * width - 1) : 0;  // with the top bit
      if (excess != 0 && excess != 1 && excess != static_cast<T>(-1)) {
        fail("its entry {} does not fit in {} bits", entries[i], 8 * width);
      }
    }
    std::memcpy(&bytes[i * width], &entries[i], width);
  }
  return bytes;
}

template <class T>
void unpack_entries(const Tensor& tensor, google::protobuf::RepeatedField<T>& entries) {
  const size_t width = entry_bytes(tensor.dtype());
  const std::span<const std::byte> bytes = tensor.bytes();
  for (size_t at = 0; at < bytes.size(); at += width) {
    const bool extends_sign =
        is_signed_integer(tensor.dtype()) && bytes[at + width - 1] >= std::byte{0x80};
    T entry = extends_sign ? static_cast<T>(-1) : 0;
    std::memcpy(&entry, &bytes[at], width);
    entries.Add(entry);
  }
}

std::string typed_bytes(const TensorProto& proto, DType dtype) {
  if (onnx_text::has_six_bits(dtype)) {
    for (const int32_t entry : proto.int32_data()) {
      if (entry >> 6 != 0) fail("its entry {} does not fit in 6 bits", entry);
    }
    return onnx_text::pack_six_bits(pack_entries(proto.int32_data(), 1));
  }
  const size_t width = entry_bytes(dtype);
  switch (typed_field_of(dtype)) {
    case TypedField::floats: return pack_entries(proto.float_data(), width);
    case TypedField::doubles: return pack_entries(proto.double_data(), width);
    case TypedField::int64s: return pack_entries(proto.int64_data(), width);
    case TypedField::uint64s: return pack_entries(proto.uint64_data(), width);
    case TypedField::int32s: break;
  }
  return pack_entries(proto.int32_data(), width);
}

void write_typed(const Tensor& tensor, TensorProto& proto) {
  if (onnx_text::has_six_bits(tensor.dtype())) {
    const std::string_view stream(static_cast<const char*>(tensor.in().data),
                                  tensor.bytes().size());
    for (const char entry : onnx_text::unpack_six_bits(stream, tensor.size()))
      proto.add_int32_data(entry);
    return;
  }
  switch (typed_field_of(tensor.dtype())) {
    case TypedField::floats: return unpack_entries(tensor, *proto.mutable_float_data());
    case TypedField::doubles: return unpack_entries(tensor, *proto.mutable_double_data());
    case TypedField::int64s: return unpack_entries(tensor, *proto.mutable_int64_data());
    case TypedField::uint64s: return unpack_entries(tensor, *proto.mutable_uint64_data());
    case TypedField::int32s: return unpack_entries(tensor, *proto.mutable_int32_data());
  }
}

bool is_external(const TensorProto& proto) {
  return proto.data_location() == TensorProto::EXTERNAL;
}

void require_one_data_field(const TensorProto& proto) {
  const std::array holds_data = {!proto.raw_data().empty(),    !proto.float_data().empty(),
                                 !proto.double_data().empty(), !proto.int32_data().empty(),
                                 !proto.int64_data().empty(),  !proto.uint64_data().empty(),
                                 !proto.string_data().empty()};
  if (std::ranges::count(holds_data, true) > 1) fail("its data is given in more than one field");
}

/// In place, unless the data is small or needs mending.
Tensor tensor_over(const Payload& payload, DType dtype, Shape shape) {
  if (payload.owner && payload.bytes.data() && dtype != DType::boolean) {
    const Tensor view =
        Tensor::view(dtype, std::move(shape), {payload.owner, payload.bytes.data()}, payload.file);
    // Where memory is no concern, one aligned copy now is quicker than one at each use.
    constexpr size_t kSmallFile = size_t{128} << 20;
    return payload.file && payload.file->bytes().size() < kSmallFile ? view.aligned() : view;
  }
  const std::shared_ptr<std::byte> copy = kernels::allocate(payload.bytes.size());
  const std::span<std::byte> bytes(copy.get(), payload.bytes.size());
  std::ranges::copy(std::as_bytes(std::span(payload.bytes)), bytes.begin());
  if (dtype == DType::boolean) {  // any byte but 0 is true, and a C++ bool holds only 1
    for (std::byte& byte : bytes) byte = std::min(byte, std::byte{1});
  }
  return Tensor::view(dtype, std::move(shape), copy);
}

/// Where each value of a sparse tensor lies in the dense one.
std::vector<int64_t> flat_positions(const Tensor& indices, int64_t count, const Shape& shape) {
  const bool is_flat = indices.shape() == Shape{count};
  if (!is_signed_integer(indices.dtype()) ||
      !(is_flat || indices.shape() == Shape{count, std::ssize(shape)})) {
    fail("{}{} indices cannot place its {} values", name_of(indices.dtype()),
         to_string(indices.shape()), count);
  }
  const Shape extents = is_flat ? Shape{element_count(shape)} : shape;
  std::vector<int64_t> positions(count);
  const Tensor wide = indices.cast(DType::int64);  // onnxruntime writes narrower ones
  const int64_t* index = wide.data<int64_t>().data();
  for (int64_t& position : positions) {
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) {
        fail("its index {} is outside the shape {}", *index, to_string(shape));
      }
      position = position * extent + *index++;
    }
  }
  std::vector<int64_t> sorted = positions;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail("its element {} is given twice", *twice);
  }
  return positions;
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto) {
  if (proto.data_type() <= 0 || proto.data_type() >= kDTypeCount) {
    fail("its element type, number {}, is not one that Tenon knows", proto.data_type());
  }
  if (proto.has_segment()) fail("it is stored in segments");
  require_one_data_field(proto);
  const auto dtype = static_cast<DType>(proto.data_type());
  Shape shape(proto.dims().begin(), proto.dims().end());
  if (dtype == DType::string) {
    return Tensor::from_strings(std::move(shape),
                                {proto.string_data().begin(), proto.string_data().end()});
  }

  const auto size = static_cast<size_t>((element_count(shape) * bit_width(dtype) + 7) / 8);
  const auto lifted = payloads_.find(&proto);
  std::string unpacked;
  Payload payload{proto.raw_data()};
  if (is_external(proto)) {
    payload = files_.find(proto, size);
  } else if (lifted != payloads_.end() &&
             (proto.float_data().empty() || typed_field_of(dtype) == TypedField::floats)) {
    payload = lifted->second;
  } else if (payload.bytes.empty()) {
    payload.bytes = unpacked = typed_bytes(proto, dtype);
  }
  if (payload.bytes.size() != size) {
    fail("it has {} bytes of data, but {}{} takes {}", payload.bytes.size(), name_of(dtype),
         to_string(shape), size);
  }
  return tensor_over(payload, dtype, std::move(shape));
}

Tensor TensorReader::densify(const onnx::SparseTensorProto& proto) {
  const Tensor values = read(proto.values());
  const bool is_text = values.dtype() == DType::string;
  if (bit_width(values.dtype()) < 8 && !is_text) {
    fail("it is a sparse tensor of {}", name_of(values.dtype()));
  }
  Shape shape(proto.dims().begin(), proto.dims().end());
  const size_t width = is_text ? sizeof(std::string) : element_bytes(values.dtype());
  const int64_t count = element_count(shape);
  densified_bytes_ += count * static_cast<int64_t>(width);
  if (densified_bytes_ > limits::kEvaluationBytes) {
    fail<LimitExceeded>("with its shape {}, sparse tensors would take {} GiB; the limit is {}",
                        to_string(shape), densified_bytes_ >> 30, limits::kEvaluationBytes >> 30);
  }
  const std::vector<int64_t> positions =
      values.size() == 0 ? std::vector<int64_t>()
                         : flat_positions(read(proto.indices()), values.size(), shape);
  if (is_text) {
    Tensor texts = Tensor::uninitialized(DType::string, std::move(shape));
    for (size_t i = 0; i < positions.size(); ++i)
      texts.writable<std::string>()[positions[i]] = values.data<std::string>()[i];
    return texts;
  }
  // Unlike memset, calloc leaves the pages that stay zero untouched.
  const std::shared_ptr<void> dense(std::calloc(count + 1, width), std::free);
  if (!dense) fail<LimitExceeded>("there is no memory for its shape {}", to_string(shape));
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(dense.get()) + positions[i] * width,
                &values.bytes()[i * width], width);
  }
  return Tensor::view(values.dtype(), std::move(shape), dense);
}

void TensorReader::embed_external_data(google::protobuf::Message& message) {
  if (auto* proto = dynamic_cast<TensorProto*>(&message)) {
    if (!is_external(*proto)) return;
    const Tensor tensor = read(*proto);
    strip_tensor(*proto);
    return write_tensor(tensor, *proto, nullptr);
  }
  const auto* reflection = message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const auto* field : fields) {
    if (!field->message_type()) continue;
    if (!field->is_repeated()) embed_external_data(*reflection->MutableMessage(&message, field));
    for (int i = 0; field->is_repeated() && i < reflection->FieldSize(message, field); ++i)
      embed_external_data(*reflection->MutableRepeatedMessage(&message, field, i));
  }
}

void strip_tensor(TensorProto& proto) {
  const bool typed = !proto.float_data().empty() || !proto.double_data().empty() ||
                     !proto.int32_data().empty() || !proto.int64_data().empty() ||
                     !proto.uint64_data().empty();
  if (is_external(proto) || (proto.has_raw_data() && !typed)) {
    store_raw(proto);
  } else {
    proto.clear_raw_data();
  }
  if (is_external(proto)) proto.clear_data_location();
  proto.clear_external_data();
  proto.clear_data_type();
  proto.clear_dims();
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_string_data();
}

void write_tensor(const Tensor& tensor, TensorProto& stripped, Payloads* payloads) {
  // Varints take up to ten times the room, and cannot go to an external file.
  constexpr size_t kMaxTypedBytes = size_t{32} << 20;
  stripped.set_data_type(static_cast<int>(tensor.dtype()));
  stripped.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  if (tensor.dtype() == DType::string) {
    stripped.clear_raw_data();
    for (const std::string& text : tensor.data<std::string>()) stripped.add_string_data(text);
    return;
  }
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()),
                               tensor.bytes().size());
  const bool of_floats = typed_field_of(tensor.dtype()) == TypedField::floats;
  if (!of_floats && bytes.size() > kMaxTypedBytes) store_raw(stripped);
  const bool is_raw = stripped.has_raw_data();
  if (payloads && bytes.size() >= kLargeTensorBytes && (is_raw || of_floats)) {
    if (!is_raw) stripped.add_float_data(0);
    (*payloads)[&stripped] = {bytes, std::make_shared<Tensor>(tensor)};
  } else if (is_raw) {
    stripped.set_raw_data(std::string(bytes));
  } else {
    write_typed(tensor, stripped);
  }
}

}  // namespace tenon::onnx_format
