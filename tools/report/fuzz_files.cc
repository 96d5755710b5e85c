#include <fmt/format.h>

#include "tools/report/fuzz_report.h"

namespace tenon {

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
