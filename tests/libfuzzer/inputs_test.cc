#include <set>

#include "engine/support/files.h"
#include "tests/catch.h"
#include "tests/libfuzzer/targets.h"

namespace tenon {
namespace {

TEST_CASE("each kept input is handled or refused") {
  // An input that came to be refused earlier would no longer reach what it was kept for.
  std::set<std::string> refused;
  for (const auto& target : std::filesystem::directory_iterator("tests/libfuzzer/inputs")) {
    for (const auto& input : std::filesystem::directory_iterator(target)) {
      INFO(input.path().string());
      const std::string name = target.path().filename().string();
      if (!run_fuzz_target(name, read_file(input)))
        refused.insert(name + "/" + input.path().filename().string());
    }
  }
  CHECK(refused == std::set<std::string>{"expression/nested_lists", "onnx/misfit_in_function",
                                         "onnx/overflowing_reshape", "onnx_text/large_stand_in",
                                         "relay/real_index"});
}

}  // namespace
}  // namespace tenon
