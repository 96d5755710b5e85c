#include "engine/support/files.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/catch.h"
#include "tests/scratch.h"

static int signal_after_link = 0;

/// Takes the place of the C library's, to strike in the moment when a file has a hidden name.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int linkat(int from_folder, const char* from, int to_folder, const char* to,
                      int flags) noexcept {
  const auto status =
      static_cast<int>(syscall(SYS_linkat, from_folder, from, to_folder, to, flags));
  if (signal_after_link != 0) std::thread(raise, signal_after_link).join();
  return status;
}

namespace tenon {
namespace {

namespace fs = std::filesystem;

TEST_CASE("files are read, mapped and written byte for byte") {
  const ScratchFolder folder;
  for (const std::string& bytes :
       {std::string(), std::string("a\r\n\0b", 5), std::string(200'000, 'x')}) {
    write_file(folder / "größe", bytes);
    CHECK(read_file(folder / "größe") == bytes);
    const MappedFile file(folder / "größe");
    file.release(file.bytes().substr(bytes.size() / 2));
    CHECK(file.bytes() == bytes);
  }
}

TEST_CASE("file errors name the file and the cause") {
  const ScratchFolder folder;
  fs::create_directory(folder / "inner");
  CHECK_THROWS_WITH(read_source(folder / "absent"), contains("absent: cannot read: No such file"));
  CHECK_THROWS_WITH(read_file(folder / "inner"), contains("inner: cannot read: Is a directory"));
  CHECK_THROWS_WITH(MappedFile(folder / "inner"), contains("inner: cannot read: Is a directory"));
  CHECK_THROWS_WITH(write_file(folder / "inner", ""), contains("cannot write: Is a directory"));
  CHECK_THROWS_WITH(write_file(folder / "a/b", ""), contains("a/b: cannot write: No such file"));
}

TEST_CASE("a write that does not finish leaves the earlier file and nothing else") {
  const ScratchFolder folder;
  write_file(folder / "out", "earlier");
  SECTION("abandoned") { OutputFile(folder / "out").write("later"); }
  SECTION("out of room") {
    CHECK_THROWS_WITH((FileSizeCap(3), write_file(folder / "out", "later")),
                      contains("out: cannot write"));
  }
  SECTION("killed") {
    const pid_t child = fork();
    if (child == 0) {
      OutputFile file(folder / "out");
      file.write("later");
      raise(SIGKILL);
    }
    waitpid(child, nullptr, 0);
  }
  CHECK(read_file(folder / "out") == "earlier");
  CHECK(folder.names() == std::set<std::string>{"out"});
}

TEST_CASE("a signal to any thread ends the process, but leaves no hidden file") {
  const ScratchFolder folder;
  const int number = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGUSR1);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(number, SIG_DFL);
    signal_after_link = number;
    write_file(folder / "out", "whole");
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == number));
  CHECK(folder.names() == std::set<std::string>{"out"});
}

TEST_CASE("a file is committed as new only under a name that nothing has") {
  const ScratchFolder folder;
  fs::create_symlink("nowhere", folder / "taken");
  OutputFile file(folder / "out");
  file.write("data");
  CHECK_FALSE(file.commit_as_new(folder / "taken"));
  CHECK(file.commit_as_new(folder / "free"));
  CHECK(read_file(folder / "free") == "data");
  CHECK(folder.names() == std::set<std::string>{"free", "taken"});
}

TEST_CASE("a replaced file keeps its mode and the links to it") {
  const ScratchFolder folder;
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "earlier");
  const fs::perms mode = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(folder / "real", mode);
  write_file(folder / "link", "later");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(read_file(folder / "real") == "later");
  CHECK(fs::status(folder / "real").permissions() == mode);
}

}  // namespace
}  // namespace tenon
