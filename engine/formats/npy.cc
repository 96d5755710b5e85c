#include "engine/formats/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <optional>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/scanner.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

using boost::locale::conv::utf_to_utf;

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string descr;  // byte order, kind and size, as in "<f4"
  bool fortran_order = false;
  std::optional<Shape> shape;
};

/// "f4", or nothing for a type that NumPy lacks.
std::string numpy_code(DType dtype) {
  if (dtype == DType::boolean) return "b1";
  const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
  if (!is_complex && (!is_computable(dtype) || dtype == DType::bfloat16)) return "";
  return fmt::format("{}{}", name_of(dtype)[0], bit_width(dtype) / 8);
}

std::string python_string(Scanner& in) {
  const size_t end = in.at("'") ? in.rest().find('\'', 1) : std::string_view::npos;
  return end == std::string_view::npos ? in.quoted()
                                       : std::string(in.take(end + 1).substr(1, end - 1));
}

NpyHeader parse_npy_header(std::string_view text) {
  const Source source("its header", text);
  Scanner in(source, Scanner::Comments::hash);
  NpyHeader header;
  in.expect("{");
  in.list_until("}", [&] {
    const std::string key = python_string(in);
    in.expect(":");
    if (key == "descr") {
      if (in.at("[")) fail("structured arrays are not supported");
      header.descr = python_string(in);
    } else if (key == "fortran_order") {
      header.fortran_order = in.accept("True");
      if (!header.fortran_order) in.expect("False");
    } else if (key == "shape") {
      in.expect("(");
      header.shape.emplace();
      in.list_until(")", [&] {
        header.shape->push_back(in.number<int64_t>());
        in.accept("L");  // as Python 2 wrote it
      });
    } else {
      fail("its header has the unknown key '{}'", key);
    }
  });
  if (header.descr.size() < 2 || !header.shape) fail("its header lacks the type or the shape");
  if (header.descr[1] == 'O') fail("it holds Python objects; save an array of numbers or strings");
  return header;
}

NpyHeader take_npy_header(std::string_view& bytes) {
  if (!bytes.starts_with(kNpyMagic) || bytes.size() < 12) fail("it is not in the .npy format");
  const int version = static_cast<uint8_t>(bytes[6]);
  if (version < 1 || version > 3) fail(".npy version {} is not supported", version);
  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  if (length > bytes.size() - start) fail("its header is cut short");
  NpyHeader header = parse_npy_header(bytes.substr(start, length));
  bytes.remove_prefix(start + length);
  return header;
}

void reverse_each(std::span<char> bytes, size_t width) {
  for (size_t at = 0; at < bytes.size(); at += width)
    std::ranges::reverse(bytes.subspan(at, width));
}

/// Padded with zeros to one width: bytes for kind S, and UTF-32 for kind U.
Tensor decode_strings(const NpyHeader& header, std::string_view data, size_t width) {
  std::vector<std::string> strings;
  for (size_t at = 0; at < data.size(); at += width) {
    std::string item(data.substr(at, width));
    if (header.descr[1] == 'U') {
      if (header.descr[0] == '>') reverse_each(item, sizeof(char32_t));
      std::u32string wide(width / sizeof(char32_t), 0);
      std::memcpy(wide.data(), item.data(), width);
      item = utf_to_utf<char>(wide);
    }
    strings.push_back(item.substr(0, item.find_last_not_of('\0') + 1));
  }
  return Tensor::from_strings(*header.shape, std::move(strings));
}

Tensor decode_numbers(const NpyHeader& header, std::string_view data, size_t width) {
  for (int number = 0; number < kDTypeCount; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (numpy_code(dtype) != header.descr.substr(1)) continue;
    Tensor tensor =
        Tensor::uninitialized(dtype == DType::boolean ? DType::uint8 : dtype, *header.shape);
    const std::span bytes(static_cast<char*>(tensor.out().data), data.size());
    std::ranges::copy(data, bytes.begin());
    if (header.descr[0] == '>') reverse_each(bytes, header.descr[1] == 'c' ? width / 2 : width);
    return tensor.cast(dtype);
  }
  fail("NumPy's type '{}' is not supported", header.descr);
}

Tensor from_fortran_order(const Tensor& stored) {
  if (stored.size() == 0) return stored;
  Shape strides;
  int64_t stride = 1;
  for (const int64_t extent : stored.shape())
    strides.push_back(std::exchange(stride, stride * extent));
  Tensor result = Tensor::uninitialized(stored.dtype(), stored.shape());
  if (stored.dtype() != DType::string) {
    kernels::strided_copy(stored.in(), {0, strides}, result.out());
    return result;
  }
  const Tensor numbered = Tensor::ints(first_integers(stored.size())).reshaped(stored.shape());
  const std::vector<int64_t> places = from_fortran_order(numbered).to_ints();
  std::ranges::transform(places, result.writable<std::string>().begin(),
                         [&](int64_t place) { return stored.data<std::string>()[place]; });
  return result;
}

std::string with_npy_header(std::string_view descr, const Shape& shape,
                            std::span<const std::byte> data) {
  constexpr size_t kAlignment = 64;
  std::string dict = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descr, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  dict.append(kAlignment - 1 - (10 + dict.size()) % kAlignment, ' ') += '\n';
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(dict.size() % 256), static_cast<char>(dict.size() / 256)};
  return bytes.append(dict).append(reinterpret_cast<const char*>(data.data()), data.size());
}

std::string encode_strings(const Tensor& tensor) {
  size_t width = 1;
  std::vector<std::u32string> items;
  for (const std::string& item : tensor.data<std::string>()) {
    items.push_back(utf_to_utf<char32_t>(item));
    if (utf_to_utf<char>(items.back()) != item) fail("it has a string that is not UTF-8");
    width = std::max(width, items.back().size());
  }
  std::u32string padded;
  for (const std::u32string& item : items) padded.append(item).append(width - item.size(), 0);
  return with_npy_header(fmt::format("U{}", width), tensor.shape(),
                         std::as_bytes(std::span(padded)));
}

}  // namespace

Tensor decode_npy(std::string_view bytes) {
  const NpyHeader header = take_npy_header(bytes);
  const char kind = header.descr[1];
  uint32_t size = 0;
  std::from_chars(&header.descr[2], header.descr.data() + header.descr.size(), size);
  const size_t width = kind == 'U' ? sizeof(char32_t) * size : size;
  if (width == 0) fail("NumPy's type '{}' is not supported", header.descr);
  const auto count = static_cast<size_t>(element_count(*header.shape));
  if (bytes.size() % width != 0 || bytes.size() / width != count) {
    fail("it has {} bytes of data, which do not fit the shape {} of type '{}'", bytes.size(),
         to_string(*header.shape), header.descr);
  }
  const Tensor stored = kind == 'U' || kind == 'S' ? decode_strings(header, bytes, width)
                                                   : decode_numbers(header, bytes, width);
  return header.fortran_order ? from_fortran_order(stored) : stored;
}

std::string encode_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return encode_strings(tensor);
  if (tensor.dtype() == DType::bfloat16) return encode_npy(tensor.cast(DType::float32));
  const std::string code = numpy_code(tensor.dtype());
  if (code.empty()) fail("NumPy has no type for {}", name_of(tensor.dtype()));
  return with_npy_header(code, tensor.shape(), tensor.bytes());
}

}  // namespace tenon
