#pragma once

#include <filesystem>
#include <optional>

#include "engine/support/signal_delay.h"
#include "engine/support/source.h"

// All of these throw Error, naming the file and the cause.

namespace tenon {

std::string read_file(const std::filesystem::path& path);
Source read_source(const std::filesystem::path& path);

/// A regular file in memory, read as it is touched.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  /// Gives back the memory under a part of `bytes()`, which stays readable.
  void release(std::string_view part) const;

 private:
  std::string_view bytes_;
};

/// What writing does if the path is a symbolic link to a regular file, or to nothing.
enum class AtLink : uint8_t { follow, replace };

/// A file that appears whole on `commit`, or not at all, even if the machine loses power. It takes
/// the mode and the group of the file that it replaces. A device or a pipe is simply written to.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path, AtLink at_link = AtLink::follow);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Takes from the group and from others the access that they lack to `other`.
  void restrict_like(const std::filesystem::path& other);
  /// Whether `other` is a regular file with no second name, and this one's owner, group and mode.
  bool has_access_of(const std::filesystem::path& other) const;

  void write(std::string_view bytes);
  /// Waits until the disk has the data, which is the slow part of a commit.
  void sync();
  void commit();
  /// Commits under another name in the same folder, unless something already has that name.
  bool commit_as_new(const std::filesystem::path& path);
  /// It may be so even though `commit` threw, if the folder did not reach the disk.
  bool is_committed() const { return is_committed_; }

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;      // empty for a device or a pipe
  std::filesystem::path temporary_;   // empty while the file has no name
  std::optional<SignalDelay> delay_;  // while it has one
  int descriptor_ = -1;
  bool is_committed_ = false;
};

void write_file(const std::filesystem::path& path, std::string_view bytes,
                AtLink at_link = AtLink::follow);

/// Where `path` leads: symbolic links are followed, dangling ones too.
std::filesystem::path follow_links(const std::filesystem::path& path);

}  // namespace tenon
