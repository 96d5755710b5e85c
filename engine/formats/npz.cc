#include "engine/formats/npz.h"

#include <zip.h>

#include <array>
#include <deque>

#include "engine/formats/npy.h"
#include "engine/support/file_signatures.h"
#include "engine/support/files.h"
#include "engine/support/limits.h"
#include "engine/support/place.h"

namespace tenon {
namespace {

constexpr std::string_view kNpySuffix = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipEntry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

ZipSource zip_memory(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

/// Null if `source` is not a zip archive.
ZipArchive open_zip(const ZipSource& source, int flags) {
  ZipArchive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive) zip_source_keep(source.get());  // the archive frees it too
  return archive;
}

size_t claimed_size(zip_t* archive, zip_uint64_t index) {
  zip_stat_t status{};
  zip_stat_index(archive, index, 0, &status);
  return status.size;
}

/// A small archive can inflate a thousandfold, so this comes before any array is read.
void require_bounded_contents(zip_t* archive, const std::filesystem::path& path) {
  size_t room = limits::kEvaluationBytes;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    if (claimed_size(archive, index) > room) {
      fail<LimitExceeded>("{}: its arrays take more than {} GiB", path.string(),
                          limits::kEvaluationBytes >> 30);
    }
    room -= claimed_size(archive, index);
  }
}

/// Grows with the data that is really there, up to the size that the archive claims.
std::string inflate_entry(zip_t* archive, zip_uint64_t index) {
  const ZipEntry entry(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!entry) fail("{}", zip_strerror(archive));
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const zip_int64_t count = zip_fread(entry.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail("{}", zip_file_strerror(entry.get()));
    bytes.append(chunk.data(), count);
    if (bytes.size() > claimed_size(archive, index)) fail("it is longer than the archive says");
  }
  return bytes;
}

/// Stored and dated 1980, as NumPy does it. `bytes` must outlive the archive.
void store_entry(zip_t* archive, const std::string& name, std::string_view bytes) {
  constexpr zip_uint16_t kFirstDosDate = 1 << 5 | 1;
  if (name.find('\0') != std::string::npos) fail("a name in an archive cannot hold a zero byte");
  const ZipSource source = zip_memory(bytes);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
  if (index < 0 && zip_get_error(archive)->zip_err == ZIP_ER_INVAL)
    fail("its name is not UTF-8, or has a control character");
  if (index >= 0) zip_source_keep(source.get());
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, kFirstDosDate, 0) != 0) {
    fail("{}", zip_strerror(archive));
  }
}

}  // namespace

NamedTensors read_npz(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  const ZipSource source = zip_memory(bytes);
  const ZipArchive archive = open_zip(source, ZIP_RDONLY);
  if (!archive || bytes.empty()) {
    const auto kind = bytes.starts_with("PK") ? std::nullopt : foreign_file_kind(bytes);
    if (kind) fail("{}: not an .npz archive: the file is {}", path.string(), *kind);
    fail("{}: not a whole .npz archive, such as numpy.savez writes", path.string());
  }
  require_bounded_contents(archive.get(), path);
  NamedTensors tensors;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char* stored_name = zip_get_name(archive.get(), index, 0);
    std::string_view name = stored_name != nullptr ? stored_name : "";
    if (name.ends_with(kNpySuffix)) name.remove_suffix(kNpySuffix.size());
    at_place([&] { return fmt::format("{}: array '{}'", path.string(), name); },
             [&] {
               if (!tensors.emplace(name, decode_npy(inflate_entry(archive.get(), index))).second) {
                 fail("the archive has two of that name");
               }
             });
  }
  return tensors;
}

void write_npz(const NamedTensors& tensors, const std::filesystem::path& path) {
  // libzip makes no archive without entries: that is its end record alone.
  if (tensors.empty()) return write_file(path, "PK\5\6" + std::string(18, '\0'));

  std::deque<std::string> entries;
  const ZipSource memory = zip_memory({});
  ZipArchive archive = open_zip(memory, ZIP_TRUNCATE);
  if (!archive) throw std::bad_alloc();
  for (const auto& array : tensors) {
    at_place([&] { return fmt::format("{}: cannot write array '{}'", path.string(), array.first); },
             [&] {
               store_entry(archive.get(), array.first + kNpySuffix.data(),
                           entries.emplace_back(encode_npy(array.second)));
             });
  }
  if (zip_close(archive.get()) != 0) {
    fail("{}: cannot write: {}", path.string(), zip_strerror(archive.get()));
  }
  std::ignore = archive.release();  // closing freed it

  OutputFile file(path);
  std::array<char, 1 << 16> chunk;
  zip_source_open(memory.get());
  while (const zip_int64_t count = zip_source_read(memory.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail("{}: cannot write the archive", path.string());
    file.write({chunk.data(), static_cast<size_t>(count)});
  }
  file.commit();
}

}  // namespace tenon
