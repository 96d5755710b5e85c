#include "patterns/authoring/text.h"

#include <algorithm>

namespace tenon {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    lines.push_back(text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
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
