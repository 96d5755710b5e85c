#include "engine/support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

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

/// The permission bits of a group mean something else for another group, which gets those of all.
mode_t mode_for_group(const struct stat& file, gid_t group) {
  const mode_t mode = file.st_mode & ACCESSPERMS;
  return file.st_gid == group ? mode : mode & ~(S_IRWXG & ~(mode << 3));
}

struct stat status_of(int descriptor, const fs::path& path) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail_to("write", path);
  return status;
}

void copy_access(const struct stat& from, int descriptor) {
  const bool has_group = fchown(descriptor, -1, from.st_gid) == 0;
  fchmod(descriptor, mode_for_group(from, has_group ? from.st_gid : -1));
}

/// Some file systems have no way to, and say so with EINVAL.
bool reaches_disk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

void sync_folder_of(const fs::path& file) {
  const int folder = open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;  // one may write to a folder that one may not read
  const int cause = reaches_disk(folder) ? 0 : errno;
  close(folder);
  if (cause != 0) fail_to("write", file, cause);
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

OutputFile::OutputFile(fs::path path, AtLink at_link) : path_(std::move(path)) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  struct stat old {};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), kFlags);
  } else {
    const mode_t mode = replaces ? 0600 : 0666;
    target_ = at_link == AtLink::follow ? follow_links(path_) : fs::path(".") / path_;
    descriptor_ = open(target_.parent_path().c_str(), kFlags | O_TMPFILE, mode);
    if (descriptor_ < 0 && errno == EOPNOTSUPP) {  // network file systems have no nameless files
      delay_.emplace();
      temporary_ = temporary_beside(target_);
      descriptor_ = open(temporary_.c_str(), kFlags | O_CREAT | O_EXCL, mode);
    }
    if (replaces && descriptor_ >= 0) copy_access(old, descriptor_);
  }
  if (descriptor_ < 0) fail_to("write", path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::restrict_like(const fs::path& other) {
  struct stat limit {};
  if (stat(other.c_str(), &limit) != 0) return;
  const struct stat own = status_of(descriptor_, path_);
  fchmod(descriptor_, own.st_mode & (S_IRWXU | mode_for_group(limit, own.st_gid)));
}

bool OutputFile::has_access_of(const fs::path& other) const {
  const struct stat own = status_of(descriptor_, path_);
  struct stat found {};
  return lstat(other.c_str(), &found) == 0 && found.st_nlink == 1 && found.st_mode == own.st_mode &&
         found.st_uid == own.st_uid && found.st_gid == own.st_gid;
}

void OutputFile::write(std::string_view bytes) {
  constexpr size_t kBetweenPolls = size_t{64} << 20, kWorthFlushing = size_t{1} << 20;
  while (!bytes.empty()) {
    poll_interrupt();
    SignalDelay::poll();
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kBetweenPolls));
    if (count < 0 && errno != EINTR) fail_to("write", path_);
    if (count > 0) bytes.remove_prefix(count);
    // The disk starts now, so that `sync` has less to wait for.
    if (std::cmp_greater(count, kWorthFlushing))
      sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
}

void OutputFile::sync() {
  if (!target_.empty() && !reaches_disk(descriptor_)) fail_to("write", path_);
}

void OutputFile::commit() {
  sync();
  if (!target_.empty() && temporary_.empty()) {
    // A link cannot replace a file, so it is made beside it.
    delay_.emplace();
    const fs::path name = temporary_beside(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to("write", path_);
    }
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to("write", path_);
  if (!target_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("write", path_);
  is_committed_ = true;
  temporary_.clear();
  delay_.reset();
  if (!target_.empty()) sync_folder_of(target_);
}

bool OutputFile::commit_as_new(const fs::path& path) {
  // Of the ways to claim a name, only this one works on every file system.
  const SignalDelay delay;
  const int claim = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
  if (claim < 0 && errno == EEXIST) return false;
  if (claim < 0) fail_to("write", path);
  close(claim);
  path_ = path;
  target_ = fs::path(".") / path;
  try {
    commit();
  } catch (...) {
    unlink(path.c_str());
    throw;
  }
  return true;
}

void write_file(const fs::path& path, std::string_view bytes, AtLink at_link) {
  OutputFile file(path, at_link);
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
  fail_to("open", path, ELOOP);
}

}  // namespace tenon
