#pragma once

#include <string>
#include <vector>

namespace tenon {

struct JunitCase {
  std::string group, name;
  double seconds = 0;
  /// "failure", "error" or "skipped"; empty if the case passed.
  std::string fault;
  std::string type, message, details;
};

std::string junit_text(const std::string& suite_name, const std::vector<JunitCase>& cases);

}  // namespace tenon
