#include <cctype>

#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "tools/report/fuzz_report.h"

namespace tenon {

std::string folder_name(std::string rule) {
  std::ranges::replace_if(
      rule, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '-'; }, '_');
  return rule;
}

bool has_writable_result(const Counterexample& counterexample) {
  try {
    encode_model(counterexample.after);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void save(const Counterexample& counterexample, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
  write_model(counterexample.before, folder / "before.onnx");
  if (has_writable_result(counterexample)) {
    write_model(counterexample.after, folder / "after.onnx");
  } else {
    std::filesystem::remove(folder / "after.onnx", error);  // of an earlier run
  }
  write_npz(counterexample.inputs, folder / "inputs.npz");
}

void save_counterexamples(const FuzzReport& report, const std::filesystem::path& folder) {
  for (const FuzzResult& result : report.rules) {
    if (!result.counterexample) continue;
    const std::filesystem::path own = counterexample_folder(report.rules, result, folder);
    save(*result.counterexample, own);
    for (size_t i = 0; i < result.other_causes.size(); ++i)
      save(result.other_causes[i], own / fmt::format("cause-{}", i + 2));
  }
}

}  // namespace tenon
