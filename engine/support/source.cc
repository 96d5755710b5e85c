#include "engine/support/source.h"

#include <algorithm>
#include <cctype>

#include "engine/support/error.h"

namespace tenon {
namespace {

size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; });
}

/// Edits between two words, ignoring case; swapping neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        best = std::min(best, cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

Source::Source(std::string name, std::string_view text) : name_(std::move(name)) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("{}: the file is UTF-16; save it as UTF-8", name_);
  }
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    fail("{}: not UTF-8 text: byte {} is zero", name_, nul);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text_.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text_ += text[i];
    } else if (!text.substr(i + 1).starts_with('\n')) {
      text_ += '\n';
    }
  }
}

size_t Source::line_start(size_t offset) const {
  return offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
}

std::string Source::place(size_t offset) const {
  offset = std::min(offset, text_.size());
  const std::string_view before = std::string_view(text_).substr(0, offset);
  return fmt::format("{}:{}:{}", name_, std::ranges::count(before, '\n') + 1,
                     count_characters(before.substr(line_start(offset))) + 1);
}

std::string Source::cite(size_t offset, std::string_view message) const {
  constexpr size_t kContext = 120;  // a line of weights can be megabytes long
  offset = std::min(offset, text_.size());
  size_t begin = std::max(line_start(offset), offset - std::min(offset, kContext));
  size_t end = std::min({text_.find('\n', offset), text_.size(), offset + kContext});
  while (begin < offset && (text_[begin] & 0xC0) == 0x80) ++begin;
  while (end > offset && (text_[end] & 0xC0) == 0x80) --end;
  std::string line = text_.substr(begin, end - begin);
  std::ranges::replace_if(
      line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  const size_t column = count_characters(std::string_view(line).substr(0, offset - begin));
  return fmt::format("{}: {}\n  {}\n  {}^", place(offset), message, line, std::string(column, ' '));
}

void Source::fail_at(size_t offset, std::string_view message) const {
  throw Error(cite(offset, message));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr size_t kLongestWord = 300;  // comparing takes quadratic time and memory
  if (word.size() > kLongestWord) return "";
  const std::string* best = nullptr;
  size_t fewest = word.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    if (word.size() > candidate.size() + fewest) continue;
    const size_t edits = edit_distance(word, candidate);
    if (edits < fewest) {
      best = &candidate;
      fewest = edits;
    }
  }
  return best ? fmt::format("; did you mean '{}'?", *best) : "";
}

}  // namespace tenon
