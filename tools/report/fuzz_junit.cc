#include "tools/report/fuzz_report.h"
#include "tools/report/junit.h"

namespace tenon {

std::string to_junit(const FuzzReport& report) {
  std::vector<JunitCase> cases;
  for (const FuzzResult& result : report.rules) {
    cases.push_back({result.pack, result.name, result.seconds,
                     result.verdict == FuzzVerdict::passed ? "" : "failure",
                     std::string(to_string(result.verdict)), result.reason,
                     result.counterexample ? to_text(*result.counterexample) : ""});
  }
  return junit_text("tenon fuzz", cases);
}

}  // namespace tenon
