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
    const std::string_view ending = lines.front().ends_with("\r\n") ? "\r\n" : "\n";
    const bool is_block = value.substr(1 + value.substr(1).find_first_not_of(' ')).starts_with('|');
    result += is_block && key_line.ends_with('\n') ? std::string(key_line)
                                                   : fmt::format("{}becomes: |{}", lead, ending);
    for (std::string_view line : lines_of(graph)) {
      line.remove_suffix(1);
      result += fmt::format("{:{}}{}{}", "", line.empty() ? 0 : lead.size() + 2, line, ending);
    }
  }
  for (; next < lines.size(); ++next) result += lines[next];
  return result;
}

}  // namespace tenon
