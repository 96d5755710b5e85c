#include "engine/support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>

#include "engine/support/error.h"
#include "engine/support/file_signatures.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, int cause = errno) {
  fail("{}: cannot {}: {}", path.string(), verb, std::strerror(cause));
}

struct InputDescriptor {
  InputDescriptor(const fs::path& path, int flags)
      : number(open(path.c_str(), O_RDONLY | O_CLOEXEC | flags)) {
    if (number < 0) fail_to("read", path);
  }
  InputDescriptor(const InputDescriptor&) = delete;
  InputDescriptor& operator=(const InputDescriptor&) = delete;
  ~InputDescriptor() { close(number); }

  int number;
};

fs::path temporary_beside(const fs::path& target) {
  std::random_device entropy;
  return target.parent_path() / fmt::format(".tenon-{:08x}{:08x}", entropy(), entropy());
}

}  // namespace

std::string read_file(const fs::path& path) {
  const InputDescriptor file(path, 0);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = read(file.number, chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) fail_to("read", path);
    if (count > 0) bytes.append(chunk.data(), count);
    poll_interrupt();
  }
  return bytes;
}

Source read_source(const fs::path& path) {
  const std::string bytes = read_file(path);
  if (const auto kind = foreign_file_kind(bytes)) fail("{}: the file is {}", path.string(), *kind);
  return {path.string(), bytes};
}

MappedFile::MappedFile(const fs::path& path) {
  const InputDescriptor file(path, O_NONBLOCK);  // or opening a pipe would wait for a writer
  struct stat status {};
  if (fstat(file.number, &status) != 0) fail_to("read", path);
  if (S_ISDIR(status.st_mode)) fail_to("read", path, EISDIR);
  if (!S_ISREG(status.st_mode)) fail("{}: cannot read: not a regular file", path.string());
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED) fail_to("read", path);
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::string_view part) const {
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data()) - into_page, into_page + part.size(), MADV_DONTNEED);
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  constexpr mode_t kMode = 0666;
  struct stat old {};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), kFlags);
  } else {
    target_ = follow_links(path_);
    descriptor_ = open(target_.parent_path().c_str(), kFlags | O_TMPFILE, kMode);
    if (descriptor_ < 0 && errno == EOPNOTSUPP) {  // network file systems have no nameless files
      temporary_ = temporary_beside(target_);
      descriptor_ = open(temporary_.c_str(), kFlags | O_CREAT | O_EXCL, kMode);
    }
    if (replaces && descriptor_ >= 0) fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
  if (descriptor_ < 0) fail_to("write", path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  constexpr size_t kBetweenPolls = size_t{64} << 20;
  while (!bytes.empty()) {
    poll_interrupt();
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kBetweenPolls));
    if (count < 0 && errno != EINTR) fail_to("write", path_);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  if (!target_.empty() && temporary_.empty()) {
    // A link cannot replace a file, so it is made beside it.
    const fs::path name = temporary_beside(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to("write", path_);
    }
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to("write", path_);
  if (!target_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("write", path_);
  temporary_.clear();
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

fs::path follow_links(const fs::path& path) {
  constexpr int kMaxLinks = 40;  // as in the kernel
  fs::path target = fs::path(".") / path;
  for (int i = 0; i < kMaxLinks; ++i) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  fail_to("write", path, ELOOP);
}

}  // namespace tenon
