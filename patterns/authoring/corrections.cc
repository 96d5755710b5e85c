#include "patterns/authoring/corrections.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "patterns/authoring/text.h"

namespace tenon {
namespace {

/// The lines of a value that go on below its key, which stands `column` deep.
size_t continuation_lines(std::span<const std::string_view> below, size_t column) {
  size_t count = 0;
  for (size_t i = 0; i < below.size(); ++i) {
    const size_t indent = below[i].find_first_not_of(" \r\n");
    if (indent <= column) break;
    if (indent != std::string_view::npos) count = i + 1;
  }
  return count;
}

std::string_view ending_of(std::string_view line) {
  return line.substr(std::min(line.find_first_of("\r\n"), line.size()));
}

/// With the spaces before it.
std::string_view comment_of(std::string_view line) {
  line.remove_suffix(ending_of(line).size());
  const size_t mark = line.find(" #");
  return mark == std::string_view::npos ? "" : line.substr(line.find_last_not_of(' ', mark) + 1);
}

}  // namespace

std::string with_corrections(std::string_view file, std::vector<Correction> corrections) {
  std::ranges::sort(corrections, {}, [](const Correction& item) { return item.at.offset; });
  const std::vector<std::string_view> lines = lines_of(file);
  std::string result;
  size_t next = 0;
  for (const auto& [at, graph] : corrections) {
    const std::string_view before = std::string_view(at.source->text()).substr(0, at.offset);
    const size_t row = std::ranges::count(before, '\n');
    const std::string_view lead = before.substr(before.rfind('\n') + 1);
    const std::string_view value =
        at.source->text().c_str() + at.source->text().find(':', at.offset);
    if (row < next || row >= lines.size() ||
        lead.find_first_not_of(" -") != std::string_view::npos || value.starts_with(": &") ||
        value.starts_with(": *")) {
      at.fail(
          "only a 'becomes' that starts its own line, and is no anchor or alias, can be updated");
    }
    for (; next < row; ++next) result += lines[next];
    const std::string_view key_line = lines[next++];
    next += continuation_lines(std::span(lines).subspan(next), lead.size());
    const std::string_view ending = ending_of(lines.front());
    const char opening = value.data()[std::min(value.find_first_not_of(' ', 1), value.size())];
    if (opening == '|' && !ending_of(key_line).empty()) {
      result += key_line;
    } else {
      const bool is_quoted = opening == '"' || opening == '\'';
      result +=
          fmt::format("{}becomes: |{}{}", lead, is_quoted ? "" : comment_of(key_line), ending);
    }
    for (std::string_view line : lines_of(graph)) {
      line.remove_suffix(1);
      result += fmt::format("{:{}}{}{}", "", line.empty() ? 0 : lead.size() + 2, line, ending);
    }
  }
  for (; next < lines.size(); ++next) result += lines[next];
  return result;
}

}  // namespace tenon
