#include "engine/formats/npz.h"

#include "engine/formats/npy.h"
#include "engine/support/files.h"
#include "tests/catch.h"
#include "tests/scratch.h"

namespace tenon {
namespace {

/// Written by numpy.lib.format, compressed and as zip64.
constexpr const char* kNumpyArchive = "tests/engine/formats/data/numpy.npz";

TEST_CASE("arrays are read in each way that NumPy stores them") {
  const auto counting = [](DType dtype) {
    return Tensor::ints({0, 1, 2, 3, 4, 5}).reshaped({2, 3}).cast(dtype);
  };
  const NamedTensors expected{
      {"plain", counting(DType::float32)},
      {"fortran", counting(DType::int16)},
      {"big_endian", counting(DType::float64)},
      {"version2", counting(DType::uint8)},
      {"version3", counting(DType::float16)},
      {"größe/x:0", counting(DType::int64)},
      {"scalar", Tensor::scalar(DType::boolean, 1)},
      {"empty", Tensor::zeros(DType::float32, {0, 3})},
      {"words", Tensor::from_strings({2, 2}, {"é", "bc", "", "d"})},
  };
  CHECK(read_npz(kNumpyArchive) == expected);
}

TEST_CASE("an archive survives writing, and carries no date") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "a.npz";
  const NamedTensors tensors = read_npz(kNumpyArchive);
  write_npz(tensors, path);
  CHECK(read_npz(path) == tensors);
  CHECK(read_file(path).substr(10, 4) == std::string("\0\0\x21\0", 4));
  write_npz({}, path);
  CHECK(read_npz(path).empty());
}

TEST_CASE("bad archives are refused") {
  CHECK_THROWS_WITH(read_npz("tests/engine/formats/data/objects.npz"),
                    contains("objects.npz: array 'x': it holds Python objects"));
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "a.npz";
  write_npz({{"x", Tensor::ints({0x41414141})}}, path);
  std::string bytes = read_file(path);
  for (const size_t length : {size_t{0}, bytes.size() / 2}) {
    write_file(path, bytes.substr(0, length));
    CHECK_THROWS_WITH(read_npz(path), contains("not a whole .npz archive"));
  }
  bytes[bytes.find("AAAA")] = 'B';
  write_file(path, bytes);
  CHECK_THROWS_WITH(read_npz(path), contains("CRC"));
  CHECK_THROWS_WITH(write_npz({{"q", Tensor::zeros(DType::int4, {2})}}, path),
                    contains("array 'q': NumPy has no type for int4"));
  CHECK_THROWS_WITH(write_npz({{"\xFF", Tensor::ints({})}}, path), contains("is not UTF-8"));
  CHECK_THROWS(write_npz({{std::string("a\0b", 3), Tensor::ints({})}}, path));
}

TEST_CASE("an array's header must agree with its data") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"(2,)", "(3,)", "do not fit the shape [3]"},
      {"(2,)", "(-2)", "negative extent"},
      {"<i8", "<M8", "type '<M8' is not supported"},
      {"'<i8'", "[('a'", "structured arrays"},
      {"NUMPY\1", "NUMPY\4", "version 4"},
  }));
  std::string bytes = encode_npy(Tensor::ints({1, 2}));
  bytes.replace(bytes.find(from), from.size(), to);
  CHECK_THROWS_WITH(decode_npy(bytes), contains(message));
}

}  // namespace
}  // namespace tenon
