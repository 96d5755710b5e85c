#include "engine/support/files.h"
#include "tests/catch.h"
#include "tests/libfuzzer/targets.h"

namespace tenon {
namespace {

TEST_CASE("each kept input is handled or refused") {
  for (const auto& target : std::filesystem::directory_iterator("tests/libfuzzer/inputs")) {
    for (const auto& input : std::filesystem::directory_iterator(target)) {
      INFO(input.path().string());
      CHECK_NOTHROW(run_fuzz_target(target.path().filename().string(), read_file(input)));
    }
  }
}

}  // namespace
}  // namespace tenon
