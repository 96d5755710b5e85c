#include "patterns/authoring/text.h"

#include <algorithm>

namespace tenon {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::string indented(std::string_view text, std::string_view prefix) {
  std::string result;
  for (const std::string_view line : lines_of(text))
    result.append(line == "\n" ? "" : prefix).append(line);
  return result;
}

std::string without_header(const std::string& model_text) {
  constexpr std::string_view kHeaderEnd = "\n>\n";
  return model_text.substr(model_text.find(kHeaderEnd) + kHeaderEnd.size());
}

}  // namespace tenon
