#include "engine/formats/relay/metadata.h"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cstring>
#include <nlohmann/json.hpp>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon::relay {
namespace {

namespace iterators = boost::archive::iterators;
using Json = nlohmann::json;

/// What TVM saves of an array before its shape, its size in bytes and its data.
struct ArrayHeader {
  uint64_t magic = 0xDD5E40F096B4A13F;
  uint64_t reserved = 0;
  int32_t device_type = 1;  // the CPU
  int32_t device_id = 0;
  int32_t rank = 0;
  uint8_t code = 0;
  uint8_t bits = 0;
  uint16_t lanes = 1;
};

/// DLPack's code and width, with bool as the one-bit unsigned integer that TVM makes it.
std::pair<uint8_t, uint8_t> dlpack_type(DType dtype) {
  if (dtype == DType::boolean) return {1, 1};
  const int code = dtype == DType::bfloat16 ? 4 : is_float(dtype) ? 2 : is_unsigned_integer(dtype);
  return {code, bit_width(dtype)};
}

DType dtype_in(const ArrayHeader& header) {
  for (int number = 0; number < kDTypeCount && header.lanes == 1; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (is_computable(dtype) && dlpack_type(dtype) == std::pair(header.code, header.bits)) {
      return dtype;
    }
  }
  fail("an array has an unknown element type");
}

std::string from_base64(const std::string& text) {
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  if (text.size() % 4 != 0) fail("an array's base64 is cut short");
  const size_t size = (text.find_last_not_of('=') + 1) * 3 / 4;
  std::string bytes;
  for (Decoder next(text.data()); bytes.size() < size; ++next) bytes += static_cast<char>(*next);
  return bytes;
}

std::string to_base64(const std::string& bytes) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const std::string text(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()));
  return text + std::string((4 - text.size() % 4) % 4, '=');
}

template <class T>
T take_field(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) fail("an array is cut short");
  T field;
  std::memcpy(&field, bytes.data(), sizeof field);
  bytes.remove_prefix(sizeof field);
  return field;
}

Tensor decode_array(std::string_view bytes) {
  const auto header = take_field<ArrayHeader>(bytes);
  if (header.magic != ArrayHeader().magic || header.rank < 0 || header.rank > limits::kRank) {
    fail("an array is not in TVM's format");
  }
  const DType dtype = dtype_in(header);
  Shape shape(header.rank);
  for (int64_t& extent : shape) extent = take_field<int64_t>(bytes);
  const auto size = take_field<uint64_t>(bytes);
  const size_t width = (bit_width(dtype) + 7) / 8;
  if (size != bytes.size() || size % width != 0 ||
      static_cast<int64_t>(size / width) != element_count(shape)) {
    fail("an array of shape {} has {} bytes of {}", to_string(shape), bytes.size(), name_of(dtype));
  }
  Tensor tensor = Tensor::uninitialized(dtype == DType::boolean ? DType::uint8 : dtype, shape);
  std::ranges::copy(bytes, static_cast<char*>(tensor.out().data));
  return tensor.cast(dtype);
}

std::string encode_array(const Tensor& tensor) {
  const auto [code, bits] = dlpack_type(tensor.dtype());
  const ArrayHeader header{.rank = static_cast<int32_t>(tensor.rank()), .code = code, .bits = bits};
  const uint64_t size = tensor.bytes().size();
  std::string bytes;
  for (const std::span<const std::byte> part : std::initializer_list<std::span<const std::byte>>{
           std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(tensor.shape())),
           std::as_bytes(std::span(&size, 1)), tensor.bytes()}) {
    bytes.append(reinterpret_cast<const char*>(part.data()), part.size());
  }
  return bytes;
}

size_t index_in(const Json& number) {
  if (!number.is_number_unsigned()) fail("an index is not a whole number from 0 up");
  return number.get<size_t>();
}

/// Objects refer to each other by their place in "nodes", where 0 is null.
Constants constants_in(const Json& json) {
  const auto node = [&](const Json& id) -> const Json& {
    return json.at("nodes").at(index_in(id));
  };
  const Json& root = node(json.at("root"));
  if (!root.contains("keys")) return {};
  const Json& keys = root["keys"];
  const auto key = std::find(keys.begin(), keys.end(), "relay.Constant");
  if (key == keys.end()) return {};

  std::vector<Tensor> arrays;
  for (const Json& text : json.at("b64ndarrays")) {
    arrays.push_back(decode_array(from_base64(text.get<std::string>())));
  }
  Constants constants;
  const Json& ids = node(root.at("data").at(std::distance(keys.begin(), key))).at("data");
  for (size_t index = 0; index < ids.size(); ++index) {
    if (ids.at(index) == 0) continue;
    const auto place = node(ids.at(index)).at("attrs").at("data").get<std::string>();
    constants[static_cast<int64_t>(index)] = arrays.at(index_in(Json::parse(place)));
  }
  return constants;
}

}  // namespace

Constants parse_metadata(const Source& source, size_t offset) {
  try {
    return constants_in(Json::parse(std::string_view(source.text()).substr(offset)));
  } catch (const std::exception& error) {
    source.fail_at(offset, fmt::format("the metadata is damaged: {}", error.what()));
  }
}

std::string print_metadata(const Constants& constants) {
  Json nodes = Json::parse(R"([{"type_key": ""},
                               {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
                               {"type_key": "Array", "data": []}])");
  Json arrays = Json::array();
  for (const auto& [index, tensor] : constants) {
    Json& ids = nodes[2]["data"];
    while (std::ssize(ids) < index) ids.push_back(0);
    ids.push_back(nodes.size());
    const Json attributes{{"_checked_type_", "0"},
                          {"data", std::to_string(arrays.size())},
                          {"span", "0"},
                          {"virtual_device_", "0"}};
    nodes.push_back({{"type_key", "relay.Constant"}, {"attrs", attributes}});
    arrays.push_back(to_base64(encode_array(tensor)));
  }
  const Json versions{{"tvm_version", "0.14.0"}};
  return Json{{"root", 1}, {"nodes", nodes}, {"b64ndarrays", arrays}, {"attrs", versions}}.dump(2);
}

}  // namespace tenon::relay
