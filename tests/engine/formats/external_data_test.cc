#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "engine/support/assume.h"
#include "engine/support/files.h"
#include "tests/catch.h"
#include "tests/engine/formats/onnx_protos.h"
#include "tests/scratch.h"

static std::function<void()> after_rename;

/// Takes the place of the C library's, to show each state in which a kill could leave a folder.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int rename(const char* from, const char* to) noexcept {
  const int status = renameat(AT_FDCWD, from, AT_FDCWD, to);
  if (after_rename) after_rename();
  return status;
}

static std::function<void(int)> on_sync;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int descriptor) {
  if (on_sync) on_sync(descriptor);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}

namespace tenon {
namespace {

namespace fs = std::filesystem;
using FileNames = std::set<std::string>;

constexpr int64_t kWeightCount = 1000;

Tensor weights_from(double first) {
  std::vector<double> elements(kWeightCount);
  for (double& element : elements) element = first++;
  return Tensor::from_doubles(DType::float32, {kWeightCount}, elements);
}

void write_weights(const fs::path& path, const std::string& prefix = {}) {
  const Tensor tensor = weights_from(0);
  write_file(path, prefix + std::string(static_cast<const char*>(tensor.in().data),
                                        tensor.bytes().size()));
}

void write_referring_model(const fs::path& path, const std::string& location,
                           const std::string& offset = "0") {
  write_file(path, proto_of("g () => (float[1000] y) <float[1000] w = [\"location\" : \"" +
                            location + "\", \"offset\" : \"" + offset + "\"]> { y = Identity(w) }")
                       .SerializeAsString());
}

Model with_weights(Model model, const Tensor& tensor) {
  Graph& graph = model.graph;
  graph.edit(graph[graph[graph.outputs()[0]].producer].inputs[0]).constant = tensor;
  return model;
}

TEST_CASE("external data is read at any offset, and written beside the new model") {
  const ScratchFolder from, to;
  for (const std::string prefix : {"", "odd"}) {
    write_weights(from / "w.bin", prefix);
    write_referring_model(from / "in.onnx", "w.bin", std::to_string(prefix.size()));
    write_model(read_model(from / "in.onnx"), to / "out.onnx");
    CHECK(to.names() == FileNames{"out.onnx", "out.onnx.data"});
    CHECK(fs::file_size(to / "out.onnx") < 500);
    CHECK(weight_of(read_model(to / "out.onnx")) == weights_from(0));
  }
}

TEST_CASE("a model with external data can replace itself") {
  const ScratchFolder folder;
  write_weights(folder / "m.onnx.data");
  write_referring_model(folder / "m.onnx", "m.onnx.data");
  const Model original = read_model(folder / "m.onnx");
  const Model changed = with_weights(original, weights_from(5));
  SECTION("when all goes well") {
    write_model(changed, folder / "m.onnx");
    CHECK(weight_of(read_model(folder / "m.onnx")) == weights_from(5));
    CHECK(weight_of(original) == weights_from(0));
    CHECK(fs::remove(folder / "m.onnx.1.data"));
  }
  SECTION("and is whole after each step") {
    int steps = 0;
    const Assume watched(
        after_rename, std::function<void()>([&] {
          const Model now = read_model(folder / "m.onnx");
          CHECK(weight_of(now) == weights_from(now.graph[BlockId::main].name == "new" ? 5 : 0));
          ++steps;
        }));
    Model renamed = changed;
    renamed.graph.describe_block(BlockId::main, "new");
    write_model(renamed, folder / "m.onnx");
    CHECK(steps == 2);
    CHECK(fs::remove(folder / "m.onnx.1.data"));
  }
  SECTION("with no new data file if the weights are the same") {
    write_model(original, folder / "m.onnx");
    CHECK(weight_of(read_model(folder / "m.onnx")) == weights_from(0));
  }
  SECTION("or not at all, when a signal comes between the data and the model") {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(SIGTERM, SIG_DFL);
      after_rename = [] { raise(SIGTERM); };
      write_model(changed, folder / "m.onnx");
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM));
    CHECK(weight_of(read_model(folder / "m.onnx")) == weights_from(0));
  }
  SECTION("or not at all, when the disk is full") {
    CHECK_THROWS_WITH((FileSizeCap(2000), write_model(changed, folder / "m.onnx")),
                      contains("cannot write"));
    CHECK(weight_of(read_model(folder / "m.onnx")) == weights_from(0));
  }
  CHECK(folder.names() == FileNames{"m.onnx", "m.onnx.data"});
}

TEST_CASE("the data of the input is not overwritten for another output") {
  const ScratchFolder folder;
  write_weights(folder / "out.onnx.data");
  write_referring_model(folder / "in.onnx", "out.onnx.data");
  write_model(with_weights(read_model(folder / "in.onnx"), weights_from(5)), folder / "out.onnx");
  CHECK(weight_of(read_model(folder / "in.onnx")) == weights_from(0));
  CHECK(weight_of(read_model(folder / "out.onnx")) == weights_from(5));
}

TEST_CASE("an earlier output that was renamed keeps its data") {
  const ScratchFolder folder;
  write_weights(folder / "w.bin");
  write_referring_model(folder / "in.onnx", "w.bin");
  const Model model = read_model(folder / "in.onnx");
  write_model(model, folder / "out.onnx");
  fs::rename(folder / "out.onnx", folder / "old.onnx");
  for (const double first : {5, 6}) {
    write_model(with_weights(model, weights_from(first)), folder / "out.onnx");
    CHECK(weight_of(read_model(folder / "out.onnx")) == weights_from(first));
    CHECK(weight_of(read_model(folder / "old.onnx")) == weights_from(0));
  }
  CHECK(folder.names().size() == 7);
}

TEST_CASE("a copy of an earlier output keeps its data, and no model is written over data") {
  const ScratchFolder folder;
  write_weights(folder / "w.onnx");
  write_referring_model(folder / "in.onnx", "w.onnx");
  const Model model = read_model(folder / "in.onnx");
  CHECK_THROWS_WITH(write_model(model, folder / "w.onnx"), contains("holds the data of"));
  write_model(model, folder / "out.onnx");
  fs::copy(folder / "out.onnx", folder / "copy.onnx");
  write_model(with_weights(model, weights_from(5)), folder / "out.onnx");
  CHECK(weight_of(read_model(folder / "out.onnx")) == weights_from(5));
  CHECK(weight_of(read_model(folder / "copy.onnx")) == weights_from(0));
}

TEST_CASE("whatever names the old data file keeps it, and the user hears of the new one") {
  const ScratchFolder folder, elsewhere;
  write_weights(folder / "m.onnx.data");
  write_referring_model(folder / "m.onnx", "m.onnx.data");
  fs::copy(folder / "m.onnx", folder / "saved");
  fs::create_hard_link(folder / "m.onnx", folder / "linked.onnx");
  fs::copy(folder / "m.onnx", elsewhere / "away");
  std::string note;
  write_model(with_weights(read_model(folder / "m.onnx"), weights_from(5)), folder / "m.onnx",
              [&](const std::string& text) { note = text; });
  CHECK_THAT(note, contains("m.onnx.1.data"));
  fs::rename(folder / "saved", folder / "saved.onnx");
  fs::copy(elsewhere / "away", folder / "back.onnx");
  for (const char* name : {"saved.onnx", "linked.onnx", "back.onnx"})
    CHECK(weight_of(read_model(folder / name)) == weights_from(0));
}

TEST_CASE("a model takes the place of a symbolic link, and not of what it leads to") {
  const ScratchFolder store, view;
  write_weights(store / "weights");
  write_referring_model(store / "graph", "m.onnx.data");
  const std::string graph = read_file(store / "graph"), weights = read_file(store / "weights");
  fs::create_symlink(store / "weights", view / "m.onnx.data");
  for (const char* name : {"m.onnx", "m.onnxtxt", "m.relay"})
    fs::create_symlink(store / "graph", view / name);
  const Model model = with_weights(read_model(view / "m.onnx"), weights_from(5));
  for (const char* name : {"m.onnx", "m.onnxtxt", "m.relay"}) {
    write_model(model, view / name);
    CHECK_FALSE(fs::is_symlink(view / name));
  }
  CHECK(weight_of(read_model(view / "m.onnx")) == weights_from(5));
  CHECK(store.names() == FileNames{"graph", "weights"});
  CHECK((read_file(store / "graph") == graph && read_file(store / "weights") == weights));
}

TEST_CASE("a data file is no more readable than its model, or than the data that was read") {
  const ScratchFolder folder;
  write_weights(folder / "m.onnx.data");
  write_referring_model(folder / "m.onnx", "m.onnx.data");
  const auto [of_model, of_data] = GENERATE(std::pair(0600, 0644), std::pair(0644, 0640));
  fs::permissions(folder / "m.onnx", static_cast<fs::perms>(of_model));
  fs::permissions(folder / "m.onnx.data", static_cast<fs::perms>(of_data));
  write_model(with_weights(read_model(folder / "m.onnx"), weights_from(5)), folder / "m.onnx");
  CHECK(static_cast<int>(fs::status(folder / "m.onnx").permissions()) == of_model);
  CHECK(static_cast<int>(fs::status(folder / "m.onnx.1.data").permissions()) ==
        (of_model & of_data));
}

TEST_CASE("each file reaches the disk before its name, and the data's name before the model's") {
  const ScratchFolder folder;
  write_weights(folder / "w.bin");
  write_referring_model(folder / "in.onnx", "w.bin");
  std::vector<std::string> steps;
  const Assume renames(after_rename, std::function<void()>([&] { steps.emplace_back("rename"); }));
  const Assume syncs(on_sync, std::function<void(int)>([&](int descriptor) {
                       struct stat status {};
                       fstat(descriptor, &status);
                       steps.emplace_back(S_ISDIR(status.st_mode) ? "folder" : "file");
                     }));
  write_model(read_model(folder / "in.onnx"), folder / "out.onnx");
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  CHECK(steps == std::vector<std::string>{"file", "rename", "folder", "file", "rename", "folder"});
}

TEST_CASE("a model and its data may both be links into one folder") {
  const ScratchFolder store, view;
  write_weights(store / "1");
  write_referring_model(store / "2", "w.bin");
  fs::create_symlink(store / "1", view / "w.bin");
  fs::create_symlink(store / "2", view / "m.onnx");
  CHECK(weight_of(read_model(view / "m.onnx")) == weights_from(0));
}

TEST_CASE("external data that is missing, short or out of bounds is refused") {
  const ScratchFolder folder;
  fs::create_directory(folder / "model");
  write_weights(folder / "outside.bin");
  write_weights(folder / "model/w.bin");
  write_file(folder / "model/lfs.bin", "version https://git-lfs.github.com/spec/v1\n");
  fs::create_symlink("../outside.bin", folder / "model/link.bin");
  const std::vector<std::array<std::string, 3>> cases = {
      {"absent.bin", "0", "initializer 'w': its data file 'absent.bin' cannot be read"},
      {"../outside.bin", "0", "outside the model's folder"},
      {folder / "outside.bin", "0", "outside the model's folder"},
      {"link.bin", "0", "outside the model's folder"},
      {"lfs.bin", "0", "Git LFS pointer"},
      {"w.bin", "4", "which has only 4000"},
      {"w.bin", "18446744073709551615", "which has only 4000"},
      {"w.bin", "-4", "not a number of bytes"},
  };
  for (const auto& [location, offset, message] : cases) {
    write_referring_model(folder / "model/m.onnx", location, offset);
    CHECK_THROWS_WITH(read_model(folder / "model/m.onnx"), contains(message));
  }
  CHECK_THROWS_WITH(decode_model(read_file(folder / "model/m.onnx"), "m"), contains("no folder"));
}

TEST_CASE("the path of a model must name a format and a folder") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(require_writable_model_path(folder / "m.pt"), contains(".onnx, .onnxtxt"));
  CHECK_THROWS_WITH(require_writable_model_path(folder / "no/m.onnx"), contains("No such file"));
  require_writable_model_path(folder / "m.ONNX");
  CHECK(folder.names().empty());
}

}  // namespace
}  // namespace tenon
