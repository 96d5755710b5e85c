#include <algorithm>
#include <cctype>

#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "tools/report/fuzz_report.h"

namespace tenon {

std::filesystem::path counterexample_folder(const FuzzReport& report, const FuzzResult& result,
                                            const std::filesystem::path& folder) {
  const auto harmless = [](std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '-'; }, '_');
    return name;
  };
  const std::string name = harmless(result.name);
  const auto namesakes = std::count_if(report.rules.data(), &result, [&](const FuzzResult& other) {
    return other.counterexample && harmless(other.name) == name;
  });
  return folder / (namesakes == 0 ? name : fmt::format("{}.{}", name, namesakes + 1));
}

bool has_writable_result(const Counterexample& counterexample) {
  try {
    encode_model(counterexample.after);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void save_counterexamples(const FuzzReport& report, const std::filesystem::path& folder) {
  for (const FuzzResult& result : report.rules) {
    if (!result.counterexample) continue;
    const std::filesystem::path own = counterexample_folder(report, result, folder);
    std::error_code error;
    std::filesystem::create_directories(own, error);
    if (error) fail("cannot make the folder {}: {}", own.string(), error.message());
    write_model(result.counterexample->before, own / "before.onnx");
    if (has_writable_result(*result.counterexample)) {
      write_model(result.counterexample->after, own / "after.onnx");
    } else {
      std::filesystem::remove(own / "after.onnx", error);  // of an earlier run
    }
    write_npz(result.counterexample->inputs, own / "inputs.npz");
  }
}

}  // namespace tenon
